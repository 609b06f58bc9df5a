"""A request's knn searches, each run as it is and by exact scoring."""

import re
from collections.abc import Iterator

from gate.engines.neighbours import SPARE_HITS, Neighbours
from gate.engines.solr.parameters import Request, first
from gate.engines.solr.reads import used_parameters
from gate.engines.solr.schema import Schema
from gate.engines.solr.searching import CoreSearcher
from gate.engines.solr.syntax import Params, escaped, split_query
from gate.model.search import Search

_DEFAULT_K = "10"
_VECTOR = re.compile(r"\s*(\[[-+\d.eE,\s]+\])")
_NOT_OPTIONS = ("type", "f", "v", "topK", "preFilter", "tag")
# Which filters these select, or which documents they compete with, is not worked out here.
_UNSUPPORTED = {"includeTags", "excludeTags", "parents.preFilter", "childrenOf", "allParents"}


def neighbours(searcher: CoreSearcher, schema: Schema, search: Search) -> Iterator[Neighbours]:
    in_effect = searcher.parameters_as_run(search, Request.of(search.request))
    # A filter can refer to other parameters. Those that Solr itself reads must not reach our searches.
    referred = {name: values for name, values in in_effect.items() if _may_be_referred_to(name, in_effect)}

    def scores(query: str, filters: list[str], rows: int) -> dict[str, float]:
        params = {"q": [query], "defType": ["lucene"], "fq": filters, "rows": [str(rows)], "sort": ["score desc"]}
        reply = searcher.send(search, searcher.plain_handler, referred | params | {"fl": [f"{searcher.key},score"]})
        hits = ((str(hit[searcher.key]), hit["score"]) for hit in reply["response"]["docs"])
        return {searcher.corpus_ids.get(key, key): score for key, score in hits}

    for local, text, outer_filters in _knn_queries(in_effect):
        field, vector = first(local, "f"), _VECTOR.match(first(local, "v", text))
        if not (vector and schema.field(field)) or _UNSUPPORTED & local.keys():
            continue
        k, filters = int(first(local, "topK", _DEFAULT_K)), list(local.get("preFilter", outer_filters))
        options = " ".join(
            f"{name}='" + escaped(first(local, name), "'") + "'" for name in local if name not in _NOT_OPTIONS
        )
        found = scores(f"{{!knn f={field} topK={k} {options}}}{vector[1]}", filters, k)
        kind = schema.type_of(schema.field(field))
        encoding, similarity = kind.get("vectorEncoding", "FLOAT32"), kind.get("similarityFunction", "euclidean")
        function = f"vectorSimilarity({encoding.upper()},{similarity.upper()},{field},{''.join(vector[1].split())})"
        exact = scores("{!func}" + function, filters, k + SPARE_HITS)
        # A document with no vector scores 0.
        yield Neighbours(field, k, list(found), {name: score for name, score in exact.items() if score}, options)


def _may_be_referred_to(name: str, params: Params) -> bool:
    used = re.compile(rf"\$\{{?{re.escape(name)}\b")
    return name in ("NOW", "TZ", "df", "q.op") or any(used.search(text) for texts in params.values() for text in texts)


def _knn_queries(params: Params) -> Iterator[tuple[Params, str, list[str]]]:
    """Each one's local parameters, its text, and the filters that Solr applies first when it is the main query."""
    # A collapse works on the neighbours that were found.
    filters = [text for text in params.get("fq", ()) if first(split_query(text, params)[0], "type") != "collapse"]
    used = used_parameters(params).items()
    texts = (text for name, values in used if name != "fq" and not name.startswith("json") for text in values)
    for text in dict.fromkeys(texts):
        for start in re.finditer(r"\{!", text):
            local, rest = split_query(text[start.start() :], params)
            if first(local, "type") == "knn":
                is_main = text == first(params, "q") and not text[: start.start()].strip()
                yield local, rest, filters if is_main else []
