"""Refusing a vector environment whose wrappers or options would make its returns or its observations others."""

from contextlib import closing

import gymnasium as gym
from gymnasium.vector import AsyncVectorEnv, VectorRewardWrapper

from hprofile.config.custom import CustomEnvironment
from hprofile.environments.custom.making import layers_of
from hprofile.environments.custom.rewards import transforms_rewards
from hprofile.environments.custom.vector import Simulator, is_envpool, vector_layers
from hprofile.errors import HProfileError

_NORMALISING = gym.wrappers.NormalizeObservation, gym.wrappers.vector.NormalizeObservation


def check_simulator(simulator: Simulator, settings: CustomEnvironment) -> None:
    """Refuse a vector environment that cannot be relied on."""
    layers = vector_layers(simulator.envs)
    inner, title = layers[-1], settings.title
    options = inner.config if is_envpool(inner) else {}
    singles = list(getattr(inner, "envs", []))
    if isinstance(inner, AsyncVectorEnv):  # whose own are in other processes
        with closing(inner.env_fns[0]()) as single:
            singles = [single]
    if settings.wrappers or settings.atari or settings.on_screen or settings.rewards == "own":
        raise HProfileError(
            f"{title} is a vector environment, so nothing under it can be reached. Leave out 'wrappers', 'atari',"
            " 'on_screen' and 'rewards', or give a function that makes a single environment."
        )
    is_transformed = any(
        isinstance(layer, VectorRewardWrapper | gym.wrappers.vector.NormalizeReward) for layer in layers
    )
    is_transformed = is_transformed or options.get("reward_clip") or any(map(transforms_rewards, singles))
    if is_transformed and settings.rewards != "wrapped":
        raise HProfileError(
            f"{title} clips or scales its rewards, so its returns are not the task's. Make it without that, or set"
            ' rewards="wrapped" (--rewards wrapped) to count them as they are.'
        )
    layers += [layer for single in singles for layer in layers_of(single)]
    if options.get("episodic_life") or any(hasattr(layer, "was_real_done") for layer in layers):
        raise HProfileError(f"{title} ends an episode at each lost life. Make it without that.")
    if any(isinstance(layer, _NORMALISING) and layer.update_running_mean for layer in layers):
        raise HProfileError(
            f"{title} has a NormalizeObservation whose statistics would change from episode to episode. Give it those"
            " of the agent's training, and set its `update_running_mean` to False."
        )
    simulator.check_independence()
