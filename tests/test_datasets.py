import numpy as np
import pytest

import hprofile
import toys
from hprofile import LabeledDataset


@pytest.mark.parametrize("build", [toys.images, toys.vectors, toys.both])
def test_round_trip(build, tmp_path):
    data = build()
    data.settings["note"] = "ünï"
    data.save(tmp_path / "a folder" / "data.nc")
    loaded = LabeledDataset.load(tmp_path / "a folder" / "data.nc")
    np.testing.assert_equal((loaded.observations, loaded.labels), (data.observations, data.labels))
    assert (loaded.objects, loaded.settings) == (data.objects, data.settings)


def test_any_names_and_every_byte_survive(tmp_path):
    image = np.arange(256, dtype=np.uint8).reshape(1, 1, 16, 16)
    LabeledDataset({"left/eye": image}, {"left/eye": image > 9}, ["<b>é, 1"]).save(tmp_path / "data.nc")
    loaded = LabeledDataset.load(tmp_path / "data.nc")
    assert loaded.objects == ["<b>é, 1"]
    assert loaded.observations["left/eye"].dtype == np.uint8
    np.testing.assert_array_equal(loaded.observations["left/eye"], image)


def test_areas():
    assert toys.both(2).areas.tolist() == [[231, 18, 40, 5]] * 2


def test_it_does_not_follow_the_arrays_that_it_was_made_from():
    labels = np.ones((1, 2), int)
    data = LabeledDataset(np.zeros((1, 2)), labels, ["a"])
    labels[:] = 0
    assert data.labels.tolist() == [[1, 1]]


@pytest.mark.parametrize(
    ("observations", "labels", "objects", "message"),
    [
        (np.zeros((2, 3)), np.zeros((2, 4), int), ["a"], r"labels have shape \(2, 4\)"),
        (np.zeros((2, 3, 3)), np.zeros((2, 3, 3), int), ["a"], "frames, y, x"),
        (np.zeros((0, 3)), np.zeros((0, 3), int), ["a"], "not empty"),
        ([[np.nan]], [[1]], ["a"], "finite"),
        ([[0]], [[0.5]], ["a"], "integers"),
        ([[0]], [[2]], ["a"], "Name every label"),
        ([[0]], [[-1]], ["a"], "run from -1"),
        ([[0]], [[1]], "ball", "list of names"),
        ([[0]], [[1]], ["a", "a"], "distinct"),
        ({"x": [[0]]}, [[1]], ["a"], "same keys"),
        ({"x": [[0]], "y": [[0], [0]]}, {"x": [[1]], "y": [[1], [1]]}, ["a"], "number of samples"),
    ],
)
def test_bad_input(observations, labels, objects, message):
    with pytest.raises(hprofile.HProfileError, match=message):
        LabeledDataset(observations, labels, objects)
