"""Recognising an index definition, a search and a live cluster, for `rankgate init`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gate.engines.onboarding import FoundIndex
from gate.engines.opensearch.index_config import read_config
from gate.engines.opensearch.products import COMPATIBILITY_VERSION
from gate.errors import GateError, InputError
from gate.model.search import EngineSpec
from gate.repo.files import loose_file
from gate.repo.structured import entries

if TYPE_CHECKING:
    from gate.engines.connection import Connection

_OPENSEARCH, _ELASTICSEARCH = EngineSpec("opensearch", "3.5.0"), EngineSpec("elasticsearch", "9.2.4")
_ENGINE_OF_TYPE = {
    **dict.fromkeys(["knn_vector", "flat_object", "xy_point"], _OPENSEARCH),
    **dict.fromkeys(["dense_vector", "flattened", "semantic_text"], _ELASTICSEARCH),
}
_TEXT_TYPES = ("text", "match_only_text", "search_as_you_type")
# A JSON Schema has `properties` too, and none of these types.
_TELLING_TYPES = (*_TEXT_TYPES, "keyword", *_ENGINE_OF_TYPE)
_LARGEST_CONFIG_BYTES = 2 << 20


class OpenSearchOnboarding:
    usual_engines = (_OPENSEARCH, EngineSpec("opensearch", "2.19.1"), _ELASTICSEARCH)

    def find_indexes(self, files: Sequence[Path]) -> Iterator[FoundIndex]:
        configs = dict(_configs(files))
        settings = [path for path, config in configs.items() if not config["mappings"]]
        joined: set[Path] = set()
        for path, config in configs.items():
            if config["mappings"]:
                beside = [other for other in settings if other.parent == path.parent]
                own_settings = beside if len(beside) == 1 and not config["settings"] else []
                joined.update(own_settings)
                yield _found((*own_settings, path), config["mappings"])
        yield from (_found((path,), {}) for path in settings if path not in joined)

    def is_search(self, body: dict[str, Any]) -> bool:
        match body:
            case {"query": dict(clause)} | {"retriever": dict(clause)}:
                return len(clause) == 1 and all(isinstance(inner, dict) for inner in clause.values())
        return isinstance(body.get("knn"), dict | list)

    def plain_query(self, text_fields: Sequence[str]) -> dict[str, Any]:
        return {"query": {"multi_match": {"query": "{{ query }}", "fields": list(text_fields) or ["*"]}}}

    def identify(self, connection: Connection) -> EngineSpec | None:
        match greeting := connection.send("GET", "/").body:
            case {"version": {"number": str(version)}}:
                kind = "opensearch" if "opensearch" in str(greeting).lower() else "elasticsearch"
                if (kind, version) == ("opensearch", COMPATIBILITY_VERSION):
                    version = _version_of_nodes(connection)
                return EngineSpec(kind, version.partition("-")[0])
        return None


def _version_of_nodes(connection: Connection) -> str:
    """Empty unless they show one real version."""
    with suppress(GateError):
        nodes = connection.send("GET", "/_nodes", params={"filter_path": "nodes.*.version"}).body
        versions = {str(value) for key, value in entries(nodes) if key == "version"} - {COMPATIBILITY_VERSION}
        if len(versions) == 1:
            return versions.pop()
    return ""


def _configs(files: Sequence[Path]) -> Iterator[tuple[Path, dict[str, Any]]]:
    for path in files:
        if path.suffix.lower() in (".json", ".yml", ".yaml") and path.stat().st_size < _LARGEST_CONFIG_BYTES:
            with suppress(InputError):
                config = read_config([loose_file(path)])
                has_settings = any(key.startswith(("analysis.", "number_of_")) for key in config["settings"])
                if has_settings or any(kind in _TELLING_TYPES for kind in _types(config["mappings"])):
                    yield path, config


def _types(mappings: dict[str, Any]) -> list[str]:
    return [value for key, value in entries(mappings) if key == "type" and isinstance(value, str)]


def _found(paths: tuple[Path, ...], mappings: dict[str, Any]) -> FoundIndex:
    fields = dict(_fields(mappings))
    found = FoundIndex(paths, list(fields), [name for name, kind in fields.items() if kind in _TEXT_TYPES])
    if telling := next(filter(_ENGINE_OF_TYPE.__contains__, _types(mappings)), None):
        return found._replace(engine=_ENGINE_OF_TYPE[telling], evidence=f"the type {telling} in {paths[-1]}")
    return found


def _fields(mapping: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each with its type."""
    properties = mapping.get("properties")
    for name, field in properties.items() if isinstance(properties, dict) else ():
        if isinstance(field, dict) and "properties" in field and field.get("type") != "nested":
            yield from _fields(field, f"{prefix}{name}.")
        elif isinstance(field, dict):
            yield prefix + name, field.get("type")
