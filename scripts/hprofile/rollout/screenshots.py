"""A full-size screen with its masks, for Fig. 7."""

import itertools
from contextlib import closing

import numpy as np
import xarray as xr

from hprofile import environments
from hprofile.config.environments import Environment
from hprofile.policies.policy import RandomPolicy
from hprofile.rollout.episode import Episode
from hprofile.rollout.loop import play_one
from hprofile.storage.netcdf import with_header

WARM_UP, PATIENCE = 80, 2000  # steps


def screenshot(environment: Environment) -> xr.Dataset:
    """Take the first screen of random play, once it is under way, that shows every object apart, or else the last."""
    with closing(environments.make(environment, staged=True)) as env:
        objects = [name for name in env.objects if name in environment.paintable]
        policy = RandomPolicy(masked=env.has_wrapper_attr("action_masks"))
        for _ in itertools.islice(play_one(policy, env, Episode((0,), max_steps=None)), WARM_UP, PATIENCE):
            screen = env.raw.screens[-1]
            masks = np.array([screen.picture_masks()[name] for name in objects])
            if masks.any(axis=(1, 2)).all() and not any(env.faults()):
                break
    variables = {"picture": (("y", "x", "channel"), screen.picture()), "masks": (("object", "y", "x"), masks)}
    return with_header(xr.Dataset(variables, {"object": objects}), "screenshot", environment.plain())
