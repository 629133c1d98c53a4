"""Names mapped to import paths, so that a config can be checked without importing torch or a game."""

import importlib
from dataclasses import dataclass
from typing import Any

from hprofile.errors import HProfileError, unknown


def resolve(path: str) -> Any:
    """Import `module:attribute`."""
    module, _, attribute = path.partition(":")
    try:
        return getattr(importlib.import_module(module), attribute)
    except (ImportError, AttributeError, ValueError) as error:
        raise HProfileError(f"cannot import {path!r}: {error}. Is its package installed?") from error


@dataclass(frozen=True)
class Entry:
    """Where an implementation lives, and what has to be known about it before it is imported."""

    target: str  # module:attribute
    settings: str = ""  # module:attribute of the model of its config entry, if it adds options
    objects: tuple[str, ...] = ()  # an environment's labeled objects, in order
    scenery: tuple[str, ...] = ()  # and what can be repainted in it, but counts as background


class Registry:
    """The built-in entries of one kind. A name `module:attribute` is a user's own `Entry`."""

    def __init__(self, kind: str, entries: dict[str, Entry]) -> None:
        self.kind, self.entries = kind, entries

    def __getitem__(self, name: str) -> Entry:
        if not isinstance(name, str) or (name not in self.entries and ":" not in name):
            raise HProfileError(unknown(self.kind, name, self.entries))
        entry = self.entries.get(name) or resolve(name)
        if not isinstance(entry, Entry):
            raise HProfileError(f"{name!r} must be an hprofile.registry.Entry that describes the {self.kind}.")
        return entry

    def load(self, name: str) -> Any:
        return resolve(self[name].target)


def _pong(*balls: str) -> Entry:
    objects = (*balls, "paddle", "opponent", "score", "opponent_score")
    return Entry("hprofile.environments.pong.agent_view:make", "hprofile.config.pong:Pong", objects)


def _atari(*objects: str, scenery: tuple[str, ...] = ()) -> Entry:
    return Entry("hprofile.environments.atari:make", objects=objects, scenery=scenery)


ENVIRONMENTS = Registry(
    "environment",
    {
        "hprofile/BaselinePong-v0": _pong("B1"),
        "hprofile/DistractorPong-v0": _pong("B1", "B2"),
        "hprofile/DualPong-v0": _pong("B1", "B2"),
        "BreakoutNoFrameskip-v4": _atari("ball", "paddle", "bricks", "score", scenery=("top_wall",)),
        "PongNoFrameskip-v4": _atari("ball", "paddle", "opponent", "score", "opponent_score"),
        "SpaceInvadersNoFrameskip-v4": _atari(
            "agent", "shields", "shots", "aliens", "score", scenery=("saucer", "lives")
        ),
        "MsPacmanNoFrameskip-v4": _atari("agent", "ghosts", "lives", "fruit", "score"),
        "AmidarNoFrameskip-v4": _atari("agent", "enemies", "score", scenery=("lives",)),
        "hprofile/ChoiceReaction-v0": Entry("hprofile.environments.arm:make", "hprofile.config.arm:ChoiceReaction"),
        "hprofile/RemoteDriving-v0": Entry("hprofile.environments.arm:make", "hprofile.config.arm:RemoteDriving"),
    },
)

ALGORITHMS = Registry(
    "algorithm",
    {
        "a2c": Entry("hprofile.agents.on_policy:A2C", "hprofile.config.algorithms:A2C"),
        "ppo": Entry("hprofile.agents.on_policy:PPO", "hprofile.config.algorithms:PPO"),
        "dqn": Entry("stable_baselines3:DQN", "hprofile.config.algorithms:DQN"),
        "qrdqn": Entry("sb3_contrib:QRDQN", "hprofile.config.algorithms:QRDQN"),
    },
)

NETWORKS = Registry(
    "network",
    {
        "nature": Entry("hprofile.agents.networks:nature"),
        "small": Entry("hprofile.agents.networks:small"),
        "mlp": Entry("hprofile.agents.networks:mlp"),
        "visuomotor": Entry("hprofile.agents.networks:Visuomotor"),
    },
)

METHODS = Registry(
    "saliency method",
    {
        "lrp": Entry("hprofile.saliency.lrp:explain", "hprofile.config.methods:LRP"),
        "gradient": Entry("hprofile.saliency.gradient:explain", "hprofile.config.methods:Gradient"),
        "smoothgrad": Entry("hprofile.saliency.smoothgrad:explain", "hprofile.config.methods:SmoothGrad"),
        "perturbation": Entry("hprofile.saliency.perturbation:explain", "hprofile.config.methods:Perturbation"),
        "object": Entry("hprofile.saliency.object:explain", "hprofile.config.methods:Object"),
        "jacobian": Entry("hprofile.saliency.jacobian:explain"),
    },
)
