"""The hits' fields and pictures in a result."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.config.rankgate_yml import Config, Display, DocumentsConfig
from gate.corpus.file_corpus import FileCorpus
from gate.model.result import Answer, Means, QueryResult, Result
from gate.pipeline import Cache, compare_runs
from gate.repo.files import UnwrittenFile
from gate.run.documents import with_documents
from tests.repository import break_search, json_lines
from tests.searcher.test_cache import no_engine

PHOTO = Display(("brand", "link"), "photo")


def written(name, text):
    return UnwrittenFile(name, len(text), text.encode())


def shown(documents, display=PHOTO):
    """Each document is the one hit of a query, and the last query falls."""

    def query(name, score):
        old, new = (Answer(ids=[name], metrics={"mrr@10": value}) for value in (1, score))
        return QueryResult(id=name, text=name, segments=[], baseline=old, candidate=new)

    queries = [query(str(at), at < len(documents) - 1) for at in range(len(documents))]
    result = Result(verdict="fail", metrics={"mrr@10": Means(baseline=1, candidate=0)}, queries=queries)
    lines = json_lines({"id": at, **fields} for at, fields in enumerate(documents))
    return with_documents(result, [FileCorpus((written("docs.jsonl", lines),), "id", "title")], display)


def test_only_chosen_fields_are_shown_and_a_misspelt_one_is_noted():
    document = {"title": "Lamp", "brand": ["A", "B"], "margin": 0.4, "photo": {"url": "https://a.invalid/1.png?w=9"}}
    result = shown([document], Display(("brand", "titel"), "photo.url"))
    assert result.documents["0"].fields == {"brand": "A, B"}
    assert result.documents["0"].image == "https://a.invalid/1.png"
    assert len(result.document_notes) == 1 and 'Did you mean "title"' in result.document_notes[0]
    assert shown([document], Display((), "photo")).documents["0"].fields == {}


def test_the_corpus_is_not_read_unless_something_is_chosen(monkeypatch):
    monkeypatch.setattr("gate.corpus.file_corpus.records_of", lambda *_: pytest.fail("the corpus was read"))
    assert shown([{"brand": "A"}], Display()).documents == {}


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.sampled_from(["http", "HTTPS"]),
    st.sampled_from(["", "me:SECRET@", "m@e:SECRET@"]),
    st.text("ab/@.%", max_size=8),
    st.sampled_from(["", "?sig=SECRET", "#SECRET", "?a=b@c/d&sig=SECRET#e"]),
)
def test_no_secret_of_an_address_reaches_the_result(scheme, user, path, query):
    url = f"{scheme}://{user}a.invalid/{path}{query}"
    result = shown([{"photo": url, "link": f"See {url}", "brand": "/my logo.png?sig=SECRET"}])
    assert "SECRET" not in result.model_dump_json()
    assert result.documents["0"].image == f"{scheme}://a.invalid/{path}"


def test_a_picture_that_cannot_be_shown_rightly_is_left_out():
    photos = ["https://a.invalid/p?id=1", "https://a.invalid/p?id=2", "data:image/png;base64," + "A" * 60_000]
    result = shown(
        [{"photo": photo} for photo in [*photos, "ftp://a.invalid/p", "data:text/html,a"]], Display((), "photo")
    )
    assert [document.image for document in result.documents.values()] == [None] * 5
    assert result.document_notes[0].startswith("Left out: 3 pictures")


@pytest.mark.parametrize(("count", "picture"), [(2500, 10), (100, 45_000)])
def test_the_size_is_bounded_and_the_worst_query_is_served_first(count, picture):
    document = {"brand": "é" * 900, "link": "b" * 900, "photo": "data:image/png;base64," + "A" * picture}
    result = shown([document] * count)
    assert len(result.model_dump_json(include={"documents"}).encode()) < 3_100_000
    worst = result.documents[str(count - 1)]
    assert worst.image and len(worst.fields["brand"]) == 200 and len(result.document_notes) == 1


def test_a_key_of_corpus_or_of_judge_holds_for_both_pages_unless_both_have_it():
    keys = {"corpus": {"path": "a", "fields": "brand", "image_field": "photo"}, "judge": {"fields": ["text"]}}
    config = Config(written("gate.json", json.dumps(keys))).part(DocumentsConfig)
    assert config.display() == (("brand",), "photo") and config.display(for_judging=True) == (("text",), "photo")


def test_choosing_fields_is_no_change_to_search_or_the_exam_and_keeps_the_cache(shop, gate, tmp_path):
    def choose():
        shop.replace("rankgate.yml", "data/products.jsonl", "{path: data/products.jsonl, fields: text}")

    before, cache = shop.read("rankgate.yml"), Cache(tmp_path / "cache", lambda engine: "sha256:1")
    choose()
    unrelated = gate(shop)
    assert (unrelated.verdict, unrelated.measured, unrelated.findings) == ("pass", False, [])
    shop.write("rankgate.yml", before)
    break_search(shop)
    plain = gate(shop, cache=cache)
    choose()
    chosen = gate(shop, cache=cache, runtime=no_engine)
    assert chosen.documents["p2"].fields["text"].startswith("Fuel for any lamp")
    assert (chosen.findings, chosen.accept_code) == (plain.findings, plain.accept_code)
    assert chosen.provenance.experiment_id == plain.provenance.experiment_id


def test_compare_shows_the_fields_that_judge_names(tmp_path):
    (tmp_path / "j.csv").write_text("query_id,query,docid,rating\n7,sofa,a,1\n")
    (tmp_path / "a.run").write_text("7 Q0 a 1 1 x\n")
    (tmp_path / "docs.jsonl").write_text(json_lines([{"id": "a", "brand": "Ours"}]))
    (tmp_path / "rankgate.yml").write_text("judgments: j.csv\ncorpus: docs.jsonl\njudge: {fields: brand}\n")
    result = compare_runs(tmp_path / "a.run", tmp_path / "a.run", tmp_path / "rankgate.yml", None, None)
    assert result.documents["a"].fields == {"brand": "Ours"}
