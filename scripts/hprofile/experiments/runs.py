"""Datasets and profiles from the checkpoints of training runs."""

import itertools
import warnings
from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr

from hprofile.agents.runs import agent_at, environment_of
from hprofile.arrays import Parts, joined
from hprofile.config.environments import Environment
from hprofile.config.methods import Method
from hprofile.config.own import ReadyDataset
from hprofile.config.study import Dataset
from hprofile.datasets import LabeledDataset, as_stored
from hprofile.environments import ready
from hprofile.errors import HProfileWarning
from hprofile.experiments.collection import CollectionError, Source, collect_from
from hprofile.pictures import first_image, picture
from hprofile.progress import Progress
from hprofile.saliency.profiles import compute_maps, pool
from hprofile.storage.netcdf import stamp
from hprofile.storage.store import Run, spread

PREVIEWS = 2  # samples


def _source(name: str, run: Run, step: int) -> Source:
    return Source(f"{name} at step {step}", environment_of(run), agent_at(run, step))


def constant_dataset(runs: Mapping[str, Run], settings: Dataset, environment: Environment) -> LabeledDataset:
    """Appendix C: from the runs' first and last checkpoints, unless the environment is a dataset already."""
    if isinstance(environment, ReadyDataset):
        return ready.sample(environment, settings.samples, settings.seed)
    stages = itertools.product(settings.agents, runs.items())
    chosen = dict.fromkeys((name, run.steps[-1 if stage == "trained" else 0]) for stage, (name, run) in stages)
    return collect_from([_source(name, runs[name], step) for name, step in chosen], settings)


def profile_run(
    run: Run, method: Method, dataset: LabeledDataset | Dataset, name: str
) -> tuple[xr.Dataset, xr.Dataset, xr.Dataset]:
    """The profile at each checkpoint, all maps at `method.maps` of them, and previews of the maps at each.

    `dataset` is the constant one, or the settings by which each checkpoint collects its own.
    """
    mapped = spread(run.steps, method.maps)
    progress = Progress(f"profiling {name}", len(run.steps), "checkpoints")
    profiles, pictures, previews, failure = {}, {}, {}, None
    for done, step in enumerate(run.steps):
        progress.update(done)
        source = _source(name, run, step)
        try:
            data = dataset if isinstance(dataset, LabeledDataset) else collect_from([source], dataset)
        except CollectionError as error:
            failure = error
            warnings.warn(f"step {step:,} is not profiled: {error}", HProfileWarning, stacklevel=2)
            continue
        maps = list(compute_maps(source.agent, data, method))
        profiles[step] = pool(maps, data, method.pooling).assign(_areas(data))
        previews[step] = _preview(maps[0], data, source.environment.shown_channels)
        latest = step, data, maps
        if step in mapped:
            pictures[step] = as_stored(data, saliency=joined(maps))
    if failure and not profiles:
        raise failure
    if not pictures:  # none of the chosen checkpoints gave a dataset
        pictures[latest[0]] = as_stored(latest[1], saliency=joined(latest[2]))
    origin = dataset.settings if isinstance(dataset, LabeledDataset) else dataset.plain()
    settings = {"training": run.settings, "method": method.plain(), "dataset": origin}
    return (
        stamp(_along(profiles).reindex(step=run.steps, fill_value={"samples_used": 0}), "profiles", settings),
        stamp(_along(pictures), "maps", settings),
        stamp(_along(previews), "previews", settings),
    )


def _preview(chunk: Parts, data: LabeledDataset, channels: Sequence[int]) -> xr.Dataset:
    """The first samples' pictures, and their maps summed over frames. An agent that sees no image has none."""
    maps = first_image({name: np.asarray(part)[:PREVIEWS] for name, part in chunk.items()})
    if maps is None:
        return xr.Dataset()
    pictures = [picture(image, channels) for image in first_image(data.observations)[: len(maps)]]
    dims = ("sample", "y", "x")
    return xr.Dataset({"saliency": (dims, np.abs(maps).sum(axis=1)), "picture": ((*dims, "channel"), pictures)})


def _areas(data: LabeledDataset) -> dict[str, tuple[Sequence[str], object]]:
    areas = data.areas.mean(axis=0)
    return {"area": (["object"], areas[1:]), "background_area": ([], areas[0])}


def _along(by_step: Mapping[int, xr.Dataset]) -> xr.Dataset:
    return xr.concat(
        by_step.values(), "step", data_vars="all", coords="minimal", compat="equals", join="exact"
    ).assign_coords(step=list(by_step))
