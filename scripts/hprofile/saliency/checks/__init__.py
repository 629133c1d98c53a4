"""Checks that need the network itself. Each has `measure(agent, data, methods, settings)`, for one agent."""

import importlib
from collections.abc import Mapping
from typing import Any

import xarray as xr

from hprofile.agents.runs import agent_at
from hprofile.config.checks import Checks
from hprofile.config.methods import Method
from hprofile.datasets import LabeledDataset
from hprofile.storage.netcdf import stamp
from hprofile.storage.store import Run


def measure_run(check: str, options: Any, run: Run, data: LabeledDataset, methods: Mapping[str, Method]) -> xr.Dataset:
    """Run a check on the run's last checkpoint."""
    settings = getattr(Checks.model_validate({check: options}), check)
    measure = importlib.import_module(f"{__name__}.{check}").measure
    found = measure(agent_at(run, run.steps[-1]), data, methods, settings)
    recorded = {name: method.plain() for name, method in methods.items()}
    return stamp(found, check, {"training": run.settings, "methods": recorded, "check": settings.plain()})
