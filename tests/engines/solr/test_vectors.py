"""Vectors in a request, and vector fields that no document fills."""

import pytest

from gate.cli.onboarding.init import Options, initialise
from gate.searcher.searcher import Searcher
from gate.system.progress import SilentProgress
from tests.engines.solr.conftest import extend_schema
from tests.engines.solr.test_configsets import index_of
from tests.repository import PRODUCTS, Repo, change_in, json_lines
from tests.results import message_of, rules_at


def add_vectors(repo, kind="DenseVectorField"):
    extend_schema(
        repo,
        f'<fieldType name="v" class="solr.{kind}" vectorDimension="2"/><field name="v" type="v" stored="false"/>'
        '<dynamicField name="*_v" type="v" stored="false"/><field name="kept" type="v"/>',
    )
    repo.write(
        "data/queries.csv",
        "query_id,query,vector,own\n" + "".join(f'q{n},text {n},"[{n},0]",p{n}\n' for n in range(1, 5)),
    )


def knn(k):
    return {"knn": {"f": "v", "topK": k, "query": "{{ vector }}"}}


def test_a_json_request_takes_a_bare_vector_and_each_query_is_examined_with_its_own_values(solr, shared_runtime):
    add_vectors(solr)
    solr.write("data/products.jsonl", json_lines(one | {"v": [at, 0]} for at, one in enumerate(PRODUCTS, 1)))
    # The query q3 is at the place of p3, and its filter leaves p3 out.
    solr.write(
        "search/query.json", {"query": knn(2), "filter": [{"bool": {"must": "*:*", "must_not": "id:{{ own }}"}}]}
    )
    change = change_in(solr)
    searches = change.candidate.searches(change.exam)
    with Searcher(shared_runtime, SilentProgress()) as searcher:
        assert searcher.rank(searches)["q3"].ids == ("p2", "p4")
        explainer = searcher.index(searches["q3"].index).explainer
        [near] = explainer.neighbours(searches["q3"])
        assert sorted(near.found) == sorted(near.nearest) == ["p2", "p4"]
        solr.write("search/query.json", {"query": "*:*", "filter": "-id:{{ own }}"})
        searches = change_in(solr).candidate.searches(change.exam)
        assert [explainer.explain(searches[name], ["p1"])["p1"].matches for name in ("q1", "q3")] == [False, True]


@pytest.mark.parametrize(
    ("version", "kind"), [("9.10.1", "DenseVectorField"), ("10.0.0", "ScalarQuantizedDenseVectorField")]
)
def test_an_edit_to_a_search_of_an_empty_vector_field_never_passes(solr, gate, kind):
    add_vectors(solr, kind)
    solr.write("search/query.json", {"query": {"bool": {"should": [knn(10), "title:lamp"]}}})
    solr.merge()
    solr.replace("search/query.json", "10", "1")
    result = gate(solr)
    assert result.verdict == "fail" and 'field "v"' in message_of(result, "unmeasured_change")
    solr.write("data/products.jsonl", json_lines(one | {"v": [at, 0]} for at, one in enumerate(PRODUCTS, 1)))
    assert "unmeasured_change" not in rules_at(gate(solr), "fail")


def test_init_names_the_fields_that_a_live_core_does_not_hand_out(solr, shared_runtime, tmp_path, monkeypatch):
    add_vectors(solr)
    extend_schema(solr, '<field name="all" type="text" stored="false"/><copyField source="title" dest="all"/>')
    extend_schema(solr, '<field name="never_filled" type="text"/>')
    vectors = dict.fromkeys(["v", "image_v", "kept"], (1.5, 2))
    solr.write("data/products.jsonl", json_lines(one | vectors for one in PRODUCTS))
    spec, new = index_of(solr), Repo(tmp_path / "new")
    with Searcher(shared_runtime, SilentProgress()) as searcher, shared_runtime(spec.engine, None) as node:
        options = Options(node.url(), (searcher.index(spec).core.name,), None, (), None, None, None, 5)
        new.write("queries.csv", "query\nlamp\n")
        monkeypatch.chdir(new.path)
        printed = "\n".join(initialise(options, SilentProgress()))
    assert 'fields: "image_v", "v". ' in printed
    assert '"kept":[1.5,2.0]' in new.read("data/corpus.jsonl")
