"""What the searcher asks of an engine. A new engine implements these three."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from gate.engines.explanation import Explanation, Token
from gate.engines.launch import Distribution, Node
from gate.engines.loading import Export
from gate.engines.neighbours import Neighbours
from gate.engines.onboarding import Onboarding
from gate.engines.snapshot import Snapshot
from gate.model.field_usage import FieldUsage
from gate.model.result import Finding
from gate.model.search import ConfigFile, EngineSpec, IndexSpec, Omission, Ranking, Search
from gate.system.progress import Advance

if TYPE_CHECKING:
    from gate.config.rankgate_yml import SearchConfig
    from gate.repo.trees import Folder


@dataclass(frozen=True)
class RequestOptions:
    depth: int
    now: datetime
    handler: str | None


class Meters(NamedTuple):
    """cpu_seconds and cache_hits are counters. heap_bytes and shards are gauges."""

    cpu_seconds: float
    cache_hits: int
    heap_bytes: int  # what has outlived a collection
    shards: int


class Instruments(Protocol):
    """What rules ask of an index beyond rankings."""

    def settings(self, handler: str | None) -> dict[str, Any]:
        """Live values by dotted name, defaults included."""

    def without_reranking(self, search: Search) -> bytes | None:
        """None for a request that is not reranked."""

    def signal_fields(self, searches: Sequence[Search]) -> set[str]:
        """The fields that feed their ranking functions."""

    def time(self, search: Search) -> float:
        """The seconds that one search takes, as production sends it, with no result cache."""

    def meters(self) -> Meters: ...


class Explainer(Protocol):
    def explain(self, search: Search, documents: Sequence[str]) -> dict[str, Explanation]:
        """For those of the documents that the index has, whether they are hits or not."""

    def analyze(self, field: str, text: str, *, as_query: bool) -> list[Token] | None:
        """None if the index has no such field."""

    def neighbours(self, search: Search) -> list[Neighbours]:
        """For each of its approximate vector searches that can also be made exactly."""


class Index(Protocol):
    @property
    def snapshot(self) -> Snapshot: ...

    @property
    def explainer(self) -> Explainer: ...

    @property
    def instruments(self) -> Instruments: ...

    def rank(self, searches: Sequence[Search]) -> list[Ranking]:
        """Whole rankings or an error, never a part of one. Several threads call it at once."""

    def validate_searches(self) -> None:
        """Raise an error that only all batches of `rank` together show, such as a reranker that never ran."""

    def is_repeatable(self, search: Search) -> bool:
        """False if it reads the clock, is random, or searches an approximate vector index."""

    def is_approximate(self, search: Search) -> bool:
        """Whether it searches an approximate vector index, also by what the engine's config adds to the request."""

    def documents_among(self, ids: Sequence[str]) -> set[str]:
        """Those of a few hundred ids that the index has. Asked only of an existing index."""

    def export(self) -> Export | None:
        """Leaves its files in a folder of the node, while searches go on. None if another build could differ."""

    def discard(self) -> None:
        """Frees an index on an engine of ours. One on a user's engine goes when that is closed."""

    def coverage(self, fields: Collection[str]) -> dict[str, float]:
        """For each field, the share of documents with a value in it. One that cannot be counted is left out."""

    def empty_fields(self, searches: Sequence[Search]) -> set[str]:
        """The fields of the mapping or schema that these searches read, and that no document has a value in."""

    def describe_field_usage(self, searches: Sequence[Search]) -> FieldUsage:
        """Return the fields that `searches` read, with digests of their clauses on absent fields and time fields."""

    def find_end_date(self, field: str, today: datetime) -> datetime | None:
        """Return the midnight after the newest timestamp in `field` up to `today`. Called only for a time field."""

    def vector_fields(self, among: Collection[str]) -> set[str]: ...

    def dynamic_fields(self, searches: Sequence[Search]) -> set[str]:
        """The fields that these searches read and the mapping lacks, if it would add one that a document had."""

    def omissions(self, searches: Sequence[Search]) -> Iterable[Omission]:
        """All of the user's config and requests that this index does not reproduce, but for the harmless list."""

    def warnings(self, searches: Sequence[Search]) -> Iterable[Finding]:
        """What the engine accepts in silence. Each is said once, however many searches have it."""


class Engine(Protocol):
    @property
    def version(self) -> str:
        """As the engine itself reports it."""

    def close(self) -> None:
        """Removes all that was created on a user's own engine, also while a build is under way."""

    def build(self, spec: IndexSpec, loaded: Advance) -> Index:
        """An index that holds every document, with equal scores in corpus order."""

    def restore(self, spec: IndexSpec, export: Export) -> Index:
        """The index that was exported, from a copy of its folder. An error if its count or order has changed."""


class EngineKind(Protocol):
    """All but `connect` need no running engine."""

    @property
    def distribution(self) -> Distribution: ...

    @property
    def onboarding(self) -> Onboarding: ...

    def stored_templates(self, setup: Sequence[str], folder: Folder) -> dict[str, tuple[str, Any]]:
        """The search templates that the `setup` files store: for each id, the file's name and the body."""

    def read_index(self, config: SearchConfig, folder: Folder) -> tuple[ConfigFile, ...]:
        """Every file that can move a ranking."""

    def request(self, body: dict[str, Any], options: RequestOptions) -> bytes:
        """A rendered template as a request for at least `options.depth` hits."""

    def deepened(self, request: bytes, depth: int) -> bytes:
        """The same request, for a page of this size."""

    def quote(self, before: str, text: str) -> str:
        """A query's text as it goes into a template's string, after `before`, so that it stays text."""

    def searched_fields(self, request: bytes) -> set[str]: ...

    def connect(self, node: Node, spec: EngineSpec) -> Engine:
        """Waits until the node answers."""
