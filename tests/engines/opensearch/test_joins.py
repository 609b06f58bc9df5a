"""Routed documents on several shards, and copying them from a live index."""

from dataclasses import replace

import pytest

from gate.model.search import Document
from tests.engines.opensearch.built import ENGINE, KIND, Documents, search, spec_of

RELATIONS = {"shop": "product", "product": ["review", "question"]}


def member(name, role, parent=None):
    return {"id": name, "link": {"name": role, "parent": parent} if parent else role}


class Families(Documents):
    """Each is routed by the first letter of its id."""

    def documents(self):
        return (Document(*document[:3], routing=document.id[0]) for document in super().documents())


@pytest.fixture
def families(node):
    members = [
        one
        for shop in "abcdef"
        for one in (
            member(shop, "shop"),
            *(member(f"{shop}-p{n}", "product", shop) for n in range(2)),
            member(f"{shop}-r", "review", f"{shop}-p0"),
            member(f"{shop}-q", "question", f"{shop}-p1"),
        )
    ]
    spec = spec_of({"index.json": {"mappings": {"properties": {"link": {"type": "join", "relations": RELATIONS}}}}})
    spec = replace(spec, engine=replace(ENGINE, shards=3), corpus=Families(members))
    return spec, KIND.connect(node, spec.engine).build(spec, lambda count: None)


def test_a_copied_document_brings_its_routing_and_its_whole_family(families):
    copied = list(families[1].snapshot.documents(["b-r", "unknown"]))
    assert [(one["_id"], one["_routing"]) for one in copied] == [(n, "b") for n in ("b", "b-p0", "b-p1", "b-q", "b-r")]


def test_a_routed_document_that_is_no_hit_is_explained_on_its_own_shard(families):
    spec, index = families
    reviews = [f"{shop}-r" for shop in "abcdef"]
    found = index.explainer.explain(search(spec, {"query": {"term": {"link": "shop"}}}), [*reviews, "unknown"])
    assert {name: explanation.matches for name, explanation in found.items()} == dict.fromkeys(reviews, False)
