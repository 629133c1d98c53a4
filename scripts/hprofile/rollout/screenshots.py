"""A full-size frame of a game with its masks, for Fig. 7."""

import numpy as np
import xarray as xr

from hprofile import environments
from hprofile.config.environments import Environment
from hprofile.storage.netcdf import with_header

WARM_UP, PATIENCE = 80, 2000  # steps


def screenshot(environment: Environment) -> xr.Dataset:
    """Take the first frame of random play, once it is under way, that shows every object apart, or else the last."""
    env = environments.make(environment, staged=True)
    objects = [name for name in env.objects if name in environment.paintable]
    env.reset(seed=0)
    env.action_space.seed(0)
    for step in range(PATIENCE):
        *_, terminated, truncated, _ = env.step(env.action_space.sample())
        picture, masks = env.record.picture(), env.record.snapshots[-1]()
        shown = np.array([masks[name] for name in objects])
        if terminated or truncated:
            env.reset()
        elif step > WARM_UP and shown.any(axis=(1, 2)).all() and not any(env.faults()):
            break
    variables = {"picture": (("y", "x", "channel"), picture), "masks": (("object", "y", "x"), shown)}
    return with_header(xr.Dataset(variables, {"object": objects}), "screenshot", environment.plain())
