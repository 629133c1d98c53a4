"""Profiles of agents with memory. A sample is a window of steps, and the state at its start is one more object."""

import numpy as np
import xarray as xr

from hprofile.arrays import (
    Arrays,
    NamedInputs,
    map_values,
)
from hprofile.datasets import LabeledDataset
from hprofile.errors import HProfileError
from hprofile.policies.agent import Agent, AnyAgent
from hprofile.policies.recurrence import BEGUN, STATE, WINDOW
from hprofile.saliency.common import agent_for
from hprofile.shares import shares


def window_of(data: LabeledDataset) -> int:
    """Return the number of steps in each sample, or 0 if the samples are single observations."""
    return data.settings["window"] if "elapsed" in data.context else 0


def has_memory(agent: AnyAgent, data: LabeledDataset) -> bool:
    """Return whether an agent keeps a state, which a file or a model may show only when it meets observations."""
    if not isinstance(agent, Agent):
        agent = agent_for(newest_step(data) if window_of(data) else data, agent)
    return agent.initial_state is not None


def unrolled(agent: AnyAgent, data: LabeledDataset) -> tuple[AnyAgent, LabeledDataset]:
    """Return an agent with memory as one without, and the dataset with that agent's starting states."""
    if not window_of(data):
        raise HProfileError(
            "an agent with memory needs samples that are windows of steps. Let hprofile.collect make them with that"
            " agent among the players, or name it among the dataset's sources."
        )
    agent = agent_for(newest_step(data), agent)
    with_states = _with_states(agent, data)
    if data.reference is not data:
        with_states.reference = _with_states(agent, data.reference)
    return agent.unrolled(), with_states


def _with_states(agent: AnyAgent, data: LabeledDataset) -> LabeledDataset:
    """Run the agent from an empty memory over the steps before each window. Another agent's state means nothing."""
    assert agent.initial_state is not None
    names = [WINDOW if name is None else name for name in data.inputs]
    window, burn_in = window_of(data), data.settings["burn_in"]
    has_begun = np.arange(burn_in + window)[::-1] <= data.context["elapsed"][:, None]
    states = np.tile(agent.initial_state, (len(data), 1))
    for samples in data.chunk_slices() if burn_in else ():
        past = {name: data.context[f"past{index}"][samples] for index, name in enumerate(names)}
        past[STATE] = np.hstack([states[samples], has_begun[samples, :burn_in]])
        states[samples] = agent.state_after(past)
    state = np.hstack([states, has_begun[:, burn_in:]])
    observations, labels = (dict(zip(names, x.values(), strict=True)) for x in (data.inputs, data.input_labels))
    is_flag = np.arange(state.shape[1]) >= states.shape[1]
    observations[STATE], labels[STATE] = state, np.tile(len(data.objects) + 1 + is_flag, (len(data), 1))
    return _relabeled_dataset(data, observations, labels, [*data.objects, STATE, BEGUN])


def _relabeled_dataset(
    data: LabeledDataset, observations: Arrays, labels: Arrays, objects: list[str]
) -> LabeledDataset:
    settings = {key: value for key, value in data.settings.items() if key != "codes"}
    made = LabeledDataset(observations, labels, objects, settings, data.groups if STATE in objects else {}, "first")
    made.context = {name: values for name, values in data.context.items() if name == "allowed"}
    return made


def without_state(maps: NamedInputs) -> NamedInputs:
    """Return an unrolled agent's maps under the names of the dataset's own inputs."""
    return {None if name == WINDOW else name: part for name, part in maps.items() if name != STATE}


def by_lag(data: LabeledDataset, window: int) -> LabeledDataset:
    """Relabel an unrolled dataset so that each object at each step is an object of its own, the newest step first."""
    count = len(data.objects) - 2

    def relabeled(labels: np.ndarray) -> np.ndarray:
        lags = np.arange(window)[::-1].repeat(labels.shape[1] // window).reshape(-1, *[1] * (labels.ndim - 2))
        return np.where(labels > 0, labels + count * lags, 0).astype(np.min_scalar_type(count * window))

    labels = map_values(relabeled, {name: part for name, part in data.labels.items() if name != STATE})
    labels[STATE] = np.zeros(data.labels[STATE].shape, np.uint8)
    return _relabeled_dataset(data, data.observations, labels, [str(index) for index in range(count * window)])


def state_apart(profile: xr.Dataset) -> xr.Dataset:
    """Take the starting state out of a profile's objects, and keep its h as `starting_state`."""
    objects = profile.isel(object=slice(-2))
    share = objects["share"].where(objects["share"].isnull(), shares(objects["h"].values))
    state, begun = profile["h"].values[-2:]
    return objects.assign(share=share, starting_state=state, total=profile["total"] - begun)


def newest_step(data: LabeledDataset) -> LabeledDataset:
    """Cut a dataset of windows down to their newest steps, for an agent without memory."""
    window = window_of(data)
    observations, labels = (
        map_values(lambda x: np.split(x, window, axis=1)[-1], x) for x in (data.inputs, data.input_labels)
    )
    settings = {key: value for key, value in data.settings.items() if key not in ("window", "burn_in")}
    settings |= {"frames": settings["frames"] // window} if "frames" in settings else {}
    single = LabeledDataset(observations, labels, data.objects, settings, data.groups, "first")
    single.context = {name: values for name, values in data.context.items() if name == "allowed"}
    return single
