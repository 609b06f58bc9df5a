"""Links from the page's sentences to its table of queries. templates/report_address.js reads them."""

from collections.abc import Iterable
from typing import TypedDict
from urllib.parse import quote, urlencode

from gate.model.result import Finding, QueryResult, Result
from gate.safe_text import for_reading


class Group(TypedDict):
    name: str
    ids: list[str]


class Links:
    """Remembers each group that it links to, for the page's data."""

    COUNTING_FALLS = ("mean", "regressed_share")  # rules whose findings lead to every query that got worse

    def __init__(self, result: Result) -> None:
        self._result = result
        self.groups: dict[str, Group] = {}

    def query(self, query_id: str) -> str:
        return _address(q=query_id)

    def segment(self, name: str) -> str:
        return _address(segment=name, show="all", q="")

    def group(self, key: str, name: str, queries: Iterable[QueryResult], order: str = "ascending") -> str:
        return self._group(key, name, [query.id for query in queries], order)

    def better(self) -> str:
        return self.group("better", "Queries that got better", self._result.improvements, "descending")

    def worse(self) -> str:
        return self.group("worse", "Queries that got worse", self._result.regressions)

    def findings(self, findings: list[Finding]) -> str:
        """To the queries of one rule's findings. Empty if they name none."""
        first, ids = findings[0], [finding.query for finding in findings if finding.query]
        key = "-".join(filter(None, [first.level, first.rule, first.exam]))
        verb = "fails" if first.level == "fail" else "warns of"
        return self._group(key, f"Queries that {first.rule} {verb}", ids) if ids else ""

    def finding(self, finding: Finding) -> str:
        """To its query, or to those that its rule counts. Empty if there are none."""
        result = self._result
        if finding.query:
            return self.query(finding.query) if result.queries else ""
        if finding.rule in self.COUNTING_FALLS and result.regressions:
            return self.worse()
        if finding.rule == "needs_judgments" and result.decisive_hits:
            return self._group("to-grade", "Queries with hits to grade", [hit.query for hit in result.decisive_hits])
        return _address(q="") if finding.rule == "churn" and result.queries else ""

    def _group(self, key: str, name: str, ids: list[str], order: str = "ascending") -> str:
        known = self.groups[key]["ids"] if key in self.groups else []
        members = list(dict.fromkeys(known + ids))
        self.groups[key] = {"name": for_reading(name), "ids": members}
        return _address(group=key, show="all", order=order, q=members[0] if len(members) == 1 else "")


def _address(**view: str) -> str:
    return "#" + urlencode(view, quote_via=quote)
