"""A continuation-ratio model: one logistic regression for each step from a grade to the next."""

from hashlib import blake2b
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gate.scoring.estimates.terms import Floats, Integers

# Ridge penalties. The steps above the first have fewer examples.
_PENALTY, _UPPER_PENALTY = 10.0, 100.0
# Judged hits were picked for being good, so the model is too kind to others. In log-odds: the shift, and its doubt.
_SHIFT = NormalDist(-0.15, 0.15)
_MOST_DEVIATIONS = 4


class _Step(NamedTuple):
    weights: Floats
    covariance: Floats  # by Laplace's approximation


class GradeModel:
    """Levels number the grades from the lowest. It holds `draws` seeded samples of its own weights."""

    def __init__(self, features: Floats, levels: Integers, draws: int) -> None:
        self._mean, self._deviation = features.mean(0), features.std(0) + 1e-6
        design, chance = self._design(features), np.random.default_rng(0)
        shifts = [_SHIFT.inv_cdf((draw + 0.5) / draws) for draw in range(draws)]
        self._weights = []
        for level in range(levels.max()):
            reached = levels >= level
            step = _fit(design[reached], levels[reached] > level, _UPPER_PENALTY if level else _PENALTY)
            weights = chance.multivariate_normal(*step, draws, method="cholesky")
            weights[:, 0] += shifts
            self._weights.append(weights.T.astype(np.float32))

    def _design(self, features: Floats) -> Floats:
        standard = ((features - self._mean) / self._deviation).clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
        return np.column_stack([np.ones(len(features), np.float32), standard])

    def sample(self, features: Floats, seeds: NDArray[np.uint64]) -> NDArray[np.uint8]:
        """Levels by pair and draw. A pair's seed is its own, so its draws do not depend on the other pairs."""
        design, draws = self._design(features), self._weights[0].shape[1]
        luck = sample_uniform(seeds, draws)
        levels, chance = np.zeros(luck.shape, np.uint8), np.ones(luck.shape, np.float32)
        for weights in self._weights:
            chance *= _logistic(design @ weights)
            levels += luck < chance
        return levels

    def predict(self, features: Floats) -> Floats:
        """Return each level's probability, by pair and level, averaged over the samples of the weights."""
        design = self._design(features)
        reached = np.cumprod([_logistic(design @ weights) for weights in self._weights], axis=0).mean(2).T
        probabilities: Floats = -np.diff(reached, axis=1, prepend=1, append=0)
        return probabilities


def compute_seed(*names: str) -> int:
    return int.from_bytes(blake2b("\0".join(names).encode(errors="replace"), digest_size=8).digest())


def _logistic(log_odds: Floats) -> Floats:
    chance: Floats = 0.5 + 0.5 * np.tanh(log_odds / 2)
    return chance


def _fit(design: Floats, outcomes: NDArray[np.bool_], penalty: float) -> _Step:
    """By Newton's method."""
    examples = design.astype(float)
    weights, ridge = np.zeros(design.shape[1]), np.diag([0.1, *[penalty] * (design.shape[1] - 1)])
    for _ in range(25):
        chance = _logistic(examples @ weights)
        curvature = (examples.T * (chance * (1 - chance))) @ examples + ridge
        step = np.linalg.solve(curvature, examples.T @ (outcomes - chance) - ridge @ weights)
        weights += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-3:
            break
    return _Step(weights, np.linalg.inv(curvature).astype(float))


def sample_uniform(seeds: NDArray[np.uint64], draws: int) -> Floats:
    """SplitMix64, which needs no state."""
    mixed = seeds[:, None] + np.arange(1, draws + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return (mixed >> np.uint64(40)).astype(np.float32) / np.float32(1 << 24)
