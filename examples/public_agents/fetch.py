"""Download the five public agents from their makers' repositories, and save their weights as plain arrays.

    python examples/public_agents/fetch.py data

It needs h5py. Each file is taken at a fixed commit, and is kept only if its weights are those of the findings.
"""

import hashlib
import io
import sys
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
import torch

Arrays = dict[str, np.ndarray]


def from_numpy(file: io.BytesIO) -> Arrays:
    return dict(np.load(file))


def from_hdf5(file: io.BytesIO) -> Arrays:
    with h5py.File(file) as stored:
        names: list[str] = []
        stored.visit(names.append)
        return {name: stored[name][()] for name in names if isinstance(stored[name], h5py.Dataset)}


def from_keras(file: io.BytesIO) -> Arrays:
    """Read the Q-learner, whose arrays are told apart by their sizes. Theano flips a kernel, and torch does not."""
    by_size = {array.size: array for array in from_hdf5(file).values()}
    shapes = {"conv1": (16, 3, 8, 8), "conv2": (32, 16, 4, 4), "hidden": (256, 2592), "q": (4, 256)}
    arrays = {}
    for name, shape in shapes.items():
        weight = by_size[np.prod(shape)]
        if weight.shape != shape:  # Keras 2 has a kernel's axes in another order than Keras 1 and torch
            weight = weight.T if weight.ndim == 2 else weight.transpose(3, 2, 0, 1)
        arrays[f"{name}.weight"] = weight[..., ::-1, ::-1] if weight.ndim == 4 else weight
        arrays[f"{name}.bias"] = by_size[shape[0]]
    return arrays


def from_torch(file: io.BytesIO) -> Arrays:
    return {name: tensor.numpy() for name, tensor in torch.load(file, "cpu", weights_only=True).items()}


class Source(NamedTuple):
    path: str  # on GitHub: owner/repository/commit/file
    read: Callable[[io.BytesIO], Arrays]
    digest: str  # of the arrays


A3C = "chainer/chainerrl-visualizer/5c366f7/examples/a3c_breakout/parameters"  # by Preferred Networks, MIT
GREY = "muupan/async-rl/5c5844f/trained_model/breakout_ff"  # by Yasuhiro Fujita, MIT
Q = "Grzego/async-rl/b2b31f4/q-learning-1-step/sample-weights"  # by Grzegorz Opoka, MIT
DUELING = "bhctsntrk/OpenAIPong-DQN/0f65520/models"  # by Behçet Şentürk, MIT
GRU = "greydanus/baby-a3c/7f9734b/pong-v4"  # by Sam Greydanus, Apache-2.0
SOURCES = {
    "breakout-a3c/model.npz": Source(f"{A3C}/model.npz", from_numpy, "747a96def8bfd97a"),
    "breakout-own-grey/model.npz": Source(f"{GREY}/80000000_finish.h5", from_hdf5, "50cede1b67f8ae33"),
    "breakout-q/hour_6.npz": Source(f"{Q}/model-6h.h5", from_keras, "8f4fee78b154e4a7"),
    "breakout-q/hour_12.npz": Source(f"{Q}/model-12h.h5", from_keras, "ad94b48da940626c"),
    "breakout-q/hour_18.npz": Source(f"{Q}/model-18h.h5", from_keras, "aad7abd1519ee562"),
    "pong-dueling/model.npz": Source(f"{DUELING}/pong-cnn-900.pkl", from_torch, "9587f4aafe7b31b5"),
    "pong-gru/step_40000000.npz": Source(f"{GRU}/model.40.tar", from_torch, "3c682c550e351463"),
    "pong-gru/step_80000000.npz": Source(f"{GRU}/model.80.tar", from_torch, "59857e0ed0592aa6"),
}


def digest(arrays: Arrays) -> str:
    """Hash the names and the values, which stay the same in any format."""
    parts = (name.encode() + arrays[name].tobytes() for name in sorted(arrays))
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]


def fetch(source: Source, path: Path, host: str = "https://raw.githubusercontent.com") -> None:
    """Write one source's arrays to `path`, or stop with the reason why not."""
    address = f"{host}/{source.path}"
    print(f"fetching {address}", file=sys.stderr)
    try:
        with urllib.request.urlopen(address, timeout=60) as response:
            arrays = source.read(io.BytesIO(response.read()))
    except OSError as error:
        sys.exit(f"error: cannot fetch {address}: {error}")
    if digest(arrays) != source.digest:
        sys.exit(f"error: the weights at {address} are not those of the findings, so {path} was not written.")
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez(path, **arrays)


if __name__ == "__main__":
    for name, source in SOURCES.items():
        if not Path(sys.argv[1], name).exists():
            fetch(source, Path(sys.argv[1], name))
