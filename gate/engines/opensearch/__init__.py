"""OpenSearch and Elasticsearch. What differs between them is data, in `products`."""

from collections.abc import Sequence
from typing import Any

from gate.engines.adapter import Engine
from gate.engines.launch import Node
from gate.engines.opensearch import definition, dsl, pinning
from gate.engines.opensearch.launch import OpenSearchDistribution
from gate.engines.opensearch.onboarding import OpenSearchOnboarding
from gate.engines.opensearch.setup import SCRIPTS, read_setup, resources_among
from gate.model.search import EngineSpec
from gate.repo.trees import Folder


class OpenSearch:
    distribution = OpenSearchDistribution()
    onboarding = OpenSearchOnboarding()
    read_index = staticmethod(definition.read_index)
    request = staticmethod(pinning.request)
    deepened = staticmethod(dsl.deepened)
    searched_fields = staticmethod(dsl.searched_fields)

    def quote(self, before: str, text: str) -> str:
        return text

    def stored_templates(self, setup: Sequence[str], folder: Folder) -> dict[str, tuple[str, Any]]:
        resources = resources_among(read_setup(setup, folder))
        return {item.name: (item.origin, item.body) for item in resources if item.api == SCRIPTS}

    def connect(self, node: Node, spec: EngineSpec) -> Engine:
        from gate.engines.connection import Connection
        from gate.engines.opensearch.server import Server

        # The health of a user's other indexes is no concern of ours.
        return Server(Connection(node, spec, "/" if node.access else "/_cluster/health?wait_for_status=yellow"))
