"""Causes in fuzzy matching: a word of the query matches, or has stopped matching, a word that is spelt otherwise."""

import re
from difflib import get_close_matches
from typing import NamedTuple

from gate.explain.analysis import indexed_text
from gate.explain.evidence import Evidence, View
from gate.explain.mechanism import Mechanism
from gate.explain.shares import Share
from gate.model.search import Search
from gate.safe_text import quoted

_FUZZY = re.compile(rb'"fuzz(y|iness)"|\w~')
_LEAST_LIKENESS = 0.5


class _NearMatch(NamedTuple):
    word: str  # the query's
    field: str
    share: Share


def may_be_fuzzy(search: Search) -> bool:
    return bool(_FUZZY.search(search.request))


def fuzzy_cause(evidence: Evidence) -> Mechanism | None:
    """Only where the two documents would be in the other order without the near matches that came or went."""
    before, after, fallen, overtaker = evidence.before, evidence.after, evidence.fallen, evidence.overtaker
    if overtaker and after.matches(fallen) and (found := _decisive(after, before, overtaker, fallen)):
        sentence = (
            f"With fuzziness, {quoted(found.word)} now matches {_word(after, overtaker, found)} in "
            f"{evidence.names[overtaker]}, which puts it above {evidence.names[fallen]}."
        )
        return Mechanism("fuzzy", "", sentence)
    if found := _decisive(before, after, fallen, overtaker):
        sentence = (
            f"{quoted(found.word)} had matched {_word(before, fallen, found)} in {evidence.names[fallen]} "
            "by fuzziness, and no longer does."
        )
        return Mechanism("fuzzy", "", sentence)
    return None


def _decisive(view: View, other: View, document: str, rival: str | None) -> _NearMatch | None:
    """The best of the near matches that only `view` has, if they are what keeps the document above its rival."""
    if not may_be_fuzzy(view.search):
        return None
    shares = [share for share in view.shares.get(document, ()) if not share.is_factor]
    # A near match that the other side lacks because it no longer searches the field is no matter of fuzziness.
    if may_be_fuzzy(other.search) and _fuzziness(view.search) == _fuzziness(other.search):
        return None
    known = {(share.field, share.terms) for share in other.shares.get(document, ())}
    near = [found for share in shares if (share.field, share.terms) not in known and (found := _near(view, share))]
    if not near or not (whole := sum(share.value for share in shares)):
        return None
    without = (view.score(document) or 0) * (1 - sum(found.share.value for found in near) / whole)
    is_decisive = not other.matches(document) or without <= (view.score(rival or "") or 0)
    return max(near, key=lambda found: found.share.value) if is_decisive else None


def _fuzziness(search: Search) -> list[bytes]:
    return re.findall(rb'"(?:fuzz\w+|prefix_length|max_expansions|transpositions)":\s*[^,}]+|~\d*', search.request)


def _near(view: View, share: Share) -> _NearMatch | None:
    if not share.field or len(share.terms) != 1:
        return None
    tokens = {token.text: token for token in view.query_tokens(share.field) or ()}
    if share.terms[0] in tokens or not (close := get_close_matches(share.terms[0], tokens, 1, _LEAST_LIKENESS)):
        return None
    token = tokens[close[0]]
    return _NearMatch(view.text[token.start : token.end], share.field, share)


def _word(view: View, document: str, found: _NearMatch) -> str:
    """As the document spells it, where its text is at hand."""
    [term], text = found.share.terms, indexed_text(view.sources.get(document, {}), found.field)
    tokens = view.index.explainer.analyze(found.field, text, as_query=False) if text else None
    return quoted(next((text[token.start : token.end] for token in tokens or () if token.text == term), term))
