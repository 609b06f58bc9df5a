"""The unjudged hits of both sides, those whose grades could move the verdict most first."""

import csv
import io
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache, lru_cache
from itertools import chain
from json.encoder import encode_basestring
from math import ceil, log2
from typing import NamedTuple

import orjson

from gate.model.result import Answer, QueryResult, Result
from gate.report.json_parts import with_last_list
from gate.safe_text import for_spreadsheet

_HEADER = ("query", "docid", "rating", "title", "query_id", "baseline_rank", "candidate_rank")
_USUAL_TOP_GRADE, _HIGHEST_TOP_GRADE = 3, 10
_BATCH = 1000
_Cells = tuple[str | int, ...]


class UnjudgedHit(NamedTuple):
    query: QueryResult
    document: str
    baseline_rank: int | None
    candidate_rank: int | None


def to_judge_parts(result: Result) -> tuple[Iterator[str], Iterator[str]]:
    """As a table, and as a book that Quepid imports. Its import of ratings would skip every row with none."""
    hits = hits_to_judge(result)
    batches = [hits[at : at + _BATCH] for at in range(0, len(hits), _BATCH)]
    rows = (_rows(batch, result.titles) for batch in batches)
    return map(_csv, chain([[_HEADER]], rows)), _quepid_book(batches, result)


def former_quepid_table(result: Result) -> str:
    """As version 0.1.0 wrote it, to tell whether someone has edited the file."""
    return _csv([_HEADER[:3], *(row[:3] for row in _rows(hits_to_judge(result), {}))])


def _quepid_book(batches: Iterable[list[UnjudgedHit]], result: Result) -> Iterator[str]:
    answers = (side for query in result.queries for side in (query.baseline, query.candidate) if side)
    top = max((grade for side in answers for grade in side.grades if grade and grade > 0), default=_USUAL_TOP_GRADE)
    book = {
        "name": "RankGate: hits to judge",
        "show_rank": False,
        "scale": list(range(min(ceil(top), _HIGHEST_TOP_GRADE) + 1)),
        # Older versions take the scale from a scorer, and refuse a book without these two.
        "scorer": {"name": "nDCG@10"},
        "selection_strategy": {"name": "Single Rater"},
    }
    pairs = (orjson.dumps(_quepid_pairs(batch, result.titles, result.depth)).decode()[1:-1] for batch in batches)
    yield from with_last_list(orjson.dumps(book).decode(), "query_doc_pairs", pairs)
    yield "\n"


def _quepid_pairs(hits: Iterable[UnjudgedHit], titles: Mapping[str, str], depth: int) -> list[dict[str, object]]:
    return [
        {
            "query_text": query.text,
            "doc_id": document,
            "position": now or was or depth,
            # JSON inside a string, which old and new versions of Quepid both take.
            "document_fields": f'{{"title":{encode_basestring(titles.get(document) or document)}}}',
        }
        for query, document, was, now in hits
    ]


def hits_to_judge(result: Result) -> list[UnjudgedHit]:
    failing = {finding.query for finding in result.findings if finding.level == "fail"}
    decisive = result.decisive_hits
    urgency = {(hit.query, hit.document): len(decisive) - place for place, hit in enumerate(decisive)}
    by_weight, metric = defaultdict[tuple[float, ...], list[UnjudgedHit]](list), result.main_metric
    # One that only a rebuilt vector index or a first pass returns has no rank, and can still decide the verdict.
    unranked = defaultdict[str, dict[str, int]](dict)
    for hit in decisive:
        unranked[hit.query][hit.document] = 0
    for query in result.queries:
        old, new = (_unjudged_ranks(side, unranked.get(query.id, ())) for side in (query.baseline, query.candidate))
        name, fails, stake = query.id, query.id in failing, 1 - min(query.delta(metric) or 0, 0)
        for document in new | old | unranked.get(name, {}):
            was, now = old.get(document), new.get(document)
            moved, highest = _discounts(was, now)
            # A grade changes the comparison as far as the document moved. It matters most where a query fell.
            weight = urgency.get((name, document), 0), fails and was != now, moved * stake, highest
            by_weight[weight].append(UnjudgedHit(query, document, was, now))
    return [hit for weight in sorted(by_weight, reverse=True) for hit in by_weight[weight]]


def _unjudged_ranks(side: Answer | None, decisive_ids: Collection[str]) -> dict[str, int]:
    """A hit in `decisive_ids` may have a model's grade, and still needs a person's."""
    graded = zip(side.ids, side.grades, strict=False) if side else ()
    return {name: rank for rank, (name, grade) in enumerate(graded, 1) if grade is None or name in decisive_ids}


@lru_cache(maxsize=20_000)
def _discounts(was: int | None, now: int | None) -> tuple[float, float]:
    """How far DCG's discount differs between the two ranks, and the higher of the two."""
    before, after = 1 / log2(was + 1) if was else 0.0, 1 / log2(now + 1) if now else 0.0
    return abs(after - before), max(before, after)


def _rows(hits: Iterable[UnjudgedHit], titles: Mapping[str, str]) -> Iterator[_Cells]:
    cell = cache(for_spreadsheet)
    for query, document, was, now in hits:
        title = for_spreadsheet(titles[document]) if document in titles else ""
        yield cell(query.text), for_spreadsheet(document), "", title, cell(query.id), was or "", now or ""


def _csv(rows: Iterable[_Cells]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()
