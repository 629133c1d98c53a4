"""The public agents' download, from files in their makers' formats that are written here."""

import importlib.util

import h5py
import numpy as np
import pytest
import torch

from workflows import ROOT

spec = importlib.util.spec_from_file_location("fetch", ROOT / "examples/public_agents/fetch.py")
fetch = importlib.util.module_from_spec(spec)
spec.loader.exec_module(fetch)

SHAPES = {"conv1": (16, 3, 8, 8), "conv2": (32, 16, 4, 4), "hidden": (256, 2592), "q": (4, 256)}
RNG = np.random.default_rng(0)
WEIGHTS = {f"{name}.weight": RNG.random(shape, np.float32) for name, shape in SHAPES.items()}
WEIGHTS |= {f"{name}.bias": RNG.random(shape[0], np.float32) for name, shape in SHAPES.items()}


def as_hdf5(path, arrays=WEIGHTS):
    with h5py.File(path, "w") as file:
        file.update(arrays)


def as_keras(path):
    def turned(array):
        return array[..., ::-1, ::-1].transpose(2, 3, 1, 0) if array.ndim == 4 else array.T

    as_hdf5(path, {f"layer_{i}/layer_{i}/kernel": turned(array) for i, array in enumerate(WEIGHTS.values())})


def as_torch(path):
    torch.save({name: torch.tensor(array) for name, array in WEIGHTS.items()}, path)


@pytest.mark.parametrize(
    ("write", "read"), [(as_hdf5, "from_hdf5"), (as_keras, "from_keras"), (as_torch, "from_torch")]
)
def test_each_format_becomes_plain_arrays(write, read, tmp_path):
    write(tmp_path / "theirs")
    source = fetch.Source("theirs", getattr(fetch, read), fetch.digest(WEIGHTS))
    fetch.fetch(source, tmp_path / "data/ours.npz", tmp_path.as_uri())
    np.testing.assert_equal(dict(np.load(tmp_path / "data/ours.npz")), WEIGHTS)


@pytest.mark.parametrize(("name", "message"), [("theirs", "not those of the findings"), ("gone", "cannot fetch")])
def test_other_weights_are_not_kept(name, message, tmp_path):
    as_hdf5(tmp_path / "theirs")
    with pytest.raises(SystemExit, match=message):
        fetch.fetch(fetch.Source(name, fetch.from_hdf5, "0"), tmp_path / "ours.npz", tmp_path.as_uri())
    assert not (tmp_path / "ours.npz").exists()
