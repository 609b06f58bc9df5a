"""A result for a terminal or a log."""

import shlex
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from gate.model.result import Finding, QueryResult, Result
from gate.model.words import counted
from gate.report import causes, fix, movement, unjudged, wording
from gate.report.locations import USUAL, Locations
from gate.report.room import Room, fullest
from gate.report.traffic import describe_traffic
from gate.safe_text import for_log, for_reading, one_line

_MOVED_QUERIES = 10
_SCREEN_LINES, _SCREEN_COLUMNS = 40, 120
_FIGURES = ("baseline", "candidate", "change")


def render_text(result: Result, where: Locations = USUAL) -> str:
    """The first line is the verdict. An error is shown whole, and any other result fits a screen."""
    heading = wording.headline(result)
    if result.error:
        return for_log(f"{heading}\n\n{result.error}")

    def render(room: Room) -> str:
        return for_log("\n\n".join(filter(None, [heading, *_paragraphs(result, room, where)])))

    return fullest(render, _fits_a_screen)


def render_movement(previous: Result, result: Result) -> str:
    """What an edit has done since the run before it."""
    metric, before = result.main_metric, {query.id: query.candidate for query in previous.queries}
    moved = [
        query.model_copy(update={"baseline": before[query.id]})
        for query in result.queries
        if query.id in before and before[query.id].ids != query.candidate.ids
    ]
    moved.sort(key=lambda query: -abs(query.delta(metric) or 0))
    rows = [[one_line(query.text, 40), *wording.score_cells(query, metric)] for query in moved[:_MOVED_QUERIES]]
    heading = f"Since the last save, {counted(len(moved), 'ranking')} moved."
    return for_log(
        "\n".join([heading, _table("query", rows, figures=("last save", "now", "change"))]) if rows else heading
    )


def _fits_a_screen(text: str) -> bool:
    return sum(1 + len(line) // _SCREEN_COLUMNS for line in text.split("\n")) <= _SCREEN_LINES


def _paragraphs(result: Result, room: Room, where: Locations) -> Iterator[str]:
    yield unjudged.lead(result, where)
    yield _findings("FAIL", wording.finding_groups(result, "fail"), room.rules, room)
    if decisive := unjudged.decisive_rows(result)[: room.hits]:
        yield _hits(f"Grade these first. {where.to_judge} starts with them.", decisive)
    yield unjudged.describe_review_step(result)
    if unjudged.awaits_a_reviewer(result):
        yield _hits(unjudged.request_to_vouch(result), unjudged.added_rows(result)[: room.hits], "grade")
    if result.verdict == "fail":
        why = [*causes.edit_lines(causes.blamed_edits(result), room.edits), *causes.mechanisms(result)[: room.causes]]
        yield _labelled("WHY", [for_reading(room.clipped(line)) for line in why])
        if summary := fix.summary(result):
            command = [shlex.join(where.apply_command)] if fix.patch(result) else []
            yield _labelled("FIX", [for_reading(summary), *fix.short_diff(result, room.diff_lines), *command])
    yield describe_traffic(result)
    yield from _queries(result, room)
    if result.metrics:
        yield _table("metric", wording.metric_rows(result)[: max(1, 2 * room.rows)])
    yield "\n".join(map(for_reading, causes.vector_recalls(result)[: room.rules]))
    yield room.clipped(unjudged.treatment(result))
    for run in result.performance if room.warnings else ():
        yield _table(f"at a concurrency of {run.concurrency}", wording.cost_rows(run))
    yield _findings("WARN", wording.notable_warnings(result), room.warnings, room)
    yield _findings("NOTE", [[check] for check in result.checks], room.warnings, room)


def _queries(result: Result, room: Room) -> Iterator[str]:
    metric = result.main_metric
    if result.verdict == "pass" and not result.accepted and (better := result.improvements[: min(3, room.rows)]):
        rows = [
            [one_line(query.text, 40), *wording.score_cells(query, metric), wording.estimated(query)]
            for query in better
        ]
        yield _table(f"best gains, by {metric}", rows, "")
    if worst := result.worst_queries[: room.rows]:
        rows = [
            [
                one_line(query.text, 40),
                *wording.score_cells(query, metric),
                ": ".join(filter(None, [wording.estimated(query), for_reading(wording.in_brief(query, result))])),
            ]
            for query in worst
        ]
        yield _table(f"worst queries, by {metric}", rows, "")
    yield movement.no_judgments(result)
    yield room.clipped(movement.without_hits(result))
    if moved := result.moved_unjudged[: room.rows]:
        yield _side_by_side(moved, result)


def _labelled(label: str, lines: Sequence[str]) -> str:
    return f"{label:6}" + "\n      ".join(lines) if lines else ""


def _findings(label: str, groups: list[list[Finding]], shown: int, room: Room) -> str:
    lines = []
    for group in groups[:shown]:
        start = f"{label}  {group[0].rule}" + (f", {wording.UNDER_THE_BASE}" if group[0].exam else "")
        for finding in group[: room.findings]:
            sentence, *details = finding.message.split("\n")
            lines += [f"{start}: {room.clipped(sentence)}", *details[: room.details]]
        if len(group) > room.findings:
            lines.append(f"{start}: {len(group) - room.findings:,} more.")
    if groups[shown:]:
        lines.append(f"{label}  {wording.rule_names(groups[shown:])}: see the report.")
    return "\n".join(lines)


def _table(subject: str, rows: Sequence[Sequence[str]], *remark: str, figures: Sequence[str] = _FIGURES) -> str:
    from tabulate import tabulate

    alignment = ["left", *("right" for _ in figures), *("left" for _ in remark)]
    return tabulate(rows, [subject, *figures, *remark], "plain", disable_numparse=True, colalign=alignment)


def _hits(heading: str, rows: Sequence[Sequence[str]], *more_columns: str) -> str:
    from tabulate import tabulate

    cells = [[one_line(cell, 60) for cell in row] for row in rows]
    return (
        f"{heading}\n{tabulate(cells, ['query', 'document', 'title', *more_columns], 'plain', disable_numparse=True)}"
    )


def _side_by_side(queries: Sequence[QueryResult], result: Result) -> str:
    from tabulate import tabulate

    rows: list[Sequence[str]] = []
    for query in queries:
        rank, before, after = movement.side_by_side(query, result)
        columns = (
            [f"{at}. {one_line(title, 40)}" for at, title in enumerate(titles, rank)] or [movement.nothing_from(rank)]
            for titles in (before, after)
        )
        rows += zip_longest([one_line(query.text, 30)], *columns, fillvalue="")
    return tabulate(rows, ["changed most", "before", "after"], "plain", disable_numparse=True)
