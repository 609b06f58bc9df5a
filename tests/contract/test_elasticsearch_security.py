"""The roles in docs/opensearch.md, on Elasticsearch with security enabled."""

import json
import time
from dataclasses import replace

import pytest
import requests

from gate.runtimes.url import BorrowedEngine
from tests.contract.clusters import INDEX_NAME, OpenSearchCluster
from tests.contract.datasets import initialise_from_cluster
from tests.contract.engines import ELASTICSEARCH, format_engine_id
from tests.repository import PRODUCTS, break_search
from tests.results import assert_error, rankings, rules_at
from tests.servers.runtime import run_elasticsearch

PASSWORD = "test-password"
START_TIMEOUT_SECONDS = 180
# Each role has a user of the same name.
ROLES = {
    "administrator": {"cluster": ["all"], "indices": [{"names": ["*"], "privileges": ["all"]}]},
    "builder": {"cluster": ["monitor"], "indices": [{"names": ["rankgate-*"], "privileges": ["all"]}]},
    "reader": {"indices": [{"names": [INDEX_NAME], "privileges": ["read", "view_index_metadata"]}]},
    "copier": {
        "cluster": ["monitor"],
        "indices": [{"names": [INDEX_NAME], "privileges": ["read", "view_index_metadata"]}],
    },
}


@pytest.fixture(scope="module", params=ELASTICSEARCH, ids=format_engine_id)
def engine(request):
    return request.param


@pytest.fixture(scope="module")
def secured_cluster(engine):
    """The users are in the file realm, since the test distribution cannot create the security index."""
    with run_elasticsearch(replace(engine, jit="quick"), {"xpack.security.enabled": "true"}) as node:
        node.put_files(
            {
                "users": "".join(f"{user}:{PASSWORD}\n" for user in ROLES).encode(),
                "users_roles": "".join(f"{user}:{user}\n" for user in ROLES).encode(),
                "roles.yml": "".join(f"{name}: {json.dumps(role)}\n" for name, role in ROLES.items()).encode(),
            }
        )
        auth = ("administrator", PASSWORD)
        wait_until_ready(node, auth)
        yield OpenSearchCluster(node.url(), auth)


def wait_until_ready(node, auth):
    deadline = time.monotonic() + START_TIMEOUT_SECONDS
    while not (node.url() and requests.get(f"{node.url()}/_cluster/health", auth=auth, timeout=60).ok):
        assert node.exit_reason() is None
        assert time.monotonic() < deadline, f"Elasticsearch was not ready after {START_TIMEOUT_SECONDS} s."
        time.sleep(0.2)


@pytest.fixture
def gate_as(engine_shop, secured_cluster, gate):
    """A function that runs the gate with a user's credentials. The cluster must be unchanged afterwards."""
    secured_cluster.create_index(engine_shop, PRODUCTS)
    previous_state = secured_cluster.get_state()

    def run_gate(user, password=PASSWORD):
        variables = {"RANKGATE_ENGINE_USER": user, "RANKGATE_ENGINE_PASSWORD": password}
        return gate(engine_shop, runtime=BorrowedEngine(secured_cluster.url, variables), force=True)

    yield run_gate
    final_state = secured_cluster.get_state()
    secured_cluster.delete_index()
    assert final_state == previous_state


def assert_explained_failure(result):
    assert (rankings(result, "baseline")["q3"], rankings(result, "candidate")["q3"]) == (["p6", "p7"], ["p7"])
    assert "mean" in rules_at(result, "fail")
    assert {query.cause.kind for query in result.worst_queries if query.id == "q3"} == {"matching"}


def test_builder_role_builds_searches_and_deletes_indexes(engine_shop, gate_as):
    break_search(engine_shop)
    assert_explained_failure(gate_as("builder"))


def test_reader_role_searches_an_existing_index(engine_shop, gate_as):
    engine_shop.replace("rankgate.yml", "index: search/index.json", f"index: {{existing: {INDEX_NAME}}}")
    engine_shop.merge()
    break_search(engine_shop)
    assert_explained_failure(gate_as("reader"))


def test_missing_privilege_error_names_the_request(gate_as):
    assert_error(gate_as("reader"), "GET / with HTTP 403")


def test_wrong_password_error_names_the_variable(gate_as):
    result = gate_as("builder", "wrong-password")
    assert_error(result, "HTTP 401", "RANKGATE_ENGINE_PASSWORD")
    assert "wrong-password" not in result.error


def test_init_from_needs_only_read_privileges_and_monitor(engine_shop, secured_cluster, gate_as, monkeypatch):
    monkeypatch.setenv("RANKGATE_ENGINE_USER", "copier")
    monkeypatch.setenv("RANKGATE_ENGINE_PASSWORD", PASSWORD)
    repo, _ = initialise_from_cluster(secured_cluster, engine_shop, monkeypatch, len(PRODUCTS))
    assert len(repo.read("data/corpus.jsonl").splitlines()) == len(PRODUCTS)
