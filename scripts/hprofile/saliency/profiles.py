"""`explain` and `profile`: running a saliency method on an agent and a dataset."""

import itertools
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
import xarray as xr

from hprofile.arrays import (
    Arrays,
    NamedInputs,
    Observation,
    as_dict,
    batch_size,
    from_dict,
    joined,
    take,
)
from hprofile.config.methods import LRP, Method, Perturbation, PlainFunction, Swap, method_from_arguments
from hprofile.datasets import LabeledDataset, dimensions
from hprofile.errors import HProfileError, HProfileWarning
from hprofile.policies.agent import Agent, AnyAgent, NetworkInput, as_tensors, torch_agent
from hprofile.policies.checks import check_for_mixing
from hprofile.policies.loading import AgentLike, load_agent
from hprofile.policies.recurrence import STATE
from hprofile.progress import progress
from hprofile.registry import METHODS
from hprofile.saliency import function, windows
from hprofile.saliency.common import agent_for
from hprofile.saliency.effects import LazyMaps
from hprofile.saliency.lrp import lost_action
from hprofile.saliency.lrp.stages import stages_of
from hprofile.saliency.pooling import pool
from hprofile.storage.netcdf import with_header
from hprofile.user_code import forget_edited_modules

MethodName = str | Callable[[Agent, LabeledDataset], Observation | NetworkInput]


def explain(
    agent: AgentLike, data: LabeledDataset, method: MethodName = "lrp", **options: object
) -> xr.DataArray | xr.Dataset:
    """Compute a saliency map for each sample of a dataset.

    Args:
        agent: An `Agent`, or anything that `load_agent` takes.
        data: The samples.
        method: As for `profile`.
        **options: The method's options.

    Returns:
        An `xarray.DataArray` shaped like the observations as you gave them, or an `xarray.Dataset` of such arrays for
        a dict of inputs. A sample that the method cannot explain is NaN.

    Raises:
        HProfileError: If the agent cannot take the data, or the method cannot follow the network.

    Example:
        >>> import numpy as np
        >>> from torch import nn
        >>> import hprofile
        >>> data = hprofile.LabeledDataset(np.eye(2), [[1, 2], [1, 2]], ["left", "right"])
        >>> hprofile.explain(hprofile.Agent(nn.Identity(), nn.Linear(2, 3)), data, "gradient").values.tolist()
        [[0.5, 0.5], [0.5, 0.5]]
    """
    agent = load_agent(agent)
    forget_edited_modules()
    settings = resolved(method_from_arguments(method, options), [(agent, data)])
    maps = joined([windows.without_state(chunk) for chunk in compute_maps(*_feed_forward(agent, data), settings)])
    labeled = with_header(_as_xarray(maps, data.channel_last), "maps", settings.plain())
    return labeled["saliency"].assign_attrs(labeled.attrs) if None in maps else labeled


def profile(agent: AgentLike, data: LabeledDataset, method: MethodName = "lrp", **options: object) -> xr.Dataset:
    """Measure how much an agent attends to each object of a dataset.

    Args:
        agent: An `Agent`, or anything that `load_agent` takes.
        data: The samples, with the object that each of their features belongs to.
        method: "lrp", "swap", "integrated_gradients", "gradient", "smoothgrad", "jacobian", "perturbation" or
            "object". It can also be a function `method(agent, data)` that returns maps shaped like `data.observations`.
        **options: The method's options, such as `first_layer="zplus"` or `pooling="mean"`.

    Returns:
        An `xarray.Dataset`. `h` is the mean saliency on each `object`, and `share` is its part of that on all objects.
        `background` is the h of the unlabeled features, `total` the mean sum of a map, and `samples_used` the number
        of samples that got any saliency. `sample_h` and `sample_background` are along `sample`. The attribute
        `settings` holds every option as it was used. For an agent with memory, `h_by_lag` says how many steps back the
        saliency lies, and `starting_state` is the h that is left in the state before the window.

    Raises:
        HProfileError: If the agent cannot take the data, or the method cannot follow the network.

    Example:
        >>> import numpy as np
        >>> from torch import nn
        >>> import hprofile
        >>> head = nn.Linear(2, 2)
        >>> head.weight.data[:, 1] = 0  # it ignores the second feature
        >>> values = np.random.default_rng(0).normal(size=(50, 2))
        >>> data = hprofile.LabeledDataset(values, np.tile([1, 2], (50, 1)), ["cue", "noise"])
        >>> hprofile.profile(hprofile.Agent(nn.Identity(), head), data, "swap")["share"].to_series().to_dict()
        {'cue': 1.0, 'noise': 0.0}
    """
    agent = load_agent(agent)
    forget_edited_modules()
    settings = resolved(method_from_arguments(method, options), [(agent, data)])
    return with_header(profile_of(agent, data, settings, lags=True, strict=True), "profile", settings.plain())


def profile_of(
    agent: AnyAgent,
    data: LabeledDataset,
    method: Method,
    watch: Callable[[Iterator[NamedInputs]], Iterable[NamedInputs]] | None = None,
    lags: bool = False,
    strict: bool = False,
) -> xr.Dataset:
    """Compute and pool a method's maps. `watch` is given them on the way, and has to yield each chunk in turn.

    A profile that would describe only some of the agent's actions is NaN, or with `strict` an error.
    """
    plain_agent, plain_data = _feed_forward(agent, data)
    has_memory = STATE in plain_data.objects
    if has_memory and isinstance(method, Perturbation):
        method = method.model_copy(update={"frames": "all"})  # or it would never look back
    maps = compute_maps(plain_agent, plain_data, method)
    if watch:
        maps, watched = itertools.tee(maps) if has_memory else (None, maps)  # type: ignore[assignment]
        passing = watch(map(windows.without_state, watched))
        maps = (chunk for _, chunk in zip(passing, maps, strict=True)) if has_memory else iter(passing)
    profile = pool(maps, plain_data, method)
    if isinstance(method, LRP) and 0 < profile["samples_used"] < len(data):
        used = profile["sample_h"].notnull().any("object").values
        if fault := lost_action(agent_for(plain_data, torch_agent(plain_agent, "lrp")), plain_data, used, method):
            if strict:
                raise HProfileError(fault)
            warnings.warn(f"a profile is left undefined, since {fault}", HProfileWarning, stacklevel=2)
            profile = profile.assign({name: profile[name] * np.nan for name in ("h", "share", "background", "total")})
    if not has_memory:
        return profile
    profile = windows.state_apart(profile)
    if lags:
        window = windows.window_of(data)
        apart = windows.by_lag(plain_data, window)
        cheaper = method.model_copy(update={"donors": min(method.donors, 2)}) if isinstance(method, Swap) else method
        with warnings.catch_warnings(action="ignore", category=HProfileWarning):  # the first pass has given them
            h = pool(compute_maps(plain_agent, apart, cheaper), apart, cheaper)["h"].values
        profile = profile.assign(h_by_lag=(("lag", "object"), h.reshape(window, -1))).assign_coords(lag=range(window))
    return profile


def _feed_forward(agent: AnyAgent, data: LabeledDataset) -> tuple[AnyAgent, LabeledDataset]:
    """Return an agent without memory and a dataset that it takes, which stand for these."""
    if not isinstance(data, LabeledDataset):
        raise HProfileError(f"data must be an hprofile.LabeledDataset, not {type(data).__name__}.")
    agent = load_agent(agent)
    if windows.has_memory(agent, data):
        return windows.unrolled(agent, data)
    return agent, windows.newest_step(data) if windows.window_of(data) else data


def is_greedy(agent: AnyAgent, data: LabeledDataset) -> bool:
    """Return whether an agent takes one best discrete action, which a function shows only once it has seen data."""
    agent, data = _feed_forward(agent, data)
    return agent_for(data, agent).is_greedy


def resolved(settings: Method, compared: Sequence[tuple[AnyAgent, LabeledDataset]]) -> Method:
    """Fill in the options that depend on the network, for all of these agents, each with data that it takes.

    They are LRP's α, engine and rules. The agents share the largest of their own α, since α = 2 suits any network.
    """
    if not isinstance(settings, LRP):
        return settings
    networks = []
    for agent, data in compared:
        agent, data = _feed_forward(torch_agent(agent, settings.type), data)
        with _prepared(agent, data) as prepared:
            x = as_tensors(take(data.inputs, slice(2)))
            networks.append(stages_of(torch_agent(prepared, settings.type), x, settings))
    engines = {stages.engine for stages in networks}
    update = {
        "alpha": max(stages.alpha for stages in networks),
        "engine": engines.pop() if len(engines) == 1 else "auto",
    }
    return settings.model_copy(update=update | {"rules": tuple(sorted({r for s in networks for r in s.rules_used}))})


@contextmanager
def _prepared(agent: AnyAgent, data: LabeledDataset) -> Iterator[AnyAgent]:
    """Yield the agent as a method takes it. If the block fails because it does not fit the data, the error says so."""
    agent = agent_for(data, agent)
    try:
        yield agent
    except Exception:
        agent.distribution_outputs(take(data.inputs, [0]))
        raise


def compute_maps(agent: AnyAgent, data: LabeledDataset, settings: Method) -> Iterator[NamedInputs]:
    """Yield the maps of consecutive chunks of the dataset, in any form that `np.asarray` takes."""
    with _prepared(agent, data) as agent, progress(description=settings.type, unit="samples", total=len(data)) as bar:
        if settings.needs_torch:
            torch_agent(agent, settings.type)
        if isinstance(agent, Agent) and settings.reads_outputs and STATE not in data.objects:
            check_for_mixing(agent, data.inputs)
        done = 0
        method: Callable[..., Iterator[object]] = (
            function.explain if isinstance(settings, PlainFunction) else METHODS.load(settings.type)
        )
        for maps in map(as_dict, torch.no_grad()(method)(agent, data, settings)):
            _check_shapes(maps, data, settings)
            done += batch_size(maps)
            bar.update(batch_size(maps))
            yield maps
    if done != len(data):
        raise HProfileError(f"the method {settings.type} explained {done} samples of {len(data)}.")


def _check_shapes(maps: NamedInputs, data: LabeledDataset, settings: Method) -> None:
    """Refuse maps of another shape than the data's, whose saliency would be pooled to the wrong objects."""
    expected = {name: array.shape[1:] for name, array in data.inputs.items()}
    found = {
        name: expected.get(name) if isinstance(part, LazyMaps) else tuple(np.shape(part)[1:])
        for name, part in maps.items()
    }
    if found != expected:
        raise HProfileError(
            f"the method {settings.type} gives maps of shape {from_dict(found)}, but each must be"
            f" {from_dict(expected)}, like a sample of data.observations."
        )


def _as_xarray(arrays: Arrays, channel_last: Iterable[str | None]) -> xr.Dataset:
    named = {name: xr.DataArray(array, dims=dimensions(name, array.ndim)) for name, array in arrays.items()}
    named |= {name: named[name].transpose(..., named[name].dims[1]) for name in channel_last}
    return xr.Dataset({"saliency": named[None]} if None in named else named)
