"""Tries a failed pull request's edits apart, within a budget, and says what that showed."""

import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field

from gate.explain.edits import Edits
from gate.explain.patch import patch_of
from gate.explain.search import GuiltSearch
from gate.explain.trials import Checked, EngineTrials
from gate.judgments.exam import Exam
from gate.model.result import Adjustment, Fix, FixOutcome, Result
from gate.model.search import Search
from gate.searcher.searcher import Searcher
from gate.sides.change import Change
from gate.system.background import OutOfTimeError

_BROUGHT_BACK = 0.5  # of a query's loss
_SHARE_FOR_THE_LAST_CHECK = 0.25


@dataclass(frozen=True)
class Blame:
    """The edits whose undoing brought one query back, and its search without them."""

    edits: frozenset[int]
    search: Search


@dataclass(frozen=True)
class Findings:
    fix: Fix | None = None  # with the positions that `Edits` has
    blames: dict[str, Blame] = field(default_factory=dict)  # by query id


def try_edits(result: Result, change: Change, edits: Edits, exam: Exam, searcher: Searcher, seconds: float) -> Findings:
    trials, free = EngineTrials(change, edits, result, exam, searcher), edits.dependencies.free
    words = set(filter(edits.is_in_a_new_word_list, free))
    # An edit to the query needs no new index, so those go first.
    groups = [
        [number for number in free if edits.part(number) == "query"],
        sorted(words),
        [number for number in free if edits.part(number) != "query" and number not in words],
    ]
    search = GuiltSearch(groups, trials, words)
    outcome: FixOutcome = "out_of_time"
    checked = None
    with searcher.progress.step("Trying the edits apart"), suppress(OutOfTimeError):
        outcome, checked = _search(search, trials, edits, searcher, seconds)
    return Findings(_fix(outcome, checked, search, trials, edits, change), _blames(search.guilty, trials, edits))


def _search(
    search: GuiltSearch, trials: EngineTrials, edits: Edits, searcher: Searcher, seconds: float
) -> tuple[FixOutcome, Checked | None]:
    end = time.monotonic() + seconds
    with searcher.until(end):
        if trials.has_holdouts and (visible := trials.outcome(())) and (visible.passes or visible.is_open):
            return "holdouts", None
        search.find()
    reserve = 0 if trials.sees_everything else seconds * _SHARE_FOR_THE_LAST_CHECK
    with suppress(OutOfTimeError), searcher.until(end - reserve):
        _retry_without(search.guilty, trials)
        if search.guilty:
            for word_list in edits.lines_by_word_list:
                search.prefer_one_list(word_list)
            search.add_masked()
            _retry_without(search.guilty, trials)
        search.move_numbers_back(edits.number_in)
    if search.undone is None:
        return "none", None
    with searcher.until(end):
        checked = trials.on_all_queries(search.undone, search.numbers)
    if not (checked and checked.outcome.passes):
        is_timed = checked is not None and checked.failed_rules == {"performance"}
        return "holdouts" if trials.has_holdouts and not is_timed else "too_slow", None
    return "found" if len(search.undone) < len(edits.dependencies.free) else "undo_all", checked


def _retry_without(guilty: Collection[int], trials: EngineTrials) -> None:
    for undone in _subsets(guilty):
        trials.recovery(undone)


def _subsets(guilty: Collection[int]) -> list[frozenset[int]]:
    """Each alone, and all."""
    return [*(frozenset([edit]) for edit in guilty), frozenset(guilty)] if guilty else []


def _blames(guilty: Collection[int], trials: EngineTrials, edits: Edits) -> dict[str, Blame]:
    best: dict[str, tuple[tuple[int, float], Blame]] = {}
    for undone in _subsets(guilty):
        for name, query in (trials.retried.get(undone) or {}).items():
            rank = (-len(undone), query.regained)
            if query.regained >= _BROUGHT_BACK * query.loss and (name not in best or rank > best[name][0]):
                best[name] = rank, Blame(edits.dependencies.together_with(undone), query.search)
    return {name: blame for name, (_, blame) in best.items()}


def _fix(
    outcome: FixOutcome,
    checked: Checked | None,
    search: GuiltSearch,
    trials: EngineTrials,
    edits: Edits,
    change: Change,
) -> Fix:
    dependencies, every_edit = edits.dependencies, frozenset(range(len(edits)))
    guilty = dependencies.together_with(search.guilty)
    edits.disclose_causes(guilty)
    ruled_out = (
        every_edit - dependencies.with_contents(guilty) if guilty else dependencies.together_with(search.ruled_out)
    )
    fix = Fix(outcome=outcome, guilty=sorted(guilty), ruled_out=sorted(ruled_out), versions_tried=trials.versions_tried)
    if checked is None or search.undone is None:
        return fix
    version = trials.version(search.undone, search.numbers)
    edits.disclose_causes(version)
    has_patch = outcome == "found" and edits.fit_a_patch(version)
    return fix.model_copy(
        update={
            "undone": sorted(number for number, value in version.items() if value is None),
            "adjusted": [Adjustment(edit=edit, value=edits.shown_with(edit, value)) for edit, value in search.numbers],
            "kept": len(every_edit - dependencies.with_contents(version)),
            "patch": patch_of(change.candidate.folder.tree, edits.files_of(version), edits.holdouts, edits.disclosure)
            if has_patch
            else None,
            "metrics": checked.metrics,
            "estimated_change": checked.outcome.gain if checked.is_estimated else None,
        }
    )
