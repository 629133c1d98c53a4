"""A treatment's effect over paired episodes, and what it says of a prediction."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

SUPPORTED = "supported"
REFUTED = "refuted"
INCONCLUSIVE = "inconclusive"
FEWEST = 5  # episodes for a verdict: fewer can agree by chance, and give an interval of no width
_ROUNDING = 1e-5  # float32 sums differ by this much between batches


def mean_test(values: np.ndarray, confidence: float = 0.95) -> tuple[float, float, float, float]:
    """Return the mean of independent values, its t interval, and the p of its being 0."""
    mean = values.mean() if len(values) else np.nan
    if len(values) < 2 or np.ptp(values) <= 1e-12 * abs(mean):
        return mean, np.nan, np.nan, np.nan
    test = stats.ttest_1samp(values, 0)
    low, high = test.confidence_interval(confidence)
    return mean, low, high, test.pvalue


def jackknife_interval(estimate: float | np.ndarray, left_out: ArrayLike, confidence: float = 0.95) -> np.ndarray:
    """Return the two ends of a t interval around an estimate, or around each of several.

    Along its first axis, `left_out` holds the estimate without each independent unit in turn.
    """
    others = np.asarray(left_out, float)
    if (n := len(others)) < 2:
        return np.full((2, *np.shape(estimate)), np.nan)
    margin = stats.t.ppf((1 + confidence) / 2, n - 1) * np.sqrt((n - 1) * others.var(axis=0))
    return np.array([estimate - margin, estimate + margin])


def ratio_interval(part: np.ndarray, whole: np.ndarray, confidence: float) -> tuple[float, float]:
    """Return Fieller's interval for a ratio of paired means: each θ at which a t-test keeps part − θ × whole at 0.

    It has no bounds, and is NaN, if the whole's own mean could be 0.
    """
    if (n := len(whole)) < 2:
        return np.nan, np.nan
    means = np.array([part.mean(), whole.mean()])
    t = stats.t.ppf((1 + confidence) / 2, n - 1)
    (c, b), (_, a) = np.outer(means, means) - t**2 * np.cov(part, whole) / n
    if a <= 0:
        return np.nan, np.nan
    half = np.sqrt(max(b**2 - a * c, 0))
    return (b - half) / a, (b + half) / a


class Effect(NamedTuple):
    """One value an episode, in the control and under treatment."""

    control: np.ndarray
    treated: np.ndarray

    @property
    def difference(self) -> np.ndarray:
        """Treated minus control in each episode, where a difference within rounding counts as none."""
        difference = self.treated - self.control
        return np.where(abs(difference) <= _ROUNDING * abs(self.control), 0, difference)

    @property
    def size(self) -> float:
        """The change of the mean, as a fraction of the control's: (treated − control) / |control|."""
        return self.difference.mean() / abs(self.control.mean()) if self.control.sum() else np.nan

    def interval(self, confidence: float) -> tuple[float, float]:
        """Return the interval of `size`."""
        return ratio_interval(self.difference, self.control * np.sign(self.control.sum()), confidence)

    def verdict(self, prediction: str, smallest: float, confidence: float) -> str:
        """Judge a prediction. It is supported if the whole interval is as predicted, and refuted if none of it is."""
        low, high = self.interval(confidence) if len(self.control) >= FEWEST else (np.nan, np.nan)
        small = -smallest < low and high < smallest
        large = low >= smallest or high <= -smallest
        holds, fails = {
            "unchanged": (small, large),
            "changes": (large, small),
            "increases": (low >= smallest, high < smallest),
            "decreases": (high <= -smallest, low > -smallest),
        }[prediction]
        return SUPPORTED if holds else REFUTED if fails else INCONCLUSIVE


def joint_verdict(claims: Sequence[tuple[Effect, str]], smallest: float, confidence: float) -> str:
    """Judge several predictions at once. Each must hold, and a failure must survive Bonferroni's correction."""
    corrected = 1 - (1 - confidence) / len(claims)
    if any(effect.verdict(prediction, smallest, corrected) == REFUTED for effect, prediction in claims):
        return REFUTED
    holds = all(effect.verdict(prediction, smallest, confidence) == SUPPORTED for effect, prediction in claims)
    return SUPPORTED if holds else INCONCLUSIVE
