"""One running node for each engine, shared by all contract tests."""

import os
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace

from gate.runtimes import choose_runtime
from tests.servers.runtime import run_server

USES_OFFICIAL_IMAGES = os.environ.get("RANKGATE_TEST_RUNTIME") == "docker"


@contextmanager
def create_pooled_runtime():
    """Yield a runtime that starts each engine on first use, and stops them all on exit.

    With RANKGATE_TEST_RUNTIME=docker, the nodes are containers of the official images.
    """
    start_node = choose_runtime("docker") if USES_OFFICIAL_IMAGES else run_server
    nodes = {}
    with ExitStack() as stack:

        def get_node(engine, progress):
            # Only Solr's launch depends on `modules`.
            key = replace(engine, shards=1, modules=engine.modules if engine.kind == "solr" else ())
            if key not in nodes:
                # The "quick" compiler has no vector instructions.
                nodes[key] = stack.enter_context(start_node(replace(key, jit="late"), progress))
            return nullcontext(nodes[key])

        yield get_node
