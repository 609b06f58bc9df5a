"""What a pull request changes in the exam, in words."""

from collections.abc import Iterator
from dataclasses import replace

from gate.judgments.exam import Exam
from gate.judgments.weights import WEIGHT_COLUMN
from gate.model.query import Query
from gate.model.words import counted
from gate.policy.rule import Rule


def exam_edits(old: Exam, new: Exam) -> Iterator[str]:
    both = (query for exam in (old, new) for query in exam.queries.values())
    secrets = {name for query in both if query.holdout for name in (query.id, query.text)}

    def described(rule: Rule) -> str:
        demand = "A holdout query must meet" if secrets.intersection(rule.named_queries) else rule.demand()
        return f"the {'blocking' if rule.level == 'fail' else 'warning'} rule that {demand[0].lower()}{demand[1:]}"

    yield from (f"removes {described(rule)}" for rule in old.policy if rule not in new.policy)
    yield from (f"adds {described(rule)}" for rule in new.policy if rule not in old.policy)
    for name, before, after in (
        ("the metrics", ", ".join(old.metrics), ", ".join(new.metrics)),
        ("the gain", old.scale.gain, new.scale.gain),
        ("relevant_from", f"{old.scale.relevant_from:g}", f"{new.scale.relevant_from:g}"),
        ("the top grade", f"{old.scale.top_grade:g}", f"{new.scale.top_grade:g}"),
        ("unjudged", old.unjudged, new.unjudged),
        ("now", old.now.isoformat(), new.now.isoformat()),
    ):
        if before != after:
            yield f"changes {name} from {before} to {after}"

    kept = [(query, new.queries[name]) for name, query in old.queries.items() if name in new.queries]
    for verb, count in (
        ("removes", len(old.queries) - len(kept)),
        ("adds", len(new.queries) - len(kept)),
        ("rewords", sum(a.text != b.text for a, b in kept)),
        ("takes the critical mark off", sum(a.critical > b.critical for a, b in kept)),
        ("puts the critical mark on", sum(a.critical < b.critical for a, b in kept)),
        ("changes the holdout mark of", sum(a.holdout != b.holdout for a, b in kept)),
        ("changes the weight of", sum(a.weight != b.weight for a, b in kept)),
        ("changes the other columns of", sum(_get_other_columns(a) != _get_other_columns(b) for a, b in kept)),
    ):
        if count:
            yield f"{verb} {counted(count, 'query', 'queries')}"
    with_their_queries = sum(len(query.grades) for name, query in old.queries.items() if name not in new.queries)
    for verb, count in (
        ("removes", with_their_queries + sum(len(a.grades.keys() - b.grades.keys()) for a, b in kept)),
        ("adds", sum(len(b.grades.keys() - a.grades.keys()) for a, b in kept)),
        (
            "regrades",
            sum(b.grades.get(name, grade) != grade for a, b in kept for name, grade in a.grades.items()),
        ),
    ):
        if count:
            yield f"{verb} {counted(count, 'judgment', 'judgments')}"


def _get_other_columns(query: Query) -> tuple[object, ...]:
    is_weighted = query.weight is not None
    variables = {name: cell for name, cell in query.variables.items() if not (is_weighted and name == WEIGHT_COLUMN)}
    return query.segments, variables, query.notes


def added_grades(old: Exam, new: Exam) -> list[tuple[Query, str, float]]:
    """With their queries and documents. Empty if the pull request does anything else to the exam."""
    if old.queries.keys() != new.queries.keys():
        return []
    added, without = [], {}
    for name, query in new.queries.items():
        known = old.queries[name].grades
        added += [(query, document, grade) for document, grade in query.grades.items() if document not in known]
        kept = {document: grade for document, grade in query.grades.items() if document in known}
        # A filled-in to-judge.csv brings columns of its own, and new grades may reach the top of the scale.
        without[name] = replace(
            query, grades=kept, notes=old.queries[name].notes, model_labelled=old.queries[name].model_labelled
        )
    scale = replace(new.scale, top_grade=old.scale.top_grade)
    return added if replace(new, queries=without, scale=scale) == old else []
