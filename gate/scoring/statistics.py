"""Student's paired t-test on the per-query differences. It draws no random numbers, so a re-run agrees."""

from collections.abc import Sequence
from functools import cache
from math import atan, cos, fsum, pi, sin, sqrt
from statistics import fmean, median

from gate.model.result import TOLERANCE, Statistics

_POWER = 0.8


def paired_statistics(deltas: Sequence[float], confidence: float = 0.95) -> Statistics:
    mean, degrees_of_freedom = fmean(deltas), len(deltas) - 1
    error = _standard_error(deltas)
    margin = _t_within(confidence, degrees_of_freedom) * error if degrees_of_freedom else None
    return Statistics(
        mean_delta=mean,
        median_delta=median(deltas),
        better=sum(delta > TOLERANCE for delta in deltas),
        worse=sum(delta < -TOLERANCE for delta in deltas),
        unchanged=sum(abs(delta) <= TOLERANCE for delta in deltas),
        interval=None if margin is None else (mean - margin, mean + margin),
        p_value=p_value(deltas),
        detectable_drop=margin + _t_within(2 * _POWER - 1, degrees_of_freedom) * error if margin else None,
    )


def compute_margin_of_error(samples: Sequence[float], confidence: float = 0.95) -> float:
    """Return the half-width of Student's t interval for the mean of `samples`, or 0 for a single sample."""
    return _t_within(confidence, len(samples) - 1) * _standard_error(samples) if len(samples) > 1 else 0.0


def p_value(deltas: Sequence[float], weights: Sequence[float] | None = None) -> float:
    """Two-sided. With `weights`, it tests the weighted mean, on Kish's effective sample size."""
    weights = weights or [1.0] * len(deltas)
    mean, total_weight = fmean(deltas, weights), fsum(weights)
    sample_size = total_weight**2 / fsum(weight**2 for weight in weights)
    if (degrees_of_freedom := round(sample_size) - 1) < 1 or abs(mean) <= TOLERANCE:
        return 1.0
    squared_residuals = fsum((weight * (delta - mean)) ** 2 for delta, weight in zip(deltas, weights, strict=True))
    error = sqrt(squared_residuals * sample_size / (sample_size - 1)) / total_weight
    return max(1 - _share_within(abs(mean) / error, degrees_of_freedom), 0.0) if error else 0.0


def _standard_error(deltas: Sequence[float]) -> float:
    mean, count = fmean(deltas), len(deltas)
    return sqrt(fsum((delta - mean) ** 2 for delta in deltas) / (count - 1) / count) if count > 1 else 0.0


def _share_within(t: float, degrees_of_freedom: int) -> float:
    """P(|T| < t). For whole degrees of freedom it is a finite sum."""
    angle, odd = atan(t / sqrt(degrees_of_freedom)), degrees_of_freedom % 2
    term, total, ratio = cos(angle) if odd else 1.0, 0.0, cos(angle) ** 2
    for power in range(odd, degrees_of_freedom - 1, 2):
        total += term
        term *= ratio * (power + 1) / (power + 2)
    return 2 / pi * (angle + sin(angle) * total) if odd else sin(angle) * total


@cache
def _t_within(share: float, degrees_of_freedom: int) -> float:
    low, high = 0.0, 1.0
    while _share_within(high, degrees_of_freedom) < share:
        low, high = high, high * 2
    for _ in range(36):
        middle = (low + high) / 2
        low, high = (middle, high) if _share_within(middle, degrees_of_freedom) < share else (low, middle)
    return high
