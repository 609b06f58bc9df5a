"""Joins a measurement's rankings, rebuilds and estimates into the comparison that rules check."""

from collections.abc import Sequence

from gate.model.broken import usable
from gate.model.search import Ranking
from gate.run.gaps import Paired, answered_by_base
from gate.run.measurement import Measurement
from gate.scoring.comparison import Comparison, QueryComparison
from gate.scoring.padding import has_positive_score, select_zero_score_ids


def build_comparison(measurement: Measurement, paired: Paired) -> Comparison:
    exam, baseline = measurement.exam, usable(measurement.baseline)
    base, from_base = baseline.rankings if baseline else {}, answered_by_base(measurement)
    saved = measurement.baseline_run.rankings if measurement.baseline_run else {}
    is_baseline_scored = has_positive_score(paired.baseline.values())
    is_candidate_scored = has_positive_score(paired.candidate.values())

    def compared(name: str, new: Ranking) -> QueryComparison:
        old = paired.baseline.get(name)
        rebuilds = [
            on_one_build(name, rebuild.baseline.get(name, old), rebuild.candidate[name])
            for rebuild in measurement.rebuilds
            if old and name in rebuild.candidate
        ]
        return on_one_build(name, old, new, rebuilds)

    def on_one_build(
        name: str, old: Ranking | None, new: Ranking, rebuilds: Sequence[QueryComparison] = ()
    ) -> QueryComparison:
        old_score = _top_score(saved.get(name))
        if old_score is None:  # there is no run file, or it has only the hits' order
            old_score = _top_score(old if name in from_base else base.get(name))
        rankings = [(new, is_candidate_scored), (old, is_baseline_scored)] if old else []
        return QueryComparison(
            exam.queries[name],
            old.ids if old else None,
            new.ids,
            exam.scale,
            (old_score, _top_score(new)),
            rebuilds,
            measurement.estimates.get(name),
            baseline_is_saved=name not in from_base,
            zero_score_ids=select_zero_score_ids(rankings),
        )

    queries = [compared(*pair) for pair in paired.candidate.items()]
    rebuilt_evidence = [rebuild.evidence for rebuild in measurement.rebuilds]
    could_be_relevant = bool(measurement.unjudged and measurement.unjudged.could_be_relevant)
    return Comparison(queries, measurement.evidence, rebuilt_evidence, could_be_relevant, depth=exam.depth)


def _top_score(ranking: Ranking | None) -> float | None:
    return ranking.scores[0] if ranking and ranking.scores else None
