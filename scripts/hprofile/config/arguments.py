"""From the `env` argument of a library function to validated settings."""

import os
from collections.abc import Callable, Mapping, Sequence

import gymnasium as gym

from hprofile.config.base import Settings, validate
from hprofile.config.environments import AnyEnvironment, Environment
from hprofile.errors import HProfileError
from hprofile.user_code import forget_edited_modules

# A Gymnasium id, an RL Zoo folder, a function that makes the environment, or an entry as in a config.
EnvLike = str | os.PathLike[str] | Callable[..., gym.Env] | Mapping[str, object]
# Each object's features, colours or region by its name; the names of a labeling function's; "auto"; or "channels".
Objects = Mapping[str, object] | Sequence[str] | str


class _Argument(Settings):
    environment: AnyEnvironment


def as_environment(env: EnvLike, objects: Objects | None = None, **env_options: object) -> Environment:
    """Validate an environment. `objects` and the options are added to it, as keys of its entry in a config."""
    forget_edited_modules()  # each function that takes an environment begins here
    if isinstance(env, gym.Env):
        raise HProfileError("hprofile makes its own environments. Give a function that makes one, or its id.")
    if isinstance(env, Mapping):
        entry = dict(env)
    elif callable(env):
        entry = {"factory": env}
    else:
        entry = {"id": os.fspath(env) if isinstance(env, os.PathLike) else env}
    if objects is not None:
        entry["objects"] = objects
    return validate(_Argument, {"environment": entry | env_options}, "arguments").environment
