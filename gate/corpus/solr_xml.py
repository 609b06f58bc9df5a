"""Solr's update XML, <add><doc><field name="id">, as a stream of documents."""

from collections.abc import Iterable, Iterator
from typing import Any, NoReturn
from xml.parsers import expat

from gate.errors import InputError
from gate.repo.nesting import MAX_NESTING
from gate.repo.tables import MAX_LINE_CHARACTERS

Fields = dict[str, Any]

_CHILDREN = {
    "": ("update", "add", "commit", "optimize"),
    "update": ("add", "commit", "optimize"),
    "add": ("doc",),
    "doc": ("field", "doc"),
    "field": ("doc",),
}


def solr_documents(name: str, chunks: Iterable[str]) -> Iterator[tuple[int, Fields]]:
    """Each with its first line. Values are text, as Solr gets them, and a repeated field is a list."""
    reader = _Reader(name)
    for chunk in chunks:
        yield from reader.feed(chunk)
    yield from reader.feed("")


class _Reader:
    def __init__(self, name: str) -> None:
        self._name = name
        self._elements: list[tuple[str, dict[str, str]]] = [("", {})]
        self._open: list[tuple[int, Fields]] = []  # a document, and the children of it that are being read
        self._finished: list[tuple[int, Fields]] = []
        self._text: list[str] | None = None  # None outside a field, and in one that holds documents
        self._unfinished_characters = 0
        self._parser = parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._characters
        # Only a DOCTYPE can declare entities, which can stand for other files or for gigabytes of text.
        parser.StartDoctypeDeclHandler = lambda *_: self._refuse(
            "XML with a DOCTYPE is not read. Remove it, and write out the entities that it declares."
        )

    def feed(self, chunk: str) -> list[tuple[int, Fields]]:
        """An empty chunk ends the file."""
        try:
            self._parser.Parse(chunk, not chunk)
        except expat.ExpatError as error:
            self._refuse(f"not XML: {expat.ErrorString(error.code)}. Correct it, or export the file again.")
        finished, self._finished = self._finished, []
        self._unfinished_characters = 0 if finished else self._unfinished_characters + len(chunk)
        if self._unfinished_characters > MAX_LINE_CHARACTERS:
            self._refuse(f"a document is over the limit of {MAX_LINE_CHARACTERS:,} characters.")
        return finished

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag not in _CHILDREN.get(self._elements[-1][0], ()):
            self._refuse(
                f'a corpus in XML is written <add><doc><field name="id">, and this has <{tag[:60]}>. '
                "Remove that, or convert the file to JSON Lines."
            )
        if tag == "field" and (not attributes.get("name") or "update" in attributes):
            self._refuse('write each field as <field name="title">, with its whole value and no update attribute.')
        if len(self._elements) > MAX_NESTING:
            self._refuse(f"it nests deeper than {MAX_NESTING} levels.")
        if tag == "doc":
            self._open.append((self._parser.CurrentLineNumber, {}))
        self._elements.append((tag, attributes))
        self._text = [] if tag == "field" else None

    def _characters(self, text: str) -> None:
        if self._text is not None:
            self._text.append(text)

    def _end(self, tag: str) -> None:
        _, attributes = self._elements.pop()
        outer, outer_attributes = self._elements[-1]
        if self._text is not None and attributes.get("null") != "true":
            self._add(attributes["name"], "".join(self._text))
        elif tag == "doc":
            line, fields = self._open.pop()
            if outer == "add":
                self._finished.append((line, fields))
            elif label := outer_attributes["name"] if outer == "field" else attributes.get("name"):
                self._add(label, fields)
            else:
                self._open[-1][1].setdefault("_childDocuments_", []).append(fields)
        self._text = None

    def _add(self, name: str, value: Any) -> None:
        fields = self._open[-1][1]
        if name not in fields:
            fields[name] = value
        elif isinstance(fields[name], list):
            fields[name].append(value)
        else:
            fields[name] = [fields[name], value]

    def _refuse(self, problem: str) -> NoReturn:
        raise InputError(f"{self._name}, line {self._parser.CurrentLineNumber}: {problem}") from None
