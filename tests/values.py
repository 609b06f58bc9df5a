"""Exams and measurements, made by hand, for verdicts that need no engine."""

from datetime import UTC, datetime

from gate.judgments.exam import Exam
from gate.model.query import Query
from gate.model.result import Provenance
from gate.model.search import Ranking
from gate.policy import DEFAULT_POLICY
from gate.policy.scores import drop_redundant_weighted_rules
from gate.run.decide import decide
from gate.run.measurement import Measurement, Measurements, Rebuild, Saved, Searched
from gate.run.result import build_result
from gate.scoring.metrics import Scale

GRADES = {"best": 3, "fair": 1, "bad": 0}
RIGHT, WRONG = ("best", "fair", "bad"), ("bad", "fair", "best")
NAMES = [f"q{number}" for number in range(20)]


def exam_of(*queries, policy=DEFAULT_POLICY, metric="ndcg@3"):
    """By default, 20 queries with the same three judged documents."""
    queries = queries or [Query(name, f"text {name}", GRADES) for name in NAMES]
    rules = tuple(rule.with_main_metric(metric) for rule in policy)
    if not any(query.weight for query in queries):
        rules = drop_redundant_weighted_rules(rules)
    return Exam({query.id: query for query in queries}, (metric,), Scale(), datetime(2026, 1, 1, tzinfo=UTC), rules, "")


def ranked(default=RIGHT, names=NAMES, **exceptions):
    """None leaves a query out."""
    chosen = dict.fromkeys(names, default) | exceptions
    return {name: Ranking(tuple(ids), (1.0,) * len(ids)) for name, ids in chosen.items() if ids is not None}


def searched(default=RIGHT, **facts):
    return Searched(default if isinstance(default, dict) else ranked(default), **facts)


def saved(default=RIGHT, name="old.run", **exceptions):
    return Saved(name, ranked(default, **exceptions))


def measured(baseline, candidate, exam=None, **facts):
    if isinstance(baseline, Saved):
        baseline, facts = facts.pop("filling", None), facts | {"baseline_run": baseline}
    facts["rebuilds"] = tuple(Rebuild(*rankings) for rankings in facts.get("rebuilds", ()))
    return Measurement(exam or exam_of(), candidate, baseline, **facts)


def verdict(own, *others, base_exam=None):
    measurements = Measurements(own.exam, base_exam or own.exam, own, others)
    return build_result(measurements, decide(measurements), [], Provenance())
