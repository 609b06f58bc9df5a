"""What to say to each engine. A new kind is a package here and a row in `KINDS`."""

from functools import cache
from pkgutil import resolve_name

from gate.engines.adapter import EngineKind
from gate.model.engine_kinds import KindEntry, register_kinds
from gate.model.search import EngineSpec

# `rankgate init` asks the last row first, and takes the first where none recognises the repository.
KINDS = {
    "opensearch": KindEntry("OpenSearch", "gate.engines.opensearch:OpenSearch", has_search_templates=True),
    "elasticsearch": KindEntry("Elasticsearch", "gate.engines.opensearch:OpenSearch", has_search_templates=True),
    "solr": KindEntry(
        "Solr",
        "gate.engines.solr:Solr",
        keys=("ltr", "engine.modules", "query.handler"),
        url_suffix="/solr",
        has_child_documents=True,
    ),
}
register_kinds(KINDS)


def kind_of(engine: EngineSpec) -> EngineKind:
    return _adapter(KINDS[engine.kind].adapter)


def every_adapter() -> list[EngineKind]:
    """Each once, in the table's order."""
    return [_adapter(name) for name in dict.fromkeys(entry.adapter for entry in KINDS.values())]


def share_a_language(first: EngineSpec, second: EngineSpec) -> bool:
    """Whether each can read the other's index config and requests."""
    return kind_of(first) is kind_of(second)


@cache
def _adapter(name: str) -> EngineKind:
    kind: EngineKind = resolve_name(name)()
    return kind
