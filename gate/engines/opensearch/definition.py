"""All that defines an index, as an IndexSpec's files and back."""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any, Self

import orjson

from gate.config.rankgate_yml import SearchConfig
from gate.engines.opensearch import analysis
from gate.engines.opensearch.harmless import HARMLESS_SETTINGS
from gate.engines.opensearch.index_config import read_config
from gate.engines.opensearch.index_names import names_an_index
from gate.engines.opensearch.pinning import may_read_clock, with_scripts_pinned
from gate.engines.opensearch.plugins import needed_plugins
from gate.engines.opensearch.setup import SCRIPTS, NodeRequest, Resource, read_setup, resources_among
from gate.model.search import ConfigFile, IndexSpec
from gate.repo.structured import entries, to_json
from gate.repo.trees import Folder

# How the names of an IndexSpec's files start, but for the definition and the analysis files.
_RESOURCE, _QUERY_TEMPLATE, _UNNAMED_FILE = "PUT /", "query: /", "files: "
_NODE_REQUEST = "node: "

_SHARDING = "RankGate does not split the documents into shards as production does, and a shard has its own statistics."
# By how their names start, with the reason.
OMITTED_SETTINGS = {
    "number_of_shards": _SHARDING,
    "number_of_routing_shards": _SHARDING,
    "routing": _SHARDING,
    "merge": "Merging orders equal scores, and RankGate sets its own policy to keep them in corpus order.",
    "blocks.": "RankGate cannot search an index that blocks reads.",
}
_FOR_LOADING = {"refresh_interval": "-1"}


def is_left_out(setting: str) -> bool:
    return setting.startswith((*HARMLESS_SETTINGS, *OMITTED_SETTINGS))


def read_index(config: SearchConfig, folder: Folder) -> tuple[ConfigFile, ...]:
    """The settings and mappings come first."""
    files = [folder.file(path) for path in config.index.path]
    body = read_config(files)
    named = analysis.read_files(body["settings"], config.files, folder, files)
    unnamed = analysis.unnamed_files(config.files, named, folder)
    template = None if config.query.path else (SCRIPTS, config.query.id)
    setup = read_setup(config.setup, folder)
    # Elasticsearch always runs from an image, so its plugins decide nothing.
    plugins = needed_plugins(body, setup) if config.engine.kind == "opensearch" else ()
    return (
        replace(_json_file("definition", body, ", ".join(file.name for file in files)), modules=plugins),
        *named,
        *(ConfigFile(_UNNAMED_FILE + file.name, file.content, file.origin) for file in unnamed),
        *(
            _template_file(item) if (item.api, item.name) == template else _resource_file(_RESOURCE, item, item.body)
            for item in resources_among(setup)
        ),
        *(
            ConfigFile(f"{_NODE_REQUEST}{item}", to_json(item.body), item.origin, changes_node=True)
            for item in setup
            if isinstance(item, NodeRequest)
        ),
    )


def _template_file(template: Resource) -> ConfigFile:
    """The source goes with each search, so that a change to it needs no second index. This is the rest."""
    script = template.body.get("script")
    options = script.items() if isinstance(script, dict) else ()
    rest = {key: value for key, value in options if key != "source" and (key, value) != ("lang", "mustache")}
    return _resource_file(_QUERY_TEMPLATE, template, rest)


def _resource_file(mark: str, resource: Resource, body: dict[str, Any]) -> ConfigFile:
    return _json_file(f"{mark}{resource.api}/{resource.name}?{resource.options}", body, resource.origin)


def _json_file(name: str, body: dict[str, Any], origin: str) -> ConfigFile:
    content = to_json(body)
    return ConfigFile(name, content, origin, reads_clock=may_read_clock(content))


def _pinned(file: ConfigFile, now: datetime | None) -> Any:
    body = orjson.loads(file.content)
    return with_scripts_pinned(body, now) if file.reads_clock and now else body


def _resource(mark: str, file: ConfigFile, now: datetime | None) -> Resource:
    path, _, options = file.name.removeprefix(mark).partition("?")
    api, _, name = path.rpartition("/")
    return Resource(api, name, _pinned(file, now), file.origin, options)


def _node_request(file: ConfigFile) -> NodeRequest:
    method, path = file.name.removeprefix(_NODE_REQUEST).split(" ")
    return NodeRequest(method, path, orjson.loads(file.content), file.origin)


@dataclass(frozen=True)
class Definition:
    """As the user wrote it, but that its scripts read the spec's `now` for the clock."""

    origin: str
    settings: dict[str, Any]
    mappings: dict[str, Any]
    aliases: dict[str, dict[str, Any]]
    left_out: dict[str, Any]  # keys of the config that no index can be given
    analysis_files: list[ConfigFile]
    unnamed_files: list[ConfigFile]
    resources: list[Resource]
    query_templates: list[Resource]  # without their source
    node_requests: list[NodeRequest]

    @classmethod
    def of(cls, spec: IndexSpec) -> Self:
        first, *files = spec.files
        marks = (_RESOURCE, _QUERY_TEMPLATE, _UNNAMED_FILE, _NODE_REQUEST)
        return cls(
            first.origin,
            **_pinned(first, spec.now),
            analysis_files=[file for file in files if not file.name.startswith(marks)],
            unnamed_files=[file for file in files if file.name.startswith(_UNNAMED_FILE)],
            resources=[_resource(_RESOURCE, file, spec.now) for file in files if file.name.startswith(_RESOURCE)],
            query_templates=[_resource(_QUERY_TEMPLATE, f, None) for f in files if f.name.startswith(_QUERY_TEMPLATE)],
            node_requests=[_node_request(file) for file in files if file.changes_node],
        )

    @cached_property
    def has_semantic_text(self) -> bool:
        """The engine's field capabilities call such a field text."""
        return ("type", "semantic_text") in entries(self.mappings)

    def settings_to_send(self, shards: int) -> dict[str, Any]:
        kept = {name: value for name, value in self.settings.items() if not is_left_out(name)}
        return kept | _FOR_LOADING | {"number_of_shards": shards}

    @property
    def is_sorted(self) -> bool:
        return bool(self.settings.get("sort.field"))

    @cached_property
    def scripts(self) -> dict[str, dict[str, Any]]:
        return {resource.name: resource.body for resource in self.resources if resource.api == SCRIPTS}

    @cached_property
    def alias_filter(self) -> Any:
        """The filter of every search, if the aliases leave no doubt about it and it can be reproduced."""
        aliases = self.aliases.values()
        for_reading = [alias for alias in aliases if alias.get("filter") or not alias.get("is_write_index")]
        filters = [alias.get("filter") for alias in for_reading]
        if not filters or filters.count(filters[0]) < len(filters):
            return None
        return None if names_an_index(filters[0]) else filters[0]
