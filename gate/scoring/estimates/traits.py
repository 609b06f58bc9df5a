"""Traits of hits, derived from every field of their documents, and how unevenly two groups of hits have them."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain, combinations_with_replacement
from math import log
from statistics import median_low
from typing import NamedTuple

from gate.model.query import DocumentText, FieldValue
from gate.safe_text import quoted
from gate.scoring.estimates.terms import split_words

_SIGNIFICANCE_LEVEL = 0.05
_MIN_RATE_RATIO = 3
_MAX_UNSEEN_RATE = 0.02
_MAX_TRAITS_PER_FAMILY = 12
_MAX_FIELD_COUNT = 200
_MAX_KEYWORD_LENGTH = 60
_RANGE_BOUND_COUNT = 20
_REQUIRED_VALUE_SHARE = 0.8  # A value that this share of the reference has may be one that a filter requires.
_TERM_REPEAT_COUNTS = (2, 3, 6)
_ISO_DATE = re.compile(r"(\d{4})-(\d\d)-(\d\d)")
_NUMBER = re.compile(r"-?\d{1,20}(\.\d+)?")


class RankedHit(NamedTuple):
    query_id: str
    query_text: str
    document_id: str
    ranking: tuple[str, ...]  # The baseline's if it has the document, or else the candidate's.
    is_holdout: bool


@dataclass(frozen=True)
class Trait:
    description: str  # Completes "N hits ...".
    matches: Callable[[RankedHit], bool]
    family_size: int  # The number of traits that it was selected from, for the Bonferroni correction.


@dataclass(frozen=True)
class Contrast:
    """Two groups of hits, of which `target` may have traits that `reference` lacks."""

    target: Sequence[RankedHit]
    reference: Sequence[RankedHit]

    def compute_enrichment(self, target_count: int, reference_count: int) -> float:
        """Return the G-test's log-likelihood ratio for a trait's counts, or 0 under _MIN_RATE_RATIO."""
        target_size, reference_size = len(self.target), len(self.reference)
        if not target_count or target_count * reference_size < _MIN_RATE_RATIO * reference_count * target_size:
            return 0.0
        pooled_rate = (target_count + reference_count) / (target_size + reference_size)
        cells = (
            (target_count, target_size * pooled_rate),
            (reference_count, reference_size * pooled_rate),
            (target_size - target_count, target_size * (1 - pooled_rate)),
            (reference_size - reference_count, reference_size * (1 - pooled_rate)),
        )
        return sum(observed * log(observed / expected) for observed, expected in cells if observed)

    def is_significant(self, enrichment: float, reference_count: int, family_size: int) -> bool:
        """Return whether a trait, the best of `family_size`, sets its hits apart.

        Where the reference shows few values, as of a boolean, one that it never has is outside its support. That
        holds for a single hit, however many other hits the target has.
        """
        if not reference_count and family_size <= _MAX_UNSEEN_RATE * len(self.reference):
            return True
        return enrichment >= log(family_size / _SIGNIFICANCE_LEVEL)


def iter_traits(contrast: Contrast, documents: Mapping[str, DocumentText]) -> Iterator[Trait]:
    """Yield the traits that may be enriched in `contrast.target`, the plainest first. The caller tests each one."""
    hits = chain(contrast.target, contrast.reference)
    field_counts = Counter(chain.from_iterable(documents[hit.document_id].fields for hit in hits))
    fields = [_FieldTraits(name, contrast, documents) for name, _ in field_counts.most_common(_MAX_FIELD_COUNT)]
    for field_traits in fields:
        yield from field_traits.iter_value_traits()
    is_copy = partial(_has_duplicate, lambda document: document.fields, documents)
    yield Trait("are copies of another hit of their query", is_copy, 1)
    for field_traits in fields:
        yield from field_traits.iter_text_traits()


@dataclass
class _FieldTraits:
    name: str
    contrast: Contrast
    documents: Mapping[str, DocumentText]
    _word_counts_by_id: dict[str, Counter[str]] = field(default_factory=dict)

    def iter_value_traits(self) -> Iterator[Trait]:
        name = quoted(self.name)
        # A field that few hits have shows few of its values, so an unseen value in it is less surprising.
        present_count = sum(bool(self._get_values(hit)) for hit in self.contrast.reference)
        sparsity = len(self.contrast.reference) // max(present_count, 1)
        yield Trait(f"have no {name}", lambda hit: not self._get_values(hit), 2)
        for keyword, family_size in _iter_enriched_labels(self._get_keywords, self.contrast):
            yield Trait(f"have {self._quote_value(keyword)}", partial(self._has_value, keyword), family_size * sparsity)
        yield Trait(f"have a value in {name}", lambda hit: bool(self._get_values(hit)), 2)
        yield from self._iter_range_traits()
        yield Trait(f"have an unusual value in {name}", self._has_unusual_value, _MAX_TRAITS_PER_FAMILY)
        for keyword, count in self._reference_keyword_counts.most_common(_MAX_TRAITS_PER_FAMILY):
            if count >= _REQUIRED_VALUE_SHARE * len(self._reference_hits_by_id):
                description = f"lack {self._quote_value(keyword)}"
                yield Trait(description, partial(self._lacks_value, keyword), _MAX_TRAITS_PER_FAMILY)

    def iter_text_traits(self) -> Iterator[Trait]:
        name = quoted(self.name)
        is_duplicate = partial(_has_duplicate, lambda document: document.fields.get(self.name), self.documents)
        yield Trait(f"have the same {name} as another hit of their query", is_duplicate, _MAX_TRAITS_PER_FAMILY)
        if not any(isinstance(value, str) for hit in self.contrast.target for value in self._get_values(hit)):
            return
        for repeat_count in _TERM_REPEAT_COUNTS:
            description = f"repeat their query's terms {repeat_count} times or more in {name}"
            yield Trait(description, partial(self._repeats_query, repeat_count), _MAX_TRAITS_PER_FAMILY)
        for word, family_size in _iter_enriched_labels(self._count_words, self.contrast):
            yield Trait(f"have the word {quoted(word)} in {name}", partial(self._has_word, word), family_size)

    def _get_values(self, hit: RankedHit) -> tuple[FieldValue, ...]:
        return self.documents[hit.document_id].fields.get(self.name, ())

    def _quote_value(self, value: FieldValue) -> str:
        return quoted(f"{self.name}: {str(value).lower() if isinstance(value, bool) else value}", 120)

    def _lacks_value(self, value: FieldValue, hit: RankedHit) -> bool:
        return value not in self._get_values(hit)

    def _has_value(self, value: FieldValue, hit: RankedHit) -> bool:
        return value in self._get_values(hit)

    def _get_keywords(self, hit: RankedHit) -> Collection[FieldValue]:
        return [one for one in self._get_values(hit) if not isinstance(one, str) or len(one) <= _MAX_KEYWORD_LENGTH]

    @cached_property
    def _reference_hits_by_id(self) -> dict[str, RankedHit]:
        return {hit.document_id: hit for hit in self.contrast.reference}

    @cached_property
    def _reference_keyword_counts(self) -> Counter[FieldValue]:
        return Counter(chain.from_iterable(map(self._get_keywords, self._reference_hits_by_id.values())))

    def _has_unusual_value(self, hit: RankedHit) -> bool:
        """Return whether no other reference document has one of its values, as when a filter excluded many."""
        own_count = int(hit.document_id in self._reference_hits_by_id)
        return any(self._reference_keyword_counts[keyword] == own_count for keyword in self._get_keywords(hit))

    def _get_sort_key(self, hit: RankedHit) -> float | None:
        """Return the first value as a number. An ISO 8601 date gives YYYYMMDD, and any other text None."""
        values = self._get_values(hit)
        if not values or isinstance(value := values[0], bool):
            return None
        if not isinstance(value, str):
            return float(value)
        if date := _ISO_DATE.match(value):
            return float("".join(date.groups()))
        return float(value) if _NUMBER.fullmatch(value) else None

    def _iter_range_traits(self) -> Iterator[Trait]:
        """Yield the most enriched interval of the field's numbers or dates."""
        keyed_hits = ((self._get_sort_key(hit), hit) for hit in self.contrast.target)
        if not (target := sorted((key, hit) for key, hit in keyed_hits if key is not None)):
            return
        target_keys = [key for key, _ in target]
        reference_keys = sorted(key for key in map(self._get_sort_key, self.contrast.reference) if key is not None)
        # Indexes into `target`: its quantiles, and the values just outside the reference's range.
        bounds = {len(target) * step // _RANGE_BOUND_COUNT for step in range(_RANGE_BOUND_COUNT)} | {len(target) - 1}
        if reference_keys:
            bounds |= {bisect_left(target_keys, reference_keys[0]) - 1, bisect_right(target_keys, reference_keys[-1])}
        intervals = list(combinations_with_replacement(sorted(bounds.intersection(range(len(target)))), 2))

        def score_interval(interval: tuple[int, int]) -> float:
            low, high = (target_keys[index] for index in interval)
            counts = (bisect_right(keys, high) - bisect_left(keys, low) for keys in (target_keys, reference_keys))
            return self.contrast.compute_enrichment(*counts)

        low, high = (target_keys[index] for index in max(intervals, key=score_interval))
        # A value, such as a barcode, can identify a document that only a holdout returns.
        values = [self._get_values(hit)[0] for key, hit in target if low <= key <= high and not hit.is_holdout]
        extent = f"from {quoted(str(values[0]), 30)} to {quoted(str(values[-1]), 30)}" if values else "in a rare range"
        sparsity = len(self.contrast.reference) // max(len(reference_keys), 1)
        is_outside_reference = reference_keys and (high < reference_keys[0] or low > reference_keys[-1])
        yield Trait(
            f"have {quoted(self.name)} {extent}",
            lambda hit: (key := self._get_sort_key(hit)) is not None and low <= key <= high,
            (2 if is_outside_reference else len(intervals)) * sparsity,
        )

    def _count_words(self, hit: RankedHit) -> Counter[str]:
        if (word_counts := self._word_counts_by_id.get(hit.document_id)) is None:
            texts = (value for value in self._get_values(hit) if isinstance(value, str))
            word_counts = self._word_counts_by_id[hit.document_id] = Counter(split_words(" ".join(texts)))
        return word_counts

    def _has_word(self, word: str, hit: RankedHit) -> bool:
        return word in self._count_words(hit)

    def _repeats_query(self, repeat_count: int, hit: RankedHit) -> bool:
        """Return whether most of the query's terms occur `repeat_count` times. Stop words alone do not."""
        word_counts = self._count_words(hit)
        term_counts = [word_counts.get(term, 0) for term in split_words(hit.query_text)]
        return bool(term_counts) and median_low(term_counts) >= repeat_count


def _has_duplicate(
    get_content: Callable[[DocumentText], object], documents: Mapping[str, DocumentText], hit: RankedHit
) -> bool:
    content = get_content(documents[hit.document_id])
    other_ids = (other for other in hit.ranking if other != hit.document_id and other in documents)
    return bool(content) and any(get_content(documents[other]) == content for other in other_ids)


def _iter_enriched_labels[Label: Hashable](
    get_labels: Callable[[RankedHit], Iterable[Label]], contrast: Contrast
) -> Iterator[tuple[Label, int]]:
    """Yield the most enriched of the hits' labels, each with the number of distinct labels."""
    target_counts = Counter(chain.from_iterable(map(get_labels, contrast.target)))
    reference_counts = Counter(chain.from_iterable(map(get_labels, contrast.reference)))
    family_size = len(target_counts.keys() | reference_counts.keys())
    scores = {
        label: score
        for label, count in target_counts.items()
        if (score := contrast.compute_enrichment(count, reference_counts.get(label, 0)))
    }
    for label in sorted(scores, key=scores.__getitem__, reverse=True)[:_MAX_TRAITS_PER_FAMILY]:
        if contrast.is_significant(scores[label], reference_counts[label], family_size):
            yield label, family_size
