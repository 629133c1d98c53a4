"""The sign test."""

import numpy as np
from scipy.stats import binomtest


def sign_test(first: int, second: int) -> float:
    """Return the two-sided p of two counts being equally likely. Without a case either way it is NaN."""
    return binomtest(first, first + second).pvalue if first + second else np.nan
