"""From judgments and texts to draws of the unjudged hits' grades.

The text model is given a set of hits for each query, and so cannot know a hit's side, rank or score. It learns from
the judgments alone. The rankings serve only to find groups of hits that are unlike the judged ones.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from random import Random

import numpy as np
from numpy.typing import NDArray

from gate.model.query import DocumentText, Query
from gate.scoring.estimates.adjustment import apply_group_effects, apply_model_labels
from gate.scoring.estimates.draws import GradeDraws
from gate.scoring.estimates.features import across_queries, within_query
from gate.scoring.estimates.model import GradeModel, compute_seed
from gate.scoring.estimates.shift import RankedQuery
from gate.scoring.estimates.similarity import TextSpace
from gate.scoring.estimates.terms import Floats

_DRAWS, _DRAWS_FOR_MANY_QUERIES, _MANY_QUERIES = 200, 100, 500
_MOST_LEVELS = 5
_QUERIES_AT_ONCE = 50
_MOST_TRAINING_PAIRS = 5000
_MOST_JUDGED_IN_QUERY = 100
_MIN_HUMAN_GRADES_IN_QUERY = 5
_MOST_GRADES_OF_DOCUMENT = 30
# A pool has only hits that an engine liked. Other queries' documents show the model what an unrelated one looks like.
_UNRELATED_IN_QUERY = 4


class Estimator:
    def __init__(self, queries: Iterable[Query], unrelated_grade: float = 0) -> None:
        self._unrelated_grade = unrelated_grade
        self._queries = sorted((query for query in queries if query.grades), key=lambda query: compute_seed(query.id))
        self._positions = {query.id: position for position, query in enumerate(self._queries)}
        self._judged = [_some_judged(query) for query in self._queries]
        pairs = np.cumsum([len(judged) for judged in self._judged])
        self._training = range(min(int(np.searchsorted(pairs, _MOST_TRAINING_PAIRS)) + 1, len(pairs)))
        self._sample = list(dict.fromkeys(name for query in self._training for name in self._judged[query]))

    def documents_needed(self, unjudged: Mapping[str, Collection[str]]) -> set[str]:
        judged = (self._judged[self._positions[name]] for name in unjudged)
        return set(self._sample).union(*judged, *unjudged.values())

    def share_with_text(self, texts: Mapping[str, DocumentText]) -> float:
        return sum(name in texts for name in self._sample) / len(self._sample)

    def draw(
        self,
        unjudged: Mapping[str, Collection[str]],
        texts: Mapping[str, DocumentText],
        rankings: Mapping[str, tuple[tuple[str, ...], tuple[str, ...]]] | None = None,
    ) -> dict[str, GradeDraws]:
        """By query id. A hit with no text gets no estimate, and none does if all texts have one grade.

        `unjudged` may have model-labelled hits. `rankings` has each query's baseline and candidate ranking.
        """
        sample = [name for name in self._sample if name in texts]
        pairs = _Pairs(self._queries, self._judged, sample, texts)
        examples, grades = [], list[float]()
        for query in self._training:
            known = self._queries[query].grades
            chosen = Random(query).sample(sample, min(_UNRELATED_IN_QUERY, len(sample)))
            unrelated = [name for name in chosen if name not in known]
            if judged := pairs.judged(query):
                examples.append(pairs.features(query, unrelated, are_unrelated=True))
                grades += [*(known[name] for name in judged), *(self._unrelated_grade for _ in unrelated)]
        level_grades, level_bounds = _levels(np.array(grades).clip(0))
        find_levels = level_bounds.searchsorted
        if len(level_grades) == 1:
            return {}
        draws = _DRAWS_FOR_MANY_QUERIES if len(self._queries) > _MANY_QUERIES else _DRAWS
        model = GradeModel(np.concatenate(examples), find_levels(grades), draws)
        with_text = {name: sorted(filter(texts.__contains__, hits)) for name, hits in unjudged.items()}
        wanted = [(name, hits) for name, hits in with_text.items() if hits and pairs.judged(self._positions[name])]
        found: dict[str, GradeDraws] = {}
        for start in range(0, len(wanted), _QUERIES_AT_ONCE):
            some = wanted[start : start + _QUERIES_AT_ONCE]
            features = np.concatenate([pairs.select_features(self._positions[name], hits) for name, hits in some])
            seeds = np.array([compute_seed(name, hit) for name, hits in some for hit in hits], np.uint64)
            by_query = np.split(model.sample(features, seeds), np.cumsum([len(hits) for _, hits in some])[:-1])
            found |= {
                name: GradeDraws(hits, drawn, level_grades) for (name, hits), drawn in zip(some, by_query, strict=True)
            }
        if not (found and rankings):
            return found

        def predict_levels(query_id: str, documents: Sequence[str]) -> Floats:
            return model.predict(pairs.select_features(self._positions[query_id], documents))

        ranked_queries = [
            RankedQuery(query, *rankings[query.id])
            for position, query in enumerate(self._queries)
            if query.id in rankings and pairs.judged(position)
        ]
        for ranked in ranked_queries:
            if ranked.query.id in found:
                found[ranked.query.id] = apply_model_labels(found[ranked.query.id], ranked, find_levels)
        return apply_group_effects(found, ranked_queries, texts, predict_levels, find_levels)


class _Pairs:
    """The features of a query's judged documents, and of others beside them."""

    def __init__(
        self,
        queries: Sequence[Query],
        judged: Sequence[Sequence[str]],
        sample: Sequence[str],
        texts: Mapping[str, DocumentText],
    ) -> None:
        self._queries, self._judged = queries, judged
        self._rows = {name: row for row, name in enumerate(dict.fromkeys([*sample, *texts]))}
        self._space = TextSpace([query.text for query in queries], [texts[name] for name in self._rows], len(sample))
        grades = [query.grades[name] for query, names in zip(queries, judged, strict=True) for name in names]
        self._lowest, self._highest = max(min(grades), 0), max(grades)
        share = sum(grade > self._lowest for grade in grades) / len(grades)
        self._elsewhere: dict[str, list[tuple[int, float]]] = {}
        for position, (query, names) in enumerate(zip(queries, judged, strict=True)):
            for name in filter(texts.__contains__, names):
                if len(given := self._elsewhere.setdefault(name, [])) < _MOST_GRADES_OF_DOCUMENT:
                    given.append((position, (query.grades[name] > self._lowest) - share))

    def judged(self, query: int) -> list[str]:
        return [name for name in self._judged[query] if name in self._rows]

    def select_features(self, query: int, documents: Sequence[str]) -> Floats:
        """Return the features of `documents`, which may be judged, in their order."""
        rows = {name: row for row, name in enumerate(dict.fromkeys([*self.judged(query), *documents]))}
        others = list(rows)[len(self.judged(query)) :]
        return self.features(query, others)[[rows[name] for name in documents]]

    def features(self, query: int, others: Sequence[str], *, are_unrelated: bool = False) -> Floats:
        """By document, the judged ones first."""
        judged, grades = self.judged(query), self._queries[query].grades
        documents = [*judged, *others]
        similarities = self._space.compare(query, np.array([self._rows[name] for name in documents]), len(judged))
        relevance = np.array([self._relevance(grades[name]) for name in judged], np.float32)
        # An unrelated document was picked for having a grade elsewhere, which must not count against such hits.
        votes = [
            (row, other, surprise)
            for row, name in enumerate(judged if are_unrelated else documents)
            for other, surprise in self._elsewhere.get(name, ())
            if other != query
        ]
        rows, voters, surprises = zip(*votes, strict=True) if votes else ((), (), ())
        alike = self._space.query_similarity(query, np.array(voters, np.intp))
        elsewhere = across_queries(len(documents), np.array(rows, np.intp), alike, surprises)
        return np.concatenate([within_query(similarities, relevance), elsewhere]).T

    def _relevance(self, grade: float) -> float:
        """0 for the lowest grade, and from 0.5 to 1 for the others."""
        return 0.5 + 0.5 * (grade - self._lowest) / (self._highest - self._lowest) if grade > self._lowest else 0.0


def _some_judged(query: Query) -> list[str]:
    """In an order that does not depend on the file's, which may be the order of some ranking."""
    names = sorted(query.grades.keys() - query.model_labelled)
    # Where people's grades suffice, a language model's are left out, or the estimates would repeat its errors.
    if len(names) < _MIN_HUMAN_GRADES_IN_QUERY:
        names = sorted(query.grades)
    return names if len(names) <= _MOST_JUDGED_IN_QUERY else Random(0).sample(names, _MOST_JUDGED_IN_QUERY)


def _levels(grades: NDArray[np.float64]) -> tuple[list[float], NDArray[np.float64]]:
    """Return each level's grade, and the bounds between levels. A fine scale is cut into parts of about one size."""
    bounds = np.unique(grades)[:-1]
    if len(bounds) >= _MOST_LEVELS:
        upper = np.quantile(grades[grades > bounds[0]], np.linspace(0, 1, _MOST_LEVELS)[1:-1], method="lower")
        # The top grade keeps a level of its own, or no hit could equal a critical query's best.
        bounds = np.unique([bounds[0], *upper[upper < grades.max()], bounds[-1]])
    levels = np.searchsorted(bounds, grades)
    return [round(float(grades[levels == level].mean()), 9) for level in range(len(bounds) + 1)], bounds
