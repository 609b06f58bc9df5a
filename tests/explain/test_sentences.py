"""Each kind of cause, on real engines: the sentence is true, and names the documents that it is about."""

import json
from types import SimpleNamespace

import pytest

from gate.engines.explanation import Explanation
from gate.engines.opensearch.explainer import OpenSearchExplainer
from gate.explain.cases import Case
from gate.explain.diagnosis import diagnose
from gate.explain.evidence import names_of
from gate.searcher.searcher import Searcher
from gate.system.progress import Progress
from tests.repository import ENGINES, change_in, json_lines, move_to, search_in

on_both = pytest.mark.parametrize("kind", ["opensearch", "solr"])
FILLER = [{"id": "c", "title": "Oak desk", "text": "a desk of oak"}, {"id": "d", "title": "Chair", "text": "of pine"}]


def stock(shop, kind, text, good, bad):
    """Makes a shop with one query, for which `good` is relevant and `bad` is not."""
    if kind == "solr":
        move_to(shop, *ENGINES[2])
    shop.write("data/products.jsonl", json_lines([{"id": "good", **good}, {"id": "bad", **bad}, *FILLER]))
    shop.write("data/queries.csv", f"query_id,query\nq,{text}\n")
    shop.write("data/judgments.csv", "query_id,document_id,grade\nq,good,3\nq,bad,0\n")


def ask(shop, kind, *fields, tie=0, fuzzy=False):
    if kind == "solr":
        body = {"q": "{{ query }}" + ("~1" if fuzzy else ""), "qf": " ".join(fields), "tie": str(tie)}
    else:
        body = search_in(*fields)
        body["query"]["multi_match"] |= {"tie_breaker": tie} | ({"fuzziness": 1} if fuzzy else {})
    shop.write("search/query.json", body)


@pytest.fixture
def cause(shop, shared_runtime):
    def cause():
        change = change_in(shop)
        old, new = (side.searches(change.exam)["q"] for side in (change.baseline, change.candidate))
        with Searcher(shared_runtime, Progress()) as searcher:
            before, after = searcher.rank({"old": old, "new": new}).values()
            assert before.ids[0] == "good" and after.ids[:1] != ("good",)
            [found] = diagnose(
                [Case("q", change.exam.queries["q"].text, old, new, ("good",), ("bad",))], change, searcher
            )
        assert len(found.sentence.split()) <= 35
        return found

    return cause


@on_both
def test_a_field_that_lost_a_dis_max_is_not_said_to_have_scored_nothing(shop, cause, kind):
    stock(
        shop,
        kind,
        "lamp",
        {"title": "Tall brass floor lamp", "text": "lamp"},
        {"title": "Lamp oil", "text": "fuel for one"},
    )
    ask(shop, kind, "title", "text")
    shop.merge()
    ask(shop, kind, "title^25", "text")
    found = cause()
    good = found.breakdowns[0]
    [title] = [part for part in good.baseline if "title" in part.name]
    assert title.value == 0 and title.own_value * 25 == pytest.approx(good.candidate_score)
    figures = f"{good.candidate_score:.2f} (was {title.own_value:.2f})"
    assert found.sentence.startswith(f'The field "title" gives "Tall brass floor lamp" {figures}, and "Lamp oil" ')


@on_both
def test_a_tie_breaker_is_named_and_boosts_that_were_scaled_alike_are_not(shop, cause, kind):
    stock(
        shop,
        kind,
        "lamp",
        {"title": "Light", "text": "lamp"},
        {"title": "Spare lamp shade", "text": "a white lamp shade"},
    )
    ask(shop, kind, "title^0.5", "text")
    shop.merge()
    ask(shop, kind, "title^5", "text^10", tie=1)
    assert cause().sentence == (
        'Matches outside a document\'s best field now count 100% (was 0%), which puts "Spare lamp shade" above "Light".'
    )


@on_both
def test_a_fuzzy_match_names_both_words(shop, cause, kind):
    stock(
        shop,
        kind,
        "rtx2060",
        {"title": "A large gaming notebook with an RTX2060 card and a bright screen"},
        {"title": "RTX2080"},
    )
    ask(shop, kind, "title")
    shop.merge()
    ask(shop, kind, "title", fuzzy=True)
    found = cause()
    assert found.kind == "fuzzy"
    assert found.sentence.startswith(
        'With fuzziness, "rtx2060" now matches "RTX2080" in "RTX2080", which puts it above "A large'
    )


@on_both
def test_a_fuzzy_match_that_went_names_both_words(shop, cause, kind):
    stock(shop, kind, "lamb", {"title": "Brass Lamp"}, {"title": "Oil"})
    ask(shop, kind, "title", fuzzy=True)
    shop.merge()
    ask(shop, kind, "title")
    assert cause().sentence == '"lamb" had matched "Lamp" in "Brass Lamp" by fuzziness, and no longer does.'


@on_both
def test_an_empty_field_is_named_before_analysis_is_blamed(shop, cause, kind):
    stock(
        shop,
        kind,
        "books",
        {"title": "Sticker books", "text": "for children"},
        {"title": "Shelf", "text": "holds books"},
    )
    ask(shop, kind, "title^3", "text")
    shop.merge()
    if kind == "solr":
        shop.replace("search/conf/schema.xml", "</schema>", '<field name="product_title" type="text"/></schema>')
    else:
        shop.replace("search/index.json", '"title"', '"product_title"')
    ask(shop, kind, "product_title^3", "text")
    assert cause().sentence == (
        'No document has a value in "product_title", which the query searches. "Sticker books" had matched in "title".'
    )


@on_both
def test_a_new_match_is_not_called_a_lost_one(shop, cause, kind):
    stock(shop, kind, "lamp", {"title": "Brass lamp"}, {"title": "Oil", "text": "lamp"})
    ask(shop, kind, "title")
    shop.merge()
    ask(shop, kind, "title", "text^9")
    found = cause()
    assert (found.kind, found.sentence) == (
        "more_matches",
        '"Oil" did not match before, and now ranks above "Brass lamp".',
    )


@on_both
def test_of_two_changed_fields_the_one_that_moved_most_is_named(shop, cause, kind):
    stock(shop, kind, "lamp", {"title": "Lamp", "text": "light"}, {"title": "Oil for a storm lamp", "text": "lamp"})
    ask(shop, kind, "title^10", "text", tie=1)
    shop.merge()
    ask(shop, kind, "title^9", "text^9", tie=1)
    assert cause().sentence.startswith('The field "text" gives "Lamp" nothing (as before), and "Oil for a storm lamp" ')


def test_a_required_word_is_named_without_the_engines_syntax(shop, cause):
    stock(shop, "solr", "brass lamp", {"title": "Lamp"}, {"title": "Oil", "text": "for a lamp that is made of brass"})
    ask(shop, "solr", "title^9", "text")
    shop.merge()
    shop.write("search/query.json", {"q": "{{ query }}", "qf": "title^9 text", "mm": "100%"})
    assert (
        cause().sentence
        == '"Lamp" no longer matches: the query requires "brass", and no searched field of it has that.'
    )


@pytest.mark.parametrize(("fields", "said"), [("text", "which the request no longer searches."), ("title text", None)])
def test_what_one_of_several_fields_lacks_is_not_the_reason(shop, cause, fields, said):
    def search(fields, operator):
        clause = {"query": "{{ query }}", "fields": fields.split(), "operator": operator}
        shop.write("search/query.json", {"query": {"multi_match": clause}})

    stock(shop, "opensearch", "brass lamp", {"title": "Lamp"}, {"title": "Oil", "text": "for a lamp made of brass"})
    search("title^9 text", "or")
    shop.merge()
    search(fields, "and")
    assert cause().sentence == '"Lamp" no longer matches. It had matched in "title"' + (f", {said}" if said else ".")


def test_a_filter_that_drops_the_document_is_named_though_its_words_changed_too(shop, cause):
    stock(shop, "opensearch", "lamps", {"title": "Lamps", "sold": 1}, {"title": "Oil", "text": "lamps", "sold": 2})
    shop.merge()
    shop.replace("search/index.json", "english", "standard")
    shop.write("search/query.json", search_in("title^3", "text", post_filter={"term": {"sold": 2}}))
    assert cause().sentence.startswith('"Lamps" no longer matches: the filter ')


def test_a_word_that_is_stemmed_otherwise_says_what_it_now_scores(shop, cause):
    stock(shop, "opensearch", "gaming pad", {"title": "Gaming"}, {"title": "Gel pad"})
    shop.append("data/products.jsonl", json_lines({"id": f"g{at}", "title": "A board game for two"} for at in range(5)))
    shop.replace("search/index.json", "english", "standard")
    shop.merge()
    shop.replace("search/index.json", "standard", "english")
    found = cause()
    good = found.breakdowns[0]
    assert found.sentence == (
        '"gaming" was searched as "gaming" in "title", and now as "game". '
        f'It gives "Gaming" {good.candidate_score:.2f} (was {good.baseline_score:.2f}).'
    )


def test_an_upgrade_that_rescales_text_against_a_function_is_named(shop, cause):
    stock(shop, "opensearch", "lamp", {"title": "Lamp", "sold": 1}, {"title": "Oil for a storm lamp", "sold": 2})
    signal = {"field_value_factor": {"field": "sold", "factor": 0.2, "missing": 0}, "boost_mode": "sum"}
    shop.write("search/query.json", {"query": {"function_score": search_in("title") | signal}})
    shop.replace("rankgate.yml", "3.5.0", "2.19.1")
    shop.merge()
    shop.replace("rankgate.yml", "2.19.1", "3.5.0")
    assert cause().sentence == (
        "Text scores are 2.2 times lower on OpenSearch 3.5.0 than on OpenSearch 2.19.1, "
        'so the function on "sold" now puts "Oil for a storm lamp" above "Lamp".'
    )


def test_a_sort_is_not_explained_by_scores_that_happen_to_agree_with_it(shop, cause):
    stock(shop, "opensearch", "lamp", {"title": "Lamp", "sold": 1}, {"title": "Oil", "text": "lamp", "sold": 2})
    shop.merge()
    shop.write("search/query.json", search_in("title", "text^9", sort=[{"sold": "desc"}]))
    assert cause().kind == "unsettled"


@pytest.mark.parametrize(
    "body",
    [{"retriever": {"rrf": {"retrievers": [{"standard": {}}]}}}, {"query": {"hybrid": {"queries": []}}}],
    ids=["retriever", "hybrid"],
)
def test_merged_rankings_get_no_score_trees(body):
    # The body alone decides, so no engine is asked.
    preparer = SimpleNamespace(request=lambda search: json.dumps(body).encode())
    assert OpenSearchExplainer(None, preparer).explain(None, ["a"]) == {"a": Explanation(None)}


def test_documents_whose_titles_read_alike_are_told_apart_by_id():
    names = names_of(["1", "2", "3"], {"1": "Wing", "2": "Wing"})
    assert names == {"1": '"Wing" (id "1")', "2": '"Wing" (id "2")', "3": '"3"'}
