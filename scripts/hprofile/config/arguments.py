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


class _Shifted(Settings):
    shifted: AnyEnvironment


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


def _entry(env: EnvLike) -> dict[str, object]:
    """Return an environment as its entry in a config."""
    if isinstance(env, VectorEnv) or hasattr(type(env), "all_env_ids"):  # which an EnvPool has
        env = _Given(env)  # type: ignore[arg-type]
    if isinstance(env, gym.Env):
        raise HProfileError("hprofile makes its own environments. Give a function that makes one, or its id.")
    if isinstance(env, Mapping):
        return dict(env)
    if callable(env):
        return {"factory": env}
    if hasattr(env, "step"):
        raise HProfileError(
            f"a {type(env).__name__} is no environment of Gymnasium's. In place of SB3's VecEnv or one of the old Gym,"
            " give an id, a function that makes one gymnasium.Env, or a gymnasium.vector.VectorEnv."
        )
    return {"id": os.fspath(env) if isinstance(env, os.PathLike) else env}


def as_environment(env: EnvLike, objects: Objects | None = None, **env_options: object) -> Environment:
    """Validate an environment. `objects` and the options are added to it, as keys of its entry in a config."""
    forget_edited_modules()  # each function that takes an environment begins here
    entry = _entry(env) | ({} if objects is None else {"objects": objects})
    return validate(_Argument, {"environment": entry | env_options}, "arguments").environment


def as_shifted(shifted: EnvLike, original: Environment) -> Environment:
    """Validate a second environment, which has the objects and the preprocessing of the first unless it gives its own.

    An entry without an id or a factory is the first environment itself, with the entry's keys and options.
    """
    entry = _entry(shifted)
    fields = type(original).model_fields
    kept = {
        field.alias or key: getattr(original, key)
        for key, field in fields.items()
        if key not in ("found", "ablate") and getattr(original, key) != field.default
    }
    if entry.keys() & {"id", "factory"}:
        kept = {key: value for key, value in kept.items() if key not in ("id", "factory", "options")}
    elif isinstance(options := entry.get("options"), Mapping):
        del entry["options"]  # a built-in environment has its options beside its id
        entry |= {"options": {**kept.get("options", {}), **options}} if "options" in fields else options
    return validate(_Shifted, {"shifted": kept | entry}, "arguments").shifted
