"""All of the user's that could move a ranking, and that the engine is not given as production gets it."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import orjson

from gate.engines.opensearch.definition import OMITTED_SETTINGS, Definition
from gate.engines.opensearch.dsl import Body
from gate.engines.opensearch.harmless import HARMLESS_ALIAS_KEYS, HARMLESS_SETTINGS, HARMLESS_SETUP_OPTIONS
from gate.engines.opensearch.index_names import foreign_clauses
from gate.engines.opensearch.setup import INGEST_PIPELINES, SEARCH_PIPELINES, NodeRequest, references
from gate.engines.opensearch.step_failures import is_enabled
from gate.engines.opensearch.template_precedence import compute_precedence, list_templates
from gate.model.search import Omission, Search, fingerprint
from gate.model.section import one_or_many
from gate.repo.structured import entries

_TEMPLATE = "It bears on which of production's indexes get this template, and RankGate builds one index from it."
_PRIORITY_WARNING = (
    "The templates that the config names keep their order. Check that no other template on the cluster matches."
)
_SHARD_COUNT_WARNING = (
    "RankGate scores with the term statistics of the whole corpus. In production each shard has its own, "
    "which differ little unless the shards hold few documents."
)
# By omission key. An edit to one of these passes with this warning.
_EDIT_WARNINGS = {
    "index_patterns": "The template still matches every index that it matched. Any other index is not measured.",
    "priority": _PRIORITY_WARNING,
    "order": _PRIORITY_WARNING,
    "settings.number_of_shards": _SHARD_COUNT_WARNING,
    "settings.number_of_routing_shards": _SHARD_COUNT_WARNING,
}
_PRECEDENCE = (
    "The edit to index_patterns, priority or order changes which templates match the same index, or their order, "
    "and RankGate merges the files as they are listed in index."
)
_LEFT_OUT = {
    "composed_of": "RankGate merges the files as listed. To have it follow composed_of, list just the components "
    "before the template, each in a file of its own name.",
    "data_stream": "A data stream is many indexes, and RankGate builds one.",
    "mappings._all": "The engine no longer has the _all field.",
}
_ALIAS_FILTER = (
    "RankGate applies a filter only if all aliases for searching share it, and it names no index. "
    "Put it in the query to have it measured."
)
_INDEX_NAME = "It names an index, and RankGate's own index has another name and stands alone."
_TEMPLATE_APIS = ("_index_template/", "_component_template/", "_template/")
_TEMPLATE_IN_SETUP = "RankGate's index has a name of its own, which a template may not match. List the file in index."
_OTHER_INDEX = (
    "It reaches only an index that is empty or that no search reads, since RankGate's own has another name. "
    "Put settings, mappings and aliases for the index under test in index."
)
_UNUSED = "Nothing names this pipeline, so it does not run. Name it in the index's settings or in the request."


def of_definition(definition: Definition, search_pipelines: Collection[str]) -> Iterator[Omission]:
    """`search_pipelines` are those that requests name."""
    origin, templates = definition.origin, list_templates(definition.left_out)
    for key, value in definition.left_out.items():
        omission = _omission(origin, key, value, _LEFT_OUT.get(key, _TEMPLATE))
        patterns = [template.patterns for template in templates] if key == "index_patterns" else []
        yield omission._replace(only_edits_matter=key in _EDIT_WARNINGS, index_patterns=patterns)
    if precedence := compute_precedence(templates, definition.node_requests):
        yield _omission(origin, "template precedence", precedence, _PRECEDENCE)._replace(only_edits_matter=True)
    for name, value in definition.settings.items():
        reason = next((reason for start, reason in OMITTED_SETTINGS.items() if name.startswith(start)), None)
        if reason and not name.startswith(HARMLESS_SETTINGS) and (name, str(value)) != ("number_of_shards", "1"):
            yield _omission(origin, f"settings.{name}", str(value), reason)
    for name, alias in definition.aliases.items():
        for key, value in alias.items():
            if key not in HARMLESS_ALIAS_KEYS and not (key == "filter" and value == definition.alias_filter):
                reason = _ALIAS_FILTER if key == "filter" else "RankGate searches every shard, whatever the routing."
                yield _omission(origin, f"aliases.{name}.{key}", value, reason)
    for file in definition.unnamed_files:
        reason = "No analysis setting names this file, so the engine is not given it."
        yield Omission(file.origin, file.name, fingerprint([file.content]), reason)
    yield from _of_setup(definition, search_pipelines)


def _of_setup(definition: Definition, search_pipelines: Collection[str]) -> Iterator[Omission]:
    users = [definition.settings, *(resource.body for resource in definition.resources)]
    used = {api: set(references(users, api)) for api in (INGEST_PIPELINES, SEARCH_PIPELINES)}
    used[SEARCH_PIPELINES].update(search_pipelines)
    if any("{{" in name for name in used[INGEST_PIPELINES]):  # chosen for each document
        del used[INGEST_PIPELINES]
    for resource in definition.resources:
        path = f"{resource.api}/{resource.name}"
        if resource.api in used and resource.name not in used[resource.api]:
            yield _omission(resource.origin, path, resource.body, _UNUSED)
        elif clauses := [clause for _, clause in foreign_clauses(resource.body)]:
            yield _omission(resource.origin, path, clauses, _INDEX_NAME)
    for resource in definition.resources + definition.query_templates:
        for name, _, value in (option.partition("=") for option in resource.options.split("&") if option):
            if name not in HARMLESS_SETUP_OPTIONS:
                key = f"{resource.api}/{resource.name}?{name}"
                yield _omission(resource.origin, key, value, "RankGate sends a setup request without its query string.")
    for template in definition.query_templates:
        for name, value in template.body.items():
            key = f"{template.api}/{template.name}: script.{name}"
            yield _omission(template.origin, key, value, "RankGate renders the template from its source alone.")


def find_skipped_pipelines(definition: Definition) -> Iterator[Omission]:
    """Yield the ingest pipelines that a local node lacks and skips under `ignore_missing_pipeline`."""
    pipelines = {resource.name: resource for resource in definition.resources if resource.api == INGEST_PIPELINES}
    for resource in pipelines.values():
        for key, options in entries(resource.body):
            if key == "pipeline" and isinstance(options, dict) and is_enabled(options.get("ignore_missing_pipeline")):
                name = str(options.get("name"))
                if name not in pipelines and "{{" not in name:
                    reason = "This pipeline is not in setup, so the step that calls it does nothing. Add it to setup."
                    yield _omission(resource.origin, f"{INGEST_PIPELINES}/{name}", options, reason)


def of_requests(
    searches: Iterable[tuple[Search, Body]],
    index: str,
    node_requests: Sequence[NodeRequest],
    filled_indexes: Callable[[str], set[str]],
) -> Iterator[Omission]:
    """One for each kind of clause, however many searches have it, and those of the node's requests.

    `filled_indexes` gives the indexes that a name stands for, if they hold any document.
    """
    origins: dict[str, str] = {}
    clauses: dict[str, set[bytes]] = {}
    looked_up: set[str] = set()
    for search, body in searches:
        for key, clause in foreign_clauses(body, index):
            if key == "index" and node_requests and (indexes := filled_indexes(clause["index"])):
                looked_up |= {clause["index"], *indexes}
                continue
            origins.setdefault(key, search.origin.partition(", ")[0])  # the template, without the query
            clauses.setdefault(key, set()).add(_canonical(clause).replace(index.encode(), b""))
    for key, origin in origins.items():
        yield Omission(origin, f"query: {key}", fingerprint(sorted(clauses[key])), _INDEX_NAME)
    yield from _of_node(node_requests, looked_up)


def _of_node(requests: Sequence[NodeRequest], looked_up: set[str]) -> Iterator[Omission]:
    policies = [request.body for request in requests if request.path.startswith("_enrich/")]
    read = looked_up | {name for key, names in entries(policies) if key == "indices" for name in one_or_many(names)}
    by_key: dict[str, list[NodeRequest]] = {}
    for key, request in chain.from_iterable(map(_keyed_parts, requests)):
        by_key.setdefault(key, []).append(request)
    for key, same in by_key.items():
        origin, indexes, bodies = same[0].origin, same[0].indexes, [request.body for request in same]
        if key.startswith(_TEMPLATE_APIS):
            yield _omission(origin, key, bodies, _TEMPLATE_IN_SETUP)
        elif indexes:
            yield _omission(origin, key, bodies, _OTHER_INDEX)._replace(is_reproduced=indexes <= read)


def _keyed_parts(request: NodeRequest) -> Iterator[tuple[str, NodeRequest]]:
    """Each action of `_aliases` stands alone, since a search may read one of its aliases and not another."""
    if not request.path.startswith("_aliases"):
        yield request.path, request
        return
    for action in one_or_many((request.body or {}).get("actions", [])):
        part = replace(request, body=action)
        yield f"_aliases: {', '.join(sorted(part.indexes))}", part


def _omission(file: str, key: str, value: Any, reason: str) -> Omission:
    return Omission(file, key, fingerprint([_canonical(value)]), reason, edit_warning=_EDIT_WARNINGS.get(key, ""))


def _canonical(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
