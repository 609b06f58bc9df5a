"""Requests to one core or collection."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from gate.engines.connection import Connection, Reply
from gate.engines.solr.faults import accepted
from gate.engines.solr.schema import Schema
from gate.engines.solr.syntax import Params
from gate.model.search import EngineSpec

_FORM = "application/x-www-form-urlencoded; charset=UTF-8"

_UrlParams = Mapping[str, str | list[str]]


@dataclass(frozen=True)
class Core:
    connection: Connection
    name: str

    @property
    def engine(self) -> EngineSpec:
        return self.connection.engine

    def send(self, method: str, path: str, body: bytes | None = None, params: _UrlParams | None = None) -> Reply:
        content_type = "application/xml" if body and body.startswith(b"<") else "application/json"
        query = urlencode({**(params or {}), "wt": "json"}, doseq=True)
        return self.connection.send(method, f"/solr/{self.name}{path}?{query}", body, content_type=content_type)

    def ask(
        self, method: str, path: str, body: bytes | None = None, params: _UrlParams | None = None, what: str = ""
    ) -> Any:
        return accepted(self.send(method, path, body, params), what or f"{self.engine} refused {method} {path}")

    def schema(self) -> Schema:
        return Schema(self.ask("GET", "/schema")["schema"])

    def search(self, handler: str, params: Params) -> Reply:
        form = urlencode({**params, "wt": "json", "indent": "false", "omitHeader": "false"}, doseq=True)
        return self.connection.search(f"/solr/{self.name}{handler}", form.encode(), content_type=_FORM)
