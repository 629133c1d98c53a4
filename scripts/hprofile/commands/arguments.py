"""From a command's arguments to what a config would say."""

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hprofile.config.base import validate
from hprofile.config.imported import Loading
from hprofile.config.reading import read_config
from hprofile.errors import HProfileError
from hprofile.policies.agent import AnyAgent
from hprofile.policies.runs import import_agent
from hprofile.registry import ENVIRONMENTS

_ENVIRONMENT_KEYS = (
    "factory",
    "dataset",
    "options",
    "objects",
    "labels",
    "atari",
    "grey",
    "resize",
    "frame_stack",
    "strict",
    "on_screen",
    "channels",
    "rewards",
    "zoo",
)


def environment_from(args: argparse.Namespace) -> Mapping[str, object] | None:
    """Return the environment that a command's arguments describe, if any."""
    keys = {key: value for key in _ENVIRONMENT_KEYS if (value := getattr(args, key, None)) is not None}
    return environment_entry(args.env, keys)


def loading_from(args: argparse.Namespace) -> dict[str, object]:
    """Return the arguments that say how checkpoints are loaded."""
    return {key: getattr(args, key) for key in Loading.model_fields}


def environment_entry(name: str | None, keys: Mapping[str, Any]) -> dict[str, Any] | None:
    """Build an entry as under `environments`, from an id or from a YAML file that holds one.

    The `keys` go before the file's, and add to its mappings.
    """
    entry: dict[str, Any] = {} if name is None else {"id": name.removeprefix("hprofile:")}
    if name and name.lower().endswith((".yaml", ".yml")):
        entry = read_config(Path(name).expanduser())
        if "studies" in entry:
            raise HProfileError(
                f"{name} must hold one environment's keys, such as `id`. A config is for `hprofile run`."
            )
    for key, value in keys.items():
        both = isinstance(value, Mapping) and isinstance(entry.get(key), Mapping)
        entry[key] = {**entry[key], **value} if both else value
    if keys.keys() == {"options"} and str(entry.get("id")) in ENVIRONMENTS.entries and "objects" not in entry:
        entry |= entry.pop("options")  # a built-in environment has its options beside its id
    return entry or None


def agent_to_watch(checkpoint: str | None, loading: Mapping[str, object]) -> AnyAgent | str | None:
    """Load the agent, unless `play` can load the path itself. A checkpoint of ours also tells it the environment."""
    settings = validate(Loading, loading, "arguments")
    if checkpoint is None or settings == Loading(allow_pickle=settings.allow_pickle):
        return checkpoint
    return import_agent(checkpoint, settings)
