import pytest

from gate.explain.inspection import inspect
from gate.explain.mechanism import UNEXPLAINED
from gate.safe_text import for_reading
from gate.searcher.searcher import Searcher
from gate.system.progress import Progress
from tests.repository import ENGINES, change_in, move_to, search_in


@pytest.fixture
def explain(shop, shared_runtime):
    with Searcher(shared_runtime, Progress()) as searcher:
        yield lambda query, document=None, **options: inspect(change_in(shop), searcher, query, document, **options)


@pytest.mark.parametrize(("kind", "version"), ENGINES)
def test_it_starts_from_the_document_that_fell_and_fits_a_screen(shop, explain, kind, version):
    move_to(shop, kind, version)
    if kind == "solr":
        shop.write("search/query.json", {"q": "{{ query }}", "qf": "title^3 text"})
    shop.merge()
    shop.write("search/query.json", {"q": "{{ query }}", "qf": "text"} if kind == "solr" else search_in("text"))
    opening, scores, rankings = explain("q3").split("\n\n")
    assert opening.split("\n") == [
        '"Linen sofa" (grade 3) fell from rank 1 out of the top 100 for "sofa".',
        '"Linen sofa" no longer matches. It had matched in "title", which the request no longer searches.',
    ]
    assert scores.split("\n")[:2] == ["A: p6  Linen sofa", "B: p7  Wool throw"]
    assert scores.split("\n")[-1].split()[2:4] == ["no", "match"]
    assert " ".join(rankings.split("\n")[1].split()) == "1 A 3 p6 Linen sofa B 1 p7 Wool throw"
    assert "weight(title:sofa" not in explain("q3") and "weight(title:sofa" in explain("q3", trees=True)
    assert explain("q3", "p7").startswith('"Wool throw" (grade 1) rose from rank 2 to 1')
    assert "not indexed" in explain("any text", "p99")
    assert explain("zzz") == '"zzz" finds nothing.'


def test_it_gives_the_reports_sentence_and_long_text_does_not_widen_it(shop, explain, gate):
    shop.replace("data/products.jsonl", "Boot polish", "Boot polish " + "for all leathers " * 20)
    shop.merge()
    shop.write("search/query.json", search_in("title^0.1", "text"))
    [shoes] = [query for query in gate(shop).queries if query.id == "q2"]
    shown = explain("q2")
    assert for_reading(shoes.cause.sentence) in " ".join(shown.split())
    assert max(map(len, shown.split("\n"))) <= 120 and shown.count("\n") < 40


def test_a_merged_ranking_is_shown_without_scores(shop, explain, monkeypatch):
    monkeypatch.setattr("gate.engines.opensearch.explainer.is_hybrid", lambda body: True)
    shop.write("search/query.json", search_in("text"))
    opening, rankings = explain("q3", trees=True).split("\n\n")
    assert opening.split("\n")[1:] == [UNEXPLAINED.sentence] and "Wool throw" in rankings
