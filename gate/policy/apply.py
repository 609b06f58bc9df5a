"""Applying a policy to a comparison."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from gate.model.result import Finding, RuleOutcome
from gate.policy.rule import EVEN, LIKELY, NOISE_EXCUSE, MetricRule, Rule, Violation
from gate.scoring.comparison import Comparison, compute_confirmed_value
from gate.scoring.views import build_best_case_view, build_judged_view, build_measured_view

_UNESTIMATED_REASON = "The rule {rule} fails only if those hits are irrelevant, and their grades cannot be estimated."


class OpenRule(NamedTuple):
    """One that the grades of unjudged hits would decide."""

    rule: Rule
    scope: Comparison
    violations: Sequence[Violation]
    reason: str  # one or more sentences


class PolicyOutcome(NamedTuple):
    findings: Mapping[str, Finding]  # a key says which finding it is, and not by how much
    rules: Sequence[RuleOutcome]
    open_rules: Sequence[OpenRule]


@dataclass
class _Views:
    """Each is built on first use, and shared by all rules."""

    comparison: Comparison
    _measured_by_metric: dict[str, Comparison] = field(default_factory=dict)

    def get_measured(self, metric: str) -> Comparison:
        if metric not in self._measured_by_metric:
            self._measured_by_metric[metric] = build_measured_view(self.comparison, metric)
        return self._measured_by_metric[metric]

    @cached_property
    def judged(self) -> Comparison:
        return build_judged_view(self.comparison)

    @cached_property
    def best_case(self) -> Comparison:
        return build_best_case_view(self.comparison)


def apply_policy(policy: Sequence[Rule], comparison: Comparison, established: Collection[Rule]) -> PolicyOutcome:
    """An old fault only warns under an `established` rule, one that the base branch has too."""
    findings: dict[str, Finding] = {}
    outcomes: list[RuleOutcome] = []
    open_rules: list[OpenRule] = []
    views = _Views(comparison)
    for number, rule in enumerate(policy):
        scope, demand = comparison.within(rule.segment), rule.demand()
        if (obstacle := _obstacle(rule, scope, comparison)) is not None:
            outcomes.append(RuleOutcome(rule=rule.rule, demand=demand, outcome="skipped"))
            if obstacle:
                findings[f"{demand}\nskipped"] = Finding.warning(rule.rule, f"{obstacle}, so it was not checked.")
            continue
        violations = _violations(rule, scope, is_established=rule in established)
        if _depends_on_unestimated_hits(rule, scope, violations, views):
            violations = [Violation(_UNESTIMATED_REASON.format(rule=rule.display_name), needs_grades=True)]
        undecided = _undecided(rule, scope, violations) or _find_offset_loss(rule, scope, views)
        if rule.level == "fail":
            violations = [violation for violation in violations if not violation.needs_grades]
        found = dict(_findings(rule, number, violations, scope.draws, is_open=bool(undecided)))
        levels = {finding.level for finding in found.values()}
        outcome = "fail" if "fail" in levels else "open" if undecided else "warn" if levels else "pass"
        if undecided and outcome == "open":
            open_rules.append(undecided)
        outcomes.append(RuleOutcome(rule=rule.rule, demand=demand, outcome=outcome))
        findings |= found
    return PolicyOutcome(findings, outcomes, open_rules)


def _obstacle(rule: Rule, scope: Comparison, whole: Comparison) -> str | None:
    """Why the rule cannot be checked. Empty for the lack of any baseline or judgment, which the report tells."""
    if rule.need is not None and rule.need not in whole.evidence:
        return "This rule needs an engine"
    if (rule.needs_baseline and not whole.has_baseline) or (rule.needs_judgments and not whole.judged):
        return ""
    if not (scope.judged if rule.needs_judgments else scope.queries) or (
        rule.needs_baseline and not scope.has_baseline
    ):
        return f"This rule has no query{rule.scope} with both rankings"
    return None


def _violations(rule: Rule, scope: Comparison, *, is_established: bool) -> list[Violation]:
    def on(build: Comparison) -> list[Violation]:
        return [_excused(violation) if is_established else violation for violation in rule.check(build)]

    def key(violation: Violation) -> tuple[str | None, str]:
        return violation.query.id if violation.query else None, violation.subject

    violations = on(scope)
    rebuilds = scope.rebuilds if rule.is_checked_on_each_build else ()
    keys_by_rebuild = [{key(violation) for violation in on(rebuild) if not violation.advisory} for rebuild in rebuilds]

    def is_confirmed(violation: Violation) -> bool:
        return compute_confirmed_value([True, *(key(violation) in keys for keys in keys_by_rebuild)])

    return [one if one.advisory or is_confirmed(one) else _as_noise(one) for one in violations]


def _as_noise(violation: Violation) -> Violation:
    return replace(violation, advisory=True, message=f"{violation.message} {NOISE_EXCUSE}")


def _excused(violation: Violation) -> Violation:
    if violation.old:
        return replace(violation, advisory=True, message=f"{violation.message} The baseline has this fault too.")
    return violation


def _undecided(rule: Rule, scope: Comparison, violations: Sequence[Violation]) -> OpenRule | None:
    if rule.level == "warn":
        return None
    if ungraded := [violation for violation in violations if violation.needs_grades and not violation.advisory]:
        return OpenRule(rule, scope, ungraded, " ".join(violation.message for violation in ungraded))
    if scope.draws == 1:
        return None
    doubts = [(violation, violation.doubt) for violation in violations if violation.doubt and not violation.advisory]
    for tolerated in sorted({doubt.tolerated for _, doubt in doubts}):
        alike = [(violation, doubt) for violation, doubt in doubts if doubt.tolerated == tolerated and doubt.blocks]
        probability = len({draw for _, doubt in alike for draw in doubt.blocks}) / scope.draws
        if probability > tolerated:
            query = max(alike, key=lambda pair: len(pair[1].blocks))[0].query
            location = f", above all for {query.label}" if query else ""
            reason = f"The rule {rule.display_name} fails with a probability of {probability:.0%}{location}."
            return OpenRule(rule, scope, [violation for violation, _ in alike], reason)
    return None


def _select_blocking(violations: Iterable[Violation]) -> list[Violation]:
    """Return the `violations` that fail their rule. They must come from a comparison with no estimates."""
    return [one for one in violations if not one.advisory and (one.doubt is None or one.doubt.blocks)]


def _find_losses(rule: Rule, view: Comparison) -> list[Violation]:
    violations = _select_blocking(rule.check(view.within(rule.segment)))
    return [violation for violation in violations if not violation.is_absolute]


def _find_offset_loss(rule: Rule, scope: Comparison, views: _Views) -> OpenRule | None:
    """Return the rule as open if the judged hits alone break it, so that only estimated gains could pass it."""
    if not (rule.level == "fail" and rule.compares_grades and scope.draws > 1):
        return None
    view = views.get_measured(rule.metric) if isinstance(rule, MetricRule) else views.judged
    if not (losses := _find_losses(rule, view)):
        return None
    reason = f"The judged hits alone break the rule {rule.display_name}, and an estimated gain cannot offset that."
    return OpenRule(rule, scope, [replace(loss, doubt=None) for loss in losses], reason)


def _depends_on_unestimated_hits(rule: Rule, scope: Comparison, violations: Sequence[Violation], views: _Views) -> bool:
    """Return whether the rule fails only because unjudged hits that could be relevant count as irrelevant."""
    if not (rule.level == "fail" and rule.compares_grades and scope.unjudged_could_be_relevant):
        return False
    if not _select_blocking(violations) or _find_losses(rule, views.judged):
        return False
    best_case = views.best_case.within(rule.segment)
    return not _select_blocking(_excused(violation) for violation in rule.check(best_case))


def _findings(
    rule: Rule, number: int, violations: Sequence[Violation], draws: int, *, is_open: bool
) -> Iterator[tuple[str, Finding]]:
    demand = rule.demand()
    for violation in violations:
        doubt, message = violation.doubt, violation.message
        blocks = not violation.advisory and (doubt is None or len(doubt.blocks) >= LIKELY * draws)
        if doubt and not blocks:
            # What is merely possible is never reported as a fall.
            if len(doubt.occurs) < (LIKELY if is_open else EVEN) * draws:
                continue
            if violation.excuse and not is_open:
                message += f" {violation.excuse}"
        level = rule.level if blocks else "warn"
        query = violation.query.id if violation.query else None
        finding = Finding(rule=rule.rule, rule_number=number, level=level, query=query, message=message)
        yield f"{demand}\n{query or ''}\n{violation.subject}\n{level}", finding
