"""Rules about how far the rankings of unjudged queries change."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain, zip_longest
from math import ceil
from typing import Literal

from gate.model.result import Hit
from gate.model.search import fingerprint
from gate.model.words import counted
from gate.policy.rule import Rule, Share, Violation, exceeds
from gate.scoring.comparison import Comparison, QueryComparison
from gate.scoring.metrics import rank_biased_overlap
from gate.scoring.traffic import compute_own_shares, select_frequent_queries

_OVERLAP_DEPTH = 10
_MAX_REPLACED_TRAFFIC_SHARE = 0.05
# A few replaced rankings are a targeted edit, such as a synonym, unless they are most of the queries.
_MIN_REPLACED_COUNT = 5
# The rules about scores measure a change once it affects this many judged queries.
_SAMPLE_QUERY_COUNT = 10
_SAMPLE_HITS_PER_SIDE = 2
# A judged query is part of that sample if its overlap is under this.
_MAX_SAMPLE_OVERLAP = 0.5


def describe_unjudged_share(selected: Collection[QueryComparison], unjudged: Collection[QueryComparison]) -> str:
    """Return text such as "3 of 19 unjudged queries (16%)".

    Queries with only irrelevant grades are counted separately, since the report counts them as judged.
    """
    parts = []
    for has_grades, one, many in (
        (False, "unjudged query", "unjudged queries"),
        (True, "query with only irrelevant grades", "queries with only irrelevant grades"),
    ):
        selected_count, total_count = (
            sum(bool(compared.query.grades) == has_grades for compared in queries) for queries in (selected, unjudged)
        )
        if total_count:
            parts.append(f"{selected_count:,} of {counted(total_count, one, many)}")
    return f"{' and '.join(parts)} ({round(100 * len(selected) / len(unjudged), 1):g}%)"


class Churn(Rule):
    rule: Literal["churn"] = "churn"
    max_share: Share = 0.20
    min_overlap: Share = 0.5
    is_checked_on_each_build = True

    def demand(self) -> str:
        return (
            f"At most {self.max_share * 100:g}% of the unjudged queries{self.scope} "
            f"have an overlap under {self.min_overlap:g} with their baseline hits"
        )

    def check(self, comparison: Comparison) -> Iterator[Violation]:
        unjudged = comparison.unjudged
        changed = [
            compared
            for compared in unjudged
            if exceeds(self.min_overlap, rank_biased_overlap(compared.baseline or (), compared.candidate))
        ]
        if changed and exceeds(len(changed) / len(unjudged), self.max_share):
            yield Violation(
                f"{describe_unjudged_share(changed, unjudged)}{self.scope} have an overlap under "
                f"{self.min_overlap:g} with their baseline hits. The limit is {self.max_share * 100:g}%."
            )


class UnjudgedChange(Rule):
    """Requests grades for a change that replaces the hits of unjudged queries, and that few judged queries measure."""

    rule: Literal["unjudged_change"] = "unjudged_change"
    max_share: Share = 0.5
    min_overlap: Share = 0.2
    is_checked_on_each_build = True

    def demand(self) -> str:
        return (
            f"Judged queries measure any change that leaves over {self.max_share * 100:g}% of the unjudged "
            f"queries{self.scope} with an overlap under {self.min_overlap:g}"
        )

    def check(self, comparison: Comparison) -> Iterator[Violation]:
        # `zero_results` covers a query that has no hits on one side.
        with_hits = [compared for compared in comparison.queries if compared.baseline and compared.candidate]
        unjudged = [compared for compared in with_hits if compared.is_unjudged]
        replaced = [compared for compared in unjudged if exceeds(self.min_overlap, _compute_overlap(compared))]
        yield from self._check_traffic(replaced, comparison)
        if not replaced or not exceeds(len(replaced) / len(unjudged), self.max_share):
            return
        if len(replaced) < _MIN_REPLACED_COUNT and 2 * len(replaced) <= len(with_hits):
            return
        sample_count = sum(
            not compared.is_unjudged and exceeds(_MAX_SAMPLE_OVERLAP, _compute_overlap(compared))
            for compared in with_hits
        )
        missing_count = min(_SAMPLE_QUERY_COUNT, ceil((len(replaced) + sample_count) / 2)) - sample_count
        if missing_count <= 0:
            return
        yield Violation(
            f"The candidate replaces the top hits of {describe_unjudged_share(replaced, unjudged)}{self.scope}. "
            f"Grade both sides' top hits for at least {missing_count:,} of them.",
            needs_grades=True,
            hits_to_grade=_sample_hits(replaced),
        )

    def _check_traffic(self, replaced: Sequence[QueryComparison], comparison: Comparison) -> Iterator[Violation]:
        """Request grades for frequent queries, for which no sample of other queries can stand in."""
        queries = [compared.query for compared in comparison.queries] if replaced else []
        frequent_ids = {query.id for query in select_frequent_queries(queries)}
        frequent = [compared for compared in replaced if compared.query.id in frequent_ids]
        shares = compute_own_shares(queries) if frequent else {}
        if exceeds(share := sum(shares[compared.query.id] for compared in frequent), _MAX_REPLACED_TRAFFIC_SHARE):
            subject = counted(len(frequent), "frequent unjudged query", "frequent unjudged queries")
            message = f"The candidate replaces the top hits of {subject}{self.scope}, with {share:.0%} of the searches."
            yield Violation(message, subject="traffic", needs_grades=True, hits_to_grade=_sample_hits(frequent))


def _compute_overlap(compared: QueryComparison) -> float:
    """Return the rank-biased overlap of two non-empty rankings, relative to the highest that their lengths allow.

    A ranking that only gains or loses hits at its end has an overlap of 1.
    """
    if compared.baseline == compared.candidate:
        return 1.0
    shorter, longer = sorted(((compared.baseline or ())[:_OVERLAP_DEPTH], compared.candidate[:_OVERLAP_DEPTH]), key=len)
    if set(shorter).isdisjoint(longer):
        return 0.0
    return rank_biased_overlap(shorter, longer) / rank_biased_overlap(longer[: len(shorter)], longer)


def _sample_hits(queries: Sequence[QueryComparison]) -> tuple[Hit, ...]:
    """Return the top ungraded hits of both sides, for a deterministic pseudo-random sample of `queries`."""
    ordered = sorted(queries, key=lambda compared: (compared.query.holdout, fingerprint([compared.query.id])))
    hits = []
    for compared in ordered[:_SAMPLE_QUERY_COUNT]:
        top_ids_by_side = (
            [document_id for document_id in ranking if document_id not in compared.query.grades][:_SAMPLE_HITS_PER_SIDE]
            for ranking in (compared.baseline or (), compared.candidate)
        )
        document_ids = dict.fromkeys(chain.from_iterable(zip_longest(*top_ids_by_side)))
        hits += [Hit(query=compared.query.id, document=one) for one in document_ids if one is not None]
    return tuple(hits)
