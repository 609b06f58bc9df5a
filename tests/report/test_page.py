"""report.html, in a browser."""

from random import Random
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from gate.model.result import (
    Answer,
    Breakdown,
    Cause,
    Contribution,
    Edit,
    FallenDocument,
    Finding,
    Fix,
    Means,
    Provenance,
    QueryResult,
    Result,
    Rollback,
    Segment,
    ShownDocument,
)
from gate.report.page import page_parts
from tests.browser import launched_browser
from tests.report.test_report import failing

HOSTILE = '</script><img src="https://example.invalid/a" onerror="document.title=1"><!--'


def many(count):
    def query(number):
        ids = [f"d{number + rank}" for rank in range(10)]
        scores = {"ndcg@10": Random(number).random() if number else 0, "mrr@10": number / count}
        parts = [[Contribution(name="the field title", value=value)] for value in (2, 0.5)]
        return QueryResult(
            id=f"q{number}",
            text=f"lamp {number}",
            segments=["odd" if number % 2 else "even"],
            baseline=Answer(ids=ids, grades=[3] + [None] * 9, metrics={"ndcg@10": 0.5 if number else 1, "mrr@10": 1}),
            candidate=Answer(ids=[*ids[1:3], ids[0], "__proto__"], grades=[None, None, 3, 0], metrics=scores),
            cause=Cause(
                kind="scoring",
                sentence="The title.",
                breakdowns=[Breakdown(id=ids[0], baseline=parts[0], candidate=parts[1])],
            ),
        )

    metrics = dict.fromkeys(["ndcg@10", "mrr@10"], Means(baseline=0.5, candidate=0.5))
    return Result(
        verdict="pass",
        measured=True,
        metrics=metrics,
        titles={"d0": "Brass lamp"},
        queries=list(map(query, range(count))),
    )


@pytest.fixture(scope="module")
def browser():
    with launched_browser() as launched:
        yield launched


@pytest.fixture
def show(browser, tmp_path):
    trouble = []

    def open_page(result, **options):
        (file := tmp_path / "report.html").write_text("".join(page_parts(result)), encoding="utf-8")
        page = browser.new_page(**options)
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("request", lambda request: request.url == file.as_uri() or trouble.append(request.url))
        page.goto(file.as_uri())
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert trouble == []


def names(page):
    return page.locator("#queries > tbody > tr > th > button").all_text_contents()


def test_ten_thousand_queries_sort_filter_and_come_a_page_at_a_time(show):
    page = show(many(10_000))
    assert names(page)[0] == "lamp 0" and len(names(page)) == 50
    page.select_option("#metric", "mrr@10")
    page.click("[data-sort=change]")
    assert names(page)[:2] == ["lamp 0", "lamp 1"]
    page.click("[data-sort=change]")
    assert names(page)[:2] == ["lamp 9999", "lamp 9998"]
    page.select_option("#segment", "even")
    page.fill("#text", "12 LAMP")
    assert names(page)[:2] == ["lamp 9912", "lamp 9812"]
    assert page.text_content("#count").startswith("199 of 10,000 queries: 199 worse")
    page.click("#more")
    assert len(names(page)) == 100 and page.is_visible("#more")


def test_a_query_closes_and_opens_by_keyboard_and_fits_a_phone(show):
    page = show(many(3), viewport={"width": 360, "height": 700})
    page.focus("[data-sort=change]")
    page.keyboard.press("Tab")
    baseline, candidate, breakdown = (table.locator("tbody tr") for table in page.locator(".detail table").all())
    assert baseline.first.locator("td").all_text_contents() == ["1", "Brass lampd0", "3", "1 → 3"]
    assert candidate.last.locator("td").all_text_contents() == ["4", "__proto__", "0", "into top 10"]
    assert breakdown.first.locator("td").all_text_contents() == ["the field title", "2.00", "0.50"]
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.keyboard.press("Enter")
    assert page.locator(".detail").count() == 0
    page.keyboard.press("Enter")
    assert page.locator(".detail").count() == 1


def test_users_text_stays_text(show):
    result = failing(HOSTILE)
    hit = result.queries[0].candidate.ids[0]
    document = ShownDocument(id=hit, fields={HOSTILE: HOSTILE}, image=HOSTILE)
    fix = Fix(outcome="found", guilty=[0], undone=[0], patch=f"--- a/q\n+++ b/q\n@@ -1 +1 @@\n-{HOSTILE}\n+a\n")
    page = show(result.model_copy(update={"documents": {hit: document}, "document_notes": [HOSTILE], "fix": fix}))
    assert names(page) == [HOSTILE] and page.locator("img").count() == 0
    assert page.locator(".hit dd").first.text_content() == HOSTILE and HOSTILE in page.text_content(".diff")
    assert HOSTILE in show(Result.of_error(HOSTILE)).text_content("pre")


def scored(name, before, after, ids=("b", "a"), **more):
    def answer(hits, score):
        return Answer(ids=list(hits), grades=[None] * len(hits), metrics={} if score is None else {"ndcg@10": score})

    sides = {"baseline": answer("ab", before), "candidate": answer(ids, after)}
    return QueryResult(id=name, text=name, segments=[], **sides, **more)


def result_with(*queries, verdict="pass", **more):
    metrics = {"ndcg@10": Means(baseline=0.5, candidate=0.5)}
    return Result(verdict=verdict, measured=True, metrics=metrics, queries=list(queries), **more)


def opened(page):
    return page.locator("[aria-expanded=true]").all_text_contents()


def test_it_opens_on_what_moved_with_the_worst_query_open(show):
    result = result_with(
        scored("still", 0.5, 0.5, "ab"),
        scored("unjudged", None, None, overlap=0.5),
        scored("rose", 0.5, 0.9),
        scored("only seems to fall", 0.9, 0.1, estimated_delta=0.1),
        scored("reordered", 0.5, 0.5),
        scored("fell", 0.9, 0.4),
        scored("fails", 0.5, 0.4),
        verdict="fail",
        findings=[Finding(rule="critical", level="fail", query="fails", message="It fell.")],
    )
    page = show(result)
    assert names(page) == ["fails", "fell", "reordered", "only seems to fall", "rose", "unjudged"]
    assert opened(page) == ["fails"] and page.locator(".detail").count() == 1
    assert page.text_content("#queries small") == "estimated +0.100"
    page.select_option("#show", "all")
    assert len(names(page)) == 7 and opened(page) == ["fails"] and page.is_hidden("#unmoved")


def test_where_nothing_moved_it_says_so_and_offers_all(show):
    page = show(result_with(scored("still", 0.5, 0.5, "ab")))
    assert page.is_hidden("#queries") and page.inner_text("#unmoved").startswith("1 query has the same ranking")
    page.click("#show-all")
    assert names(page) == ["still"] and page.input_value("#show") == "all"


def test_without_a_baseline_it_lists_all(show):
    assert names(show(result_with(scored("new", 0.5, 0.5).model_copy(update={"baseline": None})))) == ["new"]


def test_a_failure_shows_the_guilty_edit_and_the_fix_and_a_pass_gives_no_advice(show):
    edits = [Edit(part="query", file="q.json", key=key, before="2", after="9") for key in ("harmless", "boost")]
    patch = "--- a/q.json\n+++ b/q.json\n@@ -1,2 +1,2 @@\n {\n-boost: 9\n+boost: 2\n"
    fix = Fix(outcome="found", guilty=[1], undone=[1], kept=1, patch=patch)
    page = show(result_with(scored("fell", 0.9, 0.4), verdict="fail", edits=edits, fix=fix))
    assert page.inner_text("#guilty") == '"q.json", "boost": "2" became "9".'
    assert "it passes" in page.inner_text("#fix") and page.text_content(".diff") == "-boost: 9\n+boost: 2\n"
    passed = show(many(3)).inner_text("main").lower()
    assert "fix" not in passed and "undo" not in passed


def test_an_embedded_picture_shows_at_once_and_a_remote_one_only_when_asked_for(browser, tmp_path):
    drawing = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'
    documents = [
        ShownDocument(id="a", title="Lamp", fields={"price": "12"}, image=f"data:image/svg+xml,{drawing}"),
        ShownDocument(id="b", image="https://pictures.invalid/b.svg"),
        ShownDocument(id="c", image="c.svg"),
    ]
    result = result_with(scored("lamp", 1, 0.5, "cba"), documents={shown.id: shown for shown in documents})
    (file := tmp_path / "report.html").write_text("".join(page_parts(result)), encoding="utf-8")
    page, asked = browser.new_page(offline=True), []
    page.route(documents[1].image, lambda route: route.fulfill(body=drawing, content_type="image/svg+xml"))
    page.on("request", lambda request: request.url == file.as_uri() or asked.append(request))
    page.goto(file.as_uri())
    assert page.locator(".hit").first.inner_text().split() == ["Lamp", "a", "price", "12"]
    expect(page.locator("img").first).to_have_js_property("naturalWidth", 9)
    assert page.locator("img").count() == 2 and asked == []
    page.click("#pictures")
    expect(page.locator("img[src^=https]").first).to_have_js_property("naturalWidth", 9)
    assert page.locator("img").count() == 4
    assert {(request.url, request.headers.get("referer") or None) for request in asked} == {(documents[1].image, None)}


def test_the_page_follows_the_dark_setting(show):
    colours = {
        show(many(1), color_scheme=scheme).evaluate("getComputedStyle(document.body).backgroundColor")
        for scheme in ("light", "dark")
    }
    assert len(colours) == 2


def test_of_too_many_queries_the_page_keeps_the_named_the_worst_and_the_best_and_says_so(show, monkeypatch):
    monkeypatch.setattr("gate.report.page._MOST_QUERIES", 11)
    result = many(40)
    queries = [query.model_copy(update={"cause": None}) for query in result.queries]
    ordered = sorted(queries, key=lambda query: query.delta("ndcg@10"))
    finding = Finding(rule="per_query", level="warn", query=ordered[20].id, message="It fell.")
    page = show(result.model_copy(update={"queries": queries, "findings": [finding]}))
    assert names(page) == [query.text for query in (*ordered[:5], ordered[20], *ordered[-5:])]
    assert "leave out 29 of the 40 queries" in page.locator("#left-out").text_content()
    assert page.locator("#count").text_content().startswith("11 of 11 listed queries")
    assert "Brass lamp" in page.locator(".detail").text_content()


def go_to(page, fragment):
    """As from a colleague's link."""
    file = page.url.partition("#")[0]
    page.goto("about:blank")
    page.goto(file + fragment)


def press(page, locator):
    locator.focus()
    page.keyboard.press("Enter")


def click(_page, locator):
    locator.click()


def test_the_place_survives_a_reload_leaving_and_back(show):
    def place():
        controls = [page.input_value(name) for name in ("#metric", "#segment", "#text")]
        return controls, page.inner_text("#table-name"), opened(page), page.inner_text("#queries")

    page = show(many(104))
    start = place()
    page.select_option("#metric", "mrr@10")
    page.select_option("#segment", "odd")
    page.type("#text", "lamp")
    page.click("[data-sort=candidate]")
    page.click("#more")
    page.get_by_role("button", name="lamp 103").click()
    chosen = place()
    assert chosen[:3] == (["mrr@10", "odd", "lamp"], "Scores in mrr@10", ["lamp 103"]) and "0.990" in chosen[3]
    page.reload()
    assert place() == chosen
    expect(page.locator("[aria-expanded=true]")).to_be_in_viewport()
    page.goto("about:blank")
    page.go_back()
    assert place() == chosen
    for _ in range(6):  # the typed word is one step
        page.go_back()
    assert place() == start


def test_an_address_opens_any_query_and_says_when_there_is_none(show):
    odd_ids = [HOSTILE, "a b&q=c#%20é", "__proto__", "c++"]
    result = many(60)
    page = show(result_with(*result.queries, *(scored(name, 0.5, 0.5, "ab") for name in odd_ids)))
    last = max(result.queries, key=lambda query: query.delta("ndcg@10"))
    for query_id, text in [(last.id, last.text), *zip(odd_ids, odd_ids, strict=True)]:
        go_to(page, f"#q={quote(query_id, safe='+')}")
        assert opened(page) == [text]
        expect(page.locator("[aria-expanded=true]")).to_be_in_viewport()
        page.click(".detail a")  # its own link
        assert opened(page) == [text]
    go_to(page, f"#q=no{quote(HOSTILE)}&metric=none&sort=source&rows=x&text=%E0&__proto__=1")
    assert page.inner_text("#notice") == f'This page has no query with the id "no{HOSTILE}".'
    assert page.locator("img").count() == 0 and page.inner_text("#table-name") == "Scores in ndcg@10"


@pytest.mark.parametrize("follow", [click, press])
def test_whatever_names_or_counts_queries_leads_to_them(show, follow):
    result = many(40)
    changes = {query.text: query.delta("ndcg@10") for query in result.queries}
    findings = [Finding(rule="per_query", level="warn", query=f"q{number}", message="It fell.") for number in range(8)]
    segments = [Segment(name="odd", queries=20, metrics=result.metrics)]
    page = show(result.model_copy(update={"findings": findings, "segments": segments}))

    def behind(locator):
        follow(page, locator)
        return set(names(page))

    follow(page, page.locator("li", has_text="per_query").nth(3).locator("a"))
    assert opened(page) == ["lamp 3"]
    assert behind(page.get_by_role("link", name="3 more", exact=True)) == {f"lamp {number}" for number in range(8)}
    assert behind(page.locator(".figures a")) == {f"lamp {number}" for number in range(1, 40, 2)}
    assert behind(page.locator(".cause h3 a")) == {text for text, change in changes.items() if change < 0}
    assert behind(page.locator("#moves a").last) == {text for text, change in changes.items() if change > 0}
    assert behind(page.locator("#narrowed a")) == set(changes)
    band = {text for text, change in changes.items() if 0.2 < change <= 0.4}
    bar = page.locator("#chart a", has_text="+0.2 to +0.4")
    assert band and bar.locator("> *").last.inner_text() == str(len(band)) and behind(bar) == band
    assert sum(map(int, page.locator("#chart a > :last-child").all_inner_texts())) == 40
    page.fill("#text", "q7")
    follow(page, page.locator("#chart a", has_text="lamp 7"))
    assert opened(page) == ["lamp 7"]


def test_search_finds_words_whatever_their_order_case_accents_quotes_or_spacing(show):
    texts = ["surface  flexibility", "Crème Brûlée", "men\u2019s \u201cStraße\u201d", "ipad case"]
    page = show(result_with(*(scored(text, 0.9, 0.5) for text in texts)))
    for typed, text in zip([' "Flexibility surface" ', "BRULEE creme", "strasse men's", "i pad"], texts, strict=True):
        page.fill("#text", typed)
        assert names(page) == [text]
    page.fill("#text", "surface case")
    assert names(page) == []


def test_a_hit_just_below_the_list_is_not_gone_and_scores_have_totals_and_no_negative_zero(show):
    parts = [Contribution(name="title", value=-0.0001)]
    breakdown = Breakdown(id="b", baseline=parts, candidate=parts, baseline_score=2.5, candidate_score=1)
    cause = Cause(kind="scoring", sentence="The title.", breakdowns=[breakdown])
    fallen = [FallenDocument(id="b", title=None, grade=1, before=2, after=3)]
    queries = [scored("slips", 0.5, 0.4999, "cd", fallen=fallen, cause=cause), scored("unexamined", 0.5, 0.49999)]
    page = show(result_with(*queries, depth=2, titles=dict.fromkeys("abcd", "Same")))
    assert page.locator(".ranking").first.locator("td:last-child").all_inner_texts() == ["out of top 2", "2 → 3"]
    assert page.locator(".ranking .marked .hit-id").all_inner_texts() == ["b", "b"]
    assert page.locator(".total td").all_inner_texts() == ["Total", "2.50", "1.00"]
    assert "-0.00" not in page.inner_text("#queries")
    page.get_by_role("button", name="unexamined").click()
    assert "not examined" in page.inner_text(".detail")


def test_a_pass_says_what_got_better_and_a_failure_how_to_accept_or_roll_back(show):
    rose = scored("rose", 0.5, 0.9)
    rose = rose.model_copy(update={"candidate": rose.candidate.model_copy(update={"grades": [2, None]})})
    page = show(result_with(scored("fell", 0.5, 0.49), rose))
    assert page.inner_text("#all-well").startswith("Nothing needs doing.")
    page.click("#gains a")
    assert "rose from rank 2 to 1" in page.inner_text(".detail")
    assert page.locator(".marked .hit").all_inner_texts() == ["b", "b"]
    source = Provenance(
        experiment_id="e1",
        base_commit="a" * 40,
        candidate_commit="b" * 40,
        baseline_engine="Solr 9",
        candidate_engine="Solr 10",
        rollback=Rollback(commit="a" * 40, files=["my query.json"]),
    )
    page = show(result_with(rose, verdict="fail", provenance=source, accept_code="c" * 12))
    assert page.locator("#all-well").count() == 0 and "c" * 12 in page.inner_text("#accept")
    assert page.locator("#compared dd").all_inner_texts() == [
        f"Commit {'a' * 12}, on Solr 9",
        f"Commit {'b' * 12}, on Solr 10",
        "e1",
        f"git restore --source {'a' * 12} -- 'my query.json'",
    ]


def test_rankings_are_side_by_side_at_800_pixels_and_a_query_has_the_whole_line_at_360(show):
    page = show(many(3), viewport={"width": 800, "height": 700})
    baseline, candidate = (table.bounding_box() for table in page.locator(".ranking").all())
    assert baseline["y"] == candidate["y"] and baseline["x"] + baseline["width"] <= candidate["x"]
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.locator("#queries > tbody th").first.bounding_box()["width"] > 300
