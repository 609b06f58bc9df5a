"""A corpus in files. It is streamed each time that it is needed, and never held whole."""

from collections.abc import Collection, Iterable, Iterator, KeysView, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import Lock
from typing import Any, NamedTuple

import orjson

from gate.corpus.fields import children_of, field_of
from gate.corpus.formats import Record, place, records_of
from gate.corpus.order import reordered
from gate.corpus.text import text_of
from gate.errors import GateError, InputError
from gate.model.broken import Broken, or_broken
from gate.model.query import DocumentText
from gate.model.search import Document, fingerprint
from gate.repo.files import File
from gate.safe_text import one_line, quoted

_LONGEST_TITLE, _MOST_TITLES_KEPT = 200, 250_000
_OWN_ID_FIELD = "id"
_DEFAULT_ID_FIELDS = (_OWN_ID_FIELD, "_id")
_UNKNOWN_BYTES = 200 << 20  # a download is too large for git


class CorpusEdit(NamedTuple):
    added: int
    removed: int
    edited: int


class _Comparison(NamedTuple):
    edit: CorpusEdit
    order: list[str] | None  # the shared ids as the base has them, or None if the files already start so


class _RepeatedIdError(InputError):
    pass


class _Scan(NamedTuple):
    size: int
    titles: dict[str, str]  # by id. Keeping them saves a second reading. Empty for a corpus that has too many.
    shared_ids: dict[str, str]
    packed_ids: bytes = b""  # of such a corpus, as JSON, which takes a tenth of the memory


@dataclass(frozen=True)
class FileCorpus:
    files: tuple[File, ...]
    id_field: str
    title_field: str
    variant_id_field: str | None = None  # tells apart the documents that share an id
    has_children: bool = False  # whether the engine can return an object inside a document as a hit
    is_collapsed: bool = False  # searches collapse on `id_field`, so documents that share a value are variants
    base: FileCorpus | None = field(default=None, compare=False, repr=False)  # sets the order of loading
    _scanning: Lock = field(default_factory=Lock, compare=False, repr=False)

    @property
    def name(self) -> str:
        first = self.files[0].name
        return f"{first} and the files after it" if len(self.files) > 1 else first

    @property
    def may_have_variants(self) -> bool:
        """Whether its documents can have ids of their own that the config does not name."""
        return not self.variant_id_field and self.id_field not in _DEFAULT_ID_FIELDS

    @property
    def key_field(self) -> str:
        return self.variant_id_field or (_OWN_ID_FIELD if self.shared_ids else self.id_field)

    @property
    def shared_ids(self) -> Mapping[str, str]:
        return self._scanned().shared_ids if self.variant_id_field or self.is_collapsed else {}

    def in_order_of(self, base: FileCorpus) -> FileCorpus:
        """Loads the documents that `base` has too in its order, and new ones after them."""
        if base.digest == self.digest:
            return self
        ours, theirs = _keyed_alike(self, base)
        return replace(ours, base=theirs)

    @property
    def is_reordered(self) -> bool:
        """Whether it is loaded in another order than its files have."""
        return bool(self._against_base and self._against_base.order)

    @cached_property
    def digest(self) -> str:
        """Of the documents and the order in which they are loaded."""
        if self.base is None or (comparison := self._against_base) is None:
            return self._digest_of_files
        if not any(comparison.edit) and (self.id_field, self.key_field) == (self.base.id_field, self.base.key_field):
            return self.base.digest
        return fingerprint([self._digest_of_files, self.base.digest]) if comparison.order else self._digest_of_files

    @property
    def _digest_of_files(self) -> str:
        files = (part for file in self.files for part in (file.digest, file.suffix))
        return fingerprint([self.id_field, *filter(None, [self.variant_id_field]), *files])

    @property
    def stored_bytes(self) -> int:
        packed = (".gz", ".parquet")
        return sum((file.size or _UNKNOWN_BYTES) * (4 if file.name.endswith(packed) else 1) for file in self.files)

    @property
    def size(self) -> int:
        return self._scanned().size

    @property
    def ids(self) -> KeysView[str]:
        """A large corpus unpacks them for each use."""
        scan = self._scanned()
        return (scan.titles or dict.fromkeys(orjson.loads(scan.packed_ids))).keys()

    def _scanned(self) -> _Scan:
        """The first use reads and checks every document. Several threads may ask at once."""
        with self._scanning:
            return self._scan

    @property
    def scan_key(self) -> str:
        """Stands for all that `scan` depends on."""
        return fingerprint([self._digest_of_files, self.title_field, str(self.has_children)])

    @property
    def scan(self) -> bytes | None:
        """The ids and titles, for a later run to take with `adopt_scan`. None for a corpus that has too many."""
        scan = self._scanned()
        return orjson.dumps([scan.size, scan.titles, scan.shared_ids]) if scan.titles else None

    def adopt_scan(self, scan: bytes) -> None:
        known = _Scan(*orjson.loads(scan))
        if self.variant_id_field or self.is_collapsed or not known.shared_ids:
            vars(self).setdefault("_scan", known)

    @cached_property
    def _scan(self) -> _Scan:
        try:
            return replace(self, is_collapsed=False)._read()
        except _RepeatedIdError:
            variants = replace(self, is_collapsed=False, variant_id_field=_OWN_ID_FIELD)
            # The first document shows whether they have ids of their own.
            if not self.is_collapsed or isinstance(or_broken(lambda: next(variants._records())), Broken):
                raise
        return variants._read()

    def _read(self) -> _Scan:
        ids: dict[str, Any] = {}
        shared_ids: dict[str, str] = {}
        children: dict[str, str] = {}
        size = 0
        for key, part, record in self._records():
            if key in (shared_ids if self.variant_id_field else ids):
                raise self._repeated(key)
            size, identifier = size + 1, key
            if self.variant_id_field:
                identifier = shared_ids[key] = self._id_in(self.id_field, part, record)
            if identifier not in ids:
                if len(ids) == _MOST_TITLES_KEPT:
                    ids = dict.fromkeys(ids)
                ids[identifier] = self._title(record.fields) if len(ids) < _MOST_TITLES_KEPT else None
            for name, child in self._children(record):
                children.setdefault(name, self._title(child) if len(children) < _MOST_TITLES_KEPT else "")
        if not ids:
            raise InputError(f"{self.name} holds no documents. Write one JSON object on each line.")
        ids.update((name, title) for name, title in children.items() if name not in ids)
        if len(ids) > _MOST_TITLES_KEPT:
            return _Scan(size, {}, shared_ids, orjson.dumps(list(ids)))
        return _Scan(size, ids, shared_ids)

    def _title(self, fields: dict[str, Any]) -> str:
        title = fields.get(self.title_field) or field_of(fields, self.title_field)
        return title[: _LONGEST_TITLE + 1] if type(title) is str else _shown(title)

    def _children(self, record: Record) -> Iterator[tuple[str, dict[str, Any]]]:
        """Those that have an id."""
        for child in children_of(record.fields) if self.has_children else ():
            if _is_id(identifier := child.get(self.id_field)):
                yield str(identifier), child

    def documents(self) -> Iterator[Document]:
        order = self._against_base.order if self._against_base else None
        return reordered(self._as_written(), order) if order else self._as_written()

    def _as_written(self) -> Iterator[Document]:
        for identifier, part, (number, fields, text, _, unit, beside) in self._records():
            # Engines keep `_id` and `_routing` apart from a document, and refuse them inside one.
            is_as_written = "_id" not in fields and "_routing" not in fields
            fields.pop("_id", None)
            inside = fields.pop("_routing", None)
            routing = inside if beside is None else beside
            if routing in (None, ""):
                routing = None
            elif _is_id(routing):
                routing = str(routing)
            else:
                raise InputError(
                    f"{place(self.files[part], number, unit)}: its routing is no text or whole number. Give it one."
                )
            if is_as_written and text:
                yield Document(identifier, text.encode(), number, part, unit, routing)
                continue
            try:
                yield Document(
                    identifier,
                    orjson.dumps(fields, default=str, option=orjson.OPT_NAIVE_UTC | orjson.OPT_UTC_Z),
                    number,
                    part,
                    unit,
                    routing,
                )
            except TypeError as error:
                raise InputError(
                    f"{place(self.files[part], number, unit)}: it cannot be sent as JSON: {error}."
                ) from None

    def where(self, document: Document) -> str:
        return f"{place(self.files[document.part], document.place, document.unit)} (id {quoted(document.id)})"

    def find(self, ids: Collection[str]) -> dict[str, dict[str, Any]]:
        return dict(self.among(ids))

    def texts(self, ids: Collection[str]) -> dict[str, DocumentText]:
        """Of those that it has."""
        return {name: text_of(fields, self.id_field, self.title_field) for name, fields in self.among(ids)}

    def titles(self, ids: Collection[str]) -> dict[str, str]:
        """Of those that it has. Empty for one with no title."""
        if known := self._scanned().titles if ids else {}:
            titles = ((name, known[name]) for name in sorted(ids) if name in known)
        else:
            titles = ((name, _shown(field_of(fields, self.title_field))) for name, fields in self.among(ids))
        return {name: one_line(title, _LONGEST_TITLE) for name, title in titles}

    def among(self, ids: Collection[str]) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each once. Variants are shown by the first of them."""
        missing = set(ids)
        children: dict[str, dict[str, Any]] = {}  # they wait, since a document with the same id comes first
        has_variants = self.key_field != self.id_field
        for key, part, record in self._records() if ids else ():
            identifier = self._id_in(self.id_field, part, record) if has_variants else key
            for name, child in self._children(record):
                if name in missing:
                    children.setdefault(name, child)
            if identifier in missing:
                missing.remove(identifier)
                yield identifier, record.fields
        yield from ((name, child) for name, child in children.items() if name in missing)

    def edit_since(self, old: FileCorpus) -> CorpusEdit:
        ours, theirs = _keyed_alike(self, old)
        known = self._against_base if theirs == self.base else None
        return (known or ours._compared_with(theirs)).edit

    @cached_property
    def _against_base(self) -> _Comparison | None:
        try:
            return self._compared_with(self.base) if self.base else None
        except InputError:  # loading reports it, for the side that has it
            return None

    def _compared_with(self, old: FileCorpus) -> _Comparison:
        before, after = old._content_hashes(), self._content_hashes()
        shared = [identifier for identifier in before if identifier in after]
        edited = sum(before[identifier] != after[identifier] for identifier in shared)
        in_order = all(theirs == ours for theirs, ours in zip(shared, after, strict=False))
        edit = CorpusEdit(len(after) - len(shared), len(before) - len(shared), edited)
        return _Comparison(edit, None if in_order else shared)

    def _content_hashes(self) -> dict[str, int]:
        """By id, in the files' order. The order of a document's keys does not count."""
        hashes: dict[str, int] = {}
        for document in self._as_written():
            if document.id in hashes:
                raise self._repeated(document.id)
            content = orjson.dumps(orjson.loads(document.source), option=orjson.OPT_SORT_KEYS)
            hashes[document.id] = hash((content, document.routing, self.shared_ids.get(document.id)))
        return hashes

    def _repeated(self, identifier: str) -> InputError:
        places = (record.place_in(self.files[part]) for name, part, record in self._records() if name == identifier)
        first, second = next(places), next(places)
        fix = "Keep one of the two."
        if self.may_have_variants:
            fix += " If they are variants that searches collapse, name their own ids' field in corpus.variant_id_field."
        return _RepeatedIdError(f"{second}: the id {quoted(identifier)} is also in {first}. {fix}")

    def _records(self) -> Iterator[tuple[str, int, Record]]:
        """Each with the id that the engine gets."""
        key_field = self.key_field
        for part, file in enumerate(self.files):
            for record in records_of(file, key_field, self.id_field):
                yield self._id_in(key_field, part, record), part, record

    def _id_in(self, name: str, part: int, record: Record) -> str:
        identifier = record.fields.get(name) or field_of(record.fields, name)
        # Unless the config names another field, an engine's own id is the one that judgments have.
        if (
            name in _DEFAULT_ID_FIELDS
            and (record.engine_id is not None or identifier is None)
            and name == self.key_field
        ):
            identifier = record.fields.get("_id") if record.engine_id is None else record.engine_id
        if not _is_id(identifier):
            key = "id_field" if name == self.id_field else "variant_id_field"
            raise InputError(
                f"{record.place_in(self.files[part])}: the field {quoted(name)} holds no id, as text or a whole "
                f"number. If another field does, name it: corpus: {{path: ..., {key}: sku}}"
            )
        return str(identifier)


def _keyed_alike(one: FileCorpus, other: FileCorpus) -> tuple[FileCorpus, FileCorpus]:
    """Where only one has variants, the documents of both are told apart by their own ids."""
    if one.id_field == other.id_field and (one.is_collapsed or other.is_collapsed):
        with suppress(InputError):  # loading reports a fault, and the one without variants may have no such ids
            if {one.key_field, other.key_field} == {one.id_field, _OWN_ID_FIELD}:
                one_by_id, other_by_id = (
                    corpus if corpus.shared_ids else replace(corpus, variant_id_field=_OWN_ID_FIELD)
                    for corpus in (one, other)
                )
                if one_by_id.size and other_by_id.size:
                    return one_by_id, other_by_id
    return one, other


def _is_id(value: Any) -> bool:
    return (type(value) in (str, int) or _is_whole(value)) and value != ""


def _is_whole(number: Any) -> bool:
    """As a data frame writes the id 42: 42.0. A larger one may have lost digits."""
    return type(number) is float and number.is_integer() and abs(number) < 1e15


def _shown(title: Any) -> str:
    return (", ".join(map(str, title)) if isinstance(title, list) else str(title or ""))[: _LONGEST_TITLE + 1]


def titles_in(corpora: Iterable[FileCorpus], ids: Collection[str]) -> dict[str, str]:
    """Each from the first corpus that has the document."""
    titles: dict[str, str] = {}
    for corpus in corpora:
        with suppress(GateError):  # a corpus that cannot be read is reported where it matters
            titles |= corpus.titles({name for name in ids if name not in titles})
    return {name: title for name, title in titles.items() if title}
