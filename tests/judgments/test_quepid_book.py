"""Merge rules and precedence tiers of a Quepid book."""

import json

import pytest

from gate.errors import InputError
from gate.judgments.exam import read_loose_queries

HUMAN, AI = {"user_email": "rater@example.com"}, {"judge_name": "Model"}


@pytest.fixture
def read_grade(tmp_path):
    def read_book(ratings, **settings):
        judgements = [rating if isinstance(rating, dict) else {"rating": rating} for rating in ratings]
        pair = {"query_text": "sofa", "doc_id": "a", "judgements": judgements}
        (path := tmp_path / "book.json").write_text(json.dumps({"query_doc_pairs": [pair], **settings}))
        [query] = read_loose_queries(path, None, {})
        return query.grades["a"]

    return read_book


@pytest.mark.parametrize(
    ("rule", "ratings", "expected_implicit", "expected_explicit"),
    [
        (None, [3, 3, 0], 0, 0),
        ("quepid_classic", [3, 2], 2.5, 3),
        ("quepid_classic", [3, 3, 1, 0], 1, 1),
        ("mean", [3, 3, 0, 0], 1.5, 2),
        ("median", [3, 3, 2, 0], 2.5, 3),
        ("min", [3, 3, 3, 1], 1, 1),
        ("max", [0, 0, 2], 2, 2),
        ("majority", [3, 3, 2, 1, 0], 3, 3),
        ("majority", [3, 3, 1, 0, 0], 1, 1),
    ],
)
def test_merge_rule_is_applied(read_grade, rule, ratings, expected_implicit, expected_explicit):
    assert read_grade(ratings, judgement_merge_rule=rule, support_implicit_judgements=True) == expected_implicit
    assert read_grade(ratings, judgement_merge_rule=rule, scale=[0, 1, 2, 3]) == expected_explicit


def test_grade_is_rounded_to_scale_only_in_book_with_merge_rule(read_grade):
    assert read_grade([1, 3], scale=[0, 1, 3], judgement_merge_rule="mean") == 3
    assert read_grade([0, 3], scale=[0, 1, 3], judgement_merge_rule="mean") == 1
    assert read_grade([1, 3], scale=[0, 1, 3]) == 2


@pytest.mark.parametrize(
    ("tiers", "human_judgement", "expected_grade"),
    [
        (["human", "ai"], {"rating": 3}, 3),
        (["ai", "human"], {"rating": 3}, 0),
        (["human", "ai"], {"rating": 3, "unrateable": True}, 0),
        (["human"], {"rating": None}, 1),
        (None, {"rating": 4}, 2),
    ],
)
def test_first_tier_with_rating_is_selected(read_grade, tiers, human_judgement, expected_grade):
    judgements = [HUMAN | human_judgement, AI | {"rating": 0}, 2]
    assert read_grade(judgements, judgement_merge_rule="mean", judgement_merge_tiers=tiers) == expected_grade


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("judgement_merge_rule", "first"),
        ("judgement_merge_rule", "custom"),
        ("judgement_merge_rule", ["mean"]),
        ("judgement_merge_tiers", ["expert"]),
        ("weight_by_confidence", True),
    ],
)
def test_unsupported_setting_is_rejected(read_grade, key, value):
    with pytest.raises(InputError, match=rf"book\.json: {key}.*Export the ratings"):
        read_grade([1, 3], **{key: value})
