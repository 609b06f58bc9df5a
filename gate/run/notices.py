"""Findings that come from no rule: what a reviewer must know about the comparison itself."""

from collections.abc import Iterator, Sequence

from gate.corpus.file_corpus import CorpusEdit
from gate.model.broken import Broken, usable
from gate.model.index_patterns import covers_templates
from gate.model.result import Finding
from gate.model.search import Omission
from gate.model.words import counted
from gate.run.absent_fields import has_edited_clause
from gate.run.measurement import AgedCorpus, Measurement, Searched
from gate.run.plan import Purpose, Unmeasured
from gate.safe_text import quoted
from gate.scoring.comparison import Comparison

UNTESTED_CHANGE = Finding.warning(
    "untested_change", "The search config changed and no ranking moved. If one should have, add a query that shows it."
)


def baseline_broken(reason: str) -> Finding:
    message = f"The base branch, or its judgments, could not be used, so a regression could go unseen. {reason}"
    return Finding(rule="baseline_broken", level="fail", message=message)


def not_measured(unmeasured: Unmeasured) -> Finding:
    if unmeasured.purpose is Purpose.BASE_CORPUS:
        return _unmeasured_change(
            "The corpus and the search config both changed, and the new config cannot be graded on the base's "
            f"documents. Change them in separate pull requests. {unmeasured.reason}"
        )
    return _unmeasured_change(f"This pull request cannot be run on the base's queries and policy. {unmeasured.reason}")


def describe_unmeasured_file(file_name: str) -> Finding:
    return _unmeasured_change(
        f"This pull request edits {quoted(file_name)} and points the config to another file, so the edit was not "
        "measured. Point the config to the file that production reads, or undo the edit."
    )


def describe_unexplained_fields(field_names: Sequence[str]) -> Finding:
    others = f" and {counted(len(field_names) - 1, 'other field')}" if field_names[1:] else ""
    return Finding.warning(
        "corpus_not_compared",
        f"The new config was also checked with the documents that this pull request removes. Their new values for "
        f"{quoted(field_names[0])}{others} are unknown, so a loss that depends on those values can go unseen.",
    )


def corpus_not_compared(files: Sequence[str]) -> Finding:
    others = f" and {counted(len(files) - 1, 'other file')}" if files[1:] else ""
    return Finding.warning(
        "corpus_not_compared",
        f"git does not track {quoted(files[0])}{others}, so both sides load the same copy, and a change to that corpus "
        "or to the code that builds it goes unseen. Commit it, or name it by url and sha256.",
    )


def notices(measurement: Measurement, comparison: Comparison) -> Iterator[Finding]:
    baseline, candidate = measurement.baseline, measurement.candidate
    if isinstance(baseline, Broken):
        yield baseline_broken(baseline.reason)
    if measurement.no_baseline:
        problem = "The base branch has no config, and its versions of the search files do not run"
        yield Finding.warning("no_baseline", f"{problem}, so they were not compared. {measurement.no_baseline}")
    if not isinstance(candidate, Searched):
        return
    baseline = usable(baseline)
    if candidate.unanswered:
        count = counted(len(measurement.exam.queries) - len(candidate.rankings), "query", "queries")
        yield _unmeasured_change(
            f"This pull request has no request for {count} of the base, which it removes or rewords. "
            f"{candidate.unanswered}"
        )
    yield from _omissions(baseline.omissions if baseline else candidate.omissions, candidate.omissions)
    yield from _empty_fields(baseline, candidate, measurement.unmeasured_fields)
    if measurement.aged_corpus:
        yield _describe_aged_corpus(measurement.aged_corpus)
    yield from candidate.warnings
    if measurement.rebuilds:
        yield _vector_noise(comparison, measurement.exam.metrics[0])
    if measurement.uncompared_corpus:
        yield corpus_not_compared(measurement.uncompared_corpus)
    if measurement.corpus_edit:
        yield Finding.warning("corpus_changed", _corpus_edit(measurement.corpus_edit))


def _corpus_edit(edit: CorpusEdit) -> str:
    if not any(edit):
        return "The corpus has the same documents in another order. Both sides loaded them in the base's order."
    counts = f"{edit.added:,} added, {edit.removed:,} removed, {edit.edited:,} edited"
    return f"Each side loaded its own corpus. Documents: {counts}."


def _unmeasured_change(message: str) -> Finding:
    return Finding(rule="unmeasured_change", level="fail", message=message)


def _omissions(baseline: Sequence[Omission], candidate: Sequence[Omission]) -> Iterator[Finding]:
    old, new = ({(omission.key, omission.digest) for omission in side} for side in (baseline, candidate))
    edited = {key for key, _ in old ^ new}
    reproduced = {omission.key for omission in (*baseline, *candidate) if omission.is_reproduced}
    active = (one for one in (*baseline, *candidate) if not one.is_dormant and one.key not in reproduced)
    for key, omission in {omission.key: omission for omission in active}.items():
        place, reason = f"{quoted(omission.file)}, {quoted(key)}", omission.reason
        if key in edited and omission.edit_warning and not _narrows_index_patterns(key, baseline, candidate):
            yield Finding.warning("not_reproduced", f"{place}: this pull request edits it. {omission.edit_warning}")
        elif key in edited:
            yield _unmeasured_change(f"{place}: this pull request edits it, and its effect was not measured. {reason}")
        elif not omission.only_edits_matter:
            yield Finding.warning("not_reproduced", f"{place}: both sides were measured without it. {reason}")


def _narrows_index_patterns(key: str, baseline: Sequence[Omission], candidate: Sequence[Omission]) -> bool:
    """Return whether the omission `key` has a template that may no longer match production's index."""
    old, new = (next((one.index_patterns for one in side if one.key == key), ()) for side in (baseline, candidate))
    return not covers_templates(new, old)


def _describe_aged_corpus(aged_corpus: AgedCorpus) -> Finding:
    """The message omits today's date, so that an acceptance stays valid after midnight."""
    field, end_date = quoted(aged_corpus.field_name), aged_corpus.end_date.date()
    return _unmeasured_change(
        f"This pull request edits a clause that compares the field {field} with the clock. The corpus's dates in that "
        f"field end before {end_date}, and the edit has another effect on that day, which was not measured. "
        f'Set "now: {end_date}" in rankgate.yml. A pull request that sets it may add grades, and make no other edit to '
        "the queries, judgments or policy."
    )


def _empty_fields(baseline: Searched | None, candidate: Searched, unmeasured: frozenset[str]) -> Iterator[Finding]:
    searched = {*candidate.empty_fields, *candidate.field_usage.absent_fields}
    searched_by_both = searched.intersection(baseline.field_usage.absent_fields if baseline else ())
    for field in sorted(candidate.empty_fields | unmeasured):
        fact = f"No document of the corpus has a value in the field {quoted(field)}"
        fix = "If production's documents have one, add it to the corpus."
        if field in unmeasured:
            edit = "searching it" if field in searched else "no longer searching it"
            if field in searched_by_both and baseline and has_edited_clause(baseline, candidate, field):
                edit = "editing a clause that reads it"
            yield _unmeasured_change(f"{fact}, so the effect of {edit} was not measured. {fix}")
        else:
            yield Finding.warning("empty_field", f"{fact}, which is searched. {fix}")


def _vector_noise(comparison: Comparison, metric: str) -> Finding:
    approximate = [compared for compared in comparison.queries if compared.rebuilds]
    moved = sum(compared.varies_between_builds for compared in approximate)
    has_saved_run = any(compared.baseline_is_saved for compared in approximate)
    whose, over = ("The candidate's", "since the saved run") if has_saved_run else ("Each side's", "over all builds")
    message = (
        f"{whose} vector index was built {comparison.builds} times, and that alone moves {moved:,} of "
        f"{len(approximate):,} rankings. The rankings and scores shown are the first build's."
    )
    if comparison.judged:
        change = 0.0 - comparison.compute_mean_drop(metric)
        message += (
            f" The rules use the change in mean {metric} {over}, which is {change:+.4f} "
            f"± {comparison.noise(metric):.4f} (95% interval). "
            "A query counts as worse only as far as nearly every build shows it."
        )
    return Finding.warning("vector_noise", message)
