"""Values addressed by content. Two that are equal give the same rankings, wherever they came from."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from hashlib import sha256
from typing import Literal, NamedTuple, Protocol

from gate.model.engine_kinds import known_kinds

Jit = Literal["normal", "late", "quick"]


def trimmed(dumped: bytes) -> bytes:
    """For JSON that is kept by the thousand: orjson leaves even the shortest in a buffer of 4 KB."""
    return bytes(memoryview(dumped))


def fingerprint(parts: Iterable[str | bytes]) -> str:
    digest = sha256()
    for part in parts:
        digest.update(sha256(part.encode() if isinstance(part, str) else part).digest())
    return digest.hexdigest()


@dataclass(frozen=True)
class EngineSpec:
    kind: str
    version: str
    image: str | None = None
    heap: str = "1g"
    runtime: str | None = None
    modules: tuple[str, ...] = ()
    shards: int = 1
    node: int = field(default=0, repr=False)  # above 0: the same engine in another JVM
    # Chosen for the size of the job. It moves no ranking, so it is no part of any key.
    jit: Jit = field(default="normal", compare=False, repr=False)

    def __str__(self) -> str:
        return f"{known_kinds()[self.kind].product} {self.version}"


class Document(NamedTuple):
    id: str
    source: bytes  # one line of JSON
    place: int  # in its file
    part: int = 0  # which of the corpus's files
    unit: str = "line"  # what `place` counts
    routing: str | None = None  # picks its shard. A join field's child needs one.


class Corpus(Protocol):
    @property
    def digest(self) -> str: ...

    @property
    def size(self) -> int:
        """The number of documents. The first use reads and checks them all."""

    @property
    def key_field(self) -> str:
        """The field that `Document.id` comes from."""

    @property
    def shared_ids(self) -> Mapping[str, str]:
        """The id that judgments have for each variant, by `Document.id`. Empty for a corpus without variants."""

    @property
    def stored_bytes(self) -> int:
        """About how much text it is, without reading it."""

    def documents(self) -> Iterator[Document]: ...

    def where(self, document: Document) -> str:
        """The document's file and line, for a message."""


@dataclass(frozen=True)
class ConfigFile:
    """A file of an index, under the name that the engine's adapter knows it by."""

    name: str
    content: bytes
    origin: str = field(compare=False)  # the user's path, for messages
    modules: tuple[str, ...] = ()  # of the engine, which this file needs
    reads_clock: bool = False  # while documents are loaded
    describes_corpus: bool = False  # says what an export from this index holds beside the documents' own values
    changes_node: bool = False  # for every index on it, so that sides which differ in it need a node each


@dataclass(frozen=True, eq=False)
class IndexSpec:
    engine: EngineSpec
    files: tuple[ConfigFile, ...]
    corpus: Corpus | None  # None for an existing index
    existing: str | None = None  # the user's own index, which is only searched
    rebuild: int = 0  # above 0: the same documents and order, with another vector graph
    now: datetime | None = None  # the engine's clock during the load. In the key only if a file reads the clock.

    @cached_property
    def key(self) -> str:
        files = (part for file in self.files for part in (file.name, file.content))
        now = self.now if any(file.reads_clock for file in self.files) else None
        return fingerprint(
            [
                repr(self.engine),
                self.corpus.digest if self.corpus else "",
                repr((self.existing, self.rebuild, self.engine.node, now)),
                *files,
            ]
        )

    def after(self, baseline: IndexSpec) -> IndexSpec:
        """This index in a pull request, whose corpus may have been exported from the baseline's index."""
        if self.existing or self.engine.kind != baseline.engine.kind:
            return self
        former = tuple(file for file in baseline.files if file.describes_corpus and file not in self.files)
        return replace(self, files=self.files + former) if former else self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, IndexSpec) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)


@dataclass(frozen=True, slots=True)
class Search:
    index: IndexSpec
    request: bytes
    depth: int
    origin: str = field(compare=False)  # the template and the query, for messages
    holdout: bool = field(default=False, compare=False)  # no message may repeat the request


@dataclass(frozen=True, slots=True)
class Ranking:
    ids: tuple[str, ...]
    scores: tuple[float | None, ...]  # None where the request sorts by something else


class Omission(NamedTuple):
    """Something of the user's that could move a ranking, and that the engine was not given as production gets it."""

    file: str  # for messages
    key: str  # names it in the same way on both sides
    digest: str  # of its value, which is never shown
    reason: str  # a sentence that says why it cannot be reproduced
    only_edits_matter: bool = False  # what both sides share is reproduced, so it gives no warning
    is_dormant: bool = False  # it moves no ranking of this side, and counts only if it could move the other's
    is_reproduced: bool = False  # this side's searches read it after all, so it counts on neither side
    edit_warning: str = ""  # if set, an edit passes with this sentence, unless it narrows `index_patterns`
    index_patterns: Sequence[Sequence[str]] = ()  # of each index template
