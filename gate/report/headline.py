"""A result in one line of plain words, which also has to fit a commit status."""

from gate.model.result import Result
from gate.model.words import capitalised, counted
from gate.report import movement
from gate.report.unjudged import awaits_a_reviewer

_QUERY_RULES = frozenset({"per_query", "critical", "zero_results"})
_FALL_RULES = _QUERY_RULES | {"mean", "regressed_share"}
# For a failure that is no fall, or that no visible query's score shows. The first that applies is used.
_FAILURES = {
    "baseline_broken": "the base branch's search could not be measured",
    "unmeasured_change": "part of this change could not be measured",
    "zero_results": "queries that had hits now return none",
    "critical": "a critical query loses its best hits",
    "expect": "a query does not return the hits expected of it",
    "mean": "search scores lower than the policy allows",
    "irrelevant_hits": "search returns more irrelevant hits",
    "churn": "more rankings change than the policy allows",
    "performance": "search does not meet its performance budget",
    "pinned": "a pinned setting does not have its value",
    "parity": "the two engines rank differently",
    "rerank": "reranking does not gain enough",
}


def headline(result: Result) -> str:
    if result.verdict == "error":
        return "Could not measure this change"
    if result.accepted:
        return f"Accepted: {_failure(result)}"
    return capitalised(_failure(result)) if result.verdict == "fail" else f"Passed: {_pass(result)}"


def _failure(result: Result) -> str:
    if awaits_a_reviewer(result):
        return "needs a check of its new grades"
    if result.is_open:
        return "needs judgments for hits that no one has graded"
    own = [finding for finding in result.findings if finding.level == "fail" and not finding.exam]
    if not own and any(finding.exam for finding in result.findings):
        return "it fails with the base branch's judgments and policy"
    if own and all(finding.corpus for finding in own):
        return "it fails on the base branch's corpus"
    rules = {finding.rule for finding in own}
    if rules & _FALL_RULES:
        failing = {finding.query for finding in own if finding.rule in _QUERY_RULES}
        worse = {query.id for query in result.regressions}
        worse |= {query.id for query in result.queries if query.id in failing and query.candidate.metrics}
        if worse:
            return f"{_search_gets(result)} worse for {_share(len(worse), result)}"
    return next((words for rule, words in _FAILURES.items() if rule in rules), "search does not meet the policy")


def _pass(result: Result) -> str:
    if not result.measured:
        return "this change does not affect search"
    means = result.metrics.get(result.main_metric)
    if means is None:
        return movement.summary(result)
    if means.baseline is None:
        return "there is no baseline to compare"
    better, worse = len(result.improvements), len(result.regressions)
    if better:
        others = f", and worse for {worse:,}" if worse else ""
        return f"{_search_gets(result)} better for {_share(better, result)}{others}"
    if worse:
        return f"{_search_gets(result)} worse for {_share(worse, result)}, which the policy allows"
    return "no judged query gets better or worse"


def _search_gets(result: Result) -> str:
    return "search probably gets" if result.estimate else "search gets"


def _share(count: int, result: Result) -> str:
    judged = sum(bool(query.candidate.metrics) for query in result.queries)
    noun = "query" if judged == len(result.queries) else "judged query"
    return f"{count:,} of {counted(judged, noun, noun.replace('query', 'queries'))}"
