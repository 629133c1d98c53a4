"""Datasets and profiles from the checkpoints of training runs."""

import functools
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
import xarray as xr

from hprofile.arrays import NamedInputs
from hprofile.config.methods import LRP, Method
from hprofile.config.sampling import DatasetSettings, Sampling
from hprofile.datasets import LabeledDataset
from hprofile.errors import HProfileWarning
from hprofile.pictures import first_image, newest, picture
from hprofile.policies.agent import Agent
from hprofile.policies.copies import redraw
from hprofile.profiling.maps_file import maps_file
from hprofile.progress import progress
from hprofile.rollout.collection import CollectionError, Source, collect_from, one_sample, source_at
from hprofile.saliency.pooling import UNMOVED
from hprofile.saliency.profiles import profile_of, resolved
from hprofile.saliency.windows import newest_step, window_of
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


def profile_run(
    run: Run,
    method: Method,
    dataset: LabeledDataset | DatasetSettings,
    name: str,
    files: ProfileFiles,
    resolved_method: Method | None = None,
) -> None:
    """Profile each of a run's checkpoints.

    `dataset` is the constant one, or the settings by which each checkpoint collects its own. `resolved_method` is the
    method as `resolved_for` gives it for this run and those with which it is compared.
    """
    origin = dataset.settings if isinstance(dataset, LabeledDataset) else dataset.plain()
    settings = {"training": run.settings, "method": method.plain(), "dataset": origin}
    method = resolved_method or resolved_for([run], method, dataset)
    settings["resolved"] = method.plain()
    mapped, profiles, previews = evenly_spaced(run.steps, method.maps), {}, {}
    with maps_file(files.maps, settings) as stored, warnings.catch_warnings():
        warnings.filterwarnings("ignore", UNMOVED)  # early in training that is to be expected, and h shows it

        def watch(
            step: int, source: Source, data: LabeledDataset, maps: Iterator[NamedInputs]
        ) -> Iterator[NamedInputs]:
            for index, chunk in enumerate(stored.recording(step, data, maps) if step in mapped else maps):
                if not index:
                    previews[step] = _preview(chunk, data, source.environment.shown_channels)
                yield chunk

        for step, source, data in _with_datasets(run, dataset, name):
            data = newest_step(data) if source.agent.memory is None and window_of(data) else data
            seeing = functools.partial(watch, step, source, data)
            profiles[step] = profile_of(source.agent, data, method, seeing, step == run.steps[-1]).assign(_areas(data))
        if not stored.steps:  # none of the chosen checkpoints gave a dataset, so the last that did stands in
            profile_of(source.agent, data, method, functools.partial(stored.recording, step, data))
    lags = profiles[step].get("h_by_lag")  # which only the last checkpoint of an agent with memory has
    profiles[step] = profiles[step].drop_dims("lag", errors="ignore")
    every_step = _along(profiles).reindex(step=run.steps, fill_value={"samples_used": 0})
    if lags is not None:
        every_step["h_by_lag"] = lags
    if 0 not in run.steps and not method.has_scale:
        every_step["untrained_share"] = _untrained_share(source.agent, data, method)
    write_netcdf(with_header(every_step, "profiles", settings), files.profiles)
    write_netcdf(with_header(_along(previews), "previews", settings), files.previews)


def _untrained_share(agent: Agent, data: LabeledDataset, method: Method) -> xr.DataArray:
    """Give the mean shares of the same network with new random weights, as the baseline of a run without a step 0."""
    agent, generator, found = agent.frozen(), torch.Generator().manual_seed(0), []
    for _ in range(UNTRAINED_DRAWS):
        for module in agent.modules().modules():
            redraw(module, generator)
        with warnings.catch_warnings(action="ignore", category=HProfileWarning):
            found.append(profile_of(agent, data, method)["share"])
    return xr.concat(found, "draw").mean("draw")


def _with_datasets(
    run: Run, dataset: LabeledDataset | DatasetSettings, name: str
) -> Iterator[tuple[int, Source, LabeledDataset]]:
    """Yield each checkpoint with its dataset. One whose own play gives none is left out, unless all would be."""
    failures = 0
    for step in progress(run.steps, description=f"profiling {name}", unit="checkpoints"):
        source = source_at(name, run, step)
        try:
            data = dataset if isinstance(dataset, LabeledDataset) else collect_from([source], dataset)
        except CollectionError as error:
            failures += 1
            warnings.warn(f"step {step:,} is not profiled: {error}", HProfileWarning, stacklevel=2)
            if failures == len(run.steps):
                raise
            continue
        yield step, source, data


def resolved_for(runs: Sequence[Run], method: Method, dataset: LabeledDataset | DatasetSettings) -> Method:
    """Fill in the options that depend on the network, from each run's last checkpoint. `dataset` is the first's."""
    if not isinstance(method, LRP):
        return method
    compared = []
    for run in runs:
        fits = run.settings["environment"] == runs[0].settings["environment"]
        data = dataset if fits and isinstance(dataset, LabeledDataset) else None
        source = source_at("", run, run.steps[-1])
        if data is None:
            is_plain = source.agent.memory is None
            data = one_sample(source.environment) if is_plain else collect_from([source], Sampling(samples=2, span=50))
        compared.append((source.agent, data))
    return resolved(method, compared)


def _preview(chunk: NamedInputs, data: LabeledDataset, channels: Sequence[int]) -> xr.Dataset:
    """Give the first samples' pictures, and their maps summed over frames. An agent that sees no image has none."""
    maps = first_image({name: np.asarray(part)[:PREVIEWS] for name, part in chunk.items()})
    if maps is None:
        return xr.Dataset()
    pictures = [
        picture(newest(image, data.settings), channels) for image in first_image(data.observations)[: len(maps)]
    ]
    dims = ("sample", "y", "x")
    return xr.Dataset({"saliency": (dims, np.abs(maps).sum(axis=1)), "picture": ((*dims, "channel"), pictures)})


def _areas(data: LabeledDataset) -> dict[str, tuple[Sequence[str], object]]:
    areas = data.areas.mean(axis=0)
    return {"area": (["object"], areas[1:]), "background_area": ([], areas[0])}


def _along(by_step: Mapping[int, xr.Dataset]) -> xr.Dataset:
    return xr.concat(
        by_step.values(), "step", data_vars="all", coords="minimal", compat="equals", join="exact"
    ).assign_coords(step=list(by_step))
