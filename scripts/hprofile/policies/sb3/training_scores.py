"""The returns that an SB3 agent got in training, as its model or a Monitor's files record them."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from hprofile.policies.policy import NO_RETURNS, TrainingReturns
from hprofile.policies.sb3.plain_pickle import plain_field

RECENT = 20  # episodes; older ones were played by an agent that had learned less


def returns_in_model(fields: Mapping[str, Any], source: str) -> TrainingReturns:
    """Read the last episodes' returns from a zip's description, or from a live model's attributes."""
    with suppress(LookupError, TypeError, ValueError):
        returns = [float(episode["r"]) for episode in plain_field(fields["ep_info_buffer"])]
        return TrainingReturns(tuple(returns[-RECENT:]), source)
    return NO_RETURNS


def returns_in_monitor_files(checkpoint: Path, step: int) -> TrainingReturns:
    """Join the files of all parallel environments. A final checkpoint may lie past the last finished episode."""
    with suppress(OSError, LookupError, TypeError, ValueError):
        files = [pd.read_csv(path, skiprows=1) for path in checkpoint.parent.glob("*monitor.csv")]
        episodes = pd.concat(files).sort_values("t")
        # A Monitor counts emulator frames, of which an Atari agent's step has four, and a lone checkpoint may not know
        # its step. So the episodes are cut at the step only if that leaves most of the run.
        before = episodes[episodes["l"].cumsum() <= step]
        returns = (before if len(before) > len(episodes) / 2 else episodes)["r"].astype(float)
        return TrainingReturns(tuple(returns.iloc[-RECENT:]), "the monitor file beside it")
    return NO_RETURNS
