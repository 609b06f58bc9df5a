"""`setup`: what an index and its searches need from the cluster. Each side has its own names, or its own node."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from gate.errors import InputError, suggestion
from gate.model.section import one_or_many
from gate.repo.files import File
from gate.repo.structured import entries, line_of, read_structured
from gate.repo.trees import Folder
from gate.safe_text import quoted

INGEST_PIPELINES, SCRIPTS = "_ingest/pipeline", "_scripts"
SEARCH_PIPELINES, SYNONYMS = "_search/pipeline", "_synonyms"
INGEST_SETTINGS = ("default_pipeline", "final_pipeline")  # in the order that they run
_REWRITERS = r"(^|\.)rewriters(\.name)?$"
# Each API, and the dotted keys at which a body or a setting names one of its resources.
_REFERENCES = {
    api: re.compile(keys)
    for api, keys in {
        INGEST_PIPELINES: r"^(default|final)_pipeline$|\.pipeline\.name$",
        SEARCH_PIPELINES: r"^(search\.default_pipeline|search_pipeline)$",
        SCRIPTS: r"(^|script\.|\.if\.|\.collate\.query\.)id$",
        SYNONYMS: r"\.synonyms_set$",
        "_query_rules": r"\.ruleset_ids?$",
        "_querqy/rewriter": _REWRITERS,
        "_plugins/_querqy/rewriter": _REWRITERS,
    }.items()
}
_PATH = re.compile(rf"/?(?P<api>{'|'.join(_REFERENCES)})/(?P<name>\w[\w.@:-]*)/?(\?(?P<options>[\w=&]*))?", re.ASCII)
_UNDER_A_RESOURCE = re.compile(rf"/?((?:{'|'.join(_REFERENCES)})/[^/?]+)/")
NAMED_PATHS = ", ".join(f"{api}/NAME" for api in _REFERENCES)
_ANY_PATH = re.compile(r"(?!.*\.\.)/?\w[\w.@:,*%+/-]*(\?[\w.@:,*%+=&-]*)?", re.ASCII)
_ALIASES, _FOR_ALL_INDEXES = ("alias", "aliases"), ("_all", "_alias", "_settings", "_mapping", "_data_stream")
_KEYS = ("method", "path", "body")
_SCRIPT_LANGUAGES = ("mustache", "painless")


@dataclass(frozen=True)
class Resource:
    api: str
    name: str
    body: dict[str, Any]
    origin: str
    options: str = ""  # the path's query string


@dataclass(frozen=True)
class NodeRequest:
    """Any other request. What it makes cannot be renamed, so it is sent as written, to a node of ours."""

    method: str
    path: str
    body: dict[str, Any] | None
    origin: str

    @property
    def indexes(self) -> set[str]:
        """The indexes and aliases that it makes or changes. None of them is the index under test, which comes later."""
        first = re.split("[/?]", self.path)[0]
        if first == "_aliases":
            return {str(name) for key, names in entries(self.body) if key in _ALIASES for name in one_or_many(names)}
        return {first} if first in _FOR_ALL_INDEXES or not first.startswith("_") else set()

    def __str__(self) -> str:
        return f"{self.method} {self.path}"


def resources_among(setup: Iterable[Resource | NodeRequest]) -> list[Resource]:
    """In the order written. Of two with one name the later counts, as it would on the engine."""
    return list({(item.api, item.name): item for item in setup if isinstance(item, Resource)}.values())


def read_setup(paths: Sequence[str], folder: Folder) -> list[Resource | NodeRequest]:
    setup = []
    for file in map(folder.file, paths):
        if not isinstance(requests := read_structured(file), list):
            raise InputError(f"{file.name}: write a list of requests, each like {{method: PUT, path: ..., body: ...}}.")
        for number, request in enumerate(requests):
            try:
                setup.append(_request(request, file, folder))
            except InputError as error:
                line = line_of(file, [number])
                raise InputError(
                    f"{file.name}, {f'line {line}' if line else f'request {number + 1}'}: {error}"
                ) from None
    return setup


def _request(request: Any, file: File, folder: Folder) -> Resource | NodeRequest:
    if not isinstance(request, dict):
        raise InputError("write the request like {method: PUT, path: ..., body: ...}.")
    for key in request:
        if key not in _KEYS:
            raise InputError(f"unknown key {quoted(key)}. {suggestion(key, _KEYS)}")
    method, path = str(request.get("method", "PUT")).upper(), str(request.get("path", ""))
    if method not in ("PUT", "POST") or not (_PATH.fullmatch(path) or _ANY_PATH.fullmatch(path)):
        raise InputError(
            f"{quoted(f'{method} {path}')} is not allowed. "
            "A request is a PUT or POST of a plain path, such as _search/pipeline/NAME."
        )
    body, origin = request.get("body"), file.name
    if isinstance(body, str):
        source = folder.file_named_in(file, body)
        origin, language = source.name, source.name.rpartition(".")[2]
        is_script = language in _SCRIPT_LANGUAGES
        body = {"script": {"lang": language, "source": source.text()}} if is_script else read_structured(source)
    target = _PATH.fullmatch(path)
    if not target and (whole := _UNDER_A_RESOURCE.match(path)):
        raise InputError(
            f"{quoted(path)} would miss {quoted(whole[1])}, which each side has under a name of its own. "
            "Put this into the one request that stores all of it."
        )
    if not target and isinstance(body, dict | None):
        return NodeRequest(method, path.removeprefix("/"), body, origin)
    if not target or not isinstance(body, dict):
        raise InputError('"body" must be an object, or the path of a file that holds one.')
    return Resource(target["api"], target["name"], body, origin, target["options"] or "")


def references(value: Any, api: str, keys: str = "") -> Iterator[str]:
    """The names of this API's resources that a body or flat settings use."""
    if isinstance(value, dict):
        for key, child in value.items():
            yield from references(child, api, f"{keys}.{key}" if keys else key)
    elif isinstance(value, list):
        for child in value:
            yield from references(child, api, keys)
    elif isinstance(value, str) and _REFERENCES[api].search(keys):
        yield value


class OwnNames:
    """The names that one index's resources have on the engine."""

    def __init__(self, index: str, resources: Sequence[Resource]) -> None:
        self._prefix = f"{index}-"
        self._apis: dict[str, list[str]] = {}
        for resource in resources:
            self._apis.setdefault(resource.name, []).append(resource.api)
        self._has_pipelines = any(resource.api == INGEST_PIPELINES for resource in resources)

    def __bool__(self) -> bool:
        return bool(self._apis)

    def path(self, resource: Resource) -> str:
        return f"/{resource.api}/{self._prefix}{resource.name}"

    def applied(self, value: Any, keys: str = "") -> Any:
        """A body or flat settings, with every reference to one of the resources renamed."""
        if isinstance(value, dict):
            return {key: self.applied(child, f"{keys}.{key}" if keys else key) for key, child in value.items()}
        if isinstance(value, list):
            return [self.applied(child, keys) for child in value]
        if isinstance(value, str):
            apis = self._apis.get(value, [])
            if self._has_pipelines and "{{" in value:  # a pipeline that is chosen for each document
                apis = [INGEST_PIPELINES]
            if any(_REFERENCES[api].search(keys) for api in apis):
                return self._prefix + value
        return value
