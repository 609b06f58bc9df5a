"""What is the user's reaches the core, or is reported."""

import pytest

from gate.engines.solr.core_files import core_files, creation_properties
from gate.engines.solr.omissions import Omissions
from gate.engines.solr.properties import parse_properties
from gate.engines.solr.solrconfig import HARMLESS
from gate.searcher.searcher import Searcher
from gate.system.progress import Progress
from tests.engines.solr.conftest import ask, configure, extend_schema, on_both_majors
from tests.engines.solr.test_configsets import CHAIN, index_of, use_bundled
from tests.engines.solr.test_ltr import add_ltr
from tests.engines.solr.test_vectors import add_vectors, knn
from tests.repository import PRODUCTS, json_lines
from tests.results import message_of, rankings, rules_at

EXTERNAL = '<fieldType name="file" class="solr.ExternalFileField" defVal="1"/><field name="sales" type="file"/>'
SORTED = """<indexConfig><mergePolicyFactory class="org.apache.solr.index.SortingMergePolicyFactory">
<str name="sort">id {}</str><str name="wrapped.prefix">in</str>
<str name="in.class">org.apache.solr.index.TieredMergePolicyFactory</str></mergePolicyFactory></indexConfig>"""
ALL = '<field name="all" type="text" multiValued="true"/>'
COPIES = '<copyField source="title" dest="all"/><copyField source="text" dest="all"/>'


def omitted(repo, in_cloud=False, searches_vectors=False):
    found = Omissions(index_of(repo), in_cloud=in_cloud).of_config(searches_vectors=searches_vectors)
    return {omission.key: omission.digest for omission in found if not omission.is_dormant}


def given(repo):
    return core_files(index_of(repo), in_cloud=False)


@pytest.mark.slow
@on_both_majors
@pytest.mark.parametrize("name", ["_default", "sample_techproducts_configs"])
def test_a_stock_configset_has_no_omissions(solr, version, name):
    use_bundled(solr, version, name)
    assert omitted(solr, in_cloud=True, searches_vectors=True) == {}


@pytest.mark.parametrize(
    ("key", "xml"),
    [
        ("lib", '<lib dir="/opt/querqy-{}"/>'),
        ("statsCache", '<statsCache class="solr.LRU{}StatsCache"/>'),
        ("indexConfig/mergePolicyFactory", '<indexConfig><mergePolicyFactory class="shop.Policy{}"/></indexConfig>'),
        ("autoDeletePeriodSeconds", '<updateProcessor><int name="autoDeletePeriodSeconds">{}</int></updateProcessor>'),
        (
            "updateRequestProcessorChain enrich",
            '<updateRequestProcessorChain name="enrich" processor="a"/><updateProcessor name="a" class="A{}"/>',
        ),
    ],
)
def test_a_setting_that_is_left_out_is_reported_with_its_value(solr, key, xml):
    configure(solr, xml.format(1))
    before = omitted(solr)
    solr.replace("search/conf/solrconfig.xml", xml.format(1), xml.format(1).replace("><", ">\n  <"))
    assert omitted(solr) == before
    solr.replace("search/conf/solrconfig.xml", xml.format(1).replace("><", ">\n  <"), xml.format(2))
    assert before.keys() == omitted(solr).keys() == {key} and before != omitted(solr)


def test_segment_sizes_count_only_for_a_vector_search(solr):
    configure(solr, "<indexConfig><ramBufferSizeMB>9</ramBufferSizeMB></indexConfig>")
    assert not omitted(solr)
    assert omitted(solr, searches_vectors=True).keys() == {"indexConfig/ramBufferSizeMB"}


def test_a_new_vector_search_does_not_edit_the_segment_sizes_that_both_sides_have(solr, gate):
    configure(solr, "<indexConfig><ramBufferSizeMB>9</ramBufferSizeMB></indexConfig>")
    add_vectors(solr)
    solr.write("data/products.jsonl", json_lines(one | {"v": [at, 0]} for at, one in enumerate(PRODUCTS, 1)))
    solr.write("search/query.json", {"query": "id:p1"})
    solr.merge()
    solr.write("search/query.json", {"query": knn(10)})
    result = gate(solr)
    assert "ramBufferSizeMB" in message_of(result, "not_reproduced")
    assert "unmeasured_change" not in rules_at(result, "fail")


def test_shards_need_exact_term_statistics(solr):
    solr.replace("rankgate.yml", "kind: solr", "kind: solr, shards: 2")
    assert omitted(solr).keys() == {"engine.shards"}
    configure(solr, '<statsCache class="org.apache.solr.search.stats.ExactSharedStatsCache"/>')
    assert not omitted(solr)


def test_removing_exact_statistics_is_unmeasured_and_keeping_them_is_no_warning(solr, gate):
    exact = '<statsCache class="org.apache.solr.search.stats.ExactStatsCache"/>'
    configure(solr, exact)
    solr.merge()
    assert not {"unmeasured_change", "not_reproduced"} & {found.rule for found in gate(solr, force=True).findings}
    solr.replace("search/conf/solrconfig.xml", exact, "")
    result = gate(solr)
    assert result.verdict == "fail" and "ExactStatsCache" in message_of(result, "unmeasured_change")


def test_a_chain_that_the_update_handler_names_is_no_omission(solr):
    defaults = '<initParams path="/update"><lst name="defaults"><str name="update.chain">a</str></lst></initParams>'
    configure(solr, '<updateRequestProcessorChain name="a"/>' + defaults)
    assert not omitted(solr)


def test_solrcloud_gets_no_jars_and_no_external_files(solr):
    extend_schema(solr, EXTERNAL)
    solr.write("search/lib/shop.jar", b"1")
    solr.write("search/data/external_sales.txt", "p1=2\n")
    assert not omitted(solr)
    assert omitted(solr, in_cloud=True).keys() == {"shop.jar", "external_sales.txt"}


def test_a_saved_store_that_gives_way_is_reported_unless_it_is_empty(solr):
    add_ltr(solr)
    solr.write("search/conf/_schema_model-store.json", {"managedList": []})
    assert not omitted(solr)
    solr.write("search/conf/_schema_model-store.json", {"managedList": [{"name": "old"}]})
    assert omitted(solr).keys() == {"_schema_model-store.json"}


def test_jars_that_a_lib_directive_leads_to_are_loaded_whatever_their_names(solr):
    configure(solr, '<lib dir="../plugins" regex="a.*"/><lib dir="${solr.install.dir:..}/modules/ltr/lib"/>')
    for number, name in enumerate(["plugins/a.jar", "search/lib/a.jar", "search/conf/a.jar", "plugins/b.jar"]):
        solr.write(name, str(number))
    assert sorted(content for name, content in given(solr).items() if name.startswith("lib/")) == [b"0", b"1", b"2"]
    assert not omitted(solr)


def test_a_hidden_file_is_sent_only_if_the_config_names_it(solr):
    solr.replace("search/conf/schema.xml", "synonyms.txt", "synonyms.txt,.more/words.txt")
    extend_schema(solr, '<!-- see ".env" -->')
    solr.write("search/conf/.more/words.txt", "a, b\n")
    solr.write("search/conf/.env", "TOKEN=1\n")
    assert [name for name in given(solr) if "/." in name] == ["conf/.more/words.txt"]


def test_properties_are_read_as_java_reads_them():
    text = "# a=\\\nqf title^2 \\\r\n   text\n! b\nc\\:d : \\u00e9\\t\\ud83d\\ude00 \nempty\npath=a\\\\\nlast=1"
    assert parse_properties(text) == {"qf": "title^2 text", "c:d": "é\t😀 ", "empty": "", "path": "a\\", "last": "1"}


@pytest.mark.parametrize("place", ["search/core.properties", "search/conf/core.properties", "elsewhere.properties"])
def test_core_properties_count_wherever_they_are_kept(solr, place):
    solr.write(place, "name=shop\nboost 2\nconfigSet=shared\nproperties=more.properties\n")
    solr.write("search/more.properties", "tie=0.1\n")
    if place.startswith("elsewhere"):
        solr.append("rankgate.yml", f"files: {{core.properties: {place}}}\n")
    assert creation_properties(index_of(solr)) == {"property.boost": "2", "property.tie": "0.1"}
    assert omitted(solr).keys() == {"configSet"}


def test_the_harmless_list_is_the_one_in_the_docs(pytestconfig):
    docs = (pytestconfig.rootpath / "docs/solr.md").read_text()
    names = [path.rpartition("/")[2].removeprefix("lst[@name='").removesuffix("']") for path in HARMLESS]
    assert [name for name in names if f"`{name}`" not in docs] == []


@on_both_majors
def test_core_properties_choose_the_config_the_schema_and_the_name(solr, gate):
    solr.write("search/core.properties", "name=shop\nconfig=live.xml\nschema=fields.xml\n")
    solr.write("search/conf/live.xml", solr.read("search/conf/solrconfig.xml").replace("title^3 text", "title"))
    solr.write("search/conf/fields.xml", solr.read("search/conf/schema.xml").replace("synonyms.", "${solr.core.name}."))
    solr.write("search/conf/shop.txt", "sofa, kettle\n")
    ask(solr, fq="{!join fromIndex=shop from=id to=id}-id:p6")
    assert list(rankings(gate(solr), "candidate")["q3"]) == ["p8"]


@pytest.mark.parametrize("place", ["search/data", "search/conf"])
def test_an_external_file_is_loaded(solr, gate, place):
    extend_schema(solr, EXTERNAL)
    ask(solr, boost="field(sales)")
    solr.write(f"{place}/external_sales", "p6=2\n")
    solr.merge()
    solr.write(f"{place}/external_sales", "p7=90\n")
    result = gate(solr)
    assert (rankings(result, "baseline")["q3"][0], rankings(result, "candidate")["q3"][0]) == ("p6", "p7")
    assert not {"unmeasured_change", "not_reproduced"} & {finding.rule for finding in result.findings}


def test_a_new_boost_on_an_external_field_without_its_file_is_unmeasured(solr, gate):
    extend_schema(solr, EXTERNAL)
    ask(solr, boost="field(sales)")
    result = gate(solr)
    assert "unmeasured_change" in rules_at(result, "fail")
    assert "external_sales" in message_of(result, "unmeasured_change")


@on_both_majors
def test_an_index_sort_orders_equal_scores(solr, gate):
    configure(solr, SORTED.format("asc"))
    ask(solr, q="*:*", text="{{ query }}")
    solr.merge()
    solr.replace("search/conf/solrconfig.xml", "id asc", "id desc")
    result = gate(solr)
    assert (rankings(result, "baseline")["q1"][0], rankings(result, "candidate")["q1"][0]) == ("p1", "p8")


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        ('<copyField source="text" dest="all"/>', "", ["p6"]),
        (COPIES, '<copyField source="id" dest="all"/>', []),
        ('source="text"', 'source="text" maxChars="4"', ["p6"]),
    ],
    ids=["one", "all", "shorter"],
)
def test_an_export_loses_what_a_removed_copy_field_put_there(solr, gate, old, new, found):
    extend_schema(solr, ALL + COPIES)
    solr.write("data/products.jsonl", json_lines(p | {"all": [p["title"], p["text"]]} for p in PRODUCTS))
    ask(solr, qf="all")
    solr.merge()
    solr.replace("search/conf/schema.xml", old, new)
    result = gate(solr)
    assert (list(rankings(result, "baseline")["q3"]), list(rankings(result, "candidate")["q3"])) == (
        ["p6", "p7"],
        found,
    )


def test_a_snapshot_holds_no_copies(solr, shared_runtime):
    extend_schema(solr, ALL + COPIES)
    with Searcher(shared_runtime, Progress()) as searcher:
        assert list(searcher.index(index_of(solr)).snapshot.documents(["p1"])) == PRODUCTS[:1]


def test_a_copy_field_that_setup_deletes_or_that_is_no_longer_stored_is_remembered(solr):
    extend_schema(solr, ALL + COPIES)
    solr.append("rankgate.yml", "setup: setup.json\n")
    solr.write("setup.json", [])
    base = index_of(solr)
    assert base.after(base) is base
    solr.write("setup.json", [{"path": "/schema", "body": {"delete-copy-field": {"source": "text", "dest": ["all"]}}}])
    assert len(index_of(solr).after(base).files) == len(index_of(solr).files) + 1
    solr.replace("search/conf/schema.xml", 'name="all"', 'name="all" stored="false"')
    assert len(index_of(solr).after(base).files) == len(index_of(solr).files) + 2


def test_a_setup_request_keeps_repeated_and_empty_parameters(solr):
    solr.append("rankgate.yml", "setup: setup.json\n")
    keys = set()
    for query in ("a=1&a=2", "a=2", "a=2&b="):
        solr.write("setup.json", [{"path": f"/config?{query}"}])
        keys.add(index_of(solr).key)
    assert len(keys) == 3


def test_random_uuids_are_the_same_on_both_sides(solr, gate):
    extend_schema(solr, '<field name="token" type="string"/>')
    uuid = '<processor class="solr.UUIDUpdateProcessorFactory"><str name="fieldName">token</str></processor>'
    configure(solr, CHAIN.format(uuid))
    ask(solr, q="*:*", text="{{ query }}", sort="token asc")
    solr.merge()
    extend_schema(solr, '<field name="spare" type="string"/>')
    result = gate(solr)
    assert rankings(result, "baseline") == rankings(result, "candidate")
