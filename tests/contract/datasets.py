"""Seeded corpora and queries, and the vector config of each engine."""

import json
import random
from pathlib import Path

import numpy as np

from gate.cli.onboarding.init import Options, initialise
from gate.system.progress import SilentProgress
from tests.contract.clusters import INDEX_NAME
from tests.repository import SOLR_SCHEMA, Repo, json_lines

DIMENSION_COUNT = 16
NEIGHBOUR_COUNT = 10
DENSE_GRAPH, SPARSE_GRAPH = {"m": 32, "ef_construction": 100}, {"m": 2, "ef_construction": 4}


def generate_text(generator, word_count):
    """Word frequencies follow Zipf's law, so that term statistics matter and some scores are equal."""
    ranks = range(1, 61)
    return " ".join(generator.choices([f"w{rank}" for rank in ranks], [1 / rank for rank in ranks], k=word_count))


def generate_vector(generator):
    """Components are multiples of 1/256, which a 32-bit float stores exactly."""
    return [round(generator.gauss(0, 1) * 256) / 256 for _ in range(DIMENSION_COUNT)]


def generate_documents(count, *, with_vectors=False):
    generator = random.Random(1)
    return [
        {
            "id": f"d{number}",
            "title": generate_text(generator, generator.randint(2, 4)),
            "text": generate_text(generator, generator.randint(5, 20)),
            **({"vector": generate_vector(generator)} if with_vectors else {}),
        }
        for number in range(count)
    ]


def generate_queries(count):
    generator = random.Random(2)
    return [
        {"query_id": f"q{number}", "query": generate_text(generator, 2), "vector": generate_vector(generator)}
        for number in range(count)
    ]


def write_dataset(repo, documents, queries, relevant_ids_by_query):
    repo.write("data/products.jsonl", json_lines(documents))
    rows = (f'{query["query_id"]},{query["query"]},"{query["vector"]}"\n' for query in queries)
    repo.write("data/queries.csv", "query_id,query,vector\n" + "".join(rows))
    grades = (f"{query_id},{document_id},1\n" for query_id, ids in relevant_ids_by_query.items() for document_id in ids)
    repo.write("data/judgments.csv", "query_id,document_id,grade\n" + "".join(grades))
    repo.append("rankgate.yml", "unjudged: irrelevant\nfix: {seconds: 0}\n")


def render_request(repo, query):
    """Return search/query.json in `repo`, with the text and the vector of `query` substituted."""
    template, vector = repo.read("search/query.json"), json.dumps(query["vector"])
    rendered = template.replace('"{{ vector }}"', vector).replace("{{ vector }}", vector)
    return json.loads(rendered.replace("{{ query }}", query["query"]))


def search_rankings(cluster, repo, queries):
    """Return the server's own top 10 for search/query.json in `repo`, by query id."""
    return {query["query_id"]: list(cluster.search_scores(render_request(repo, query))) for query in queries}


def find_nearest_ids(documents, queries, metric="l2"):
    """Return the exact nearest neighbours by query id. `metric` is "l2" or "cosine"."""
    vectors = np.array([document["vector"] for document in documents])
    if metric == "cosine":
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    nearest_ids = {}
    for query in queries:
        distances = np.linalg.norm(vectors - query["vector"], axis=1)
        nearest_ids[query["query_id"]] = [documents[row]["id"] for row in np.argsort(distances)[:NEIGHBOUR_COUNT]]
    return nearest_ids


def compute_recall(rankings_by_query, nearest_ids):
    return np.mean([len({*rankings_by_query[name]} & {*ids}) / len(ids) for name, ids in nearest_ids.items()])


def write_vector_index(repo, engine, graph):
    """Map the field `vector` with Euclidean distance and the HNSW parameters `graph`."""
    if engine.kind == "solr":
        names = (
            ("hnswM", "hnswEfConstruction")
            if engine.version.startswith("10.")
            else ("hnswMaxConnections", "hnswBeamWidth")
        )
        parameters = " ".join(f'{name}="{value}"' for name, value in zip(names, graph.values(), strict=True))
        field_type = (
            f'<fieldType name="vector" class="solr.DenseVectorField" vectorDimension="{DIMENSION_COUNT}" {parameters}/>'
        )
        schema = SOLR_SCHEMA.replace("</schema>", f'{field_type}\n<field name="vector" type="vector"/>\n</schema>')
        repo.write("search/conf/schema.xml", schema)
    elif engine.kind == "opensearch":
        method = {"name": "hnsw", "engine": "lucene", "space_type": "l2", "parameters": graph}
        write_index(repo, {"type": "knn_vector", "dimension": DIMENSION_COUNT, "method": method}, {"knn": True})
    else:
        options = {"similarity": "l2_norm", "index_options": {"type": "hnsw", **graph}}
        write_index(repo, {"type": "dense_vector", "dims": DIMENSION_COUNT, **options}, {})


def write_index(repo, vector_mapping, settings):
    properties = {"title": {"type": "text"}, "text": {"type": "text"}, "vector": vector_mapping}
    repo.write("search/index.json", {"settings": settings, "mappings": {"properties": properties}})


def build_knn_request(engine, neighbour_count=NEIGHBOUR_COUNT):
    if engine.kind == "solr":
        return {"q": f"{{!knn f=vector topK={neighbour_count}}}" + "{{ vector }}", "defType": "lucene"}
    if engine.kind == "opensearch":
        options = {"vector": "{{ vector }}", "k": neighbour_count, "method_parameters": {"ef_search": neighbour_count}}
        return {"query": {"knn": {"vector": options}}}
    options = {"query_vector": "{{ vector }}", "k": neighbour_count, "num_candidates": neighbour_count}
    return {"knn": {"field": "vector", **options}}


def initialise_from_cluster(cluster, source_repo, monkeypatch, sample_size):
    """Run `init --from` in a new repository that has the request, queries and judgments of `source_repo`.

    Return the new repository, with its files merged, and the command's output.
    """
    repo = Repo(source_repo.path.with_name("initialised"))
    paths = ["search/query.json", "data/queries.csv", "data/judgments.csv"]
    for path in paths:
        repo.write(path, source_repo.read(path))
    repo.git("init", "--quiet", "--initial-branch=change")
    monkeypatch.chdir(repo.path)
    query, queries, judgments = map(Path, paths)
    options = Options(cluster.url, (INDEX_NAME,), query, (), queries, judgments, None, sample_size)
    output = "\n".join(initialise(options, SilentProgress()))
    repo.merge()
    return repo, output
