"""Causes in matching: the document is no longer a hit at all."""

import re
from collections.abc import Iterator
from itertools import chain

from gate.engines import kind_of
from gate.engines.explanation import ScoreTree
from gate.explain.evidence import Evidence, listed
from gate.explain.mechanism import Mechanism
from gate.safe_text import quoted

_TOO_FEW = re.compile(r"Failure to match minimum number of optional clauses: (\d+)")
_CLAUSE = re.compile(r"(?P<verb>no match on required|match on prohibited) clause \((?P<clause>.*)\)$", re.S)
_ONE_TERM = re.compile(r"\(*[\w.]+:(\w+)(?:\)|[\^~][\d.]+)*")
_NOT_NEAR = re.compile(r"not in top \w+")


def matching_cause(evidence: Evidence) -> Mechanism:
    explanation, gone = (
        evidence.after.explanations[evidence.fallen],
        f"{evidence.names[evidence.fallen]} no longer matches",
    )
    if explanation.dropped_by:
        return Mechanism("matching", "a filter", f"{gone}: the filter {quoted(explanation.dropped_by)} drops it.")
    fields = evidence.before.fields_matched(evidence.fallen)
    if fields and {*fields} <= _no_longer_searched(evidence):
        sentence = f"{gone}. It had matched in {listed(fields, ' and ')}, which the request no longer searches."
        return Mechanism("matching", "a field that is no longer searched", sentence)
    if explanation.tree and (reason := next(_reasons(explanation.tree, gone), None)):
        return reason
    return Mechanism("matching", "", f"{gone}." + (f" It had matched in {listed(fields, ' and ')}." if fields else ""))


def _no_longer_searched(evidence: Evidence) -> set[str]:
    searches = evidence.before.search, evidence.after.search
    old, new = (kind_of(search.index.engine).searched_fields(search.request) for search in searches)
    # A wildcard, or the defaults of a request that names no field, may still cover them.
    return old - new if new and not any("*" in field for field in new) else set()


def _reasons(node: ScoreTree, gone: str) -> Iterator[Mechanism]:
    """The innermost first: an outer clause fails only because one inside it does."""
    inner = [list(_reasons(child, gone)) for child in node.children if not child.value]
    # Of alternatives, such as the fields of a dis_max, what one alone lacks is not the reason.
    if not node.description.startswith("No matching clause") or all(reasons[:1] == inner[0][:1] for reasons in inner):
        yield from chain.from_iterable(inner)
    if too_few := _TOO_FEW.match(node.description):
        sentence = f"{gone}: the query now needs {too_few[1]} of its clauses to match, and it has fewer."
        yield Mechanism("matching", "the minimum number of matching words", sentence)
    elif _NOT_NEAR.match(node.description):
        yield Mechanism("matching", "the vector match", f"{gone}: it is not among the nearest vectors that were found.")
    elif clause := _CLAUSE.match(node.description):
        shown = quoted(clause["clause"])
        if clause["verb"].startswith("match"):
            yield Mechanism("matching", "an excluding clause", f"{gone}: the clause {shown} excludes it.")
        elif word := _word_in_several_fields(clause["clause"]):
            sentence = f"{gone}: the query requires {quoted(word)}, and no searched field of it has that."
            yield Mechanism("matching", "a required word", sentence)
        else:
            yield Mechanism("matching", "a required clause", f"{gone}: it fails the required clause {shown}.")


def _word_in_several_fields(clause: str) -> str | None:
    """The word of a clause such as (title:lamp | (text:lamp)^2.0)."""
    terms = [_ONE_TERM.fullmatch(part) for part in clause.split(" | ")]
    words = {term and term[1] for term in terms}
    return words.pop() if len(terms) > 1 and len(words) == 1 else None
