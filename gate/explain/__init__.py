"""Why queries got worse, from the engine's own evidence. Nothing here can change a verdict."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace

from gate.errors import GateError
from gate.explain.cases import Case, worst_cases
from gate.explain.diagnosis import Diagnosis, diagnose
from gate.explain.edits import Edits
from gate.explain.fix import Blame, Findings, try_edits
from gate.explain.probes import probes_of
from gate.model.result import Cause, Finding, Fix, QueryResult, Result
from gate.run.plan import Plan, SidePlan
from gate.safe_text import quoted
from gate.searcher.searcher import Searcher
from gate.sides.change import Change

_EDITS_LISTED_IN_FILE = 50  # beside those that the fix names
_OVERTAKERS_LISTED = 3


def explained(
    result: Result, change: Change, plan: Plan, searcher: Searcher, fix_seconds: float, *, is_ci: bool = False
) -> Result:
    measured = all(means.baseline is not None for means in result.metrics.values())
    baseline, candidate = plan.baseline, plan.candidate
    if not (isinstance(baseline, SidePlan) and isinstance(candidate, SidePlan) and measured) or change.saved_run:
        return result
    try:
        edits, found = Edits(change, is_ci=is_ci), Findings()
        if result.verdict == "fail" and not result.is_open and len(edits) and fix_seconds:
            found = try_edits(result, change, edits, plan.exam, searcher, fix_seconds)
        if result.regressions and len(edits.dependencies.free) == 1:
            edits.disclose_causes(edits.dependencies.free)
        places = _listed(edits, found.fix)
        records = [edits.record(number) for number in places]
        result = result.model_copy(update={"edits": records, "fix": found.fix and _renumbered(found.fix, places)})
        cases, blames = worst_cases(result, baseline.searches, candidate.searches), found.blames
        if len(edits.dependencies.free) == 1:  # the baseline is the version without it
            blames = {case.query_id: Blame(frozenset(places), case.baseline) for case in cases}
        cases = [
            replace(case, baseline=blames[case.query_id].search) if case.query_id in blames else case for case in cases
        ]
        outcomes = list(zip(cases, diagnose(cases, change, searcher), strict=True))
        by_query = {case.query_id: (case, outcome) for case, outcome in outcomes if isinstance(outcome, Diagnosis)}
        errors = {case.text: outcome for case, outcome in outcomes if isinstance(outcome, GateError)}
        findings = [*result.findings, _build_error_warning(errors)] if errors else result.findings

        def with_cause(query: QueryResult) -> QueryResult:
            blamed = _at(blames[query.id].edits, places) if query.id in blames else []
            return _with_cause(query, *by_query[query.id], blamed) if query.id in by_query else query

        probes = probes_of(records, change, plan.exam, searcher)
        queries = list(map(with_cause, result.queries))
        return result.model_copy(update={"queries": queries, "probes": probes, "findings": findings})
    except Exception as error:
        message = f"The regressions could not be explained. The verdict stands.\n{error}"
        return result.model_copy(update={"findings": [*result.findings, Finding.warning("explain", message)]})


def _build_error_warning(errors_by_query_text: Mapping[str, GateError]) -> Finding:
    """Name the queries that have no cause, with the first one's error."""
    query_texts = ", ".join(map(quoted, errors_by_query_text))
    first_error = next(iter(errors_by_query_text.values()))
    return Finding.warning(
        "explain", f"These queries could not be explained: {query_texts}. The verdict stands.\n{first_error}"
    )


def _listed(edits: Edits, fix: Fix | None) -> dict[int, int]:
    """For each edit that the report lists, its position there."""
    named = {*fix.guilty, *fix.undone, *(change.edit for change in fix.adjusted)} if fix else set()
    in_file, places = Counter[str](), dict[int, int]()
    for number in range(len(edits)):
        in_file[edits.file_name(number)] += 1
        if number in named or in_file[edits.file_name(number)] <= _EDITS_LISTED_IN_FILE:
            places[number] = len(places)
    return places


def _at(numbers: Iterable[int], places: Mapping[int, int]) -> list[int]:
    return sorted(places[number] for number in numbers if number in places)


def _renumbered(fix: Fix, places: Mapping[int, int]) -> Fix:
    lists = {name: _at(getattr(fix, name), places) for name in ("guilty", "ruled_out", "undone")}
    adjusted = [change.model_copy(update={"edit": places[change.edit]}) for change in fix.adjusted]
    return fix.model_copy(update={**lists, "adjusted": adjusted})


def _with_cause(query: QueryResult, case: Case, diagnosis: Diagnosis, edits: list[int]) -> QueryResult:
    examined = [breakdown.id for breakdown in diagnosis.breakdowns[1:]]
    cause = Cause(
        kind=diagnosis.kind,
        subject=diagnosis.subject,
        sentence=diagnosis.sentence,
        edits=edits,
        overtakers=list(dict.fromkeys([*examined, *case.overtakers]))[:_OVERTAKERS_LISTED],
        breakdowns=diagnosis.breakdowns,
    )
    fallen = [
        fall.model_copy(update={"after": fall.after or diagnosis.ranks.get(fall.id), "looked_at": diagnosis.looked_at})
        for fall in query.fallen
    ]
    return query.model_copy(update={"cause": cause, "fallen": fallen})
