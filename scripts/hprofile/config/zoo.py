"""The environment that an RL Zoo agent was trained in, from the `args.yml` and `config.yml` beside it."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from hprofile import hub
from hprofile.errors import HProfileError
from hprofile.user_code import resolve

_ATARI_WRAPPER = "stable_baselines3.common.atari_wrappers.AtariWrapper"
# A folder may come from anyone, and a wrapper's name says what code to run.
_TRUSTED = re.compile(
    r"(gymnasium\.wrappers(\.\w+)?|stable_baselines3\.common\.(atari_wrappers|monitor)|sb3_contrib\.common\.wrappers"
    r"|rl_zoo3\.wrappers|minigrid\.wrappers)\.[A-Z]\w+"
)


# Where the wrappers of older runs are now.
_MOVED = {
    r"utils\.wrappers\.(?=TimeFeatureWrapper)": "sb3_contrib.common.wrappers.",
    r"utils\.wrappers\.": "rl_zoo3.wrappers.",
    r"gym_minigrid\.": "minigrid.",
    r"gym\.wrappers\.(\w+\.)?": "gymnasium.wrappers.",
}


class _PlainLoader(yaml.SafeLoader):
    """A loader that reads the Python objects in Zoo's files as plain data, and builds none of them."""


def _plain(loader: yaml.SafeLoader, tag: str, node: yaml.Node) -> object:
    if not isinstance(node, yaml.SequenceNode):
        return tag
    items = loader.construct_sequence(node, deep=True)
    return dict(*items) if tag.endswith("OrderedDict") else tuple(items)


_PlainLoader.add_multi_constructor("tag:yaml.org,2002:python/", _plain)


def is_folder(name: object) -> bool:
    """Return whether an environment's `id` is a folder's path. A Gymnasium id stays one, though a folder has it."""
    if not isinstance(name, str) or not name:
        return False
    if hub.is_address(name):
        return True
    if re.fullmatch(r"([\w.]+[:/])?[\w.-]+-v\d+", name):  # as is ppo-CartPole-v1, a clone from the Hub
        arguments = Path(name, "args.yml")
        return arguments.is_file() and _read(arguments).get("env") != name
    return Path(name).is_dir()


def entry(folder: str, own: Mapping[str, Any]) -> dict[str, Any]:
    """Return the entry of the environment, in which the user's `own` keys go before the folder's."""
    path = Path(hub.local(f"{folder}/"))
    files = sorted([*path.glob("args.yml"), *path.glob("*/args.yml")])
    if len(files) != 1:
        raise HProfileError(f"{folder} is no folder of one RL Zoo run, which has one args.yml. It has {len(files)}.")
    arguments, settings = _read(files[0]), _read(files[0].with_name("config.yml"))
    if not re.fullmatch(r"[\w/.-]+", str(arguments.get("env") or "")):
        raise HProfileError(f"{files[0]} does not give a plain Gymnasium id as `env`.")
    if settings.get("vec_env_wrapper"):
        raise HProfileError(f"{folder} was trained under a vec_env_wrapper. Give a 'factory' that does the same.")
    if _normalises_observations(settings.get("normalize")) and not list(files[0].parent.glob("vec*normalize.pkl")):
        raise HProfileError(f"{folder} was trained on normalised observations, but its vecnormalize.pkl is missing.")
    options = (settings.get("env_kwargs") or {}) | (arguments.get("env_kwargs") or {})
    current_id = resolve("hprofile.environments.custom.zoo_ids:current_id")
    packages = list(map(str, arguments.get("gym_packages") or []))
    found = {} if own.get("factory") else {"id": own.get("id") or current_id(folder, arguments["env"], packages)}
    found |= {"frame_stack": settings.get("frame_stack") or 1}
    found |= {"options": options} if options else {}
    listed = settings.get("env_wrapper") or []
    wrappers = list(map(_where_it_is_now, listed if isinstance(listed, list) else [listed]))
    if "wrappers" in own:
        return found | dict(own)
    if wrappers == [_ATARI_WRAPPER] and found["frame_stack"] <= 4:
        if found.get("id", "").endswith("-v5"):  # which skips 4 frames itself, under the wrapper's own 4
            found["options"] = {"frameskip": 4} | options
        return found | {"atari": True} | dict(own)
    for name in (next(iter(wrapper)) if isinstance(wrapper, Mapping) else wrapper for wrapper in wrappers):
        if not _TRUSTED.fullmatch(str(name)):
            raise HProfileError(
                f"{folder} names the wrapper {name!r}, which is code that hprofile does not know. If you trust it, list"
                " all of the run's wrappers under 'wrappers'."
            )
    return found | {"wrappers": wrappers} | dict(own)


def _where_it_is_now(wrapper: Any) -> Any:
    if isinstance(wrapper, Mapping):
        return {_where_it_is_now(name): options for name, options in wrapper.items()}
    for old, new in _MOVED.items():
        wrapper = re.sub(f"^{old}", new, str(wrapper))
    return wrapper


def _read(path: Path) -> dict[str, Any]:
    try:
        values = yaml.load(path.read_bytes(), _PlainLoader)
    except (OSError, yaml.YAMLError, TypeError, ValueError) as error:
        raise HProfileError(f"cannot read {path}: {error}") from error
    if not isinstance(values, dict):
        raise HProfileError(f"{path} holds no settings.")
    return values


def _normalises_observations(setting: object) -> bool:
    """Read Zoo's `normalize`, which is a boolean, a mapping, or the text of one."""
    return bool(setting) and not re.search(r"norm_obs\W+False", str(setting))
