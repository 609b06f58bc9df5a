"""Solr 9 and 10."""

from collections.abc import Sequence
from typing import Any

from gate.engines.adapter import Engine
from gate.engines.launch import Node
from gate.engines.solr import configset, parameters, syntax
from gate.engines.solr.launch import SolrDistribution
from gate.engines.solr.onboarding import SolrOnboarding
from gate.model.search import EngineSpec
from gate.repo.trees import Folder


class Solr:
    distribution = SolrDistribution()
    onboarding = SolrOnboarding()
    read_index = staticmethod(configset.read_index)
    request = staticmethod(parameters.request)
    quote = staticmethod(syntax.quote)
    deepened = staticmethod(parameters.deepened)
    searched_fields = staticmethod(parameters.searched_fields)

    def stored_templates(self, setup: Sequence[str], folder: Folder) -> dict[str, tuple[str, Any]]:
        return {}

    def connect(self, node: Node, spec: EngineSpec) -> Engine:
        from gate.engines.connection import Connection
        from gate.engines.solr.server import SYSTEM_INFO, Server

        return Server(Connection(node, spec, SYSTEM_INFO))
