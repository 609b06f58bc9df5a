"""The engine's evidence about one case: each side's, and both together."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from gate.engines.adapter import Index
from gate.engines.explanation import Explanation, Token
from gate.explain.shares import Share, shares_of
from gate.model.search import Ranking, Search
from gate.safe_text import one_line, quoted

_LONGEST_NAME = 40


@dataclass
class View:
    """One side."""

    index: Index
    search: Search
    text: str
    ranking: Ranking
    explanations: Mapping[str, Explanation]  # a document that is not in the index has none
    sources: Mapping[str, Mapping[str, Any]]  # the documents, as this side's corpus has them
    _query_tokens: dict[str, list[Token] | None] = field(default_factory=dict)

    def matches(self, document: str) -> bool:
        return document in self.explanations and self.explanations[document].matches

    def score(self, document: str) -> float | None:
        return self.explanations[document].score if document in self.explanations else None

    @cached_property
    def shares(self) -> dict[str, list[Share]]:
        """Of the documents that match."""
        return {
            name: shares_of(found.tree) for name, found in self.explanations.items() if found.tree and found.matches
        }

    def fields_matched(self, document: str | None) -> list[str]:
        return list(dict.fromkeys(share.field for share in self.shares.get(document or "", ()) if share.field))

    def query_tokens(self, field_name: str) -> list[Token] | None:
        if field_name not in self._query_tokens:
            self._query_tokens[field_name] = self.index.explainer.analyze(field_name, self.text, as_query=True)
        return self._query_tokens[field_name]


@dataclass(frozen=True)
class Evidence:
    before: View
    after: View
    fallen: str
    overtaker: str | None
    names: Mapping[str, str]  # of those two, as a sentence says them


def names_of(documents: Iterable[str], titles: Mapping[str, str]) -> dict[str, str]:
    """By title, or by id where there is none. Titles that would read alike get the id too."""
    shown = {document: one_line(titles.get(document) or document, _LONGEST_NAME) for document in documents}
    return {
        document: quoted(name) + (f" (id {quoted(document)})" if list(shown.values()).count(name) > 1 else "")
        for document, name in shown.items()
    }


def listed(texts: Iterable[str], joiner: str = ", ") -> str:
    return joiner.join(map(quoted, list(texts)[:5]))
