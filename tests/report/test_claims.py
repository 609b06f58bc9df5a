"""Every claim that an output makes about ranks, checked against generated rankings."""

import html
import json
import re
from collections import Counter
from random import Random

import cmarkgfm

from gate.explain import _with_cause
from gate.explain.cases import worst_cases
from gate.explain.diagnosis import LOOKED_AT, Diagnosis, _overtaker
from gate.model.query import Query
from gate.model.search import Ranking
from gate.report import wording
from gate.report.markdown import render_markdown
from gate.report.page import page_parts
from gate.report.terminal import render_text
from gate.run.result import with_titles
from tests.values import exam_of, measured, ranked, searched, verdict

DEPTH = 10
NAME = r'"Item \d+\.\d+"(?: \(id "[^"]+"\))?(?: \((?:grade \d|unjudged)\))?'
CLAIM = re.compile(
    rf"(?P<subject>{NAME})(?: and (?P<second>{NAME}))? (?P<verb>overtook|now ranks above|fell|rose) "
    rf"(?:(?P<object>{NAME})|from (?:rank (?P<before>\d+)|outside the top (?P<was_past>\d+)) "
    r"(?:to (?:rank )?(?P<after>\d+)|out of the top (?P<is_past>\d+)))"
)


class World:
    """Whole rankings, of which the gate sees the top. A title names its query, and some titles repeat."""

    def __init__(self, seed):
        random = Random(seed)
        self.old, self.new, self.grades, self.titles = {}, {}, {}, {}
        for query in map(str, range(random.randint(3, 30))):
            ids = [f"{query}-{number}" for number in range(random.randint(2, 25))]
            noise = random.choice([0, 1, 3, 20])
            moved = sorted(ids, key=lambda name: ids.index(name) + random.gauss(0, noise))
            self.old[query], self.new[query] = ids, [name for name in moved if random.random() > 0.05]
            self.grades[query] = {name: random.randint(0, 3) for name in ids if random.random() < 0.9} | {ids[1]: 2}
            self.titles |= {name: f"Item {query}.{random.randrange(30)}" for name in ids}

    def result(self):
        exam = exam_of(*(Query(name, f"text {name}", grades) for name, grades in self.grades.items()), metric="ndcg@10")
        tops = ({name: ids[:DEPTH] for name, ids in side.items()} for side in (self.old, self.new))
        result = verdict(measured(*(searched(ranked(names=(), **top)) for top in tops), exam))
        assert result.depth == DEPTH
        no_searches = dict.fromkeys(self.old)
        cases = {case.query_id: case for case in worst_cases(result, no_searches, no_searches)[:6]}
        queries = [
            _with_cause(query, cases[query.id], self._diagnosis(cases[query.id]), []) if query.id in cases else query
            for query in result.queries
        ]
        return with_titles(result.model_copy(update={"queries": queries}), lambda _: self.titles)

    def _diagnosis(self, case):
        """What an engine adds: the ranks past the cut-off, and a sentence on the hit that was chosen."""
        old, new = self.old[case.query_id], self.new[case.query_id]
        chosen = _overtaker(case, *(Ranking(tuple(ids[:DEPTH]), ()) for ids in (old, new)))
        names = [f'"{self.titles[name]}" (id "{name}")' for name in (chosen, case.fallen[0]) if name]
        return Diagnosis(
            kind="scoring",
            subject="",
            sentence=" now ranks above ".join(names) + "." if chosen else "Unsettled.",
            ranks={name: new.index(name) + 1 for name in case.fallen if name in new},
            looked_at=LOOKED_AT,
            breakdowns=[],
        )

    def ranks_of(self, name):
        """Of the one hit that a reader can take this name for. A document that is not found comes last."""
        title, query, given_id, grade = re.fullmatch(
            r'"(Item (\d+)\.\d+)"(?: \(id "(.+)"\))?(?: \((.+)\))?', name
        ).groups()
        hits = {*self.old[query][:DEPTH], *self.new[query][:DEPTH]}
        [document] = [hit for hit in hits if self.titles[hit] == title and given_id in (None, hit)]
        real = self.grades[query].get(document)
        assert grade in (None, "unjudged" if real is None else f"grade {real}"), name
        return [ids.index(document) + 1 if document in ids else 1000 for ids in (self.old[query], self.new[query])]

    def check(self, claim):
        before, after = self.ranks_of(claim["subject"])
        if claim["object"]:
            was, now = self.ranks_of(claim["object"])
            for passer in filter(None, [claim["subject"], claim["second"]]):
                before, after = self.ranks_of(passer)
                assert before > was and after < now, claim[0]
            return
        assert (after > before) if claim["verb"] == "fell" else (after < before), claim[0]
        assert before == int(claim["before"]) if claim["before"] else before > int(claim["was_past"]), claim[0]
        assert after == int(claim["after"]) if claim["after"] else after > int(claim["is_past"]), claim[0]


def text_of(markup):
    return html.unescape(re.sub(r"<[^>]+>", "", re.sub(r"</?code>", '"', markup))).replace('""', '"')


def outputs(result):
    page = "".join(page_parts(result))
    data = json.loads(re.search(r'<script id="data"[^>]*>(.*?)</script>', page, re.DOTALL)[1])
    return {
        "comment": text_of(cmarkgfm.github_flavored_markdown_to_html(render_markdown(result))),
        "terminal": render_text(result),
        "page": text_of(re.sub(r"(?s)<(script|style).*?</\1>", "", page)),
        "page's data": "\n".join(sentence for query in data["queries"] for sentence in query.get("story", ())),
    }


def test_every_claim_about_ranks_is_true_of_the_rankings():
    found = Counter()
    for seed in range(100):
        world = World(seed)
        for output, text in outputs(world.result()).items():
            claims = list(CLAIM.finditer(text))
            assert len(claims) == len(re.findall(r"overtook|ranks above|(?:fell|rose) from (?:rank|outside)", text))
            for claim in claims:
                world.check(claim)
                found[output, claim["verb"]] += 1
    for output in ("comment", "terminal", "page", "page's data"):
        assert min(found[output, "fell"], found[output, "now ranks above"]) >= 20, found
    for output in ("comment", "page's data"):
        assert min(found[output, "overtook"], found[output, "rose"]) >= 100, found


def test_a_story_has_the_cause_after_its_fall_and_a_gain_opens_with_what_rose():
    seen = Counter()
    for seed in range(10):
        result = World(seed).result()
        for query in result.improvements:
            assert " rose from " in wording.story(query, result)[0]
            seen["better"] += 1
        for query in result.regressions:
            story = wording.story(query, result)
            assert ("The cause was not examined." in story) == (query.cause is None)
            seen["examined" if query.cause else "not examined"] += 1
            if query.cause:
                assert sum(" fell from " in told for told in story[: story.index(query.cause.sentence)]) == 1
    assert min(seen[kind] for kind in ("better", "examined", "not examined")) >= 5, seen
