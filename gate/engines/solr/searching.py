"""Sending searches to one core or collection, and what its handlers add to them."""

from collections.abc import Mapping
from typing import Any

from gate.engines.solr import replies
from gate.engines.solr.core import Core
from gate.engines.solr.faults import accepted, has_failed, refusal
from gate.engines.solr.parameters import Request, first
from gate.engines.solr.reads import with_index_renamed
from gate.engines.solr.solrconfig import OWN_HANDLER
from gate.engines.solr.syntax import Params
from gate.errors import InputError
from gate.model.search import Search
from gate.safe_text import quoted


class CoreSearcher:
    def __init__(
        self, core: Core, key: str, corpus_ids: Mapping[str, str], *, is_ours: bool, production_name: str | None = None
    ) -> None:
        """`corpus_ids` is by uniqueKey, where that is another field than the corpus's id."""
        self.core, self.key, self.corpus_ids = core, key, corpus_ids
        self.plain_handler = OWN_HANDLER if is_ours else "/select"
        self.production_name = production_name
        self._from_handler: dict[tuple[str, ...], Params] = {}

    def key_of(self, document: str) -> str:
        return next((key for key, known in self.corpus_ids.items() if known == document), document)

    def parameters_in_effect(self, search: Search, request: Request) -> Params:
        """With the handler's defaults, appends, invariants and parameter sets, which Solr is asked for once."""
        return self._in_effect(search, request, shape_of(request))

    def parameters_as_run(self, search: Search, request: Request) -> Params:
        """Solr turns a JSON body into parameters, and `parameters_in_effect` may have those of another query's body."""
        bodies = (text for name, texts in request.params.items() if name.startswith("json") for text in texts)
        return self._in_effect(search, request, (*shape_of(request), *bodies))

    def _in_effect(self, search: Search, request: Request, shape: tuple[str, ...]) -> Params:
        if shape not in self._from_handler:
            # As production sends it, so that a fault in its field list shows too.
            reply = self.send(search, request.handler, request.params | {"echoParams": ["all"]})
            echoed, sent = reply.get("responseHeader", {}).get("params", {}), self._for_our_core(request.params)
            listed = {name: value if isinstance(value, list) else [value] for name, value in echoed.items()}
            self._from_handler[shape] = {
                name: list(map(str, values)) for name, values in listed.items() if values != sent.get(name)
            }
        in_effect = {**request.params, **self._from_handler[shape]}
        # The handler may append to another query's filters, so this one's own count too.
        return in_effect | {"fq": list(dict.fromkeys([*request.params.get("fq", ()), *in_effect.get("fq", ())]))}

    def _for_our_core(self, params: Params) -> Params:
        return with_index_renamed(params, self.production_name, self.core.name) if self.production_name else params

    def send(self, search: Search, handler: str, params: Params) -> dict[str, Any]:
        reply = self.core.search(handler, self._for_our_core(params))
        if reply.status == 404 and not reply.body.get("error"):
            raise InputError(
                f"{search.origin}: {self.core.engine} has no handler {quoted(handler)}. "
                "Add it to solrconfig.xml, or change query.handler in rankgate.yml."
            )
        if has_failed(reply):
            raise refusal(f"{search.origin}: {self.core.engine} rejected the search", reply)
        return dict(reply.body)

    def hits(self, search: Search, reply: dict[str, Any], in_effect: Params) -> list[dict[str, Any]]:
        subject = f"{search.origin}: {self.core.engine}"
        found = replies.hits(reply, in_effect, search.depth, subject)
        if not all(self.key in hit for hit in found):
            raise InputError(
                f"{subject} returned hits without the field {quoted(self.key)}. "
                'Store it, and list it in the handler\'s invariant "fl" if there is one.'
            )
        return found

    def look_up(self, query: str, rows: int = 0) -> Any:
        """A search of our own, in the order of the index."""
        params = {"q": query, "defType": "lucene", "fl": self.key, "rows": str(rows), "expandMacros": "false"}
        params |= {"sort": "_docid_ asc"} if rows else {}
        reply = self.core.search(self.plain_handler, {name: [value] for name, value in params.items()})
        return accepted(reply, f"{self.core.engine} refused a check of the index")["response"]


def shape_of(request: Request) -> tuple[str, ...]:
    """Requests of one shape get the same from their handler. Macros and appends make the values matter."""
    params = request.params
    deciding = ["useParams", "rows", "start"]
    if any("${" in text for values in params.values() for text in values):
        deciding = list(params)
    elif "efi." not in first(params, "rq"):
        deciding.append("rq")
    return (request.handler, *params, *(text for name in deciding for text in params.get(name, ())))
