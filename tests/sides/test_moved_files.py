"""A config that points away from a file that the pull request edits or moves."""

import pytest

from gate.run.plan import plan_change
from tests.repository import CONFIG, break_search, change_in, move_to
from tests.results import message_of

SEARCH_FILES = ["search/query.json", "search/index.json", "data/products.jsonl"]


def repoint_to_copy(shop, name):
    copy_name = f"copies/{name}"
    shop.write(copy_name, shop.read(name))
    shop.replace("rankgate.yml", name, copy_name)
    return copy_name


def remove_config(shop):
    config = shop.read("rankgate.yml")
    shop.git("rm", "--quiet", "rankgate.yml")
    shop.merge()
    shop.write("rankgate.yml", config)


@pytest.mark.parametrize("name", SEARCH_FILES)
def test_edit_to_a_file_that_the_config_no_longer_names_is_unmeasured(shop, name):
    copy_name = repoint_to_copy(shop, name)
    assert plan_change(change_in(shop)).sides_are_equal
    shop.replace(name, '"title', '"name')
    plans = plan_change(change_in(shop))
    assert (plans.unmeasured_files, plans.sides_are_equal) == ((name,), False)
    shop.write(copy_name, shop.read(name))
    assert plan_change(change_in(shop)).unmeasured_files == ()


@pytest.mark.parametrize("name", SEARCH_FILES)
def test_moved_file_is_measured(shop, name):
    repoint_to_copy(shop, name)
    shop.git("rm", "--quiet", name)
    assert plan_change(change_in(shop)).sides_are_equal


def test_file_that_is_moved_and_edited_beside_an_unedited_copy_is_unmeasured(shop):
    repoint_to_copy(shop, "search/query.json")
    break_search(shop)
    shop.git("mv", "search/query.json", "search/products.json")
    shop.commit()
    assert plan_change(change_in(shop)).unmeasured_files == ("search/products.json",)


def test_unmeasured_file_fails_the_gate(shop, gate):
    repoint_to_copy(shop, "search/query.json")
    break_search(shop)
    result = gate(shop)
    assert result.verdict == "fail" and "search/query.json" in message_of(result, "unmeasured_change")


@pytest.mark.parametrize("new_name", ["app/query.json", "search/products.json"])
@pytest.mark.parametrize("is_copy", [False, True])
def test_first_config_follows_a_moved_file(shop, new_name, is_copy):
    remove_config(shop)
    break_search(shop)
    shop.write(new_name, shop.read("search/query.json"))
    if not is_copy:
        (shop.path / "search/query.json").unlink()
    shop.write("rankgate.yml", CONFIG.replace("search/query.json", new_name))
    plan = plan_change(change_in(shop)).own
    assert b"title^3" in plan.baseline.searches["q1"].request
    assert b"title^3" not in plan.candidate.searches["q1"].request


def test_first_config_that_names_an_unedited_copy_of_an_edited_file_is_unmeasured(shop):
    remove_config(shop)
    repoint_to_copy(shop, "search/query.json")
    assert plan_change(change_in(shop)).unmeasured_files == ()
    break_search(shop)
    assert plan_change(change_in(shop)).unmeasured_files == ("search/query.json",)


def test_first_config_follows_a_moved_configset(shop):
    move_to(shop, "solr", "9.10.1")
    shop.commit()
    remove_config(shop)
    shop.git("mv", "search", "solr")
    shop.replace("rankgate.yml", ": search", ": solr")
    assert change_in(shop).baseline is None
    shop.replace("solr/conf/solrconfig.xml", "title^3", "title^0")
    assert any(b"title^3" in file.content for file in change_in(shop).baseline.index.files)


def test_new_index_file_does_not_hide_a_query_edit_from_a_first_config(shop):
    index = shop.read("search/index.json")
    shop.git("rm", "--quiet", "search/index.json")
    remove_config(shop)
    shop.write("search/index.json", index)
    break_search(shop)
    assert b"title^3" in plan_change(change_in(shop)).own.baseline.searches["q1"].request
