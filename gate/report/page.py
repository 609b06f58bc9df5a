"""report.html: one file that asks for nothing else, until the reader asks for pictures."""

import shlex
from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from itertools import chain, islice, zip_longest
from typing import Any

import orjson
from jinja2 import Template
from markupsafe import Markup

from gate.model.result import Answer, QueryResult, Result
from gate.report import causes, fix, movement, unjudged, wording
from gate.report.json_parts import with_last_list
from gate.report.locations import USUAL, Locations
from gate.report.page_links import Links
from gate.report.rendering import template, template_text
from gate.safe_text import for_reading, one_line

_MOST_QUERIES = 10_000
_SCRIPTS = ("hit", "report_data", "report_address", "report_chart", "report_query", "report")


def page_template() -> Template:
    return template("report.html.j2")


def page_parts(result: Result, where: Locations = USUAL) -> Iterator[str]:
    script = "".join(template_text(f"{name}.js") for name in _SCRIPTS)
    queries, links = _listed(result), Links(result)
    return page_template().generate(
        result=result,
        where=where,
        left_out=len(result.queries) - len(queries),
        links=links,
        command=shlex.join,
        wording=wording,
        causes=causes,
        fix=fix,
        guilty=list(map(causes.edit_in_words, fix.guilty_edits(result))),
        movement=movement,
        unjudged=unjudged,
        has_remote_pictures=any((shown.image or "").lower().startswith("http") for shown in result.documents.values()),
        style=Markup(template_text("report.css") + template_text("hit.css")),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        # With no "<", nothing in it can end its script element.
        data=(Markup(part.replace("<", "\\u003c")) for part in _data_parts(result, queries, links)),
    )


def _data_parts(result: Result, queries: list[QueryResult], links: Links) -> Iterator[str]:
    """A generator, so it runs at the page's end, when `links` has every group."""
    failing = {found.query for found in result.findings if found.level == "fail"}
    data = {
        "metrics": list(result.metrics),
        "depth": result.depth,
        "titles": result.titles if queries is result.queries else _titles_of(queries, result.titles),
        "documents": [document.model_dump(exclude_defaults=True) for document in result.documents.values()],
        "groups": links.groups,
        "total": len(result.queries),
    }
    encoded = (orjson.dumps(_query(query, result, query.id in failing)).decode() for query in queries)
    yield from with_last_list(orjson.dumps(data).decode(), "queries", encoded)


def _listed(result: Result) -> list[QueryResult]:
    """Of too many: those that a finding names, the worst and the best in turn, and then others that moved."""
    if len(result.queries) <= _MOST_QUERIES:
        return result.queries
    named = {finding.query for finding in result.findings}
    extremes = zip_longest(result.regressions, result.moved_unjudged, result.improvements)
    by_interest = chain(
        (query for query in result.worst_queries + result.queries if query.cause or query.id in named),
        filter(None, chain.from_iterable(extremes)),
        (query for query in result.queries if query.has_moved),
        result.queries,
    )
    kept = set(islice(dict.fromkeys(query.id for query in by_interest), _MOST_QUERIES))
    return [query for query in result.queries if query.id in kept]


def _titles_of(queries: list[QueryResult], titles: dict[str, str]) -> dict[str, str]:
    hits = (name for query in queries for side in (query.baseline, query.candidate) if side for name in side.ids)
    explained = (breakdown.id for query in queries if query.cause for breakdown in query.cause.breakdowns)
    return {name: titles[name] for name in chain(hits, explained) if name in titles}


def _query(query: QueryResult, result: Result, fails: bool) -> dict[str, Any]:
    def side(answer: Answer | None) -> object:
        return answer and {
            "ids": answer.ids,
            "grades": answer.grades,
            "scores": list(map(answer.metrics.get, result.metrics)),
        }

    shown = {"id": query.id, "text": one_line(query.text), "segments": query.segments}
    marks = [mark for mark, has in (("fails", fails), ("critical", query.critical)) if has]
    breakdowns = [breakdown.model_dump() for breakdown in query.cause.breakdowns] if query.cause else []
    return shown | {
        "marks": marks,
        "moved": query.has_moved,
        "estimate": query.estimated_delta,
        "deciding": query.deciding_delta(result.main_metric),
        "fallen": [(document.id, document.after) for document in query.fallen],
        "overlap": query.overlap,
        "old": side(query.baseline),
        "new": side(query.candidate),
        "story": list(map(for_reading, wording.story(query, result))),
        "breakdowns": breakdowns,
    }
