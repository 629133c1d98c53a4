"""ANOSIM on the Euclidean distances between agents' shares (section 3.4)."""

from typing import Any

import pandas as pd
import skbio
import xarray as xr
from scipy.spatial.distance import pdist

from hprofile.config.comparisons import Contrast
from hprofile.stats.contrasts import permutation_columns, run_tests
from hprofile.stats.results import Results


def anosim(data: xr.Dataset, contrast: Contrast) -> dict[str, Any]:
    """Test one contrast. R is both the statistic and the effect size: 0 for no separation, and 1 for complete."""
    agents = data["agent"].values.tolist()
    distances = skbio.DistanceMatrix(pdist(data["share"].transpose("agent", "object")), agents)
    grouping = pd.DataFrame({"label": data["label"].values}, index=agents)
    settings = contrast.settings
    found = skbio.stats.distance.anosim(distances, grouping, "label", settings.permutations, seed=settings.seed)
    r = found["test statistic"]
    return {"statistic": r, "effect_size": r} | permutation_columns(data, contrast, found["p-value"])


def table(results: Results) -> pd.DataFrame:
    """Return a row for each of the study's ANOSIM tests, and for its control."""
    return run_tests(results, "anosim", anosim)
