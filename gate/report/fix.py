"""What trying a failed pull request's edits showed. All of it is plain text, and empty if there is nothing to say."""

from collections import Counter
from itertools import pairwise

from gate.model.result import Edit, Fix, Result
from gate.model.words import counted
from gate.report.wording import delta, differing_parts
from gate.safe_text import one_line, quoted

_EDITS_NAMED = 2
_DIGITS = 3
_LONGEST_LINE = 120


def guilty_edits(result: Result) -> list[Edit]:
    return _edits(result, result.fix.guilty) if result.fix else []


def summary(result: Result) -> str:
    """The fix and its figures, or why there is none."""
    fix = result.fix
    if fix is None:
        return ""
    match fix.outcome:
        case "found":
            kept = " The rest of the change stays." if fix.kept else ""
            return f"With {_changes(result, fix)}, it passes{_gain(result, fix)}.{kept}"
        case "undo_all":
            return "Of the versions tried, only undoing the whole change to search passes."
        case "none":
            return "None found: it fails even with every edit to search undone."
        case "holdouts":
            return "None is offered: the holdouts fail, and no fix is tuned to those."
        case "too_slow":
            return "None found: the version that passes every other rule fails the timed run."
        case "out_of_time":
            cleared = _listed(_names(_edits(result, fix.ruled_out)))
            ruled_out = f"Ruled out: {cleared}." if cleared else "No edit was ruled out."
            more_time = quoted("fix: {seconds: N}")
            return f"None found in time. {ruled_out} In the config, {more_time} gives it longer."


def patch(result: Result) -> str:
    """The text of fix.patch."""
    return (result.fix and result.fix.patch) or ""


def changed_lines(result: Result) -> list[str]:
    """The patch's removed and added lines. Where it has several files, each one's name comes before its lines."""
    lines, names, in_hunk = [], [], False
    rows = patch(result).split("\n")
    for at, row in enumerate(rows):
        # A removed line can start with "--" too, but no hunk starts two lines after it and an added "++".
        if [text[:3] for text in rows[at : at + 3]] == ["---", "+++", "@@ "]:
            old, new = (text[4:].strip().strip('"') for text in rows[at : at + 2])
            names.append(f"@@ {old.removeprefix('a/') if new == '/dev/null' else new.removeprefix('b/')} @@")
            lines.append(names[-1])
            in_hunk = False
        elif row.startswith("@@ "):
            in_hunk = True
        elif in_hunk and row.startswith(("-", "+")):
            lines.append(row.removesuffix("\r"))
    return lines[1:] if len(names) == 1 else lines


def short_diff(result: Result, most: int) -> list[str]:
    """At most so many of the changed lines, without their shared indent, and then a count of the rest."""
    lines = changed_lines(result)
    if not (lines and most):
        return []
    shown = [one_line(line) for line in lines[:most]]
    edited = [line[1:] for line in shown if line[0] != "@" and line[1:].strip()]
    indent = min((len(text) - len(text.lstrip(" ")) for text in edited), default=0)
    shown = [line if line[0] == "@" else f"{line[0]} {line[1 + indent :]}" for line in shown]
    for at, (old, new) in enumerate(pairwise(shown)):
        if (old[0], new[0]) == ("-", "+"):
            before, after = differing_parts(old[2:], new[2:], _LONGEST_LINE - 2)
            shown[at : at + 2] = f"- {before}", f"+ {after}"
    rest = [f"… and {counted(len(lines) - most, 'more line')}"] if len(lines) > most else []
    return [one_line(line, _LONGEST_LINE) for line in shown] + rest


def _changes(result: Result, fix: Fix) -> str:
    moved = [
        f"{quoted(edit.key, 60)} at {quoted(adjustment.value, 60)}"
        if edit.key and _is_number(adjustment.value)
        else quoted(adjustment.value, 60)
        for adjustment in fix.adjusted
        for edit in _edits(result, [adjustment.edit])
    ]
    undone = _names(_edits(result, fix.undone))
    return ", and ".join(filter(None, [_listed(moved), f"{_listed(undone)} undone" if undone else ""])) or "the fix"


def _gain(result: Result, fix: Fix) -> str:
    """Against the base branch."""
    metric, change = result.main_metric, fix.estimated_change
    if change is None:
        means = fix.metrics.get(metric)
        if means is None or means.baseline is None:
            return ""
        change = means.candidate - means.baseline
    if not round(change, _DIGITS):
        return f", with {metric} level with the base branch"
    estimated = "" if fix.estimated_change is None else "an estimated "
    amount = delta(change, _DIGITS).lstrip("+-")
    return f", and {'gains' if change > 0 else 'loses'} {estimated}{amount} in {metric} against the base branch"


def _edits(result: Result, numbers: list[int]) -> list[Edit]:
    return [result.edits[number] for number in numbers if 0 <= number < len(result.edits)]


def _names(edits: list[Edit]) -> list[str]:
    """Several edits can share a place, as the fields of `qf` do."""
    places = Counter(map(_place, edits))
    return [f"{'the edit' if count == 1 else counted(count, 'edit')} to {place}" for place, count in places.items()]


def _place(edit: Edit) -> str:
    if edit.key:
        return quoted(edit.key, 80)
    return quoted(edit.file, 80) + (f" at line {edit.line}" if edit.line else "")


def _listed(names: list[str]) -> str:
    more = len(names) - _EDITS_NAMED
    return f"{', '.join(names[:_EDITS_NAMED])} and {more:,} more" if more > 0 else " and ".join(names)


def _is_number(text: str) -> bool:
    return text.strip("\"'").lstrip("+-").replace(".", "", 1).isdigit()
