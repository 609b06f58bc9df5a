"""The pull request's comment. Nothing in a result is trusted to be Markdown."""

import re
import shlex
from collections.abc import Iterable, Sequence
from functools import cache
from urllib.parse import quote

from jinja2 import Environment

from gate.model.result import Result
from gate.report import causes, fix, movement, unjudged, wording
from gate.report.locations import USUAL, Locations
from gate.report.rendering import environment
from gate.report.room import Room, fullest
from gate.safe_text import code_block, code_span, for_markdown, one_line

# GitHub refuses a comment over 65,536 characters, and the action adds a marker.
COMMENT_BYTES = 65_000 - 500
# Before the folds. The action adds a name and a link, and the whole stays within 250.
_OPENING_WORDS = 244
_WORD_BREAK = re.compile(r"<br>|&nbsp;")
_CELL_BORDER = re.compile(r"(?<!\S)\|(?!\S)")
_FOLDED_ROWS = (50, 15, 3)  # of each list, from the fullest comment to the barest
_LONGEST_COMMAND = 2000
_LONGEST_SENTENCE = 1000
_FOLDED = Room(words=_LONGEST_SENTENCE)
_MARKS = {"pass": "✅", "fail": "❌", "error": "⚠️"}


def render_markdown(
    result: Result, limit: int = COMMENT_BYTES, details_url: str | None = None, where: Locations = USUAL
) -> str:
    """An opening that is quick to read, and then the fullest folds that fit in `limit` bytes."""
    heading = f"### {_MARKS[result.verdict]} RankGate · {_text(wording.headline(result))}\n"
    link = f"\n[Full report]({quote(details_url, safe=':/?=&#%')})\n" if details_url else ""
    # Each of these goes through all the queries, and the opening may be rendered a dozen times.
    facts = {
        "result": result,
        "where": where,
        "metric": result.main_metric,
        "worst": result.worst_queries,
        "better": result.improvements,
        "moved": result.moved_unjudged,
        "overview": wording.overview(result),
        "blamed": causes.blamed_edits(result),
        "mechanisms": causes.mechanisms(result),
    }

    def render(name: str, **sizes: object) -> str:
        return _templates().get_template(name).render(facts | sizes)

    def fits(text: str) -> bool:
        return _words(text) <= _OPENING_WORDS and len((text + link).encode()) <= limit

    opening = fullest(lambda room: heading + render("comment.md.j2", room=room), fits)
    if not fits(opening):
        opening = f"{heading}\nThe rest is too long to show here. See `report.json`.\n"
    if result.error:
        has_folds = _message(result.error, _FOLDED) not in opening
    else:
        has_folds = result.measured or bool(result.findings)
    for rows in _FOLDED_ROWS if has_folds else ():
        comment = opening + render("comment_folds.md.j2", rows=rows, room=_FOLDED) + link
        if len(comment.encode()) <= limit:
            return comment
    return opening + link


def compile_comment() -> None:
    for name in ("comment", "comment_opening", "comment_parts", "comment_folds"):
        _templates().get_template(f"{name}.md.j2")


@cache
def _templates() -> Environment:
    markdown = environment(autoescape=False)
    markdown.filters |= {"text": _text, "code": _code, "message": _message, "block": code_block}
    markdown.globals |= {
        "wording": wording,
        "causes": causes,
        "fix": fix,
        "unjudged": unjudged,
        "movement": movement,
        "table": _table,
        "command": _command,
    }
    return markdown


def _words(markdown: str) -> int:
    """As the source reads or as it is rendered, whichever has more."""
    rendered = _WORD_BREAK.sub(" ", markdown).split()
    borders = len(_CELL_BORDER.findall("\n".join(line for line in markdown.split("\n") if line.startswith("| "))))
    return max(len(markdown.split()), len(rendered) - borders)


def _text(sentence: str) -> str:
    return for_markdown(one_line(sentence, _LONGEST_SENTENCE))


def _code(text: str, limit: int = 120) -> str:
    return code_span(text, limit)


def _message(message: str, room: Room) -> str:
    """Our sentence, then any further lines, such as an engine's reasons or log, as they are."""
    sentence, *details = message.strip().split("\n")
    shown = [one_line(line, 400) for line in details[: room.details]]
    return _text(room.clipped(sentence)) + ("\n\n" + code_block("\n".join(shown)) if shown else "")


def _command(*words: str) -> str:
    command = shlex.join(words)
    # A part of a command would do something else.
    return (
        code_span(command)
        if len(command) <= _LONGEST_COMMAND
        else "too long to show, see `provenance` in `report.json`"
    )


def _table(header: Sequence[str], alignment: str, rows: Iterable[Sequence[str]]) -> str:
    """Cells are Markdown already. `alignment` has an l or an r for each column."""
    rule = ["--:" if side == "r" else ":--" for side in alignment]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in [header, rule, *rows]
    )
