"""Corpus documents as a schema takes them, also when they were exported from Solr."""

import re
from collections.abc import Iterable
from typing import Any
from uuid import NAMESPACE_OID, uuid5

import orjson

from gate.corpus.fields import children_of
from gate.engines.solr.copy_fields import Copies
from gate.engines.solr.schema import Schema
from gate.errors import InputError
from gate.model.search import Corpus, Document
from gate.safe_text import quoted

# Solr writes these itself. It refuses a `_version_` that is not the stored one.
_INTERNAL = ("_version_", "_root_", "_nest_path_", "_nest_parent_")
_DATE_FROM_NOW = re.compile(rb'"NOW(?:[-+/]\d*[A-Z]+)*"')


class Preparer:
    def __init__(self, schema: Schema, copies: Copies, uuid_fields: Iterable[str], corpus: Corpus) -> None:
        self._copies, self._corpus = copies, corpus
        self.key = schema.key or corpus.key_field
        self.corpus_ids: dict[str, str] = {}  # by uniqueKey, where that is another field
        self.count = 0  # child documents too
        self.reads_clock = False  # whether a document has a date such as NOW-1DAY
        self._drops_id = self.key != corpus.key_field and not schema.field(corpus.key_field)
        by_default = (
            name
            for name, field in schema.fields.items()
            if field.get("default") == "NEW" and schema.class_of(field) == "UUIDField"
        )
        self._uuid_fields = [name for name in (*uuid_fields, *by_default) if schema.field(name)]

    def prepare(self, document: Document) -> tuple[str, bytes]:
        """Its uniqueKey and its JSON."""
        fields = orjson.loads(document.source)
        key = str(fields.setdefault(self.key, document.id))
        if self.key != self._corpus.key_field:
            self._note_id(key, document.id, document)
            self._take_ids_of_children(fields, document)
        if self._drops_id:
            fields.pop(self._corpus.key_field, None)
        for name in self._uuid_fields:  # or Solr would draw other ones for each side
            fields.setdefault(name, str(uuid5(NAMESPACE_OID, document.id)))
        if _DATE_FROM_NOW.search(document.source):
            self.reads_clock = True
        self.count += restore_source(fields, self._copies)
        return key, orjson.dumps(fields)

    def _take_ids_of_children(self, fields: dict[str, Any], document: Document) -> None:
        id_field = self._corpus.key_field
        for child in children_of(fields):
            identifier = child.pop(id_field, None) if self._drops_id else child.get(id_field)
            if identifier is not None:
                self._note_id(str(child.setdefault(self.key, str(identifier))), str(identifier), document)

    def _note_id(self, key: str, identifier: str, document: Document) -> None:
        if (other := self.corpus_ids.setdefault(key, identifier)) != identifier:
            here = "here" if identifier == document.id else f"in its child {quoted(identifier)}"
            raise InputError(
                f"{self._corpus.where(document)}: the schema's uniqueKey {quoted(self.key)} is {quoted(key)} {here} "
                f"and in the document {quoted(other)}, so Solr cannot tell them apart. Make it unique."
            )


def restore_source(fields: dict[str, Any], copies: Copies) -> int:
    """Takes out what Solr added to a document and its children. Returns how many documents that is."""
    count = 1
    for name in _INTERNAL:
        fields.pop(name, None)
    for value in fields.values():
        values = value if isinstance(value, list) else [value]
        if values and isinstance(values[0], dict):
            count += sum(restore_source(child, copies) for child in values if isinstance(child, dict))
    copies.take_out(fields)
    return count
