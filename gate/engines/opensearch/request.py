"""A search body, read once through every retriever. Checks ask this, and never the body's top level alone."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any, NamedTuple

from gate.model.section import one_or_many

Body = dict[str, Any]

_RERANKERS = ("rescorer", "text_similarity_reranker")
_WITH_A_RANK_WINDOW = ("rrf", "linear", "text_similarity_reranker", "rule", "pinned")
_DEFAULT_WINDOW = 10


class Retriever(NamedTuple):
    kind: str
    options: Body


class Request:
    """What is malformed is passed over, for the engine to refuse."""

    def __init__(self, body: Body) -> None:
        self.body = body
        self.retrievers = tuple(_retrievers(body))  # outermost first

    def values(self, option: str) -> list[Any]:
        """Each value of an option such as `sort`, at the top level or in a retriever."""
        parts = (self.body, *(retriever.options for retriever in self.retrievers))
        return [part[option] for part in parts if option in part]

    def retriever_with(self, option: str) -> str | None:
        """The kind of the first retriever that turns the option on."""
        return next((kind for kind, options in self.retrievers if options.get(option) not in (None, 0, "0")), None)

    @property
    def window(self) -> int | None:
        """The largest page that its retriever gives. None if there is no such limit."""
        if not self.retrievers:
            return None
        kind, options = self.retrievers[0]  # the engine demands that inner windows are no smaller
        if kind == "rescorer":
            return min((_size(step, "window_size") for step in _objects(options.get("rescore"))), default=None)
        if kind == "diversify":  # It selects `size` hits from the first `rank_window_size`.
            return min(_size(options, "size"), _size(options, "rank_window_size"))
        return _size(options, "rank_window_size") if kind in _WITH_A_RANK_WINDOW else None

    def first_pass(self) -> Body | None:
        """The body without its rerankers. None if it has none."""
        plain = deepcopy(self.body)
        is_rescored = bool(plain.pop("rescore", None))
        _drop_rerankers(plain)
        return plain if is_rescored or plain.get("retriever") != self.body.get("retriever") else None

    def without_retrievers(self) -> Body | None:
        """The same search with `query`, `knn` and `rescore` at the top level. None if it has no such form."""
        if not self.retrievers:
            return self.body
        *rescorers, (kind, options) = self.retrievers
        if kind not in ("standard", "knn") or any(
            outer.kind != "rescorer" or "min_score" in outer.options for outer in rescorers
        ):
            return None
        filters = [clause for retriever in self.retrievers for clause in _objects(retriever.options.get("filter"))]
        plain = {key: value for key, value in self.body.items() if key != "retriever"}
        options = {key: value for key, value in options.items() if key not in ("filter", "_name")}
        if kind == "knn":
            if "min_score" in options:
                plain["min_score"] = options.pop("min_score")
            plain["knn"] = options | {"filter": filters}
        else:
            query = options.get("query", {"match_all": {}})
            plain |= options | {"query": {"bool": {"must": query, "filter": filters}} if filters else query}
        steps = [step for rescorer in reversed(rescorers) for step in _objects(rescorer.options.get("rescore"))]
        return plain | {"rescore": steps} if steps else plain


def _objects(value: Any) -> list[Body]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def _size(options: Body, key: str) -> int:
    size = str(options.get(key))
    return int(size) if size.isdecimal() and len(size) < 10 else _DEFAULT_WINDOW


def _children(options: Body) -> Iterator[Body]:
    """Each is {kind: options}. In a list, one may be wrapped with its weight."""
    yield from _objects(options.get("retriever"))
    for entry in _objects(options.get("retrievers")):
        yield from _objects(entry.get("retriever", entry))


def _retrievers(parent: Body) -> Iterator[Retriever]:
    for child in _children(parent):
        for kind, options in child.items():
            if isinstance(options, dict):
                yield Retriever(kind, options)
                yield from _retrievers(options)


def _drop_rerankers(parent: Body) -> None:
    """Puts each one's own retriever in its place."""
    for child in _children(parent):
        for kind, options in list(child.items()):
            if not isinstance(options, dict):
                continue
            _drop_rerankers(options)
            if kind in _RERANKERS and (inner := next(_retrievers(options), None)):
                # A filter narrows the first pass too. A min_score is about the reranker's scores, and goes with it.
                if filters := options.get("filter"):
                    inner.options["filter"] = [*one_or_many(inner.options.get("filter", [])), *one_or_many(filters)]
                del child[kind]
                child[inner.kind] = inner.options
