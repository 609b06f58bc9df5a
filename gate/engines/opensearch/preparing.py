"""From a search to the body that is sent for it."""

from datetime import datetime
from functools import partial

import orjson

from gate.engines.opensearch import pinning
from gate.engines.opensearch.client import IndexClient
from gate.engines.opensearch.definition import Definition
from gate.engines.opensearch.dsl import (
    Body,
    fields_defined,
    fields_in_scripts,
    fields_read,
    first_page,
    is_pipeline_hybrid,
    is_template,
    ranking_parts,
    remove_query_logging,
)
from gate.engines.opensearch.faults import accepted
from gate.engines.opensearch.index_names import MAY_NAME_AN_INDEX, with_own_name
from gate.engines.opensearch.search_pipeline import SearchPipelines
from gate.engines.opensearch.setup import SCRIPTS, OwnNames, references
from gate.engines.opensearch.tolerant_search import TolerantSearchChecker
from gate.engines.opensearch.unpinned import varying_fields, varying_scripts
from gate.errors import InputError
from gate.model.search import Search
from gate.safe_text import quoted


class Preparer:
    def __init__(self, client: IndexClient, definition: Definition | None) -> None:
        self._client, self._connection, self._definition = client, client.connection, definition
        self._names = OwnNames(client.name, definition.resources if definition else ())
        self._scripts = definition.scripts if definition else {}
        self._aliases = definition.aliases if definition else {}
        self._varying_scripts = varying_scripts(definition) if definition else set()
        self._varying_fields = varying_fields(definition) if definition else set()
        self._prepared: dict[Search, Body] = {}  # only those that cost more than parsing
        self.pipelines = SearchPipelines(client, self._names)
        self.tolerant_steps = TolerantSearchChecker(self.pipelines, client.successful_steps)

    def body(self, search: Search) -> Body:
        """As production would send it at the exam's `now`."""
        if (known := self._prepared.get(search)) is not None:
            return known
        body: Body = orjson.loads(search.request)
        now, request = body.pop(pinning.NOW_KEY, None), search.request
        if is_rendered := is_template(body):
            body = self._render(search, body)
            request = orjson.dumps(body)
        remove_query_logging(body)
        # A rendered body may read the clock in a way that its template did not show.
        if now or pinning.may_vary(request):
            date_format = partial(self._client.date_format, computed=fields_defined(body))
            pinning.Clock(datetime.fromisoformat(now) if now else None, date_format).pin(body, search.origin)
        if now or b"random_score" in request:
            pinning.seed(body, self._client.release.product.random_field)
        if self._aliases and MAY_NAME_AN_INDEX.search(request):
            with_own_name(body, self._aliases, self._client.name)
        if now or is_rendered:
            self._prepared[search] = body
        return body

    def fields(self, search: Search) -> set[str]:
        """All that its ranking reads, also in scripts."""
        body = self.body(search)
        if b"script" not in search.request:
            return fields_read(body)
        parts = ranking_parts(body)
        scripts = [parts, *(self._scripts.get(name) for name in references(parts, SCRIPTS))]
        return fields_read(body) | {*fields_in_scripts(scripts)} - fields_defined(body).keys()

    def request(self, search: Search) -> bytes:
        """With this side's names for its pipelines, scripts and rules."""
        body = self.body(search)
        self._refuse_what_varies(search, body)
        if self._definition and "indices_boost" in body:  # the engine refuses an index that it lacks
            body = {key: value for key, value in body.items() if key != "indices_boost"}
        if self._names:
            body = self._names.applied(body)
        request = orjson.dumps(body)
        if is_pipeline_hybrid(request) and not self.pipelines.of(body).get("phase_results_processors"):
            raise InputError(
                f"{search.origin}: a hybrid query needs a search pipeline that combines its parts. Add one with a "
                'normalization-processor to setup, and name it in "search_pipeline" or index.search.default_pipeline.'
            )
        return request

    def _refuse_what_varies(self, search: Search, body: Body) -> None:
        scripts = self._varying_scripts and self._varying_scripts & {*references(ranking_parts(body), SCRIPTS)}
        fields = self._varying_fields and self._varying_fields & self.fields(search)
        if scripts or fields:
            subject = f"the stored script {quoted(min(scripts))}" if scripts else f"the field {quoted(min(fields))}"
            fix = "Pass {{ now }} in its params, or a seed." if scripts else "Take its values from the corpus instead."
            raise InputError(
                f"{search.origin}: {subject} depends on the engine's clock or on chance, so rankings would differ "
                f"from run to run. {fix}"
            )

    def _render(self, search: Search, template: Body) -> Body:
        # Unless it has to indent it, the engine pastes the output into its reply unparsed.
        reply = self._connection.send(
            "POST", "/_render/template", orjson.dumps(self._names.applied(template)), params={"pretty": "true"}
        )
        what = f"{search.origin}: {self._connection.engine} could not render the template as JSON"
        body = accepted(reply, what).get("template_output")
        try:
            if not isinstance(body, dict):
                raise InputError("the template must yield a JSON object.")
            return first_page(body, search.depth)
        except InputError as error:
            raise InputError(f"{search.origin}: {error}") from None
