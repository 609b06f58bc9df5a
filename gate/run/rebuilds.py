"""An approximate vector index ranks a little differently each time that it is built, so it is built again."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace

from gate.model.broken import usable
from gate.model.search import IndexSpec, Search
from gate.policy.apply import apply_policy
from gate.policy.parity import SecondEngine
from gate.run.comparison_builder import build_comparison
from gate.run.evidence import rebuilt_evidence
from gate.run.gaps import answered_by_base, pair_rankings
from gate.run.measurement import Measurement, Rankings, Rebuild, Searched
from gate.run.plan import SidePlan
from gate.run.spellings import with_spellings
from gate.searcher.searcher import Searcher

BUILDS_PER_ROUND, MAX_BUILD_COUNT = 3, 12


def measure_rebuilds(
    measurement: Measurement,
    old: SidePlan | None,
    new: SidePlan,
    searcher: Searcher,
    add_estimates: Callable[[Measurement], Measurement],
) -> Measurement:
    """Return `measurement` with estimates, and with rebuilds until noise decides no rule, up to MAX_BUILD_COUNT.

    The n-th builds of both revisions are loaded alike, so a graph that no edit touched adds no noise.
    The index that gave a saved run is gone, so for its queries the candidate's builds alone show the noise.
    """
    paired_ids = _against_base(measurement, old, new, searcher) if old else set()
    query_ids = paired_ids | _against_saved_run(measurement, new)
    if not query_ids:
        return add_estimates(measurement)

    def measure_build(number: int) -> Rebuild:
        before = _on_build(number, old, paired_ids) if old and paired_ids else None
        after = _on_build(number, new, query_ids)
        searcher.expect(search for side in (before, after) if side for search in side.searches.values())
        return Rebuild(
            with_spellings(searcher.rank(before.searches), measurement.spellings) if before else {},
            with_spellings(searcher.rank(after.searches), measurement.spellings),
            rebuilt_evidence(measurement.evidence, before, after, searcher),
        )

    rebuilds: list[Rebuild] = []
    # The stopping rule is checked only every few builds, since each check lowers the interval's coverage.
    for build_count in range(BUILDS_PER_ROUND, MAX_BUILD_COUNT + 1, BUILDS_PER_ROUND):
        rebuilds += map(measure_build, range(len(rebuilds) + 1, build_count))
        rebuilt = add_estimates(replace(measurement, rebuilds=tuple(rebuilds)))
        if not _needs_more_builds(rebuilt):
            break
    return rebuilt


def _needs_more_builds(measurement: Measurement) -> bool:
    """Return whether a mean's interval contains its limit, or all failures could be a few builds' coincidence."""
    comparison, policy = build_comparison(measurement, pair_rankings(measurement)), measurement.exam.policy
    if any(rule.level == "fail" and rule.needs_more_builds(comparison.within(rule.segment)) for rule in policy):
        return True
    findings = apply_policy(policy, comparison, policy).findings.values()
    failing_ids = {finding.query for finding in findings if finding.level == "fail"}
    varying_ids = {compared.query.id for compared in comparison.queries if compared.varies_between_builds}
    return bool(failing_ids) and failing_ids <= varying_ids


def _against_base(measurement: Measurement, old: SidePlan, new: SidePlan, searcher: Searcher) -> set[str]:
    baseline, candidate = usable(measurement.baseline), measurement.candidate
    assert baseline and isinstance(candidate, Searched)
    shared = answered_by_base(measurement) & candidate.rankings.keys()
    names = shared & {*baseline.approximate, *candidate.approximate}
    if old.side.index != new.side.index and _any_moved(names, baseline.rankings, candidate.rankings):
        return names
    return shared.intersection(_on_edited_second_engines(measurement, old, new, searcher))


def _on_edited_second_engines(
    measurement: Measurement, old: SidePlan, new: SidePlan, searcher: Searcher
) -> Iterator[str]:
    for need, found in measurement.evidence.items():
        if isinstance(need, SecondEngine) and found.baseline:
            before, after = old.second_engines[need], new.second_engines[need]
            edited = [name for name in after if name in before and before[name].index != after[name].index]
            if _any_moved(edited, found.baseline, found.candidate):
                yield from (name for name in edited if searcher.index(after[name].index).is_approximate(after[name]))


def _against_saved_run(measurement: Measurement, new: SidePlan) -> set[str]:
    saved, candidate = measurement.baseline_run, measurement.candidate
    if not saved or not isinstance(candidate, Searched) or new.side.index.existing:
        return set()
    names = (saved.rankings.keys() - answered_by_base(measurement)).intersection(candidate.approximate)
    return names if _any_moved(names, saved.rankings, candidate.rankings) else set()


def _any_moved(names: Iterable[str], baseline: Rankings, candidate: Rankings) -> bool:
    return any(baseline[name].ids != candidate[name].ids for name in names)


def _on_build(number: int, plan: SidePlan, names: Collection[str]) -> SidePlan:
    """Return `plan` for the queries in `names` on build `number`.

    An index with no vector search is rebuilt too, so that both revisions have the same term statistics.
    """

    def rebuilt(index: IndexSpec) -> IndexSpec:
        return index if index.existing else replace(index, rebuild=number)

    def on_rebuilt(searches: Mapping[str, Search]) -> dict[str, Search]:
        indexes = {index: rebuilt(index) for index in {search.index for search in searches.values()}}
        return {name: replace(one, index=indexes[one.index]) for name, one in searches.items() if name in names}

    second_engines = {engine: on_rebuilt(searches) for engine, searches in plan.second_engines.items()}
    return SidePlan(replace(plan.side, index=rebuilt(plan.side.index)), on_rebuilt(plan.searches), second_engines)
