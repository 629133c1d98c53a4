"""Some steps of random play, as numbers that can be stored, and compared on another machine."""

from contextlib import closing

import numpy as np

from hprofile import environments
from hprofile.arrays import as_dict
from hprofile.config.environments import Environment
from hprofile.global_streams import keeping_global_random_state

STEPS = 200


def repeatable_trace(settings: Environment) -> list[float]:
    """Return the trace of an environment, or nothing if its seed does not decide its episodes."""
    trace = _trace(settings)
    return trace if trace == _trace(settings) else []


def _trace(settings: Environment) -> list[float]:
    """List each step's reward, whether it ended an episode, and a weighted sum of its observation."""
    trace = []
    with keeping_global_random_state(seed=(0,)), closing(environments.make(settings)) as env:
        env.action_space.seed(0)
        env.reset(seed=0)
        for step in range(1, STEPS + 1):
            observation, reward, terminated, truncated, _ = env.step(env.action_space.sample())
            features = np.concatenate([np.ravel(part) for part in as_dict(observation).values()])
            weights = np.sin(np.arange(1, features.size + 1))  # unequal, so that features cannot swap unnoticed
            trace += [float(reward), float(terminated or truncated), float(features @ weights)]
            if terminated or truncated:
                env.reset(seed=step)
    return np.nan_to_num(trace).tolist()
