"""Rejects versions of a pull request whose requests expect other field values than their corpus has."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import orjson

from gate.corpus.merged_corpus import merge_corpora
from gate.corpus.migration import Migration
from gate.model.broken import usable
from gate.run.plan import Plan, SidePlan, plan_change
from gate.sides.change import Change


class MigratedFields:
    """The fields that `change` adds, drops or converts in its corpus, with each revision's clauses that read them."""

    def __init__(self, change: Change) -> None:
        self._change = change

    def is_consistent(self, version: Plan) -> bool:
        """Return whether `version` reads migrated fields only with clauses of the revision that its corpus is from."""
        if self._migration is None:
            return True
        baseline, candidate, edited = self._plan.baseline, self._plan.candidate, version.candidate
        assert isinstance(baseline, SidePlan) and isinstance(candidate, SidePlan) and isinstance(edited, SidePlan)
        digest = edited.side.corpus.digest if edited.side.corpus else None
        if candidate.side.corpus and digest == candidate.side.corpus.digest:
            revision, fields = candidate, self._migration.fields - self._migration.added_fields
        elif baseline.side.corpus and digest == baseline.side.corpus.digest:
            revision, fields = baseline, self._migration.fields - self._migration.dropped_fields
        else:
            return not self._migration.fields  # some files of the corpus are migrated and others are not
        if not fields:
            return True
        pattern = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, sorted(fields)))})(?!\w)")
        return all(
            set(find_clauses(orjson.loads(search.request), pattern))
            <= set(find_clauses(orjson.loads(revision.searches[query_id].request), pattern))
            for query_id, search in edited.searches.items()
            if query_id in revision.searches and search.request != revision.searches[query_id].request
        )

    @cached_property
    def _plan(self) -> Plan:
        return plan_change(self._change).own

    @cached_property
    def _migration(self) -> Migration | None:
        baseline, new_corpus = usable(self._change.baseline), self._change.candidate.corpus
        if not (baseline and baseline.corpus and new_corpus) or baseline.corpus.digest == new_corpus.digest:
            return None
        if not new_corpus.edit_since(baseline.corpus).edited or not isinstance(self._plan.baseline, SidePlan):
            return None
        return merge_corpora(baseline.corpus, new_corpus).migration


def find_clauses(node: Any, field_pattern: re.Pattern[str]) -> Iterator[bytes]:
    """Yield, as JSON, each smallest part of the request `node` that names a field together with its arguments."""
    if isinstance(node, str):
        if field_pattern.search(node):
            yield orjson.dumps(node)
    elif isinstance(node, list):
        for item in node:
            yield from find_clauses(item, field_pattern)
    elif isinstance(node, dict):
        # In `{"field": "price", "factor": 2}` and in a script with `params`, the arguments are the name's siblings.
        if any(isinstance(node.get(key), str) and field_pattern.search(node[key]) for key in ("field", "source")):
            yield orjson.dumps(node, option=orjson.OPT_SORT_KEYS)
            return
        for key, value in node.items():
            if field_pattern.search(key):
                yield orjson.dumps({key: value}, option=orjson.OPT_SORT_KEYS)
            else:
                yield from find_clauses(value, field_pattern)
