"""How a shifted group's grades depart from their estimates, inferred from the group's graded hits.

A hypothesis says that a share of the group is capped at some level, or raised to at least some level. For
sold-out products, all are capped at the lowest. With a share of 0, the trait does not matter.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gate.scoring.estimates.terms import Floats, Integers

# The probability that a language model's grade says nothing about a person's.
MODEL_ERROR_RATE = 0.25
_NO_EFFECT_PRIOR, _ALL_IRRELEVANT_PRIOR, _CAP_PRIOR, _FLOOR_PRIOR = 0.40, 0.25, 0.15, 0.20
_SHARES = (0.25, 0.5, 0.75, 1.0)
# Mixed into every prediction, so that one stray grade cannot rule out a hypothesis.
_LABEL_NOISE = 0.02


class Evidence(NamedTuple):
    """The graded hits of a group."""

    probabilities: Floats  # The estimator's, by hit and level.
    levels: Integers
    weights: Floats
    is_model_labelled: NDArray[np.bool_]


class GroupEffect:
    def __init__(self, evidence: Evidence) -> None:
        level_count = evidence.probabilities.shape[1]
        top_level = level_count - 1
        caps = [(share, 0, level) for level in range(top_level) for share in reversed(_SHARES)]
        floors = [(share, level, top_level) for level in range(1, level_count) for share in _SHARES]
        # From the worst for the group to the best.
        self._shares, self._floors, self._caps = map(np.array, zip(*caps, (0.0, 0, top_level), *floors, strict=True))
        prior = np.array(
            [*[_CAP_PRIOR / len(caps)] * len(caps), _NO_EFFECT_PRIOR, *[_FLOOR_PRIOR / len(floors)] * len(floors)]
        )
        prior[0] += _ALL_IRRELEVANT_PRIOR

        log_likelihoods = self._compute_log_likelihoods(evidence) * evidence.weights
        by_people = log_likelihoods[:, ~evidence.is_model_labelled].sum(1)
        by_model = log_likelihoods[:, evidence.is_model_labelled].sum(1)
        # A model that ignores the trait, such as stock, errs on all of the group's hits at once: its grades then
        # fit a harmless hypothesis, whichever one is true.
        if_ignored = by_model[len(caps) :].max()
        by_model = np.logaddexp(np.log1p(-MODEL_ERROR_RATE) + by_model, np.log(MODEL_ERROR_RATE) + if_ignored)
        log_posterior = np.log(prior) + by_people + by_model
        posterior = np.exp(log_posterior - log_posterior.max())
        self._posterior = posterior / posterior.sum()

    def _compute_log_likelihoods(self, evidence: Evidence) -> Floats:
        """Return the log-probability of each graded hit's level, by hypothesis and hit."""
        level_count = evidence.probabilities.shape[1]
        clipped_levels = np.arange(level_count).clip(self._floors[:, None], self._caps[:, None])
        if_affected = ((clipped_levels[:, None, :] == evidence.levels[:, None]) * evidence.probabilities).sum(2)
        if_unaffected = evidence.probabilities[np.arange(len(evidence.levels)), evidence.levels]
        shares = self._shares[:, None]
        likelihoods = shares * if_affected + (1 - shares) * if_unaffected
        log_likelihoods: Floats = np.log((1 - _LABEL_NOISE) * likelihoods + _LABEL_NOISE / level_count)
        return log_likelihoods

    @property
    def is_uncertain(self) -> bool:
        """Whether the grades leave it open if the trait affects most of the group."""
        return bool(0.05 < self._posterior[self._shares >= 0.5].sum() < 0.95)

    def apply(self, levels: NDArray[np.uint8], uniform_samples: Floats, *, is_reversed: bool) -> NDArray[np.uint8]:
        """Return `levels`, by hit and draw, with one hypothesis applied to each draw.

        Draws go from the worst hypothesis to the best, or the reverse. All groups so move together, and one cause
        that was split into several groups is no less likely to be harmful.
        """
        draw_count = levels.shape[1]
        quantiles = (np.arange(draw_count) + 0.5) / draw_count
        hypotheses = np.searchsorted(self._posterior.cumsum(), 1 - quantiles if is_reversed else quantiles)
        clipped = levels.clip(self._floors[hypotheses], self._caps[hypotheses])
        return np.where(uniform_samples < self._shares[hypotheses], clipped, levels).astype(np.uint8)
