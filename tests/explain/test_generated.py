"""A few pull requests of `make bench-causes`. Who is guilty and who helps is as its independent truth found."""

from itertools import combinations

import pytest

from benchmarks.causes.datasets import FOLDER
from benchmarks.causes.generator import SETUPS, PullRequest
from benchmarks.causes.scoring import try_out


@pytest.mark.parametrize("setup", SETUPS, ids=lambda setup: f"{setup.collection.name}-{setup.engine}")
def test_any_two_edits_of_different_slots_can_be_made_together_and_told_apart(setup):
    for pair in combinations(setup.pool, 2):
        if not pair[0].slot or pair[0].slot != pair[1].slot:
            files = setup.files_with(pair)
            assert tuple(edit for edit in setup.pool if edit.is_in(files)) == pair


@pytest.mark.skipif(not FOLDER.exists(), reason="needs the public collections in ../shared")
@pytest.mark.parametrize(
    ("collection", "engine", "guilty", "helpful", "neutral"),
    [
        ("cranfield", "opensearch", {"mm"}, {"stemming"}, {"title-nudge", "tie", "stop-question-words"}),
        ("cisi", "opensearch", {"title-12"}, {"fair-synonym"}, {"tie", "rewrite-1"}),
        ("cisi", "solr", {"mm", "k1-low"}, set(), {"spare-field"}),
    ],
)
def test_the_guilty_edits_are_named_and_the_patch_passes_and_keeps_the_helpful_ones(
    collection, engine, guilty, helpful, neutral, tmp_path, shared_runtime
):
    [setup] = [setup for setup in SETUPS if (setup.collection.name, setup.engine) == (collection, engine)]
    edits = [edit for edit in setup.pool if edit.name in guilty | helpful | neutral]

    outcome = try_out(PullRequest(setup, edits, guilty, helpful), tmp_path, shared_runtime)

    assert outcome.misses == []
    assert outcome.named == guilty
    assert outcome.fix_passes
    assert outcome.keeps_helpful
