"""Datasets and profiles from the checkpoints of training runs."""

import warnings
from collections.abc import Mapping, Sequence

import xarray as xr

from hprofile.agents.checkpoints import load_checkpoint
from hprofile.arrays import Parts
from hprofile.config.methods import Method
from hprofile.config.study import Dataset
from hprofile.config.training import Training
from hprofile.datasets import LabeledDataset
from hprofile.errors import HProfileWarning
from hprofile.experiments.collection import CollectionError, Source, collect_from
from hprofile.progress import Progress
from hprofile.saliency.profiles import as_xarray, compute_maps, pool
from hprofile.storage.netcdf import stamp
from hprofile.storage.store import Run, spread


def _source(name: str, run: Run, step: int) -> Source:
    environment = Training.model_validate(run.settings).environment
    return Source(f"{name} at step {step}", environment, load_checkpoint(run.checkpoint(step)))


def constant_dataset(runs: Mapping[str, Run], settings: Dataset) -> LabeledDataset:
    """Appendix C: from the runs' untrained and trained agents."""
    sources = [
        _source(name, run, run.steps[0 if stage == "untrained" else -1])
        for stage in settings.agents
        for name, run in runs.items()
    ]
    return collect_from(sources, settings)


def profile_run(
    run: Run, method: Method, dataset: LabeledDataset | Dataset, name: str
) -> tuple[xr.Dataset, xr.Dataset]:
    """The profile at each checkpoint, and the maps at `method.maps` of them.

    `dataset` is the constant one, or the settings by which each checkpoint collects its own.
    """
    mapped = spread(run.steps, method.maps)
    progress = Progress(f"profiling {name}", len(run.steps), "checkpoints")
    profiles, pictures, failure = {}, {}, None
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
        latest = step, maps, data
        if step in mapped:
            pictures[step] = _pictures(maps, data)
    if failure and not profiles:
        raise failure
    if not pictures:  # none of the chosen checkpoints gave a dataset
        pictures[latest[0]] = _pictures(*latest[1:])
    origin = dataset.settings if isinstance(dataset, LabeledDataset) else dataset.plain()
    settings = {"training": run.settings, "method": method.plain(), "dataset": origin}
    return (
        stamp(_along(profiles).reindex(step=run.steps, fill_value={"samples_used": 0}), "profiles", settings),
        stamp(_along(pictures), "maps", settings),
    )


def _pictures(maps: list[Parts], data: LabeledDataset) -> xr.Dataset:
    saliency = as_xarray(maps)
    shown = {"observations": (saliency.dims, data.observations), "labels": (saliency.dims, data.labels)}
    return xr.Dataset({"saliency": saliency, **shown}, {"object": data.objects})


def _areas(data: LabeledDataset) -> dict[str, tuple[Sequence[str], object]]:
    areas = data.areas.mean(axis=0)
    return {"area": (["object"], areas[1:]), "background_area": ([], areas[0])}


def _along(by_step: Mapping[int, xr.Dataset]) -> xr.Dataset:
    return xr.concat(by_step.values(), "step", data_vars="all", join="exact").assign_coords(step=list(by_step))
