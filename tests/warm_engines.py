from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace


@contextmanager
def kept_warm(runtime):
    """A runtime that starts each engine once, and stops them all at the end."""
    nodes = {}
    with ExitStack() as running:

        def start(engine, progress):
            if engine not in nodes:
                nodes[engine] = running.enter_context(runtime(replace(engine, jit="quick"), progress))
            return nullcontext(nodes[engine])

        yield start
