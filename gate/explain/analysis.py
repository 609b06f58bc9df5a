"""Causes in text analysis: a word of the query, or of a document, gives other tokens than it did."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from gate.corpus.text import strings_in
from gate.engines.explanation import Token
from gate.explain.evidence import Evidence, View, listed
from gate.explain.mechanism import Mechanism
from gate.explain.shares import Share, figure
from gate.model.result import CauseKind
from gate.safe_text import quoted

_WORDS_TRIED = 3
_LEAST_LOSS = 1 / 3  # of the greatest: a word that cost less is not the cause
_LONGEST_TEXT = 20_000

Span = tuple[int, int]


def analysis_cause(evidence: Evidence) -> Mechanism | None:
    """Looks at the words by which the fallen document lost most ground."""
    before, after, fallen, overtaker = evidence.before, evidence.after, evidence.fallen, evidence.overtaker
    losses: dict[tuple[str, Span], float] = defaultdict(float)
    for view, sign in ((before, 1), (after, -1)):
        for document, side in ((fallen, 1), (overtaker, -1)):
            for share in view.shares.get(document or "", ()):
                spans = _spans(view, share)
                for span in spans:
                    losses[share.field or "", span] += sign * side * share.value / len(spans)
    suspects = sorted((word for word, loss in losses.items() if loss > 0), key=lambda word: -losses[word])
    if after.matches(fallen):
        suspects = [word for word in suspects if losses[word] >= losses[suspects[0]] * _LEAST_LOSS]
    # A document that no longer matches loses all of its words at once, so their order says nothing.
    for field, span in suspects[: _WORDS_TRIED if after.matches(fallen) else None]:
        old, new = (view.query_tokens(field) for view in (before, after))
        if old is None or new is None:
            continue
        old, new = _within(old, span), _within(new, span)
        if _texts(old) != _texts(new):
            return _of_query(before.text[slice(*span)], field, old, new, _effect(evidence, field, span))
        for document in filter(None, (fallen, overtaker)):
            if found := _of_document(evidence, document, field, _texts(old)):
                return found
    return None


def indexed_text(source: Mapping[str, Any], field: str) -> str:
    """A sub-field's text is its parent's. A field that others are copied to has none of its own."""
    return " ".join(strings_in([source.get(field, source.get(field.partition(".")[0], source))]))[:_LONGEST_TEXT]


def _spans(view: View, share: Share) -> set[Span]:
    """Where the query has the words that this share scores."""
    tokens = (view.query_tokens(share.field) or []) if share.field else []
    return {(token.start, token.end) for token in tokens if token.text in share.terms}


def _effect(evidence: Evidence, field: str, span: Span) -> str:
    """What became of this word's score in the document where it moved most against the fallen one."""

    def score(view: View, document: str) -> float:
        shares = view.shares.get(document, ())
        return sum(share.own_value for share in shares if share.field == field and span in _spans(view, share))

    if not evidence.after.matches(evidence.fallen):
        return f"{evidence.names[evidence.fallen]} no longer matches the query."
    moves = {name: (score(evidence.before, name), score(evidence.after, name)) for name in evidence.names}
    document = max(moves, key=lambda name: (moves[name][0] - moves[name][1]) * (1 if name == evidence.fallen else -1))
    (was, now), name = moves[document], evidence.names[document]
    if not (was and now):
        return f"It {'now' if now else 'no longer'} matches {name} there."
    return f"It gives {name} {figure(now)} (was {figure(was)})."


def _within(tokens: Sequence[Token], span: Span) -> list[Token]:
    return [token for token in tokens if token.start < span[1] and span[0] < token.end]


def _texts(tokens: Sequence[Token]) -> list[str]:
    return sorted({token.text for token in tokens})


def _of_query(word: str, field: str, old: Sequence[Token], new: Sequence[Token], effect: str) -> Mechanism:
    place = f"in {quoted(field)}"
    if not new:
        return Mechanism("stop_word", "", f"{quoted(word)} is now dropped as a stop word {place}. {effect}")
    if not old:
        return Mechanism("stop_word", "", f"{quoted(word)} was a stop word {place}, and is now searched. {effect}")
    sentence = (
        f"{quoted(word)} was searched as {listed(_texts(old))} {place}, and now as {listed(_texts(new))}. {effect}"
    )
    return Mechanism("synonym" if _is_about_synonyms(old, new) else "analysis", "", sentence)


def _is_about_synonyms(old: Sequence[Token], new: Sequence[Token]) -> bool:
    """A stemmer that changes also changes the synonyms' tokens, and then the word's own too."""
    synonyms, own = (
        [_texts([t for t in side if t.is_synonym == wanted]) for side in (old, new)] for wanted in (True, False)
    )
    return synonyms[0] != synonyms[1] and (own[0] == own[1] or not all(own) or not all(synonyms))


def _of_document(evidence: Evidence, document: str, field: str, terms: Sequence[str]) -> Mechanism | None:
    before, after = evidence.before, evidence.after
    source = before.sources.get(document)
    if source is None or source != after.sources.get(document):
        return None
    text = indexed_text(source, field)
    old, new = (view.index.explainer.analyze(field, text, as_query=False) or [] for view in (before, after))
    for token in (token for token in [*old, *new] if token.text in terms):
        was, now = (_within(tokens, (token.start, token.end)) for tokens in (old, new))
        if (token.text in _texts(was)) != (token.text in _texts(now)):
            word = quoted(text[token.start : token.end])
            then, since = (listed(_texts(tokens)) or "nothing" for tokens in (was, now))
            sentence = (
                f"In {evidence.names[document]}, {word} was indexed as {then} in {quoted(field)}, "
                f"and now as {since}. The query looks for {quoted(token.text)}."
            )
            kind: CauseKind = (
                "stop_word" if not (was and now) else "synonym" if _is_about_synonyms(was, now) else "analysis"
            )
            return Mechanism(kind, "", sentence)
    return None
