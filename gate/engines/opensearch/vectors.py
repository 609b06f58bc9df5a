"""A request's knn searches, each run as it is and by exact scoring."""

from collections.abc import Iterator
from typing import Any

from gate.engines.neighbours import SPARE_HITS, Neighbours
from gate.engines.opensearch.client import IndexClient
from gate.engines.opensearch.dsl import Body, clauses, is_keyed_by_field
from gate.errors import InputError

_DEFAULT_K, _MOST_CANDIDATES = 10, 10_000
_OPTIONS = ("num_candidates", "visit_percentage", "rescore_vector", "method_parameters", "rescore")
# With one of these, a near document may be left out on purpose.
_THRESHOLDS = {"similarity", "min_score", "max_distance"}
_DOT_PRODUCT = "double dot = dotProduct(params.vector, params.field); return dot < 0 ? 1 / (1 - dot) : dot + 1;"
# Elasticsearch's, by the mapping's similarity. A score may not be negative.
_SCRIPTS = {
    "cosine": "cosineSimilarity(params.vector, params.field) + 2.0",
    "l2_norm": "1 / (1 + l2norm(params.vector, params.field))",
    "dot_product": _DOT_PRODUCT,
    "max_inner_product": _DOT_PRODUCT,
}


def neighbours(client: IndexClient, body: Body) -> Iterator[Neighbours]:
    def scores(asked: Body, size: int) -> dict[str, float]:
        return {hit["_id"]: hit["_score"] for hit in client.hits(asked | {"size": size, "_source": False})["hits"]}

    for field, knn in _knn_searches(body):
        mapping, vector = client.mappings.get(field, {}), knn.get("query_vector", knn.get("vector"))
        script = _exact_script(client, field, mapping, vector)
        if not (script and isinstance(vector, list)) or _THRESHOLDS & knn.keys():
            continue
        k = int(knn.get("k") or body.get("size") or _DEFAULT_K)
        alone = {key: value for key, value in knn.items() if key not in ("boost", "_name", "inner_hits")} | {"k": k}
        found = scores({"knn": alone} if "field" in knn else {"query": {"knn": {field: alone}}}, k)
        given = knn.get("filter", [])
        among = {"bool": {"filter": [{"exists": {"field": field}}, *(given if isinstance(given, list) else [given])]}}
        try:
            exact = scores({"query": {"script_score": {"query": among, "script": script}}}, k + SPARE_HITS)
        except InputError:  # a cluster can forbid scripts
            if "field" not in knn or (count := client.count(among)) > _MOST_CANDIDATES:
                raise
            exact = _scores_of_every_vector(client, alone, count)
        yield Neighbours(field, k, list(found), exact, repr([knn.get(name) for name in _OPTIONS]))


def _scores_of_every_vector(client: IndexClient, knn: Body, count: int) -> dict[str, float]:
    """Elasticsearch's knn is exact once it takes all the vectors, and rescores them at full precision."""
    asked = {key: value for key, value in knn.items() if key not in _OPTIONS}
    asked |= {"k": _MOST_CANDIDATES, "num_candidates": _MOST_CANDIDATES, "rescore_vector": {"oversample": 1}}
    hits = client.hits({"knn": asked, "size": knn["k"] + SPARE_HITS, "_source": False, "track_total_hits": True})
    if (reached := hits["total"]["value"]) < count:
        raise InputError(f"The engine runs no scripts, and a knn search reached {reached:,} of its {count:,} vectors.")
    return {hit["_id"]: hit["_score"] for hit in hits["hits"]}


def _knn_searches(body: Body) -> Iterator[tuple[str, Body]]:
    for value in (value for key, value in clauses(body) if key == "knn"):
        if is_keyed_by_field("knn", value):
            yield from ((field, knn) for field, knn in value.items() if isinstance(knn, dict))
        else:
            yield from ((knn["field"], knn) for knn in (value if isinstance(value, list) else [value]))


def _exact_script(client: IndexClient, field: str, mapping: Body, vector: Any) -> Body | None:
    if mapping.get("type") == "knn_vector":
        space = mapping.get("space_type") or mapping.get("method", {}).get("space_type")
        if not space and "model_id" in mapping:  # only the trained model knows it
            return None
        space = space or ("hamming" if mapping.get("data_type") == "binary" else client.knn_space_type or "l2")
        params = {"field": field, "query_value": vector, "space_type": space}
        return {"lang": "knn", "source": "knn_score", "params": params}
    if mapping.get("type") == "dense_vector" and mapping.get("element_type") != "bit":
        source = _SCRIPTS.get(mapping.get("similarity", "cosine"))
        return {"source": source, "params": {"field": field, "vector": vector}} if source else None
    return None
