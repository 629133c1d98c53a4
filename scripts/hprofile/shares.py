"""The paper's "proportion of attention"."""

import numpy as np


def shares(h: np.ndarray) -> np.ndarray:
    """|h| / Σ|h| over the last axis, the objects. NaN objects are skipped, and an empty profile is NaN."""
    with np.errstate(invalid="ignore"):
        return np.abs(h) / np.nansum(np.abs(h), axis=-1, keepdims=True)
