"""A live core's configset and documents."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from heapq import nsmallest
from typing import Any
from urllib.parse import quote

import orjson

from gate.engines.connection import ForbiddenError
from gate.engines.snapshot import IDS_AT_ONCE, LiveConfig, id_batches
from gate.engines.solr.copy_fields import Copies
from gate.engines.solr.documents import restore_source
from gate.engines.solr.faults import accepted
from gate.engines.solr.schema import Schema
from gate.engines.solr.searching import CoreSearcher
from gate.model.search import fingerprint

_IDS_IN_PAGE = 20_000
_SOLRS_OWN_FIELD = re.compile(r"^_\w+_$")


def _terms(field: str, values: Sequence[str]) -> dict[str, Any]:
    return {"terms": {"f": field, "separator": "\x1f", "query": "\x1f".join(values)}}


def _children_of(key: str, roots: Sequence[str]) -> dict[str, Any]:
    return {"bool": {"must": _terms("_root_", roots), "must_not": _terms(key, roots)}}


class SolrSnapshot:
    def __init__(self, searcher: CoreSearcher) -> None:
        self._searcher, self._core = searcher, searcher.core

    def config(self) -> LiveConfig:
        schema = self._core.schema()
        fields = schema.fields.values()
        texts = [field for field in fields if schema.class_of(field).endswith("TextField") and field.get("indexed")]
        files = {f"search/conf/{name}": content for name, content in self._files("")}
        keys, text_fields = {"index": "search/conf"}, [field["name"] for field in texts]
        return LiveConfig(files, keys, self._searcher.key, text_fields, [], self._source_fields(schema))

    def _source_fields(self, schema: Schema) -> list[str]:
        # The index knows which fields have values, dynamic ones too. A role may lack the right to ask.
        in_index = []
        with suppress(ForbiddenError):
            in_index = list(self._core.send("GET", "/admin/luke", params={"numTerms": "0"}).body.get("fields", ()))
        return [
            name
            for name in sorted(in_index or schema.fields)
            if (field := schema.field(name))
            and not _SOLRS_OWN_FIELD.search(name)
            and schema.class_of(field) not in ("ExternalFileField", "RandomSortField")
            and not any(fnmatchcase(name, rule.dest) for rule in schema.copy_fields)
        ]

    def _files(self, folder: str) -> Iterator[tuple[str, bytes]]:
        for name, facts in self._core.ask("GET", "/admin/file", params={"file": folder} if folder else {})[
            "files"
        ].items():
            if facts.get("directory"):
                yield from self._files(f"{folder}{name}/")
            else:
                path = f"/solr/{quote(self._core.name)}/admin/file"
                yield folder + name, self._core.connection.get_bytes(path, {"file": folder + name})

    def sample(self, count: int) -> list[str]:
        return nsmallest(count, self._all_ids(), key=lambda name: fingerprint([name]))

    def _all_ids(self) -> Iterator[str]:
        key, mark = self._searcher.key, "*"
        while True:
            page = {"fl": key, "sort": f"{key} asc", "rows": str(_IDS_IN_PAGE), "cursorMark": mark}
            reply = self._ask("/select", {"q": "*:*", "defType": "lucene", **page})
            yield from (str(document[key]) for document in reply["response"]["docs"])
            if mark == (mark := reply["nextCursorMark"]):
                return

    def documents(self, ids: Sequence[str]) -> Iterator[dict[str, Any]]:
        schema, key = self._core.schema(), self._searcher.key
        copies, is_nested = Copies(schema.exported_copies()), bool(schema.field("_root_").get("indexed"))
        for wanted in id_batches(self._roots(ids) if is_nested else ids):
            found = {str(document[key]): document for document in self._select(_terms(key, wanted), "*")}
            has_children = is_nested and self._page(_children_of(key, wanted), key, 0)["numFound"]
            for name in filter(found.__contains__, wanted):
                document = self._with_children(found[name], schema) if has_children else found[name]
                restore_source(document, copies)
                yield document

    def _roots(self, ids: Sequence[str]) -> list[str]:
        """A child is copied inside the document at the top of its block. Older indexes give `_root_` only to blocks."""
        key, roots = self._searcher.key, set()
        for wanted in id_batches(ids):
            alone = {"bool": {"must": _terms(key, wanted), "must_not": "_root_:[* TO *]"}}
            in_blocks = {"join": {"from": "_root_", "to": key, "query": _terms(key, wanted)}}
            roots |= {str(root[key]) for root in self._select({"bool": {"should": [alone, in_blocks]}}, key)}
        return sorted(roots)

    def _with_children(self, root: dict[str, Any], schema: Schema) -> dict[str, Any]:
        key = self._searcher.key
        name = [str(root[key])]
        if schema.field("_nest_path_"):
            return self._select(_terms(key, name), "*,[child limit=-1]")[0]
        # Without labels, a block is only its documents in their order.
        children = self._select(_children_of(key, name), "*")
        return root | {"_childDocuments_": children} if children else root

    def _select(self, query: dict[str, Any], fields: str) -> list[dict[str, Any]]:
        """All that match. SolrCloud sets memory aside for every row that is asked for."""
        page = self._page(query, fields, IDS_AT_ONCE)
        if page["numFound"] > IDS_AT_ONCE:
            page = self._page(query, fields, page["numFound"])
        return list(page["docs"])

    def _page(self, query: dict[str, Any], fields: str, rows: int) -> Any:
        # As a filter it keeps the index's order, and ExactStatsCache takes a join nowhere else.
        body = orjson.dumps({"query": "*:*", "filter": [query]}).decode()
        return self._ask("/select", {"json": body, "defType": "lucene", "fl": fields, "rows": str(rows)})["response"]

    def _ask(self, handler: str, params: dict[str, str]) -> Any:
        reply = self._core.search(
            handler, {name: [value] for name, value in params.items()} | {"expandMacros": ["false"]}
        )
        return accepted(reply, f"{self._core.engine} did not hand out its documents")
