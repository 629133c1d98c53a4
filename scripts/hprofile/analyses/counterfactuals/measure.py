"""Control and treatments from the same steps of an agent's episodes (Atrey et al. 2020, sections 4 and 5)."""

import functools

import numpy as np
import xarray as xr

from hprofile.analyses.counterfactuals.recorders import (
    ExampleRecorder,
    Experiment,
    PairFinder,
    TrialRecorder,
    reading_times,
)
from hprofile.analyses.counterfactuals.settings import Protocol
from hprofile.analyses.descriptor import Options
from hprofile.analyses.subject import Subject
from hprofile.config.base import validate
from hprofile.config.environments import Environment
from hprofile.config.interventions import REGIONS
from hprofile.environments.atari.branching import BranchingEnv
from hprofile.environments.frames import sb3_frame
from hprofile.policies.agent import Agent, torch_agent
from hprofile.rollout.engine import Condition, rollout
from hprofile.rollout.episode import Episode, Recording
from hprofile.rollout.pool import EnvPool
from hprofile.rollout.scores import seeded_episodes
from hprofile.user_code import resolve

_TRIAL = {"episode": int, "pair": int, "step": int, "instance": str, "intervention": str, "dose": float}
_SIGHTING = {"episode": int, "step": int, "instance": str, "distance": float}


def counterfactuals(agent: Agent, environment: Environment, protocol: Protocol, name: str = "the agent") -> xr.Dataset:
    """Play the protocol's episodes, and from some of their steps the control and each treatment.

    An agent with memory takes it into every branch as it was before that step.
    """
    find = REGIONS.load(protocol.region.type)
    frame = resolve(getattr(environment, "frame", None) or sb3_frame)
    make = functools.partial(BranchingEnv, environment.game, lambda shot: find(shot, protocol.region), frame)
    needs_play = protocol.observe or protocol.moments != "start"
    episodes = seeded_episodes(protocol.seed, range(protocol.episodes), protocol.max_steps if needs_play else 0)

    def record(chosen: list[Episode], recorder: type[PairFinder]) -> list[Recording]:
        make_recorder = functools.partial(recorder, experiment=Experiment(agent, protocol))
        (played,) = rollout(envs, [Condition(lambda: agent, chosen, make_recorder)], f"intervening on {name}")
        return list(played["recording"].values)

    with EnvPool(environment, make) as envs:
        recordings = record(episodes, TrialRecorder)
        found = _as_dataset(recordings, protocol)
        if not found.sizes["trial"]:
            return found
        (example,) = record([episodes[found["episode"].values[0]]], ExampleRecorder)
    variables = {
        "picture": (("example", "screen_y", "screen_x", "channel"), example["picture"]),
        "box": (("example", "side"), example["box"]),
        "map": (("example", "method", "y", "x"), example["map"]),
    }
    return found.merge(xr.Dataset(variables, {"example": example["example"], "side": ["x", "y", "width", "height"]}))


def _as_dataset(recordings: list[Recording], protocol: Protocol) -> xr.Dataset:
    """Join the episodes' trials and sightings. Pairs are numbered through all of them."""
    methods, times = list(protocol.saliency), reading_times(protocol)
    numbered, pairs = [], 0
    for episode, recording in enumerate(recordings):
        own_pairs = recording.get("pair", np.zeros(0, int))
        numbers = {"pair": pairs + own_pairs, "episode": np.full(len(own_pairs), episode)}
        numbers["observed_episode"] = np.full(len(recording.get("observed_step", ())), episode)
        numbered.append({**recording, **numbers})
        pairs += len(set(own_pairs))

    def column(key: str, kind: type, *shape: int) -> np.ndarray:
        return np.array([row for recording in numbered for row in recording.get(key, ())], kind).reshape(-1, *shape)

    over_time = {"reward": float, "over": bool, "distance": float}
    variables = {
        **{key: (("trial", "time"), column(key, kind, len(times))) for key, kind in over_time.items()},
        "saliency": (("trial", "time", "method"), column("saliency", float, len(times), len(methods))),
        "observed_saliency": (("sighting", "method"), column("observed_saliency", float, len(methods))),
        **{f"observed_{key}": (("sighting",), column(f"observed_{key}", kind)) for key, kind in _SIGHTING.items()},
    }
    trials = {key: ("trial", column(key, kind)) for key, kind in _TRIAL.items()}
    return xr.Dataset(variables, {"time": times, "method": methods, **trials})


def measure(subject: Subject, options: Options) -> xr.Dataset:
    """Do the workflow's job for one hypothesis, with the subject's last checkpoint."""
    return counterfactuals(
        torch_agent(subject.agent(), "a hypothesis"),
        subject.environment,
        validate(Protocol, options["protocol"]),
        subject.name,
    )
