"""What the agent was shown, for the report."""

import xarray as xr

from hprofile.analyses.reliance.ablations import Ablations


def record_examples(ablations: Ablations) -> xr.Dataset:
    """Return each object's normal input beside the resampled and the blank one."""
    return xr.Dataset()
