"""What counts as an edit of a pull request."""

import pytest

from gate.explain.edits import Edits
from tests.repository import break_search, change_in, search_in


def files_in(edits):
    return [edits.file_name(number) for number in range(len(edits))]


def test_moving_the_whole_gate_to_a_folder_is_no_edit(shop):
    (shop.path / "app").mkdir()
    shop.git("mv", "rankgate.yml", "search", "data", "app")
    shop.write("app/search/query.json", search_in("text"))
    assert files_in(Edits(change_in(shop, shop.path / "app/rankgate.yml"))) == ["app/search/query.json"]


@pytest.mark.parametrize("name", ["data/catalog.jsonl", "catalog.jsonl"])
def test_renaming_the_corpus_is_no_edit(shop, name):
    shop.git("mv", "data/products.jsonl", name)
    shop.replace("rankgate.yml", "data/products.jsonl", name)
    break_search(shop)
    assert files_in(Edits(change_in(shop))) == ["search/query.json"]


def test_a_corpus_that_was_moved_and_edited_is_undone_in_its_new_place(shop):
    before = shop.read("data/products.jsonl")
    shop.git("mv", "data/products.jsonl", "search")
    shop.replace("rankgate.yml", "data/products", "search/products")
    shop.replace("search/products.jsonl", "Oak", "Pine")
    edits = Edits(change_in(shop))
    assert files_in(edits) == ["search/products.jsonl"]
    assert edits.files_of({0: None})["search/products.jsonl"].text() == before


@pytest.fixture
def commanded(shop):
    shop.replace("rankgate.yml", "search/query.json", "{command: [sh, render.sh]}")
    shop.write("render.sh", "echo 1\n")
    shop.write(".npmrc", "fund=false\n")
    shop.merge()
    shop.write("render.sh", "echo 2\n")
    return shop


def test_the_last_runs_report_is_no_edit_to_a_command(commanded):
    for name in ("rankgate-report/report.json", "rankgate-report/fix.patch", "helper.sh"):
        commanded.write(name, "{}")
    assert files_in(Edits(change_in(commanded))) == ["helper.sh", "render.sh"]


def test_a_token_that_an_earlier_step_wrote_to_a_dotfile_is_never_shown(commanded):
    commanded.append(".npmrc", "_authToken=SECRET\n")
    edits = Edits(change_in(commanded))
    assert files_in(edits) == [".npmrc", "render.sh"] and "SECRET" not in edits.record(0).model_dump_json()
    assert [edits.fit_a_patch(numbers) for numbers in ([0, 1], [1])] == [False, True]


def edit_query(shop, before, after):
    shop.write("search/query.json", search_in("title", **before))
    shop.merge()
    shop.write("search/query.json", search_in("title", **after))
    return Edits(change_in(shop))


@pytest.mark.parametrize(
    ("clause", "is_a_quantity"),
    [
        (lambda number: {"term": {"category": number}}, False),
        (lambda number: {"term": {"category": {"value": number}}}, False),
        (lambda number: {"ids": {"values": [f"{number}"]}}, False),
        (lambda number: {"term": {"category": {"value": 1, "boost": number}}}, True),
        (lambda number: {"range": {"price": {"lt": number}}}, True),
    ],
)
def test_an_id_is_not_moved_part_of_the_way_back(shop, clause, is_a_quantity):
    edits = edit_query(shop, {"post_filter": clause(12)}, {"post_filter": clause(48)})
    assert (edits.number_in(0) is not None) == is_a_quantity


def test_a_number_that_is_moved_back_shows_no_secret_beside_it(shop):
    before, after = ({"ext": {"model": f"https://me:SECRET@example.invalid/top/{number}"}} for number in (10, 50))
    assert edit_query(shop, before, after).shown_with(0, 30) == "https://example.invalid/top/30"


def test_moving_the_config_alone_is_no_edit(shop):
    shop.append("rankgate.yml", "".join(f"# Line {number} lets git see the move.\n" for number in range(20)))
    shop.merge()
    shop.git("mv", "rankgate.yml", "search")
    shop.replace("search/rankgate.yml", "search/", "")
    shop.replace("search/rankgate.yml", "data/", "../data/")
    break_search(shop)
    assert files_in(Edits(change_in(shop, shop.path / "search/rankgate.yml"))) == ["search/query.json"]
