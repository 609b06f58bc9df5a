from contextlib import ExitStack
from functools import cache

import pytest

from gate.engines import kind_of
from gate.system.progress import Progress
from tests.contract.clusters import OpenSearchCluster, SolrCloudCluster
from tests.contract.engines import ALL_ENGINES, configure_engine, format_engine_id
from tests.servers.pool import USES_OFFICIAL_IMAGES, create_pooled_runtime
from tests.servers.solr_cloud import run_solr_cloud

collect_ignore = [] if USES_OFFICIAL_IMAGES else ["test_elasticsearch_modules.py"]


@pytest.fixture(scope="session")
def shared_runtime():
    """Override the runtime of the `gate` fixture with one that also has Elasticsearch and OpenSearch's plugins."""
    with create_pooled_runtime() as runtime:
        yield runtime


@pytest.fixture(scope="session")
def get_solr_cloud():
    """A function that returns an engine's SolrCloud node, which it starts on first use."""
    with ExitStack() as stack:
        yield cache(lambda engine: stack.enter_context(run_solr_cloud(engine)))


@pytest.fixture(params=ALL_ENGINES, ids=format_engine_id)
def engine(request):
    return request.param


@pytest.fixture
def engine_shop(shop, engine):
    """The small shop on `engine`, with no change yet."""
    configure_engine(shop, engine)
    shop.merge()
    return shop


@pytest.fixture
def reference_cluster(engine, shared_runtime, get_solr_cloud):
    """A client of a running `engine`. The index that the test creates with it is deleted afterwards."""
    if engine.kind == "solr":
        cluster = SolrCloudCluster(get_solr_cloud(engine).url())
    else:
        with shared_runtime(engine, Progress()) as node:
            kind_of(engine).connect(node, engine)
            cluster = OpenSearchCluster(node.url())
    yield cluster
    cluster.delete_index()
