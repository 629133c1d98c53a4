"""The two-sample t-test on one object's share, with its assumption checks (section 3.4)."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

from hprofile.config.comparisons import Contrast
from hprofile.stats.contrasts import ALPHA, run_tests
from hprofile.stats.results import Results, note


def two_sample(a: np.ndarray, b: np.ndarray) -> dict[str, Any]:
    """Return Student's t with Cohen's d, both of a − b, beside Welch's t, Shapiro–Wilk and Levene (on means)."""
    df = len(a) + len(b) - 2
    row: dict[str, Any] = {"mean_a": a.mean(), "mean_b": b.mean(), "df": df}
    if np.ptp(a) == np.ptp(b) == 0:
        return row | {"note": "Neither group varies, so t is undefined."}
    pooled_sd = np.sqrt((len(a) * a.var() + len(b) * b.var()) / df)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # one group may be constant
        student, welch = stats.ttest_ind(a, b), stats.ttest_ind(a, b, equal_var=False)
    row |= {"statistic": student.statistic, "p": student.pvalue, "effect_size": (a.mean() - b.mean()) / pooled_sd}
    row |= {"welch_t": welch.statistic, "welch_df": welch.df, "welch_p": welch.pvalue}

    checkable = min(len(a), len(b)) > 2 and min(np.ptp(a), np.ptp(b)) > 0
    for name, sample in (("a", a), ("b", b)):
        row[f"shapiro_w_{name}"], row[f"shapiro_p_{name}"] = stats.shapiro(sample) if checkable else (np.nan, np.nan)
    row["levene_f"], row["levene_p"] = stats.levene(a, b, center="mean") if checkable else (np.nan, np.nan)
    notes = {
        "The assumptions cannot be checked without three differing agents a group.": not checkable,
        "The assumption checks have little power with so few agents.": checkable and min(len(a), len(b)) < 8,
        "Shapiro–Wilk rejects normality.": min(row["shapiro_p_a"], row["shapiro_p_b"]) < ALPHA,
        "Levene rejects equal variances: prefer Welch's p.": row["levene_p"] < ALPHA,
    }
    return row | {"note": note(notes)}


def ttest(data: xr.Dataset, contrast: Contrast) -> dict[str, Any]:
    """Test one contrast's two groups on the share of its object."""
    share = data["share"].sel(object=contrast.settings.object)
    a, b = (share.values[data["label"].values == group] for group in contrast.groups)
    return two_sample(a, b)


def table(results: Results) -> pd.DataFrame:
    """Return a row for each of the study's t-tests, and for its control."""
    return run_tests(results, "ttest", ttest)
