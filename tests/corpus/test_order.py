"""A changed corpus is loaded in the base's order, so that an export in another order moves no tie."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.corpus.file_corpus import FileCorpus
from gate.errors import InputError
from gate.repo.files import UnwrittenFile
from tests.repository import PRODUCTS, change_in, json_lines
from tests.results import message_of

orders = st.lists(st.sampled_from("abcdefgh"), min_size=1, unique=True)


def corpus_in(name, text, id_field="id"):
    return FileCorpus((UnwrittenFile(name, len(text), text.encode()),), id_field, "title")


def corpus_of(documents):
    return corpus_in("c.jsonl", json_lines(documents))


def with_ids(ids):
    return corpus_of({"id": name} for name in ids)


def loaded(corpus):
    return [document.id for document in corpus.documents()]


@given(orders, orders)
def test_shared_documents_keep_the_bases_order_and_new_ones_follow(old, new):
    corpus = with_ids(new).in_order_of(with_ids(old))
    assert loaded(corpus) == [name for name in old if name in new] + [name for name in new if name not in old]
    assert all(document.place == new.index(document.id) + 1 for document in corpus.documents())


@given(orders, orders, orders)
def test_corpora_with_one_digest_load_in_one_order(first, second, new):
    corpora = [with_ids(first), with_ids(new), *(with_ids(new).in_order_of(with_ids(old)) for old in (first, second))]
    assert all(loaded(a) == loaded(b) for a in corpora for b in corpora if a.digest == b.digest)


def test_another_order_of_documents_or_keys_is_the_same_corpus():
    base = corpus_of(PRODUCTS)
    exported = corpus_in("c.json", json.dumps([dict(reversed(product.items())) for product in reversed(PRODUCTS)]))
    assert exported.in_order_of(base).digest == base.digest


def test_an_edit_among_reordered_documents_is_another_corpus():
    base = corpus_of(PRODUCTS)
    corpus = corpus_of([{"id": "new"}, PRODUCTS[2] | {"title": "Desk"}, PRODUCTS[0]]).in_order_of(base)
    assert corpus.digest != base.digest
    assert corpus.edit_since(base) == (1, 6, 1)


def test_a_corpus_that_needs_no_reordering_keeps_its_digest_for_after_the_merge():
    assert with_ids("abc").in_order_of(with_ids("ab")).digest == with_ids("abc").digest


def test_unchanged_files_are_not_read(monkeypatch):
    monkeypatch.setattr(UnwrittenFile, "open", lambda self: pytest.fail("a file was read"))
    assert with_ids("ab").in_order_of(with_ids("ab")).digest == with_ids("ab").digest


@pytest.mark.parametrize(("old", "new"), [("ab", "bab"), ("aba", "ba")])
def test_a_repeated_id_is_not_hidden_by_the_comparison(old, new):
    corpus = with_ids(new).in_order_of(with_ids(old))
    assert corpus.digest != with_ids(old).digest
    assert loaded(corpus) == list(new)


def test_a_format_without_lines_counts_documents():
    corpus = corpus_in("c.json", '[{"id": "b"}, {"id": "a"}]').in_order_of(with_ids("ab"))
    assert [corpus.where(document) for document in corpus.documents()][-1] == 'c.json, document 1 (id "b")'
    with pytest.raises(InputError, match=r"document 2: .* also in c.json, document 1"):
        _ = corpus_in("c.json", '[{"id": "a"}, {"id": "a"}]').size


def test_an_export_in_another_order_moves_nothing_and_says_so(shop, gate):
    shop.write("data/products.jsonl", json_lines(reversed(PRODUCTS)))
    result = gate(shop)
    assert (result.verdict, result.regressions) == ("pass", []) and "another order" in message_of(
        result, "corpus_changed"
    )


def test_the_candidates_index_is_loaded_in_the_bases_order(shop):
    shop.write("data/products.jsonl", json_lines([{"id": "new"}, PRODUCTS[3], PRODUCTS[0]]))
    assert loaded(change_in(shop).candidate.index.corpus) == ["p1", "p4", "new"]
