"""The agent that a measurement examines, and the one entry point of all measurements."""

from dataclasses import dataclass
from pathlib import Path

import xarray as xr

from hprofile.analyses.descriptor import Measurement, Options
from hprofile.config.environments import Environment
from hprofile.datasets import LabeledDataset
from hprofile.errors import HProfileError
from hprofile.policies.agent import Agent
from hprofile.policies.runs import agent_at, environment_of
from hprofile.storage.netcdf import with_header
from hprofile.storage.store import Run
from hprofile.user_code import resolve


@dataclass(frozen=True)
class Subject:
    """One trained or imported agent, with all of its checkpoints."""

    name: str
    run: Run
    dataset_path: str | Path | None = None

    @property
    def steps(self) -> list[int]:
        """The steps at which it has checkpoints."""
        return self.run.steps

    @property
    def environment(self) -> Environment:
        """The settings of the environment that it plays."""
        return environment_of(self.run)

    def agent(self, step: int | None = None) -> Agent:
        """Load the checkpoint of a step, by default the last."""
        return agent_at(self.run, self.steps[-1] if step is None else step)

    def dataset(self) -> LabeledDataset:
        """Load the dataset that the measurement's descriptor asks for."""
        if self.dataset_path is None:
            raise HProfileError("this measurement has no dataset. Give its descriptor `dataset=CONSTANT_DATASET`.")
        return LabeledDataset.load(self.dataset_path)


def run_measurement(measurement: Measurement, subject: Subject, options: Options) -> xr.Dataset:
    """Do one job of a measurement, and record in the result what it was made from."""
    measured = resolve(measurement.function)(subject, options)
    return with_header(measured, measurement.name, {"training": subject.run.settings, **options})
