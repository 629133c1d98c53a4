"""The agent that a measurement examines, and the one entry point of all measurements."""

from dataclasses import dataclass

import xarray as xr

from hprofile.analyses.descriptor import Measurement, Options
from hprofile.config.environments import Environment
from hprofile.datasets import LabeledDataset
from hprofile.errors import HProfileError
from hprofile.policies.agent import AnyAgent
from hprofile.policies.runs import agent_at, environment_of
from hprofile.storage.files import PathLike
from hprofile.storage.netcdf import with_header
from hprofile.storage.store import Run
from hprofile.user_code import resolve


@dataclass(frozen=True)
class Subject:
    """One trained or imported agent, with all of its checkpoints."""

    name: str
    run: Run
    data: LabeledDataset | PathLike | None = None  # the dataset, or its file
    shifted: Environment | None = None  # the study's, within one process, where it need not be known by any name

    @property
    def steps(self) -> list[int]:
        """The steps at which it has checkpoints."""
        return self.run.steps

    @property
    def environment(self) -> Environment:
        """The settings of the environment that it plays."""
        return environment_of(self.run)

    def agent(self, step: int | None = None) -> AnyAgent:
        """Load the checkpoint of a step, by default the last."""
        return agent_at(self.run, self.steps[-1] if step is None else step)

    def dataset(self) -> LabeledDataset:
        """Return the dataset that the measurement's descriptor asks for."""
        if self.data is None:
            raise HProfileError("this measurement has no dataset. Give its descriptor `dataset=CONSTANT_DATASET`.")
        return self.data if isinstance(self.data, LabeledDataset) else LabeledDataset.load(self.data)


def run_measurement(measurement: Measurement, subject: Subject, options: Options) -> xr.Dataset:
    """Do one job of a measurement, and record in the result what it was made from."""
    measured = resolve(measurement.function)(subject, options)
    return with_header(measured, measurement.name, {"training": subject.run.settings, **options})
