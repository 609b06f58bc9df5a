"""Recognising a configset, a search and a live Solr, for `rankgate init`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gate.engines.config_files import as_it_is
from gate.engines.onboarding import FoundIndex
from gate.engines.solr import solrconfig
from gate.engines.solr.layout import USUAL_SCHEMAS
from gate.engines.solr.parameters import JSON_BODY_KEYS
from gate.errors import InputError
from gate.model.search import EngineSpec
from gate.repo.files import loose_file

if TYPE_CHECKING:
    from gate.engines.connection import Connection

_SOLR_9, _SOLR_10 = EngineSpec("solr", "9.10.1"), EngineSpec("solr", "10.0.0")


class SolrOnboarding:
    usual_engines = (_SOLR_9, _SOLR_10)

    def find_indexes(self, files: Sequence[Path]) -> Iterator[FoundIndex]:
        for path in files:
            if path.name == "solrconfig.xml":
                found = _with_schema(path.parent)
                if lucene := re.search(rb"<luceneMatchVersion>\s*((\d+)[\d.]*)", path.read_bytes()):
                    found = found._replace(
                        engine=_SOLR_10 if int(lucene[2]) >= 10 else _SOLR_9,
                        evidence=f"luceneMatchVersion {lucene[1].decode()} in {path}",
                    )
                yield found

    def is_search(self, body: dict[str, Any]) -> bool:
        match body:
            case {"q": str()} | {"params": {"q": str()}} | {"json": {"query": _}}:
                return True
            case {"query": str() | {"edismax": _} | {"dismax": _} | {"lucene": _} | {"bool": _} | {"boost": _}}:
                return body.keys() <= JSON_BODY_KEYS
        return False

    def plain_query(self, text_fields: Sequence[str]) -> dict[str, Any]:
        return {"q": "{{ query }}"} | ({"defType": "edismax", "qf": " ".join(text_fields)} if text_fields else {})

    def identify(self, connection: Connection) -> EngineSpec | None:
        match connection.send("GET", "/solr/admin/info/system", params={"wt": "json"}).body:
            case {"lucene": {"solr-spec-version": str(version)}}:
                return EngineSpec("solr", version.partition("-")[0])
        return None


def _with_schema(conf: Path) -> FoundIndex:
    """With no fields if the schema cannot be read. `check` then says why."""
    for name in USUAL_SCHEMAS:
        with suppress(InputError):
            paths = {conf / name, *conf.glob("*.xml")}
            schema = solrconfig.parse(name, {path.name: as_it_is(path.name, loose_file(path)) for path in paths})
            text_types = {kind.get("name") for kind in schema.iter() if kind.get("class", "").endswith("TextField")}
            copied = {rule.get("dest") for rule in schema.iter("copyField")}
            types = {
                field.get("name", ""): field.get("type")
                for field in (*schema.iter("field"), *schema.iter("dynamicField"))
                if field.get("name") not in (*copied, "*") and not field.get("name", "").startswith("_")
            }
            texts = [field for field, kind in types.items() if kind in text_types]
            return FoundIndex((conf,), list(types), texts, schema.findtext("uniqueKey", "").strip() or None)
    return FoundIndex((conf,), [], [])
