"""The judging page, in a real browser."""

import csv
import json
import re
import signal
import socket
import subprocess
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
import requests
from playwright.sync_api import expect

from gate.cli.judge.grading import Grading
from gate.cli.judge.server import PageServer
from gate.system.background import in_background
from tests.browser import launched_browser
from tests.cli.test_command import RANKGATE, finish, report, start
from tests.example_shop import true_grades, unjudged_pull_request
from tests.repository import CONFIG, PRODUCTS, json_lines

PATIENCE = 60_000


@pytest.fixture(scope="module")
def browser():
    with launched_browser() as launched:
        yield launched


@pytest.fixture
def tab(browser):
    crashes = []
    with browser.new_context() as context:

        def open_tab(address):
            page = context.new_page()
            page.on("pageerror", lambda error: crashes.append(error))
            page.goto(address)
            page.wait_for_selector("body[data-turn]")
            return page

        yield open_tab
    assert not crashes


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    """Shared, so that only the first command starts an engine."""
    return tmp_path_factory.mktemp("rankings")


@pytest.fixture
def demo(tmp_path):
    repo = unjudged_pull_request(tmp_path / "demo")
    repo.git("config", "user.name", "search-team")
    return repo


@pytest.fixture
def judge(demo, cache):
    """Starts the command in the demo, and gives its process and address."""
    with ExitStack() as running:

        def started(*options):
            process = running.enter_context(start(demo.path, "judge", "--no-browser", "--cache-dir", cache, *options))
            running.callback(process.terminate)
            return process, next(line.split()[-1] for line in process.stdout if line.startswith("Judge at"))

        yield started


@contextmanager
def serving(session):
    """With a verdict that is never worked out again."""
    with PageServer(0) as server, server.serving(Grading(session, "rater-a")) as address:
        yield address


@pytest.fixture
def other_site():
    """Its address, and the headers of the requests that it got, by path."""
    seen = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            seen[self.path] = self.headers
            is_picture = self.path.endswith(".svg")
            self.send_response(200)
            self.send_header("Content-Type", "image/svg+xml" if is_picture else "text/html")
            self.end_headers()
            self.wfile.write(b'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>')

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        in_background(server.serve_forever)
        yield f"http://127.0.0.1:{server.server_port}", seen
        server.shutdown()


@pytest.fixture
def new_team(shop):
    shop.write("rankgate.yml", CONFIG.replace("judgments: data/judgments.csv\n", ""))
    shop.merge()
    return shop


def press(page, key):
    turn = int(page.get_attribute("body", "data-turn"))
    page.keyboard.press(key)
    page.wait_for_selector(f'body[data-turn="{turn + 1}"]')


def shown(page):
    return page.inner_text("#query"), page.inner_text(".hit-id")


def rows(repo, name="grades.csv"):
    return list(csv.DictReader(repo.read(name).splitlines()))


def test_the_demo_goes_from_needs_judgments_to_a_pass_by_keyboard(demo, judge, tab, cache):
    ids, truth = {row["query"]: row["query_id"] for row in rows(demo, "data/queries.csv")}, true_grades()
    config = demo.read("rankgate.yml")
    process, address = judge()
    page = tab(address)
    expect(page.locator("#headline")).to_have_text("Needs judgments")
    headlines = set()
    while "You can stop" not in page.inner_text("#advice"):
        query, document = shown(page)
        press(page, str(truth[ids[query], document]))
        expect(page.locator("#updating")).to_be_hidden(timeout=PATIENCE)
        headlines.add(page.inner_text("#headline"))
    assert "Passes so far" in headlines  # a first pass is no reason to stop
    expect(page.locator("#standing")).to_contain_text(re.compile("Passes.*one acceptance", re.S))

    process.send_signal(signal.SIGINT)
    code, output = finish(process)
    saved = rows(demo)
    assert code == 0 and f"Saved {len(saved)} grades in grades.csv" in output and len(saved) == len(truth)
    assert {row["assessor"] for row in saved} == {"search-team"}
    assert saved[0]["date"] <= saved[-1]["date"] <= str(datetime.now(UTC).date())
    assert demo.read("rankgate.yml") == config + "judge:\n  grades: grades.csv\n"
    expect(page.locator("#problem")).to_contain_text("has stopped")

    subprocess.run([RANKGATE, "run", "--cache-dir", cache], cwd=demo.path, capture_output=True, check=False)
    result = report(demo.path / "rankgate-report")
    assert len(result["added_grades"]) == len(saved)
    assert {finding["exam"] for finding in result["findings"] if finding["level"] == "fail"} == {"base"}


def test_a_kill_loses_no_grade_and_a_second_judge_sees_the_grades_of_the_first(demo, judge, tab):
    (process, address), (_, second) = judge(), judge("--assessor", "rater-b")
    page, given = tab(address), {}
    for key in "3021":
        pair = shown(page)
        press(page, key)
        given[pair] = key
    process.kill()
    process.wait()
    assert {(row["query"], row["document_id"]): row["grade"] for row in rows(demo)} == given

    page = tab(second)
    press(page, "1")
    expect(page.locator("#updating")).to_be_hidden(timeout=PATIENCE)
    press(page, "s")  # this hit was picked before the update
    assert page.is_visible("#pair")
    while page.is_visible("#pair"):
        assert shown(page) not in given
        press(page, "s")
    assert [row["assessor"] for row in rows(demo)] == ["search-team"] * 4 + ["rater-b"]


def test_undo_goes_back_through_grades_and_skips(new_team, session_in, tab):
    session = session_in(new_team)
    with serving(session) as address:
        page = tab(address)
        first = shown(page)
        press(page, "3")
        second = shown(page)
        press(page, "s")
        session.refresh()
        press(page, "u")
        assert shown(page) == second
        press(page, "u")
        session.refresh()
        assert shown(page) == first and not session.exam.has_judgments
        page.get_by_role("button", name="2 Good").click()
        page.wait_for_selector('body[data-turn="5"]')
        assert shown(page) == second
    session.refresh()
    assert [query.grades for query in session.exam.queries.values() if query.grades] == [{first[1]: 2}]


def test_tabs_and_reloads_show_one_hit_and_a_stale_press_saves_nothing(new_team, session_in, tab):
    with serving(session_in(new_team)) as address:
        page, stale = tab(address), tab(address)
        old = requests.get(address + "state").json()
        stale.route("**/state", lambda route: route.fulfill(json=old))
        stale.reload()
        stale.wait_for_selector("body[data-turn]")
        assert shown(stale) == shown(page)
        press(page, "3")
        press(stale, "0")
        expect(stale.locator("#problem")).to_contain_text("not saved")
        assert shown(stale) == shown(page)
        assert [row["grade"] for row in rows(new_team)] == ["3"]

        while page.is_visible("#pair"):
            press(page, "s")
        expect(page.locator("#finished")).to_be_visible()


def test_a_grade_that_cannot_be_written_says_so_and_the_hit_stays(new_team, session_in, tab):
    with serving(session_in(new_team)) as address:
        page = tab(address)
        first = shown(page)
        (new_team.path / "grades.csv").unlink()
        (new_team.path / "grades.csv").mkdir()
        page.keyboard.press("1")
        expect(page.locator("#problem")).to_contain_text("The grade was not saved")
        assert shown(page) == first


def test_text_stays_text_and_the_picture_gets_no_referrer(new_team, session_in, tab, other_site):
    (site, seen), markup = other_site, "<b>lamp</b><script>document.title='run'</script>"
    products = [product | {"title": markup, "text": markup + "!", "photo": f"{site}/a.svg"} for product in PRODUCTS]
    new_team.write("data/products.jsonl", json_lines(products))
    new_team.write("data/queries.csv", "query,holdout\n<b>lamp</b>,true\n")
    new_team.write("guide.md", markup)
    new_team.append("rankgate.yml", "judge: {guidelines: guide.md, image_field: photo}\n")
    new_team.merge()
    with serving(session_in(new_team)) as address:
        page = tab(address)
        expect(page.locator(".hit img")).to_have_js_property("naturalWidth", 9)
        texts = [page.inner_text(name) for name in ("#query", ".hit-title", ".hit dd", "#guidelines-text")]
        state = requests.get(address + "state").text
    assert texts == ["<b>lamp</b>", markup, markup + "!", markup] and not page.locator("main b").count()
    assert "Referer" not in seen["/a.svg"]
    assert not re.search("holdout|rank|baseline|candidate|estimate", state)


def test_another_site_can_neither_post_nor_read_nor_frame_even_with_the_address(
    new_team, session_in, browser, other_site
):
    body = json.dumps({"turn": 0, "action": "3"})
    with serving(session_in(new_team)) as address, browser.new_context() as context:
        page, origin = context.new_page(), f"http://{urlsplit(address).netloc}"
        assert requests.get(address + "state").json()["query"]
        page.goto(other_site[0])
        post = "([url, body]) => fetch(url, {method: 'POST', mode: 'no-cors', body}).catch(() => {})"
        page.evaluate(post, [address + "act", body])
        assert page.evaluate("url => fetch(url).then(() => 'read', () => 'refused')", address + "state") == "refused"
        page.set_content(f'<iframe src="{address}"></iframe>')
        assert not page.frames[1].locator("#choices").count()

        for url, headers in [
            (address, {"Origin": other_site[0]}),
            (address, {"Origin": "null"}),
            (address, {}),
            (address, {"Host": "shop.example", "Origin": "http://shop.example"}),
            (f"{origin}/wrong/", {"Origin": origin}),
        ]:
            assert requests.post(url + "act", body, headers=headers).status_code == 403
        assert requests.get(address + "state", headers={"Host": "shop.example"}).status_code == 403
        assert requests.get(origin).status_code == 403
        assert requests.post(address + "act", "[]", headers={"Origin": origin}).status_code == 400
        assert rows(new_team) == []
        assert requests.post(address + "act", body, headers={"Origin": origin}).ok


def test_a_port_in_use_is_an_error_before_any_engine_starts(shop):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        code, output = finish(start(shop.path, "judge", "--port", str(taken.getsockname()[1])))
    assert code == 2 and "Leave out --port" in output
    assert shop.read("rankgate.yml") == CONFIG
