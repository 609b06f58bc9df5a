"""Routed documents, child documents and variants, on real engines."""

import pytest

from gate.explain.inspection import inspect
from gate.searcher.searcher import Searcher
from gate.system.progress import Progress
from tests.engines.solr.conftest import configure, extend_schema
from tests.repository import INDEX, PRODUCTS, change_in, json_lines, move_to, search_in
from tests.results import assert_error, message_of, rankings, rules_at

MATCH = {"multi_match": {"query": "{{ query }}", "fields": ["title^3", "text"]}}


def test_a_join_fields_children_keep_their_routing(shop, gate):
    properties = INDEX["mappings"]["properties"] | {"link": {"type": "join", "relations": {"product": "review"}}}
    shop.write("search/index.json", {"mappings": {"properties": properties}})
    shop.write("search/query.json", {"query": {"has_child": {"type": "review", "query": MATCH}}})

    def review(parent):
        return {"title": "sofa", "link": {"name": "review", "parent": parent}}

    reviews = [
        *({"index": {"_id": "r1", "routing": "p6"}}, review("p6")),
        {"_id": "r2", "_routing": "p2", "_source": review("p2")},
        {"id": "r3", "_routing": "p3", **review("p3")},
    ]
    shop.write("data/products.jsonl", json_lines([product | {"link": "product"} for product in PRODUCTS] + reviews))
    shop.merge()
    shop.replace("data/products.jsonl", '"routing": "p6"', '"routing": "other"')
    result = gate(shop)
    assert sorted(rankings(result, "baseline")["q3"]) == ["p2", "p3", "p6"]
    assert "1 edited" in message_of(result, "corpus_changed")


@pytest.mark.parametrize("label", ["_childDocuments_", "parts"])
def test_solrs_children_can_be_hits_and_are_copied_inside_their_parent(shop, gate, shared_runtime, label):
    move_to(shop, "solr", "9.10.1")
    extend_schema(shop, '<field name="_root_" type="string" stored="false" docValues="false"/>')
    if label == "parts":
        extend_schema(
            shop, '<fieldType name="path" class="solr.NestPathField"/><field name="_nest_path_" type="path"/>'
        )
    catalogue = {"id": "catalogue", "title": "Spring", label: PRODUCTS}
    shop.write("data/products.jsonl", json_lines([{"id": "other", label: [{"id": "x"}]}, catalogue, {"id": "alone"}]))
    shop.merge()
    result = gate(shop, force=True)
    assert rankings(result, "candidate")["q3"] == ["p6", "p7"]
    assert "unknown_documents" not in rules_at(result, "warn")
    assert "Linen sofa" in result.model_dump_json()
    with Searcher(shared_runtime, Progress()) as searcher:
        copied = searcher.index(change_in(shop).candidate.index).snapshot.documents(["p2", "p6", "alone", "unknown"])
        assert list(copied) == [{"id": "alone"}, catalogue]


def test_children_are_hits_by_their_ids_under_another_unique_key_which_must_not_repeat(shop, gate):
    move_to(shop, "solr", "9.10.1")
    extend_schema(shop, '<field name="_root_" type="string" docValues="false"/><field name="sku" type="string"/>')
    shop.replace("search/conf/schema.xml", "<uniqueKey>id", "<uniqueKey>sku")
    children = [product | {"sku": f"sku-{product['id']}"} for product in PRODUCTS]
    shop.write("data/products.jsonl", json_lines([{"id": "catalogue", "_childDocuments_": children}]))
    shop.merge()
    assert rankings(gate(shop, force=True), "candidate")["q3"] == ["p6", "p7"]
    shop.replace("data/products.jsonl", "sku-p8", "sku-p6")
    assert_error(gate(shop), '"sku-p6" in its child "p8" and in the document "p6"')


@pytest.fixture(params=["opensearch", "solr"])
def variants(request, shop):
    """Each product comes twice, and searches collapse the two."""
    if request.param == "solr":
        move_to(shop, "solr", "9.10.1")
        extend_schema(shop, '<field name="family" type="string"/>')
        shop.write("search/query.json", {"q": "{{ query }}", "qf": "title^3 text", "fq": "{!collapse field=family}"})
    else:
        properties = INDEX["mappings"]["properties"] | {"family": {"type": "keyword"}}
        shop.write("search/index.json", {"mappings": {"properties": properties}})
        shop.write("search/query.json", {"query": MATCH, "collapse": {"field": "family"}})
    documents = [one | {"id": f"{one['id']}-{size}", "family": one["id"]} for one in PRODUCTS for size in "SL"]
    shop.write("data/products.jsonl", json_lines(documents))
    shop.replace("rankgate.yml", "data/products.jsonl", "{path: data/products.jsonl, id_field: family}")
    shop.merge()
    return shop


def test_variants_are_measured_by_the_id_that_they_share(variants, gate):
    variants.replace("search/query.json", "title^3", "title^0.01")
    result = gate(variants)
    assert (rankings(result, "baseline")["q3"], rankings(result, "candidate")["q3"]) == (["p6", "p7"], ["p7", "p6"])
    assert result.verdict == "fail" and "unknown_documents" not in rules_at(result, "warn")


def explained(repo, runtime):
    with Searcher(runtime, Progress()) as searcher:
        return inspect(change_in(repo), searcher, "q3", None)


def test_a_product_is_explained_by_one_of_its_variants(variants, shared_runtime):
    variants.replace("search/query.json", "title^3", "text")
    assert '"Linen sofa" no longer matches. It had matched in "title", which' in explained(variants, shared_runtime)


def test_a_document_that_needs_routing_is_explained_when_it_is_no_hit(shop, shared_runtime):
    shop.write("search/index.json", {"mappings": INDEX["mappings"] | {"_routing": {"required": True}}})
    shop.write("data/products.jsonl", json_lines(product | {"_routing": "tenant"} for product in PRODUCTS))
    shop.merge()
    shop.write("search/query.json", search_in("text"))
    assert '"Linen sofa" no longer matches.' in explained(shop, shared_runtime)


def test_a_ranking_with_two_variants_of_a_product_is_never_scored(request, variants, gate):
    is_solr = request.node.callspec.params["variants"] == "solr"
    variants.write("search/query.json", {"q": "{{ query }}"} if is_solr else {"query": MATCH})
    assert_error(gate(variants), 'line 2: the id "p1" is also in')
    variants.replace("rankgate.yml", "id_field: family", "id_field: family, variant_id_field: id")
    assert_error(gate(variants), "twice", "collapse")


def test_a_missing_solr_plugin_is_named_once_with_where_its_jar_goes(shop, gate):
    move_to(shop, "solr", "9.10.1")
    shop.merge()
    configure(shop, '<queryParser name="shop" class="com.example.ShopParser"/>')
    result = gate(shop)
    assert_error(result, "The class was not found", "jar")
    assert result.model_dump_json().count("com.example.ShopParser") == 1
