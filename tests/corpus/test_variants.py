"""Documents that share the id which judgments have."""

from dataclasses import replace

import pytest

from gate.corpus.file_corpus import FileCorpus
from gate.errors import InputError
from gate.repo.files import loose_file
from tests.repository import change_in, json_lines, move_to, search_in

SHIRTS = [{"sku": "s", "family": "tee", "title": "Small"}, {"sku": "l", "family": "tee", "title": "Large"}]


def corpus(path, documents, variant_id_field="sku"):
    path.write_text(json_lines(documents))
    return FileCorpus((loose_file(path),), "family", "title", variant_id_field)


@pytest.mark.parametrize(
    ("variant_id_field", "problem"), [(None, '"tee" is also in .*variant_id_field'), ("sku", '"s" is also in')]
)
def test_a_repeated_id_is_an_error(tmp_path, variant_id_field, problem):
    with pytest.raises(InputError, match=problem):
        _ = corpus(tmp_path / "a.jsonl", SHIRTS * 2, variant_id_field).size


def test_a_kept_scan_counts_variants_and_knows_their_family(tmp_path):
    first, later = corpus(tmp_path / "a.jsonl", SHIRTS), corpus(tmp_path / "b.jsonl", [])
    later.adopt_scan(first.scan)
    assert (later.size, later.shared_ids, later.titles(["tee"])) == (2, {"s": "tee", "l": "tee"}, {"tee": "Small"})
    assert [(name, fields["sku"]) for name, fields in first.among(["tee", "l"])] == [("tee", "s")]


def test_another_variant_field_is_another_corpus(tmp_path):
    by_sku, by_title = (corpus(tmp_path / f"{name}.jsonl", SHIRTS, name) for name in ("sku", "title"))
    assert by_sku.digest != by_title.in_order_of(by_sku).digest and by_sku.scan_key != by_title.scan_key


@pytest.mark.parametrize("own_id", ["id", "_id"])
def test_under_a_collapse_documents_that_repeat_an_id_are_known_by_their_own(tmp_path, own_id):
    plain = corpus(tmp_path / "a.jsonl", [shirt | {own_id: shirt["sku"]} for shirt in SHIRTS], None)
    collapsed = replace(plain, is_collapsed=True)
    assert collapsed.shared_ids == {"s": "tee", "l": "tee"} and [one.id for one in collapsed.documents()] == ["s", "l"]
    plain.adopt_scan(collapsed.scan)
    with pytest.raises(InputError, match='"tee" is also in'):
        _ = plain.size


@pytest.mark.parametrize(
    ("own_ids", "problem"),
    [
        ((None, None, None), '"tee" is also in .*variant_id_field'),
        (("s", "l", "s"), 'line 3: the id "s" is also in'),
        (("s", "l", None), 'line 3: the field "id" holds no id'),
    ],
)
def test_a_collapse_does_not_excuse_documents_that_nothing_tells_apart(tmp_path, own_ids, problem):
    plain = corpus(tmp_path / "a.jsonl", [{"id": own, "family": "tee"} for own in own_ids], None)
    with pytest.raises(InputError, match=problem):
        _ = replace(plain, is_collapsed=True).size


def test_a_first_or_last_variant_is_one_edit_and_keeps_the_bases_order(tmp_path):
    plain = [{"id": name, "family": name.upper()} for name in "abc"]
    without, with_variant = (
        replace(corpus(tmp_path / f"{len(documents)}.jsonl", documents, None), is_collapsed=True)
        for documents in (plain, [{"id": "d", "family": "A"}, *reversed(plain)])
    )
    for old, new, edit, order in (
        (without, with_variant, (1, 0, 0), "abcd"),
        (with_variant, without, (0, 1, 0), "cba"),
    ):
        ordered = new.in_order_of(old)
        assert (ordered.edit_since(old), "".join(one.id for one in ordered.documents())) == (edit, order)


def test_a_collapse_is_found_behind_its_inner_hits(shop):
    shop.replace("rankgate.yml", "data/products.jsonl", "{path: data/products.jsonl, id_field: family}")
    collapse = {"inner_hits": {"docvalue_fields": [{"field": "colour"}]}, "field": "family"}
    shop.write("search/query.json", search_in("title", collapse=collapse))
    assert change_in(shop).candidate.corpus.is_collapsed


def test_both_ids_of_a_table_are_found_in_any_case_and_checked_for_rounding(tmp_path):
    def shared_ids(family):
        (path := tmp_path / "a.csv").write_text(f"SKU,Family\ns,{family}\n")
        return FileCorpus((loose_file(path),), "family", "title", "sku").shared_ids

    assert shared_ids("tee") == {"s": "tee"}
    with pytest.raises(InputError, match="a spreadsheet has rounded"):
        shared_ids("1.23457E+11")


def test_a_collapse_changes_nothing_for_ids_that_do_not_repeat(tmp_path):
    plain = corpus(tmp_path / "a.jsonl", [SHIRTS[0] | {"id": "s"}], None)
    collapsed = replace(plain, is_collapsed=True)
    assert (collapsed.digest, list(collapsed.documents())) == (plain.digest, list(plain.documents()))


@pytest.mark.parametrize(
    ("parameters", "defaults", "is_collapsed"),
    [
        ({"fq": "{!collapse nullPolicy=expand field='family'}"}, "", True),
        ({"group": True, "group.field": "family"}, "", True),
        ({}, '<str name="group">true</str><str name="group.field">family</str>', True),
        ({"fq": "{!collapse field=family_name}", "facet.field": "family"}, "", False),
    ],
)
def test_a_collapse_is_found_in_the_query_file_and_in_a_handler(shop, parameters, defaults, is_collapsed):
    move_to(shop, "solr", "9.10.1")
    shop.replace("rankgate.yml", "data/products.jsonl", "{path: data/products.jsonl, id_field: family}")
    shop.replace("search/conf/solrconfig.xml", "</lst>", defaults + "</lst>")
    shop.write("search/query.json", {"q": "{{ query }}", **parameters})
    assert change_in(shop).candidate.corpus.is_collapsed is is_collapsed
