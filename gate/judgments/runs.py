"""TREC run files, from any retriever."""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Collection
from functools import lru_cache
from itertools import chain
from math import isnan
from sys import intern
from typing import NamedTuple
from urllib.parse import quote, unquote

from gate.errors import InputError
from gate.model.joining import DIFFERENCES, id_key, other_spellings
from gate.model.query import Query
from gate.model.search import Ranking
from gate.repo.files import File
from gate.safe_text import quoted

NO_HITS = Ranking((), ())
# With a score of 0 on a query's only line, it says that the query had no hits.
NO_DOCUMENT = "none"
_WHITESPACE = re.compile(r"\s|^#")
# A line, and those after it that start with the same word.
_LINES_OF_A_QUERY = re.compile(r"(\S++).*+\n(?:\1[ \t].*+\n)*+")
_LINE_END = "\0"
_ENCODED_SPACE = re.compile("%20|%C2%A0|%E2%80%AF|%09")


class RunRankings(NamedTuple):
    found: dict[str, Ranking]  # of those queries that the file has
    reordered: int  # how many of them its scores put in another order than its ranks


class _Lines(NamedTuple):
    """Where a query's adjacent lines are in its run's scores and ids."""

    scores: slice
    ids: slice
    ranks: str  # joined by spaces


class Run:
    """Ordered as trec_eval orders it: by score and then by id, both descending."""

    def __init__(self, file: File) -> None:
        self.name, self.digest = file.name, file.digest
        self._hits: dict[str, list[_Lines]] = defaultdict(list)
        # An object for each hit would take five times the memory. The ids are joined by spaces.
        self._scores, self._ids = array("d"), bytearray()
        lines_before = 0
        for block in file.text_blocks():
            try:
                self._add(block + "\n")
            except ValueError:
                raise InputError(
                    f"{file.name}, line {lines_before + self._first_wrong(block)}: write six columns, with a number "
                    "as the score: query_id Q0 document_id rank score name. Is the line cut off?"
                ) from None
            lines_before += block.count("\n")

    def _add(self, text: str) -> None:
        # A query's lines at a time, since a loop over a million single ones is slow.
        for lines in _LINES_OF_A_QUERY.finditer(text):
            if not lines[1].startswith("#"):
                cells, count = lines[0].replace("\n", f" {_LINE_END} ").split(), lines[0].count("\n")
                scores = list(map(float, cells[4::7]))
                if len(cells) != 7 * count or cells[6::7] != [_LINE_END] * count or any(map(isnan, scores)):
                    raise ValueError
                first_score, first_id = len(self._scores), len(self._ids)
                self._scores.fromlist(scores)
                self._ids += " ".join(cells[2::7]).encode()
                places = slice(first_score, len(self._scores)), slice(first_id, len(self._ids))
                self._hits[lines[1]].append(_Lines(*places, intern(" ".join(cells[3::7]))))

    def _columns(self, query: str) -> tuple[list[str], list[float], list[int]]:
        """Ids, scores and ranks."""
        parts = self._hits[query]
        return (
            b" ".join(self._ids[part.ids] for part in parts).decode().split(" "),
            list(chain.from_iterable(self._scores[part.scores] for part in parts)),
            _ranks(" ".join(part.ranks for part in parts)),
        )

    def _first_wrong(self, block: str) -> int:
        for number, line in enumerate(block.split("\n"), 1):
            try:
                self._add(line + "\n")
            except ValueError:
                return number
        return block.count("\n")

    def ids_besides(self, queries: Collection[Query]) -> list[str]:
        """Its query ids that are none of these queries'."""
        known = {run_field(query.file_id) for query in queries}.union(self._ids_of(queries).values())
        return [name for name in self._hits if name not in known]

    def _ids_of(self, queries: Collection[Query]) -> dict[str, str]:
        """The file's id for each query that it has, by the query's own."""
        wanted = {
            query.id: name if (name := run_field(query.id)) in self._hits else run_field(query.file_id)
            for query in queries
        }
        lacking = set(wanted.values()) - self._hits.keys()
        spellings = other_spellings(lacking, self._hits.keys() - wanted.values(), lambda name: id_key(unquote(name)))
        if any(len(others) > 1 for others in spellings.values()):
            raise InputError(f"{self.name} has query ids that differ only in {DIFFERENCES}. Use the judgments' own.")
        found = {query: spellings[name][0] if name in spellings else name for query, name in wanted.items()}
        return {query: name for query, name in found.items() if name in self._hits}

    def rankings(self, queries: Collection[Query], depth: int) -> RunRankings:
        found, reordered, own_ids = {}, 0, self._ids_of(queries)
        counts_down = True
        for query in queries:
            if query.id in own_ids:
                ids, scores, ranks = self._columns(own_ids[query.id])
                if (ids, scores) == ([NO_DOCUMENT], [0]) and NO_DOCUMENT not in query.grades:
                    found[query.id] = NO_HITS
                    continue
                counts_down = counts_down and scores == list(range(len(scores), 0, -1))
                least = sorted(scores)[-depth:][0]
                best = [(score, ids[at], ranks[at]) for at, score in enumerate(scores) if score >= least]
                top_scores, top_ids, top_ranks = zip(*sorted(best, reverse=True)[:depth], strict=True)
                found[query.id] = Ranking(self._checked_ids(query, top_ids, ids), top_scores)
                reordered += list(top_ranks) != sorted(ranks)[:depth]
        if counts_down:  # to 1, as in the files that we write. Such scores only keep the order.
            found = {name: Ranking(ranking.ids, (None,) * len(ranking.ids)) for name, ranking in found.items()}
        return RunRankings(found, reordered)

    def _checked_ids(self, query: Query, top: tuple[str, ...], ids: list[str]) -> tuple[str, ...]:
        if len(set(ids)) < len(ids):
            [(repeated, _)] = Counter(ids).most_common(1)
            document = "a document" if query.holdout else quoted(repeated)
            raise InputError(f"{self.name}: the ranking for {query.label} holds {document} twice. Keep one line.")
        if "%" not in "".join(top):
            return top
        with_spaces = {run_field(document): document for document in query.grades}
        spellings = other_spellings(top, with_spaces, lambda name: id_key(_ENCODED_SPACE.sub(" ", name)))
        # Only the spaces are restored here. Whether the two ids are one document is decided with all hits in view.
        return tuple(
            with_spaces.get(name)
            or (_ENCODED_SPACE.sub(lambda space: unquote(space[0]), name) if name in spellings else name)
            for name in top
        )


@lru_cache(maxsize=200)
def _ranks(column: str) -> list[int]:
    """trec_eval ignores the column, so it may hold anything. Most queries have the same one."""
    return [int(rank) if rank.isdecimal() and len(rank) < 10 else 0 for rank in column.split(" ")]


def run_field(identifier: str) -> str:
    """Whitespace separates the columns and "#" starts a comment, so in an id they are percent-encoded."""
    if identifier.isalnum():
        return identifier
    return _WHITESPACE.sub(lambda space: quote(space[0]), identifier)
