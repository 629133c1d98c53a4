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


@pytest.mark.filterwarnings("error::hprofile.HProfileWarning")
@pytest.mark.parametrize(
    ("shape", "channels", "kept"),
    [
        ((4, 84, 84), None, (4, 84, 84)),
        ((12, 10, 10), None, (12, 10, 10)),
        ((84, 80, 4), None, (4, 84, 80)),
        ((10, 10, 7), None, (7, 10, 10)),
        ((96, 64, 12), None, (12, 96, 64)),
        ((7, 7, 20), None, (20, 7, 7)),
        ((20, 7, 7), None, (20, 7, 7)),
        ((4, 9, 3), "first", (4, 9, 3)),
        ((4, 9, 12), "last", (12, 4, 9)),
    ],
)
def test_images_are_kept_channel_first(shape, channels, kept, tmp_path):
    images = np.random.default_rng(0).random((2, *shape))
    LabeledDataset(images, images > 0.5, ["a"], channels=channels).select([1]).save(tmp_path / "data.nc")
    data = LabeledDataset.load(tmp_path / "data.nc")
    assert data.observations.shape == (1, *kept)
    assert data.channel_last == ([] if shape == kept else [None])
    np.testing.assert_array_equal(data.labels, data.observations > 0.5)


@pytest.mark.parametrize("shape", [(4, 84, 3), (16, 12, 8)])
def test_an_ambiguous_shape_is_not_guessed_at_in_silence(shape):
    with pytest.raises(hprofile.HProfileError, match='channels="last"'):
        LabeledDataset(np.zeros((1, *shape)), np.zeros((1, *shape), int), ["a"])
