"""Datasets and profiles from the checkpoints of training runs."""

import warnings
from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr

from hprofile.agents.runs import agent_at, environment_of
from hprofile.arrays import NamedInputs, joined
from hprofile.config.methods import LRP, Method
from hprofile.config.sampling import DatasetSettings
from hprofile.datasets import LabeledDataset, as_stored
from hprofile.errors import HProfileWarning
from hprofile.pictures import first_image, picture
from hprofile.play.collection import CollectionError, collect_from, one_sample, source_at
from hprofile.progress import Progress
from hprofile.saliency.profiles import compute_maps, pool, resolved
from hprofile.storage.netcdf import with_header
from hprofile.storage.store import Run, evenly_spaced

PREVIEWS = 2  # samples


def profile_run(
    run: Run, method: Method, dataset: LabeledDataset | DatasetSettings, name: str, same_rule: Sequence[Run] = ()
) -> tuple[xr.Dataset, xr.Dataset, xr.Dataset]:
    """The profile at each checkpoint, all maps at `method.maps` of them, and previews of the maps at each.

    `dataset` is the constant one, or the settings by which each checkpoint collects its own. LRP takes one
    α for this run and for those in `same_rule`, with which it is compared.
    """
    asked, method = method, _resolved_for([run, *same_rule], method, dataset)
    mapped = evenly_spaced(run.steps, method.maps)
    progress = Progress(f"profiling {name}", len(run.steps), "checkpoints")
    profiles, pictures, previews, failure = {}, {}, {}, None
    for done, step in enumerate(run.steps):
        progress.update(done)
        source = source_at(name, run, step)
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
    settings = {"training": run.settings, "method": asked.plain(), "dataset": origin, "resolved": method.plain()}
    return (
        with_header(_along(profiles).reindex(step=run.steps, fill_value={"samples_used": 0}), "profiles", settings),
        with_header(_along(pictures), "maps", settings),
        with_header(_along(previews), "previews", settings),
    )


def _resolved_for(runs: Sequence[Run], method: Method, dataset: LabeledDataset | DatasetSettings) -> Method:
    """Resolve a method's options on each run's last checkpoint."""
    if not isinstance(method, LRP):
        return method
    compared = []
    for run in runs:
        fits = run.settings["environment"] == runs[0].settings["environment"]
        data = dataset if fits and isinstance(dataset, LabeledDataset) else one_sample(environment_of(run))
        compared.append((agent_at(run, run.steps[-1]), data))
    return resolved(method, compared)


def _preview(chunk: NamedInputs, data: LabeledDataset, channels: Sequence[int]) -> xr.Dataset:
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
