"""The search pipeline that a request runs through, and what it does to the ranking."""

from functools import cached_property
from urllib.parse import quote

from gate.engines.opensearch.client import IndexClient
from gate.engines.opensearch.dsl import Body
from gate.engines.opensearch.faults import stored
from gate.engines.opensearch.setup import SEARCH_PIPELINES, OwnNames

_DEFAULT_SETTING = "index.search.default_pipeline"
_RERANKERS = {"rerank", "personalize_search_ranking"}


class SearchPipelines:
    def __init__(self, client: IndexClient, names: OwnNames) -> None:
        self._client, self._names = client, names
        self._stored: dict[str, Body] = {}

    def of(self, body: Body) -> Body:
        """The definition of its own pipeline, or else of the index's. Empty if it has none."""
        pipeline = self._names.applied(body.get("search_pipeline"), "search_pipeline") or self._default
        if isinstance(pipeline, dict):
            return pipeline
        if not isinstance(pipeline, str) or pipeline == "_none":
            return {}
        if pipeline not in self._stored:
            found = stored(self._client.connection, f"/{SEARCH_PIPELINES}/{quote(pipeline, safe='')}")
            self._stored[pipeline] = found.get(pipeline, {})
        return self._stored[pipeline]

    def without_rerankers(self, body: Body) -> Body | None:
        """Its pipeline with the other processors, to be sent inline. None if the pipeline does not rerank."""
        pipeline = self.of(body)
        processors = pipeline.get("response_processors", [])
        others = [processor for processor in processors if _RERANKERS.isdisjoint(processor)]
        return pipeline | {"response_processors": others} if others != processors else None

    @cached_property
    def _default(self) -> str | None:
        if not self._client.release.unpiped_search:  # this engine has no search pipelines
            return None
        indexes = self._client.ask("GET", "_settings", params={"flat_settings": "true"})
        names = {index["settings"].get(_DEFAULT_SETTING) for index in indexes.values()} - {None}
        # The engine runs no pipeline if the indexes behind an alias have different defaults.
        return str(names.pop()) if len(names) == 1 else None
