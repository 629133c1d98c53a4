"""From the `env` argument of a library function to validated settings."""

import os
import re
from collections.abc import Callable, Mapping, Sequence

import gymnasium as gym
from gymnasium.vector import VectorEnv

from hprofile.config.base import Settings, validate
from hprofile.config.environments import AnyEnvironment, Environment
from hprofile.errors import HProfileError
from hprofile.user_code import forget_edited_modules

# A Gymnasium id, an RL Zoo folder, a vector environment, a function that makes either kind, or an entry as in a config.
EnvLike = str | os.PathLike[str] | VectorEnv | Callable[..., gym.Env | VectorEnv] | Mapping[str, object]
# Each object's features, colours or region by its name; the names of a labeling function's; "auto"; or "channels".
Objects = Mapping[str, object] | Sequence[str] | str


class _Argument(Settings):
    environment: AnyEnvironment


class _Given:
    """A factory that returns the user's own vector environment. A copy in another process does without it."""

    def __init__(self, envs: VectorEnv) -> None:
        self._envs: VectorEnv | None = envs
        self.__module__ = type(envs).__module__
        self.__qualname__ = re.sub(r"\W", "_", getattr(envs.spec, "id", None) or type(envs).__name__)

    def __call__(self) -> VectorEnv:
        if self._envs is None:
            raise HProfileError("a vector environment is stepped only in the process that made it.")
        return self._envs

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_envs": None}


def as_environment(env: EnvLike, objects: Objects | None = None, **env_options: object) -> Environment:
    """Validate an environment. `objects` and the options are added to it, as keys of its entry in a config."""
    forget_edited_modules()  # each function that takes an environment begins here
    if isinstance(env, VectorEnv) or hasattr(type(env), "all_env_ids"):  # which an EnvPool has
        env = _Given(env)  # type: ignore[arg-type]
    if isinstance(env, gym.Env):
        raise HProfileError("hprofile makes its own environments. Give a function that makes one, or its id.")
    if isinstance(env, Mapping):
        entry = dict(env)
    elif callable(env):
        entry = {"factory": env}
    elif hasattr(env, "step"):
        raise HProfileError(
            f"a {type(env).__name__} is no environment of Gymnasium's. In place of SB3's VecEnv or one of the old Gym,"
            " give an id, a function that makes one gymnasium.Env, or a gymnasium.vector.VectorEnv."
        )
    else:
        entry = {"id": os.fspath(env) if isinstance(env, os.PathLike) else env}
    if objects is not None:
        entry["objects"] = objects
    return validate(_Argument, {"environment": entry | env_options}, "arguments").environment
