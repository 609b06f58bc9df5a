"""Text as counted terms, by rules that need no knowledge of its language."""

import re
import string
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.intp]
Floats = NDArray[np.floating]

# Cutting words short stems nearly as well as a stemmer does, in any language whose endings change.
_STEM_LENGTH = 4
_TEXTS_AT_ONCE = 2000
_PUNCTUATION_TO_SPACE = str.maketrans(dict.fromkeys(string.punctuation, " "))
_ACCENTS = re.compile("[\u0300-\u036f]")
# Thai, Lao, Burmese, Khmer, kana, Han and Hangul, where spaces do not mark words or stems.
_UNSPACED = re.compile("([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+)")


class Bags(NamedTuple):
    """A sparse matrix: text i has the terms and counts from starts[i] up to starts[i + 1]."""

    starts: Integers
    terms: NDArray[np.int32]
    counts: Floats

    @property
    def owners(self) -> Integers:
        """The text of each entry."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def entries(self, texts: Integers) -> tuple[Integers, Integers]:
        """The positions of these texts' entries, and for each its text's position in `texts`."""
        return _spans(self.starts, texts)


def _spans(starts: Integers, chosen: Integers) -> tuple[Integers, Integers]:
    first = starts[chosen]
    lengths = starts[chosen + 1] - first
    owners = np.repeat(np.arange(len(chosen)), lengths)
    return np.arange(len(owners)) + (first - lengths.cumsum() + lengths)[owners], owners


def terms_of(word: str) -> Iterator[str]:
    """`word` is in lower case, and holds no space."""
    if word.isascii() and word.isalnum():
        yield word[:_STEM_LENGTH]
        return
    plain = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", word))).casefold()
    # Not \w, which leaves out the vowel marks of Indic scripts.
    spaced = "".join(letter if unicodedata.category(letter)[0] in "LMN" else " " for letter in plain)
    for position, part in enumerate(_UNSPACED.split(spaced)):
        if position % 2:
            yield from (part[at : at + 2] for at in range(max(len(part) - 1, 1)))
        else:
            yield from (piece[:_STEM_LENGTH] for piece in part.split())


def split_words(text: str) -> list[str]:
    """Return the words of `text` in lower case, unstemmed. Each character of an unspaced script is a word."""
    lower_text = text.lower()
    if not lower_text.isascii():
        lower_text = _UNSPACED.sub(lambda run: f" {' '.join(run[0])} ", lower_text)
    return lower_text.translate(_PUNCTUATION_TO_SPACE).split()


class Vocabulary:
    """Numbers terms in the order in which they are first seen."""

    def __init__(self) -> None:
        self._terms: dict[str, int] = defaultdict(count().__next__)
        self._words: dict[str, int] = defaultdict(count().__next__)
        self._word_starts, self._word_terms = array("q", [0]), array("q")

    def __len__(self) -> int:
        return len(self._terms)

    def count(self, texts: Sequence[str]) -> Bags:
        parts = [self._count(texts[at : at + _TEXTS_AT_ONCE]) for at in range(0, len(texts) or 1, _TEXTS_AT_ONCE)]
        sizes, terms, counts = map(np.concatenate, zip(*parts, strict=True))
        return Bags(np.concatenate([[0], sizes.cumsum()]), terms, counts)

    def _count(self, texts: Sequence[str]) -> tuple[Integers, NDArray[np.int32], Floats]:
        numbers, lengths, number_of = list[int](), [], self._words.__getitem__
        for text in texts:
            split = text.lower().split()
            numbers += map(number_of, split)
            lengths.append(len(split))
        words = np.fromiter(numbers, np.intp, len(numbers))
        # Each distinct word is analysed once.
        for word in islice(self._words, len(self._word_starts) - 1, None):
            self._word_terms.extend(map(self._terms.__getitem__, terms_of(word)))
            self._word_starts.append(len(self._word_terms))
        positions, of_word = _spans(np.array(self._word_starts), words)
        owners = np.repeat(np.arange(len(texts)), np.array(lengths, np.intp))[of_word]
        keys, counts = np.unique(owners << 32 | np.array(self._word_terms, np.intp)[positions], return_counts=True)
        sizes = np.bincount(keys >> 32, minlength=len(texts))
        return sizes, (keys & 0xFFFFFFFF).astype(np.int32), counts.astype(np.float32)
