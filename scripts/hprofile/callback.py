"""Profiles during any Stable-Baselines3 training run."""

import hashlib
import os
import random
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
import xarray as xr
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger

from hprofile.config.arguments import EnvLike, as_environment
from hprofile.config.methods import method_from_arguments
from hprofile.config.sampling import Sampling
from hprofile.datasets import LabeledDataset
from hprofile.errors import HProfileError, HProfileWarning
from hprofile.policies.sb3.policies import as_agent
from hprofile.rollout.collection import Source, collect_from
from hprofile.saliency.pooling import UNMOVED
from hprofile.saliency.profiles import MethodName, profile_of, resolved
from hprofile.shares import by_group
from hprofile.storage.files import PathLike
from hprofile.storage.netcdf import read_netcdf, settings_of, with_header, write_netcdf
from hprofile.storage.ownership import check_replaceable, mark_as_ours, unmark

KEPT = ("h", "share", "background", "total", "samples_used")
_CURE = "give the callback another `path`"
CONSOLE_WIDTH = 30  # SB3's console table cuts longer names, and fails if two are then equal


class ProfileCallback(BaseCallback):
    """A Stable-Baselines3 callback that profiles the model when training starts, every so many steps, and at its end.

    The shares go to the model's logger as `attention/<object>`, and so to TensorBoard if that is on. With `swap`, h
    goes there too, as `effect/<object>`. The run's random streams and weights stay as they would have been.

    Args:
        data: A `LabeledDataset`, or an environment as `collect` takes it, to collect one from at the start.
        every: The environment steps between two profiles, over all parallel environments.
        path: The netCDF file of the profiles. By default it is `attention.nc` in the logger's folder.
        method: As for `profile`.
        **options: The method's options.

    Raises:
        HProfileError: If the first profile fails, which stops the run. A later failure is only a warning.

    Example:
        >>> from stable_baselines3 import A2C
        >>> import hprofile
        >>> callback = hprofile.ProfileCallback("CartPole-v1", every=50, path="attention.nc")
        >>> model = A2C("MlpPolicy", "CartPole-v1").learn(100, callback)
        >>> callback.profiles["share"].shape  # steps, objects
        (3, 4)
    """

    def __init__(
        self,
        data: LabeledDataset | EnvLike,
        every: int = 10_000,
        path: PathLike | None = None,
        method: MethodName = "lrp",
        **options: object,
    ) -> None:
        super().__init__()
        if not isinstance(data, LabeledDataset | str | os.PathLike | Mapping) and not callable(data):
            raise HProfileError(f"data must be a LabeledDataset or an environment's id, not {type(data).__name__}.")
        if not isinstance(every, int | float | np.integer) or not 1 <= every < np.inf:
            raise HProfileError(f"every must be a number of steps, at least 1, not {every!r}.")
        self._source = data
        self.every = int(every)
        self._path = path
        self._asked = self._method = method_from_arguments(method, options)
        self._rows: dict[int, dict[str, np.ndarray]] = {}

    @property
    def profiles(self) -> xr.Dataset:
        """What the file holds: `h`, `share`, `background`, `total` and `samples_used` along `step`."""
        if not self._rows:
            raise HProfileError("there is no profile yet. Pass the callback to model.learn.")
        columns = {name: np.array([row[name] for row in self._rows.values()]) for name in KEPT}
        variables = {name: (("step", "object")[: column.ndim], column) for name, column in columns.items()}
        dataset = xr.Dataset(variables, {"step": list(self._rows), **self.data.object_coordinates()})
        return with_header(dataset, "profiles", self._method.plain()).assign_attrs(dataset_digest=self._dataset_digest)

    def _on_training_start(self) -> None:
        self.path = Path(self._path or Path(self.logger.get_dir() or ".") / "attention.nc")
        check_replaceable([self.path], _CURE)
        if self.path.exists():
            read_netcdf(self.path, "profiles")  # which refuses any other of hprofile's files
        resumes = bool(self.num_timesteps and not self._rows and self.path.exists())
        if not isinstance(self._source, LabeledDataset):
            self._source = self._collect(self._source, resumes)
        self.data = self._source
        self._dataset_digest = _digest_of(self.data)
        self._method = resolved(self._asked, [(as_agent(self.model), self.data)])
        if resumes:
            self._resume()
        self._profile()  # a mistake stops the run now, when nothing is lost

    def _collect(self, env: EnvLike, resumes: bool) -> LabeledDataset:
        """Collect a dataset and keep it beside the profiles, since one curve has to come from one dataset."""
        kept = self.path.with_name(f"{self.path.stem}_dataset.nc")
        if resumes and kept.exists():
            return LabeledDataset.load(kept)
        if resumes:
            raise HProfileError(
                f"{kept} is missing, so new profiles would have another dataset than those in {self.path}. Restore it,"
                f" or {_CURE}."
            )
        check_replaceable([kept], _CURE)
        with _random_streams_kept():
            environment = as_environment(env).for_seed(0)
            sampling = Sampling().for_environments([environment]).brief(environment)
            data = collect_from([Source("agent 0", environment, as_agent(self.model))], sampling)
        data.save(kept)
        mark_as_ours(kept)
        return data

    def _resume(self) -> None:
        earlier = read_netcdf(self.path, "profiles")
        has_same_method = settings_of(earlier) in (self._method.plain(), self._asked.plain())
        if not has_same_method or earlier["object"].values.tolist() != self.data.objects:
            raise HProfileError(f"{self.path} holds profiles of other objects or settings. Pass another path.")
        if earlier.attrs.get("dataset_digest", self._dataset_digest) != self._dataset_digest:
            raise HProfileError(f"{self.path} holds profiles on another dataset. Pass that one, or another path.")
        steps = earlier["step"].values.tolist()
        self._rows = {step: {name: earlier[name].values[i] for name in KEPT} for i, step in enumerate(steps)}

    def _on_step(self) -> bool:
        if self.num_timesteps >= self._due:
            self._profile_or_warn()
        return True

    def _on_training_end(self) -> None:
        self._profile_or_warn()  # the last update comes after the last step

    def _profile_or_warn(self) -> None:
        try:
            self._profile()
        except HProfileError as error:
            warnings.warn(f"training goes on, but at step {self.num_timesteps:,} {error}", HProfileWarning, 1)

    def _profile(self) -> None:
        step = self.num_timesteps
        self._due = (step // self.every + 1) * self.every
        with _random_streams_kept(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", UNMOVED)  # early in training that is to be expected
            result = profile_of(as_agent(self.model), self.data, self._method)
        self._rows = {earlier: row for earlier, row in self._rows.items() if earlier < step}
        self._rows[step] = {name: result[name].values for name in KEPT}
        # A logger of its own on the same outputs, so that the run's pending values stay for the run's next dump.
        logger = Logger(None, self.logger.output_formats)
        logger.set_level(self.logger.level)
        sections = {"attention": result["share"]}
        if self.data.groups:
            sections["attention_groups"] = by_group(result)["share"]
        if self._method.has_scale:
            sections["effect"] = result["h"]
        for section, values in sections.items():
            for name, share in values.to_series().items():
                exclude = ("stdout", "log") if len(name) > CONSOLE_WIDTH else None
                logger.record(f"{section}/{name.replace(',', ';')}", share, exclude)  # its CSV header is not quoted
        logger.record("time/total_timesteps", step, exclude="tensorboard")
        logger.dump(step)
        check_replaceable([self.path], _CURE)
        unmark(self.path)
        write_netcdf(self.profiles, self.path)
        mark_as_ours(self.path)


def _digest_of(data: LabeledDataset) -> str:
    """Hash a dataset's values, whatever their types, which saving it may change."""
    digest = hashlib.sha256()
    for array in (*data.inputs.values(), *data.input_labels.values()):
        digest.update(array.astype(np.float32).tobytes())
    return digest.hexdigest()[:16]


@contextmanager
def _random_streams_kept() -> Iterator[None]:
    """Put the global generators back afterwards. A user's code may draw from them, and so does training."""
    states = random.getstate(), np.random.get_state()
    devices = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []
    try:
        with torch.random.fork_rng(devices):
            yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])
