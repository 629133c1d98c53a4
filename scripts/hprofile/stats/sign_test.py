"""The sign test."""

import numpy as np
from scipy.stats import binomtest


def sign_test(first: int, second: int) -> float:
    """Two-sided. NaN without a case either way."""
    return binomtest(first, first + second).pvalue if first + second else np.nan
