import gzip
from random import Random

import pytest

from gate.errors import InputError
from gate.judgments.runs import Run
from gate.model.query import Query
from gate.repo.files import UnwrittenFile


def run_of(content, name="a.run"):
    return Run(UnwrittenFile(name, len(content), content))


@pytest.mark.parametrize("seed", range(12))
def test_any_layout_gives_the_order_of_trec_eval(seed):
    chance = Random(seed)
    hits = [(f"q{query}", f"é{name}", chance.randrange(9)) for query in (1, 10, 11) for name in range(30)]
    if seed % 2:
        chance.shuffle(hits)
    lines = [
        chance.choice(["", "", " ", "# note\n", "\n"]) + chance.choice([" ", "\t", "  "]).join(map(str, row))
        for row in ((query, "Q0", name, "-", score, "x") for query, name, score in hits)
    ]
    content = ["\n", "\r\n", "\r"][seed % 3].join(lines).encode(["utf-8", "utf-8-sig", "utf-16"][seed // 4])
    run = run_of(gzip.compress(content), "a.run.gz") if seed % 4 == 0 else run_of(content)
    found = run.rankings([Query(name, name) for name in ("q1", "q10", "q11")], 7).found
    assert len(found) == 3
    for query, ranking in found.items():
        expected = sorted(((score, name) for of, name, score in hits if of == query), reverse=True)[:7]
        assert list(zip(ranking.scores, ranking.ids, strict=True)) == expected


@pytest.mark.parametrize("wrong", [b"q Q0 a 1 2\nq q Q0 b 1 2 x", b"q Q0 a 1 nan x", b"q", b"q Q0 \xff 1 2 x"])
def test_a_wrong_line_far_down_a_large_file_is_named(wrong):
    good = "".join(f"q Q0 d{number} 1 2 x\n" for number in range(40_000)).encode()
    with pytest.raises(InputError, match=r"a\.run, line 40001: "):
        run_of(good + wrong)
