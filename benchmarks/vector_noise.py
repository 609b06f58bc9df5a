"""Measures how often the interval for vector noise covers the mean change, and how often each edit fails.

    python -m benchmarks.vector_noise [--engine KIND:VERSION] [--vectors FILE.npz]

Each index config is built 20 times on a real engine. A trial runs RankGate's own measurement and decision on builds
that are drawn from those 20 with replacement, so the true mean change is the mean over the 20.
"""

import argparse
import csv
import json
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import fmean, stdev
from typing import Any

import numpy as np
from tabulate import tabulate

from gate.model.search import IndexSpec, Ranking, Search
from gate.run.decide import decide
from gate.run.measure import measure_all
from gate.run.plan import Plans, plan_change
from gate.run.rebuilds import MAX_BUILD_COUNT
from gate.searcher.searcher import Searcher
from gate.system.progress import SilentProgress
from tests.repository import SHARED, Repo, change_in, json_lines, move_to, small_shop
from tests.servers.pool import create_pooled_runtime

COLLECTION = SHARED / "data/collections/cranfield"
ENGINES = ("elasticsearch:9.5.3", "elasticsearch:8.19.4", "opensearch:3.5.0", "opensearch:2.19.1", "solr:9.10.1")
DIMENSION_COUNT, BUILD_COUNT, TRIAL_COUNT = 384, 20, 50
METRIC = "ndcg@10"
# A graph is (m, ef_construction). None is the default graph with quantised vectors and no rescoring.
type Graph = tuple[int, int] | None
DEFAULT_GRAPH = (16, 100)
EDITS: list[tuple[Graph, Graph]] = [
    (DEFAULT_GRAPH, None),
    (DEFAULT_GRAPH, (6, 20)),
    (DEFAULT_GRAPH, (4, 20)),
    (DEFAULT_GRAPH, (3, 20)),
    ((4, 20), (4, 21)),
]


class ResamplingSearcher(Searcher):
    """Answers a search on build n from build `build_numbers[n]`. Each build is loaded and searched only once."""

    build_numbers: list[int]

    def expect(self, searches: Iterable[Search]) -> dict[IndexSpec, list[Search]]:
        """Start no build ahead of `rank`."""
        return {}

    def rank(self, searches: Mapping[str, Search]) -> dict[str, Ranking]:
        specs = {search.index for search in searches.values()}
        drawn_specs = {spec: replace(spec, rebuild=self.build_numbers[spec.rebuild]) for spec in specs}
        drawn = {name: replace(search, index=drawn_specs[search.index]) for name, search in searches.items()}
        for spec, unanswered in super().expect(drawn.values()).items():
            self._answer(self.index(spec), unanswered)
        return super().rank(drawn)


def compute_lsa_vectors(documents: list[str], queries: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return latent semantic analysis vectors: TF-IDF, projected on the documents' first singular vectors."""
    term_counts = [Counter(re.findall(r"[a-z]+", text)) for text in (*documents, *queries)]
    columns = {term: column for column, term in enumerate(sorted(set().union(*term_counts)))}
    weights = np.zeros((len(term_counts), len(columns)), np.float32)
    for row, counts in enumerate(term_counts):
        weights[row, [columns[term] for term in counts]] = np.log1p(list(counts.values()))
    weights *= np.log(len(documents) / (1 + np.count_nonzero(weights[: len(documents)], axis=0)))
    basis = np.linalg.svd(weights[: len(documents)], full_matrices=False).Vh[:DIMENSION_COUNT]
    vectors = weights @ basis.T + 1e-4  # Cosine similarity rejects the zero vector of an empty document.
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors[: len(documents)], vectors[len(documents) :]


def write_collection(repo: Repo, vectors_path: Path | None) -> None:
    documents = [json.loads(line) for line in (COLLECTION / "corpus.jsonl").read_text().splitlines()]
    queries = list(csv.DictReader((COLLECTION / "queries.csv").read_text().splitlines()))
    if vectors_path:
        matrices = [np.load(vectors_path)[name] for name in ("documents", "queries")]
    else:
        matrices = compute_lsa_vectors([row.get("text", "") for row in documents], [row["query"] for row in queries])
    document_vectors, query_vectors = (matrix.astype(float).round(4).tolist() for matrix in matrices)
    document_rows = zip(documents, document_vectors, strict=True)
    repo.write("data/products.jsonl", json_lines({"id": row["id"], "vector": vector} for row, vector in document_rows))
    query_rows = zip(queries, query_vectors, strict=True)
    lines = (f'{row["query_id"]},query {row["query_id"]},"{vector}"\n' for row, vector in query_rows)
    repo.write("data/queries.csv", "query_id,query,vector\n" + "".join(lines))
    shutil.copyfile(COLLECTION / "judgments.csv", repo.path / "data/judgments.csv")


def write_search_config(repo: Repo, kind: str, version: str, graph: Graph) -> None:
    """Write a search for the 10 nearest documents, with a beam width of 15."""
    move_to(repo, kind, version)
    repo.append("rankgate.yml", "unjudged: irrelevant\n")
    m, ef_construction = graph or DEFAULT_GRAPH
    if kind == "solr":
        field = (
            f'<fieldType name="vector" class="solr.DenseVectorField" vectorDimension="{DIMENSION_COUNT}" '
            f'similarityFunction="cosine" hnswMaxConnections="{m}" hnswBeamWidth="{ef_construction}"/>'
            '<field name="vector" type="vector" indexed="true" stored="false"/>'
        )
        repo.replace("search/conf/schema.xml", "</schema>", f"{field}</schema>")
        repo.write("search/query.json", {"q": "{!knn f=vector topK=15}{{ vector }}", "defType": "lucene"})
        return
    options: dict[str, Any] = {"m": m, "ef_construction": ef_construction}
    if kind == "elasticsearch":
        options |= {"type": "hnsw"} if graph else {"type": "bbq_hnsw", "rescore_vector": {"oversample": 0}}
        settings, mapping = {}, {"type": "dense_vector", "dims": DIMENSION_COUNT, "index_options": options}
        request = {"knn": {"field": "vector", "query_vector": "{{ vector }}", "k": 10, "num_candidates": 15}}
    else:
        options |= {} if graph else {"encoder": {"name": "sq"}}
        method = {"name": "hnsw", "engine": "lucene", "space_type": "cosinesimil", "parameters": options}
        settings, mapping = {"knn": True}, {"type": "knn_vector", "dimension": DIMENSION_COUNT, "method": method}
        request = {"query": {"knn": {"vector": {"vector": "{{ vector }}", "k": 15}}}}
    repo.write("search/index.json", {"settings": settings, "mappings": {"properties": {"vector": mapping}}})
    repo.write("search/query.json", request)


def measure_edit(plans: Plans, searcher: ResamplingSearcher) -> list[str]:
    """Return the table's cells: mean change, its deviation between builds, coverage, builds used and failure rate."""

    def run_trial(build_numbers: list[int]) -> tuple[float, float, int, bool]:
        searcher.build_numbers = build_numbers
        decision = decide(measure_all(plans, searcher))
        comparison = decision.comparison
        change = -comparison.compute_mean_drop(METRIC)
        return change, comparison.noise(METRIC), comparison.builds, bool(decision.failures)

    changes = [run_trial([number] * MAX_BUILD_COUNT)[0] for number in range(BUILD_COUNT)]
    true_change, random = fmean(changes), Random(0)
    trials = [run_trial(random.choices(range(BUILD_COUNT), k=MAX_BUILD_COUNT)) for _ in range(TRIAL_COUNT)]
    coverage = fmean(abs(change - true_change) <= margin + 1e-9 for change, margin, _, _ in trials)
    _, margins, build_counts, failures = zip(*trials, strict=True)
    return [
        *(f"{true_change:+.4f}", f"{stdev(changes):.4f}", f"{fmean(margins):.4f}", f"{coverage:.0%}"),
        *(f"{fmean(build_counts):.1f}", f"{fmean(failures):.0%}"),
    ]


def iter_rows(repo: Repo, engine: str) -> Iterator[list[str]]:
    kind, version = engine.split(":")
    with create_pooled_runtime() as runtime, ResamplingSearcher(runtime, SilentProgress()) as searcher:
        for before, after in EDITS:
            if after is None and kind == "solr":  # Solr 9 has no quantisation.
                continue
            write_search_config(repo, kind, version, before)
            repo.merge()
            write_search_config(repo, kind, version, after)
            yield [engine, f"{before} to {after or 'quantised'}", *measure_edit(plan_change(change_in(repo)), searcher)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", action="append", help="KIND:VERSION. The default is every vector engine.")
    parser.add_argument("--vectors", type=Path, help="Arrays `documents` and `queries`, in place of LSA vectors.")
    arguments = parser.parse_args()
    header = ["Engine", "Graph (m, ef_construction)", "Change", "Deviation", "Margin", "Coverage", "Builds", "Fails"]
    with tempfile.TemporaryDirectory() as directory:
        repo = small_shop(Path(directory))
        write_collection(repo, arguments.vectors)
        for engine in arguments.engine or ENGINES:
            print(tabulate(list(iter_rows(repo, engine)), header, "github", disable_numparse=True), flush=True)


if __name__ == "__main__":
    main()
