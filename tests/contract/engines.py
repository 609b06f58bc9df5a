"""The engines of the contract suite, grouped by feature."""

import pytest

from gate.model.search import EngineSpec
from tests.repository import move_to
from tests.servers.pool import USES_OFFICIAL_IMAGES

ELASTICSEARCH_8, ELASTICSEARCH_9 = EngineSpec("elasticsearch", "8.19.4"), EngineSpec("elasticsearch", "9.5.3")
OPENSEARCH_2, OPENSEARCH_3 = EngineSpec("opensearch", "2.19.1"), EngineSpec("opensearch", "3.5.0")
SOLR_9, SOLR_10 = EngineSpec("solr", "9.10.1"), EngineSpec("solr", "10.0.0")

ELASTICSEARCH = [ELASTICSEARCH_8, ELASTICSEARCH_9]
OPENSEARCH = [OPENSEARCH_2, OPENSEARCH_3]
SOLR = [SOLR_9, SOLR_10]
ALL_ENGINES = [*ELASTICSEARCH, *OPENSEARCH, *SOLR]

# Elastic's test distribution has no synonym filter, search template or script.
WITH_MODULES = ALL_ENGINES if USES_OFFICIAL_IMAGES else [*OPENSEARCH, *SOLR]
# Maven Central has no neural-search plugin for OpenSearch 3.5.0.
WITH_HYBRID_QUERY = OPENSEARCH if USES_OFFICIAL_IMAGES else [OPENSEARCH_2]


def format_engine_id(engine):
    return f"{engine.kind}-{engine.version}"


def parametrize_engines(engines):
    """Return a mark that overrides the `engine` fixture with each of `engines`."""
    return pytest.mark.parametrize("engine", engines, ids=format_engine_id)


def configure_engine(repo, engine):
    """Write the small shop's config for `engine`, uncommitted. Engines in WITH_MODULES get a synonyms file."""
    move_to(repo, engine.kind, engine.version)
    if engine not in WITH_MODULES:
        repo.write(
            "search/index.json", {"mappings": {"properties": {"title": {"type": "text"}, "text": {"type": "text"}}}}
        )
