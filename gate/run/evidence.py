"""Fetches what rules need beyond rankings, so that applying them stays pure."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from gate.judgments.exam import Exam
from gate.model.broken import or_broken, usable
from gate.model.evidence import Need, Sides
from gate.policy.parity import SecondEngine
from gate.policy.performance import TimedRun
from gate.policy.pinned import LiveSettings
from gate.policy.rerank import FirstPass
from gate.policy.signals import FoundSignals, SignalsInUse
from gate.run.measurement import Rankings
from gate.run.plan import SidePlan
from gate.run.timed_run import time_sides
from gate.searcher.searcher import Searcher


def gather_evidence(
    exam: Exam, baseline: SidePlan | None, candidate: SidePlan, searcher: Searcher
) -> dict[Need[Any], Any]:
    def gather(need: Need[Any]) -> object:
        if rankings := _rankings_for(need):
            return _of_both_sides(rankings, baseline, candidate, searcher)
        match need:
            case LiveSettings():
                return _of_both_sides(_live_settings, baseline, candidate, searcher)
            case SignalsInUse():
                return FoundSignals(exam.now.date(), _signal_coverage(need, candidate, searcher))
            case TimedRun():
                return time_sides(need, exam, baseline, candidate, searcher)
        raise NotImplementedError(need)

    return {need: gather(need) for need in dict.fromkeys(rule.need for rule in exam.policy) if need}


def rebuilt_evidence(
    first: Mapping[Need[Any], Any], baseline: SidePlan | None, candidate: SidePlan, searcher: Searcher
) -> dict[Need[Any], Any]:
    """The rankings among the first build's evidence, with those of the rebuilt plans' queries found again."""

    def updated(old: Sides[Rankings], find: Callable[[SidePlan, Searcher], Rankings]) -> Sides[Rankings]:
        new = _of_both_sides(find, baseline if old.baseline else None, candidate, searcher)
        return Sides(old.baseline and {**old.baseline, **(new.baseline or {})}, {**old.candidate, **new.candidate})

    return {need: updated(found, find) for need, found in first.items() if (find := _rankings_for(need))}


def _rankings_for(need: Need[Any]) -> Callable[[SidePlan, Searcher], Rankings] | None:
    if isinstance(need, SecondEngine):
        return partial(_on_second_engine, need)
    return _first_pass if isinstance(need, FirstPass) else None


def _of_both_sides[Found](
    find: Callable[[SidePlan, Searcher], Found], baseline: SidePlan | None, candidate: SidePlan, searcher: Searcher
) -> Sides[Found]:
    """The baseline's only serves to excuse an old fault, so its lack is no fault."""
    new = find(candidate, searcher)
    return Sides(usable(or_broken(lambda: find(baseline, searcher))) if baseline else None, new)


def _on_second_engine(engine: SecondEngine, plan: SidePlan, searcher: Searcher) -> Rankings:
    return searcher.rank(plan.second_engines.get(engine, {}))


def _first_pass(plan: SidePlan, searcher: Searcher) -> Rankings:
    spec, searches = plan.side.index, plan.searches

    def plain_requests() -> list[str]:
        instruments = searcher.index(spec).instruments
        return [(instruments.without_reranking(search) or b"").decode() for search in searches.values()]

    question: list[str | bytes] = ["first pass", *(search.request for search in searches.values())]
    plain = zip(searches, searcher.remembered(spec, question, plain_requests), strict=True)
    return searcher.rank({name: replace(searches[name], request=text.encode()) for name, text in plain if text})


def _live_settings(plan: SidePlan, searcher: Searcher) -> Mapping[str, Any]:
    spec, handler = plan.side.index, plan.side.handler
    return searcher.remembered(
        spec, ["settings", handler or ""], lambda: searcher.index(spec).instruments.settings(handler)
    )


def _signal_coverage(need: SignalsInUse, plan: SidePlan, searcher: Searcher) -> dict[str, float]:
    spec, searches = plan.side.index, list(plan.searches.values())

    def coverage() -> dict[str, float]:
        index = searcher.index(spec)
        # A declared field counts even where we cannot see its use, as in a plugin's model.
        fields = index.instruments.signal_fields(searches) | need.declared
        return dict.fromkeys(fields, 0.0) | index.coverage(fields)

    question: list[str | bytes] = ["signals", *sorted(need.declared), *(search.request for search in searches)]
    return searcher.remembered(spec, question, coverage)
