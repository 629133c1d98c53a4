"""Profiles, maps and previews at each checkpoint of a run."""

import functools
import itertools
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
import xarray as xr

from hprofile.arrays import NamedInputs
from hprofile.config.methods import LRP, Method
from hprofile.config.sampling import DatasetSettings, Sampling
from hprofile.datasets import LabeledDataset
from hprofile.errors import HProfileError, HProfileWarning
from hprofile.parallel import in_parallel
from hprofile.pictures import first_image, newest, picture, places_of
from hprofile.policies.agent import Agent, torch_agent
from hprofile.policies.copies import redraw
from hprofile.profiling.maps_file import MapsFile, maps_file
from hprofile.rollout.collection import CollectionError, Source, collect_from, one_sample, source_at
from hprofile.saliency.pooling import UNMOVED
from hprofile.saliency.profiles import is_greedy, profile_of, resolved
from hprofile.saliency.windows import has_memory, newest_step, window_of
from hprofile.storage.files import PathLike
from hprofile.storage.netcdf import with_header, write_netcdf
from hprofile.storage.store import Run, evenly_spaced

PREVIEWS = 2  # samples
UNTRAINED_DRAWS = 3


class ProfileFiles(NamedTuple):
    """The files that profiling a run by one method writes."""

    profiles: PathLike  # at each checkpoint
    maps: PathLike  # all of them, at `method.maps` of the checkpoints
    previews: PathLike  # the first samples' maps, at each checkpoint


class RunProfiles(NamedTuple):
    """The contents of those files. `maps` is a compressed netCDF file, or None if that was written to a path."""

    profiles: xr.Dataset
    maps: bytes | None
    previews: xr.Dataset


@dataclass
class _Part:
    """What one task contributes to a run's profiles."""

    profiles: dict[int, xr.Dataset] = field(default_factory=dict)  # by step
    previews: dict[int, xr.Dataset] = field(default_factory=dict)
    maps: bytes | None = None
    untrained_share: xr.DataArray | None = None


@dataclass(frozen=True)
class Profiling:
    """The work of profiling each of a run's checkpoints by one method.

    Attributes:
        run: The checkpoints.
        name: The agent's name, for messages.
        method: The method as it was asked for.
        resolved: The method as `resolved_for` returns it for this run and those with which it is compared.
        dataset: The constant dataset, or the settings by which each checkpoint collects its own.
        maps_path: Where the maps are written as they are computed. Without it they are compressed in memory.
    """

    run: Run
    name: str
    method: Method
    resolved: Method
    dataset: LabeledDataset | DatasetSettings
    maps_path: PathLike | None = None

    def tasks(self) -> list[Callable[[], _Part]]:
        """Split the work into independent tasks, the longest first. One task writes all maps, as netCDF requires."""
        mapped = evenly_spaced(self.run.steps, self.method.maps)
        tasks: list[Callable[[], _Part]] = [functools.partial(self._profile_with_maps, mapped)]
        if 0 not in self.run.steps and not self.method.has_scale:
            tasks.append(self._profile_untrained)
        return tasks + [functools.partial(self._profile, [step]) for step in self.run.steps if step not in mapped]

    def join(self, parts: Sequence[_Part]) -> RunProfiles:
        """Join the results of the tasks."""
        profiles = {step: profile for part in parts for step, profile in part.profiles.items()}
        previews = {step: preview for part in parts for step, preview in part.previews.items()}
        last = max(profiles)
        lags = profiles[last].get("h_by_lag")  # which only the last checkpoint of an agent with memory has
        profiles[last] = profiles[last].drop_dims("lag", errors="ignore")
        every_step = _along_steps(profiles).reindex(step=self.run.steps, fill_value={"samples_used": 0})
        if lags is not None:
            every_step["h_by_lag"] = lags
        for part in parts:
            if part.untrained_share is not None:
                every_step["untrained_share"] = part.untrained_share
        return RunProfiles(
            profiles=with_header(every_step, "profiles", self._header),
            maps=parts[0].maps,
            previews=with_header(_along_steps(previews), "previews", self._header),
        )

    @property
    def _header(self) -> dict[str, object]:
        origin = self.dataset.settings if isinstance(self.dataset, LabeledDataset) else self.dataset.plain()
        return {
            "training": self.run.settings,
            "method": self.method.plain(),
            "dataset": origin,
            "resolved": self.resolved.plain(),
        }

    def _profile(self, steps: Sequence[int], maps: MapsFile | None = None) -> _Part:
        """Profile these checkpoints. One whose own rollouts yield no dataset is left out."""
        part = _Part()
        for step in steps:
            try:
                source, data = self._load(step)
            except CollectionError as error:
                warnings.warn(f"step {step:,} is not profiled: {error}", HProfileWarning, stacklevel=2)
                continue
            part.profiles[step], part.previews[step] = self._profile_checkpoint(step, source, data, maps)
        return part

    def _profile_checkpoint(
        self, step: int, source: Source, data: LabeledDataset, maps: MapsFile | None
    ) -> tuple[xr.Dataset, xr.Dataset]:
        """Return a checkpoint's profile and its preview."""
        previews: list[xr.Dataset] = []

        def watch(chunks: Iterator[NamedInputs]) -> Iterator[NamedInputs]:
            for chunk in maps.recording(step, data, chunks) if maps else chunks:
                if not previews:
                    previews.append(_preview(chunk, data, source.environment.shown_channels))
                yield chunk

        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", UNMOVED)  # early in training that is to be expected, and h shows it
            profile = profile_of(source.agent, data, self.resolved, watch, lags=step == self.run.steps[-1])
        return profile.assign(_areas(data)).assign(greedy=float(is_greedy(source.agent, data))), previews[0]

    def _profile_with_maps(self, steps: Sequence[int]) -> _Part:
        with maps_file(self.maps_path, self._header) as maps:
            part = self._profile(steps, maps)
            if not maps.steps:  # none of these checkpoints has a dataset, so the last that has one stands in
                self._profile_checkpoint(*self._last_with_dataset(), maps)
        part.maps = maps.contents
        return part

    def _profile_untrained(self) -> _Part:
        """Average the shares of the same network with new random weights, as the baseline of a run without step 0."""
        _, source, data = self._last_with_dataset()
        if not isinstance(source.agent, Agent):
            return _Part()
        agent = source.agent.frozen()
        generator = torch.Generator().manual_seed(0)
        shares = []
        for _ in range(UNTRAINED_DRAWS):
            for module in agent.modules().modules():
                redraw(module, generator)
            with warnings.catch_warnings(action="ignore", category=HProfileWarning):
                shares.append(profile_of(agent, data, self.resolved)["share"])
        return _Part(untrained_share=xr.concat(shares, "draw").mean("draw"))

    def _load(self, step: int) -> tuple[Source, LabeledDataset]:
        """Load a checkpoint, with the dataset that it is profiled on."""
        source = source_at(self.name, self.run, step)
        data = self.dataset
        if not isinstance(data, LabeledDataset):
            data = collect_from([source], data.brief(source.environment))
        return source, newest_step(data) if window_of(data) and not has_memory(source.agent, data) else data

    def _last_with_dataset(self) -> tuple[int, Source, LabeledDataset]:
        first, *later = self.run.steps
        for step in reversed(later):
            with suppress(CollectionError):
                return step, *self._load(step)
        return first, *self._load(first)


def profile_runs(profilings: Sequence[Profiling]) -> list[RunProfiles | HProfileError]:
    """Do the profilings on the cores in use. One that fails has its error in place of a result."""
    tasks = [profiling.tasks() for profiling in profilings]
    attempts = [functools.partial(_attempt, task) for task in itertools.chain(*tasks)]
    finished = iter(in_parallel(attempts, "profiling", "tasks"))
    results: list[RunProfiles | HProfileError] = []
    for profiling, own_tasks in zip(profilings, tasks, strict=True):
        outcomes = [next(finished) for _ in own_tasks]
        errors = [outcome for outcome in outcomes if isinstance(outcome, HProfileError)]
        parts = [outcome for outcome in outcomes if isinstance(outcome, _Part)]
        results.append(errors[0] if errors else profiling.join(parts))
    return results


def _attempt(task: Callable[[], _Part]) -> _Part | HProfileError:
    try:
        return task()
    except HProfileError as error:
        return error


def profile_run(
    run: Run,
    method: Method,
    dataset: LabeledDataset | DatasetSettings,
    name: str,
    files: ProfileFiles,
    resolved_method: Method | None = None,
) -> None:
    """Profile each of a run's checkpoints, and write the files. The arguments are as for `Profiling`."""
    resolved_method = resolved_method or resolved_for([run], method, dataset)
    profiling = Profiling(run, name, method, resolved_method, dataset, files.maps)
    result = profiling.join(in_parallel(profiling.tasks(), f"profiling {name}", "tasks"))
    write_netcdf(result.profiles, files.profiles)
    write_netcdf(result.previews, files.previews)


def resolved_for(runs: Sequence[Run], method: Method, dataset: LabeledDataset | DatasetSettings) -> Method:
    """Fill in the options that depend on the network, from each run's last checkpoint. `dataset` is the first's."""
    if not isinstance(method, LRP):
        return method
    compared = []
    for run in runs:
        fits = run.settings["environment"] == runs[0].settings["environment"]
        data = dataset if fits and isinstance(dataset, LabeledDataset) else None
        source = source_at("", run, run.steps[-1])
        is_plain = torch_agent(source.agent, method.type).memory is None
        if data is None:
            data = one_sample(source.environment) if is_plain else collect_from([source], Sampling(samples=2, span=50))
        compared.append((source.agent, data))
    return resolved(method, compared)


def _preview(chunk: NamedInputs, data: LabeledDataset, channels: Sequence[int]) -> xr.Dataset:
    """Return the first samples' pictures, their objects' places, and their maps summed over frames.

    An agent that sees no image has none.
    """
    maps = first_image({name: np.asarray(part)[:PREVIEWS] for name, part in chunk.items()})
    if maps is None:
        return xr.Dataset()
    pictures = [
        picture(newest(image, data.settings), channels) for image in first_image(data.observations)[: len(maps)]
    ]
    places = []
    for labels in first_image(data.labels)[: len(maps)]:
        found = places_of(newest(labels, data.settings), data.objects)
        places.append([found.get(name, (np.nan, np.nan)) for name in data.objects])
    dims = ("sample", "y", "x")
    variables = {
        "saliency": (dims, np.abs(maps).sum(axis=1)),
        "picture": ((*dims, "channel"), pictures),
        "place": (("sample", "object", "axis"), places),
    }
    return xr.Dataset(variables, {"object": list(data.objects), "axis": ["y", "x"]})


def _areas(data: LabeledDataset) -> dict[str, tuple[Sequence[str], object]]:
    areas = data.areas.mean(axis=0)
    return {"area": (["object"], areas[1:]), "background_area": ([], areas[0])}


def _along_steps(by_step: Mapping[int, xr.Dataset]) -> xr.Dataset:
    steps = sorted(by_step)
    datasets = [by_step[step] for step in steps]
    joined = xr.concat(datasets, "step", data_vars="all", coords="minimal", compat="equals", join="exact")
    return joined.assign_coords(step=steps)
