"""The entry point of every experiment in the catalog."""

import torch  # noqa: F401  # a job sets the threads of what is imported when it starts
import xarray as xr

from hprofile.config.catalog import EXPERIMENTS
from hprofile.datasets import LabeledDataset
from hprofile.registry import resolve
from hprofile.storage.store import Run


def run_experiment(kind: str, run: Run, options: dict[str, object], name: str, datasets: list[str]) -> xr.Dataset:
    """One job of an experiment in the catalog. `datasets` has a path if it needs the constant dataset."""
    function = resolve(f"hprofile.experiments.{EXPERIMENTS[kind].function}")
    return function(run, options, name, *map(LabeledDataset.load, datasets))
