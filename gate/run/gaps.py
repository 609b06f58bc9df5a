"""A baseline with gaps. A gap is never scored as an empty ranking, which would flatter the candidate."""

from collections.abc import Iterator
from typing import NamedTuple

from gate.errors import InputError
from gate.judgments.exam import Exam
from gate.judgments.runs import NO_HITS
from gate.model.broken import usable
from gate.model.result import Finding
from gate.model.words import counted
from gate.run.foreign_ids import foreign_ids
from gate.run.measurement import Measurement, Rankings, Saved
from gate.safe_text import quoted

# A run file has no line for a query with no hits, so a few missing queries are no sign of a fault.
_MOST_MISSING_SHARE = 0.1
_LEFT_OUT = "A gap in the baseline is no gain, so such a query stays out of the means."


class Gaps(NamedTuple):
    missing: set[str]
    cut_off: set[str]  # the file ends the ranking early, and a relevant document could lie beyond


class Paired(NamedTuple):
    baseline: Rankings  # without the queries for which it is not known
    candidate: Rankings  # of every query that counts
    warnings: list[Finding]


def find_gaps(exam: Exam, saved: Rankings, candidate: Rankings) -> Gaps:
    longest = _longest(saved)

    def is_cut_off(name: str) -> bool:
        if not len(saved[name].ids) == longest < len(candidate.get(name, NO_HITS).ids):
            return False
        grades = exam.queries[name].grades
        return any(grade > 0 and document not in saved[name].ids for document, grade in grades.items())

    return Gaps(exam.queries.keys() - saved.keys(), set(filter(is_cut_off, saved)) if longest < exam.depth else set())


def answered_by_base(measurement: Measurement) -> set[str]:
    """With a saved run, those are its gaps, and the queries that the base branch ranks just as it does."""
    searched, saved = usable(measurement.baseline), measurement.baseline_run
    base = searched.rankings if searched else {}
    if saved is None or not base:
        return set(base)
    gaps = find_gaps(measurement.exam, saved.rankings, measurement.candidate.rankings)
    return {
        name
        for name, ranking in base.items()
        if name in gaps.missing or name in gaps.cut_off or ranking.ids == saved.rankings[name].ids
    }


def pair_rankings(measurement: Measurement) -> Paired:
    """The base branch fills a run file's gaps. A query that nothing fills is left out, and too many are an error."""
    exam, saved, new = measurement.exam, measurement.baseline_run, measurement.candidate
    searched = usable(measurement.baseline)
    base = searched.rankings if searched else {}
    if saved is None:
        return Paired(base, new.rankings, list(_unanswered(measurement)))
    files = [run for run in (saved, new) if isinstance(run, Saved)]
    warnings = [Finding.warning("saved_run", message) for run in files for message in _faults_of_file(run, exam)]
    if problem := foreign_ids(exam, saved, new.rankings):
        raise InputError(problem)  # any candidate would beat it
    if isinstance(new, Saved) and (problem := foreign_ids(exam, new, saved.rankings)):
        warnings.append(Finding.warning("saved_run", problem))
    gaps = find_gaps(exam, saved.rankings, new.rankings)
    if gaps.cut_off - base.keys():
        raise InputError(
            f"{saved.name} has at most {counted(_longest(saved.rankings), 'hit')} for a query, the candidate has more, "
            f"and the metrics and rules look at {exam.depth}. Save a deeper run, or lower the cut-offs."
        )
    if filling := base.keys() & (gaps.missing | gaps.cut_off):
        message = (
            f"The saved run lacks {len(filling):,} of the queries, or cuts them short. The base branch answered those."
        )
        warnings.append(Finding.warning("saved_run", message))
    baseline = {**saved.rankings, **{name: base[name] for name in answered_by_base(measurement)}}
    candidate = dict(new.rankings)
    asked = set(exam.queries if isinstance(new, Saved) else candidate)
    # The run files that we write leave holdouts out. If the candidate's alone lacks them, that is a loss.
    holdouts = {name for name in asked if exam.queries[name].holdout}
    if holdouts and holdouts.isdisjoint(baseline):
        asked -= holdouts
        message = f"{quoted(saved.name)} has none of the {counted(len(holdouts), 'holdout query', 'holdout queries')}"
        warnings.append(Finding.warning("holdout", f"{message}, so they were left out."))
    candidate = {name: candidate.get(name, NO_HITS) for name in exam.queries if name in asked}
    judged = {name for name in asked if exam.queries[name].grades} or asked
    missing = judged - baseline.keys()
    unknown = {name for name in missing if candidate[name].ids}
    if len(unknown) > max(1, _MOST_MISSING_SHARE * len(judged)) or len(missing) > len(judged) / 2:
        raise InputError(
            f"{saved.name} has no line for {len(missing):,} of the {len(judged):,} judged queries. Is it cut off? "
            "For a query that really had no hits, add a line such as: q7 Q0 none 1 0 baseline"
        )
    if unknown:
        message = f"{quoted(saved.name)} has no line for {counted(len(unknown), 'judged query', 'judged queries')}"
        warnings.append(Finding.warning("saved_run", f"{message} with hits in the candidate. {_LEFT_OUT}"))
    return Paired({name: baseline.get(name, NO_HITS) for name in asked - unknown}, candidate, warnings)


def _unanswered(measurement: Measurement) -> Iterator[Finding]:
    if (baseline := usable(measurement.baseline)) and baseline.unanswered:
        count = counted(len(measurement.exam.queries) - len(baseline.rankings), "new query", "new queries")
        yield Finding.warning("new_queries", f"The base cannot search for {count}. {_LEFT_OUT}\n{baseline.unanswered}")


def _faults_of_file(run: Saved, exam: Exam) -> Iterator[str]:
    if not run.rankings or (exam.has_judgments and not any(exam.queries[name].grades for name in run.rankings)):
        raise InputError(f"{run.name} has no line for any judged query. Check that its query ids are the judgments'.")
    if (longest := _longest(run.rankings)) < exam.depth:
        yield f"{quoted(run.name)} has at most {counted(longest, 'hit')} for a query, and the cut-off is {exam.depth}."
    if run.reordered:
        yield (
            f"In {quoted(run.name)}, the ranks of {counted(run.reordered, 'query', 'queries')} contradict the scores. "
            "Hits were ordered as trec_eval orders them: by score, then by id, both descending. "
            "To keep the ranks, write scores that fall with them."
        )


def _longest(rankings: Rankings) -> int:
    return max((len(ranking.ids) for ranking in rankings.values()), default=0)
