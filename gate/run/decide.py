"""From measurements to the verdict. Pure."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from gate.errors import InputError
from gate.judgments.exam import Exam
from gate.model.broken import Broken, usable
from gate.model.result import Finding, RuleOutcome
from gate.policy.apply import OpenRule, apply_policy
from gate.run.comparison_builder import build_comparison
from gate.run.doubt import needs_judgments
from gate.run.exam_edits import exam_edits
from gate.run.gaps import pair_rankings
from gate.run.measurement import Measurement, Measurements, Searched
from gate.run.notices import (
    UNTESTED_CHANGE,
    baseline_broken,
    describe_unexplained_fields,
    describe_unmeasured_file,
    not_measured,
    notices,
)
from gate.run.plan import Purpose, Unmeasured
from gate.safe_text import quoted
from gate.scoring.comparison import Comparison

_NOTHING_RELEVANT = "No query found a relevant document on either side, so there is nothing to compare."


@dataclass(frozen=True)
class Decision:
    """It still holds the holdouts."""

    comparison: Comparison  # under the pull request's own exam
    findings: Mapping[str, Finding]  # a key says which finding it is, and not by how much
    rules: Sequence[RuleOutcome]
    open_rules: Sequence[OpenRule]  # those that the finding needs_judgments is about

    @property
    def failures(self) -> list[str]:
        return sorted(key for key, finding in self.findings.items() if finding.level == "fail")


def decide(measurements: Measurements) -> Decision:
    own, base_exam = measurements.own, measurements.base_exam
    established = base_exam.policy if isinstance(base_exam, Exam) else ()
    established = tuple(rule.respelled({}, own.spellings) for rule in established)
    comparison, noticed = compare(own)
    if not comparison.finds_anything_relevant:
        raise InputError(f"{_NOTHING_RELEVANT} {_likely_cause(comparison)}")
    outcome = apply_policy(own.exam.policy, comparison, established)
    findings = _keyed([*_about_the_change(measurements, comparison), *noticed]) | dict(outcome.findings)
    open_rules, open_under_base = list(outcome.open_rules), list[OpenRule]()
    for other in measurements.others:
        failures, undecided = _under_the_base(other)
        findings |= {key: finding for key, finding in failures.items() if key not in findings}
        open_under_base += undecided
    # Where a rule fails, more grades cannot give a pass.
    blocking = {rule.rule for rule in (*own.exam.policy, *established)}
    if any(finding.level == "fail" and finding.rule in blocking for finding in findings.values()):
        return Decision(comparison, findings, outcome.rules, ())
    if undecided := open_rules or open_under_base:
        # Until they are graded, no query that has such hits is said to have fallen.
        ungraded_ids = own.estimates.keys() | {
            compared.query.id
            for compared in comparison.judged
            if comparison.unjudged_could_be_relevant and not compared.query.grades.keys() >= set(compared.candidate)
        }
        findings = {
            key: finding
            for key, finding in findings.items()
            if finding.level == "fail" or finding.rule != "per_query" or finding.query not in ungraded_ids
        }
        key = "\n".join(["needs_judgments", *sorted(found.rule.demand() for found in undecided)])
        under_base = not open_rules and base_exam != measurements.exam
        findings[key] = needs_judgments(undecided).model_copy(update={"exam": "base" if under_base else None})
    return Decision(comparison, findings, outcome.rules, undecided)


def compare(measurement: Measurement) -> tuple[Comparison, list[Finding]]:
    """With all that was noticed about the measurement itself."""
    paired = pair_rankings(measurement)
    comparison = build_comparison(measurement, paired)
    return comparison, [*notices(measurement, comparison), *paired.warnings]


def _keyed(findings: Sequence[Finding]) -> dict[str, Finding]:
    return {f"{finding.rule}\n{finding.message}": finding for finding in findings}


def _about_the_change(measurements: Measurements, comparison: Comparison) -> Iterator[Finding]:
    own, base_exam = measurements.own, measurements.base_exam
    if isinstance(base_exam, Broken):
        yield baseline_broken(base_exam.reason)
    elif base_exam and base_exam != measurements.exam:
        edits = "; ".join(exam_edits(base_exam, measurements.exam)) or "reorders the policy"
        message = "This pull request edits the judgments or the policy, so it must pass with the old and the new."
        yield Finding.warning("exam_changed", f"{message} It {edits}.")
    yield from map(describe_unmeasured_file, measurements.unmeasured_files)
    for other in measurements.others:
        if isinstance(other, Measurement) and other.unexplained_fields:
            yield describe_unexplained_fields(other.unexplained_fields)
    baseline = usable(own.baseline)
    edited = baseline and isinstance(own.candidate, Searched) and baseline.config_digest != own.candidate.config_digest
    if edited and all(compared.baseline in (None, compared.candidate) for compared in comparison.queries):
        yield UNTESTED_CHANGE


def _under_the_base(measurement: Measurement | Unmeasured) -> tuple[dict[str, Finding], Sequence[OpenRule]]:
    """The failures and the open rules with the base's exam or corpus."""
    if isinstance(measurement, Unmeasured):
        return _keyed([not_measured(measurement)]), ()
    comparison, noticed = compare(measurement)
    if measurement.purpose is Purpose.BASE_CORPUS:
        if not any(compared.has_relevant(compared.candidate) for compared in comparison.judged):
            # It needs documents that only the new corpus has, so the loss is no measured regression.
            return _under_the_base(Unmeasured(Purpose.BASE_CORPUS, "It finds nothing relevant there."))
        noticed = []
    elif not comparison.finds_anything_relevant:
        return _keyed([baseline_broken(_NOTHING_RELEVANT)]), ()
    policy = measurement.exam.policy
    failures = _keyed([finding for finding in noticed if finding.level == "fail"])
    outcome = apply_policy(policy, comparison, policy)
    for key, finding in outcome.findings.items():
        if finding.level == "fail":
            on_corpus = {"corpus": "base", "message": f"On the base's corpus: {finding.message}"}
            marks = on_corpus if measurement.purpose is Purpose.BASE_CORPUS else {"exam": "base"}
            failures[key] = finding.model_copy(update={**marks, "rule_number": None})
    return failures, outcome.open_rules


def _likely_cause(comparison: Comparison) -> str:
    if hit := next((c.candidate[0] for c in comparison.queries if c.candidate and not c.query.holdout), None):
        return f"Check that the judgments have the same document ids as the hits, such as {quoted(hit)}."
    return "Every search came back empty: check the field names in the query."
