"""The scores that an SB3 agent got in training, as its zip or a Monitor's files record them."""

import base64
import io
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from hprofile.importing.zips import description
from hprofile.policies.sb3.plain_pickle import PlainUnpickler

RECENT = 20  # episodes; older ones were played by an agent that had learned less


def training_scores(checkpoint: Path, step: int) -> tuple[np.ndarray, str]:
    """Return the scores of the last episodes before a checkpoint was saved, if any, and where they are from."""
    for read, source in ((_in_zip, "its zip"), (_in_monitor_files, "the monitor file beside it")):
        with suppress(Exception):  # these only serve a warning, and a damaged pickle can raise anything
            if len(scores := np.asarray(read(checkpoint, step), float)[-RECENT:]):
                return scores, source
    return np.zeros(0), ""


def _in_zip(checkpoint: Path, step: int) -> list[float]:
    pickled = base64.b64decode(description(checkpoint)["ep_info_buffer"][":serialized:"])
    return [episode["r"] for episode in PlainUnpickler(io.BytesIO(pickled)).load()]


def _in_monitor_files(checkpoint: Path, step: int) -> list[float]:
    """Join the files of all parallel environments. A final checkpoint may lie past the last finished episode."""
    files = [pd.read_csv(path, skiprows=1) for path in checkpoint.parent.glob("*monitor.csv")]
    episodes = pd.concat(files).sort_values("t")
    # A Monitor counts emulator frames, of which an Atari agent's step has four, and a lone checkpoint may not know
    # its step. So the episodes are cut at the step only if that leaves most of the run.
    before = episodes[episodes["l"].cumsum() <= step]
    return (before if len(before) > len(episodes) / 2 else episodes)["r"].tolist()
