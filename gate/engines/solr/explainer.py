"""Solr's evidence about a document and about a text."""

from collections.abc import Sequence
from typing import Any

from gate.engines.explanation import Explanation, ScoreTree, Token
from gate.engines.neighbours import Neighbours
from gate.engines.solr import vectors
from gate.engines.solr.faults import accepted
from gate.engines.solr.fields import Fields
from gate.engines.solr.parameters import Request
from gate.engines.solr.reranking import CHANGES_NOTHING, EXPLAINED, Reranker
from gate.engines.solr.searching import CoreSearcher
from gate.engines.solr.syntax import Params, escaped
from gate.model.search import Search


class SolrExplainer:
    def __init__(self, searcher: CoreSearcher, fields: Fields) -> None:
        self._searcher, self._core, self._fields = searcher, searcher.core, fields

    def explain(self, search: Search, documents: Sequence[str]) -> dict[str, Explanation]:
        searcher, request = self._searcher, Request.of(search.request)
        keys = {searcher.key_of(document): document for document in documents}
        in_effect, wanted = searcher.parameters_as_run(search, request), self._among(list(keys))
        filters = list(in_effect.get("fq", ()))
        params = {**request.params, **EXPLAINED, "debug": ["results"], "fq": [*filters, wanted]}
        params |= {"fl": [searcher.key], "rows": [str(len(keys))]}
        # A model fails to explain a document that is no hit, and does not explain its first pass.
        is_learned = Reranker.of(in_effect).model is not None
        # explainOther covers any document, and leaves the filters out.
        first_pass = {"explainOther": [wanted]} | ({"rq": [CHANGES_NOTHING]} if is_learned else {})
        reply = searcher.send(search, request.handler, params | first_pass)
        hits = {str(hit[searcher.key]) for hit in searcher.hits(search, reply, in_effect)}
        learned = searcher.send(search, request.handler, params)["debug"]["explain"] if is_learned and hits else {}
        found = {}
        for key, printed in reply["debug"].get("explainOther", {}).items():
            tree = ScoreTree.of(printed)
            if key in learned:
                tree = _with_first_pass(ScoreTree.of(learned[key]), tree)
            blocking = (text for text in filters if key not in hits and not self._passes(key, text, in_effect))
            found[keys[key]] = Explanation(tree, key in hits, next(blocking, None))
        return found

    def neighbours(self, search: Search) -> list[Neighbours]:
        return list(vectors.neighbours(self._searcher, self._fields.schema, search))

    def _among(self, keys: Sequence[str]) -> str:
        return " OR ".join(f'{self._searcher.key}:"' + escaped(key, '"') + '"' for key in keys)

    def _passes(self, key: str, one_filter: str, in_effect: Params) -> bool:
        # The other parameters stay, since a filter can refer to them.
        params = {name: values for name, values in in_effect.items() if name not in ("rq", "json", "group")}
        params |= {"q": [self._among([key])], "defType": ["lucene"], "fq": [one_filter], "rows": ["0"]}
        reply = self._core.search(self._searcher.plain_handler, params)
        return bool(accepted(reply, f"{self._core.engine} refused to try a filter")["response"]["numFound"])

    def analyze(self, field: str, text: str, *, as_query: bool) -> list[Token] | None:
        mode, name = ("query", "analysis.query") if as_query else ("index", "analysis.fieldvalue")
        params = {"analysis.fieldname": [field], name: [text], "json.nl": ["flat"], "expandMacros": ["false"]}
        reply = self._core.search("/analysis/field", params)
        stages: list[Any] = reply.body.get("analysis", {}).get("field_names", {}).get(field, {}).get(mode)
        if not stages:
            return None
        return [Token(token["text"], token["start"], token["end"], token["type"] == "SYNONYM") for token in stages[-1]]


def _with_first_pass(node: ScoreTree, first_pass: ScoreTree) -> ScoreTree:
    if node.description.startswith("OriginalScoreFeature"):
        return node._replace(children=(first_pass,))
    return node._replace(children=tuple(_with_first_pass(child, first_pass) for child in node.children))
