"""`rankgate explain`: why one query's ranking changed, on one screen."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from textwrap import fill

from gate.corpus.file_corpus import titles_in
from gate.engines.explanation import Explanation, ScoreTree
from gate.errors import GateError
from gate.explain.breakdowns import contributions
from gate.explain.cases import Case, overtakers_of
from gate.explain.diagnosis import diagnose
from gate.explain.evidence import names_of
from gate.explain.mechanism import UNEXPLAINED
from gate.explain.shares import figure
from gate.judgments.exam import Exam
from gate.model.broken import Broken, usable
from gate.model.query import Query
from gate.model.result import Contribution
from gate.model.search import Ranking
from gate.safe_text import for_log, for_reading, one_line, quoted
from gate.scoring.comparison import QueryComparison
from gate.searcher import variants
from gate.searcher.searcher import Searcher
from gate.sides.change import Change

_WIDTH, _HITS_SHOWN, _PARTS_SHOWN = 120, 10, 10
_LONGEST_DESCRIPTION = 150
_OLD, _NEW = "Baseline", "Candidate"
_MARKS = "AB"  # of the document and its overtaker, in both tables

Explanations = Mapping[str, Mapping[str, Explanation]]  # by side, then by document


def inspect(change: Change, searcher: Searcher, name: str, document: str | None, *, trees: bool = False) -> str:
    query = _find(change.exam, name)
    exam = replace(change.exam, queries={query.id: query})
    sides = {_OLD: usable(change.baseline), _NEW: change.candidate}
    searches = {title: side.searches(exam)[query.id] for title, side in sides.items() if side}
    rankings = searcher.rank(searches)
    old, new = rankings.get(_OLD), rankings[_NEW]
    document = document or _what_moved(query, exam, old, new)
    faults = [
        f"The base is faulty: {part.reason}" for part in (change.baseline, change.base_exam) if isinstance(part, Broken)
    ]
    if document is None:
        return for_log("\n".join([f"{quoted(query.text)} finds nothing.", *faults]))

    documents, rank, looked_at, why = [document], _rank(document, new), searches[_NEW].depth, []
    if old and (was := _rank(document, old)) and (rank is None or rank > was):
        overtakers = overtakers_of(document, old.ids, new.ids, query.grades)
        case = Case(query.id, query.text, searches[_OLD], searches[_NEW], (document,), overtakers)
        [diagnosis] = diagnose([case], change, searcher)
        if isinstance(diagnosis, GateError):
            raise diagnosis
        documents, why = [document, *overtakers[:1]], [diagnosis.sentence]
        rank, looked_at = rank or diagnosis.ranks.get(document), diagnosis.looked_at or looked_at

    explained = {
        title: variants.explain(searcher.index(search.index), search, documents) for title, search in searches.items()
    }
    titles = titles_in(change.corpora, {*documents, *(hit for ranking in rankings.values() for hit in ranking.ids)})
    names = names_of(documents, titles)
    grade = f" (grade {query.grades[document]:g})" if document in query.grades else ""
    moved = _movement(_rank(document, old) if old else rank, rank, looked_at, has_baseline=old is not None)
    opening = [f"{names[document]}{grade} {moved} for {quoted(query.text)}.", *why]
    has_trees = all(found.tree for side in explained.values() for found in side.values())
    if not has_trees and UNEXPLAINED.sentence not in why:
        opening.append(UNEXPLAINED.sentence)
    paragraphs = ["\n".join([*(fill(for_reading(sentence), _WIDTH) for sentence in opening), *faults])]
    if has_trees:
        paragraphs.append(_scores(documents, titles, explained))
    paragraphs.append(_side_by_side(rankings, query, titles, documents))
    if trees and has_trees:
        paragraphs += (
            "\n".join([f"{title}: {for_reading(names[hit])}", *_explanation(found.get(hit))])
            for hit in documents
            for title, found in explained.items()
        )
    return for_log("\n\n".join(paragraphs))


def _find(exam: Exam, name: str) -> Query:
    """Any other text is searched as it is, and so is a holdout's: its grades stay hidden."""
    visible = [query for query in exam.queries.values() if not query.holdout]
    known = [query for query in visible if query.id == name] or [query for query in visible if query.text == name]
    return known[0] if known else Query(name, name, variables=visible[0].variables if visible else {})


def _rank(document: str, ranking: Ranking) -> int | None:
    return ranking.ids.index(document) + 1 if document in ranking.ids else None


def _what_moved(query: Query, exam: Exam, old: Ranking | None, new: Ranking) -> str | None:
    """The relevant document whose fall cost most, or else the highest that fell, or else the highest that came in."""
    if old is None:
        return next(iter(new.ids), None)
    relevant = (document for document, *_ in QueryComparison(query, old.ids, new.ids, exam.scale).fallen())
    fell = (hit for rank, hit in enumerate(old.ids, 1) if (_rank(hit, new) or rank + 1) > rank)
    return next(iter([*relevant, *fell, *new.ids[len(old.ids) :], *new.ids]), None)


def _movement(was: int | None, now: int | None, looked_at: int, *, has_baseline: bool) -> str:
    if was is None:
        return f"came in at rank {now}" if now else f"is not in the top {looked_at}"
    if now is None:
        return f"fell from rank {was} out of the top {looked_at}"
    if was == now:
        return f"{'stays' if has_baseline else 'is'} at rank {now}"
    return f"{'fell' if now > was else 'rose'} from rank {was} to {now}"


def _table(rows: Sequence[Sequence[str]], header: Sequence[str], alignment: Sequence[str]) -> str:
    from tabulate import tabulate

    return tabulate(rows, header, "plain", disable_numparse=True, colalign=alignment if rows else None)


def _scores(documents: Sequence[str], titles: Mapping[str, str], explained: Explanations) -> str:
    legend, header, totals = [], ["Score"], ["total"]
    columns: list[dict[str, Contribution]] = []
    for mark, document in zip(_MARKS, documents, strict=False):
        legend.append(f"{mark}: {one_line(document, 30)}  {one_line(titles.get(document, ''), 80)}".rstrip())
        for title, side in explained.items():
            found = side.get(document)
            columns.append({part.name: part for part in contributions(found) or ()})
            header.append(f"{mark} {title.lower()}")
            totals.append("not indexed" if not found else "no match" if found.score is None else figure(found.score))
    names = list(dict.fromkeys(name for column in columns for name in column))
    names.sort(key=lambda name: -max(abs(column[name].value) for column in columns if name in column))
    shown = names[:_PARTS_SHOWN]
    rows = [[one_line(for_reading(name), 44), *(_cell(column.get(name)) for column in columns)] for name in shown]
    if len(names) > len(shown):
        rows.append([f"{len(names) - len(shown)} more, in --trees"])
    lines = [*legend, _table([*rows, totals], header, ["left"] + ["right"] * len(columns))]
    if any(part.own_value is not None for column in columns for part in column.values()):
        lines.append("x of y: the field scored y, and a dis_max counts x of that.")
    return "\n".join(lines)


def _cell(part: Contribution | None) -> str:
    if part is None:
        return "-"
    if part.own_value is not None:
        return f"{figure(part.value)} of {figure(part.own_value)}"
    return f"times {figure(part.value)}" if part.is_factor else figure(part.value)


def _side_by_side(
    rankings: Mapping[str, Ranking], query: Query, titles: Mapping[str, str], marked: Sequence[str]
) -> str:
    marks = dict(zip(marked, _MARKS, strict=False))

    def cells(hit: str | None) -> list[str]:
        if hit is None:
            return ["", "", ""]
        grade = f"{query.grades[hit]:g}" if hit in query.grades else "?"
        return [marks.get(hit, ""), grade, one_line(f"{one_line(hit, 16)}  {titles.get(hit, '')}", 42)]

    rows = [
        [str(rank), *(cell for hit in hits for cell in cells(hit))]
        for rank, hits in enumerate(zip_longest(*(ranking.ids for ranking in rankings.values())), 1)
        if rank <= _HITS_SHOWN or not marks.keys().isdisjoint(hits)
    ]
    header = ["rank"]
    for title, ranking in rankings.items():
        header += ["", "grade", title if ranking.ids else f"{title}: no hits"]
    return _table(rows, header, ["right", *["right", "right", "left"] * len(rankings)])


def _explanation(found: Explanation | None) -> Iterator[str]:
    if found is None:
        yield "  It is not in this side's index."
        return
    if not found.matches:
        yield f"  The filter {quoted(found.dropped_by)} drops it." if found.dropped_by else "  It does not match."
    if found.tree:
        yield from _lines(found.tree, 1)


def _lines(node: ScoreTree, depth: int) -> Iterator[str]:
    yield f"{'  ' * depth}{node.value:.4g}  {one_line(node.description, _LONGEST_DESCRIPTION)}"
    for child in node.children:
        yield from _lines(child, depth + 1)
