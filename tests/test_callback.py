import random

import numpy as np
import pandas as pd
import pytest
import torch
import xarray as xr
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.callbacks import ConvertCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.logger import configure
from stable_baselines3.common.vec_env import VecNormalize

import hprofile
from hprofile import ProfileCallback
from hprofile.registry import Entry

STATES = np.random.default_rng(0).normal(size=(8, 4)).astype(np.float32)
DATA = hprofile.LabeledDataset(STATES, np.tile([1, 1, 2, 2], (8, 1)), ["cart", "pole"])
NOISY = Entry(f"{__name__}:noisy")


def noisy(agent, data, settings):
    yield torch.rand(data.observations.shape) + random.random() + np.random.rand()


def model_of(kind=A2C, **options):
    env = VecNormalize(make_vec_env("CartPole-v1", 2, seed=0))
    return kind("MlpPolicy", env, seed=0, device="cpu", **options)


@pytest.mark.parametrize("method", ["lrp", "smoothgrad", f"{__name__}:NOISY"])
@pytest.mark.parametrize(
    ("kind", "options"), [(PPO, {"n_steps": 32, "n_epochs": 2}), (DQN, {"learning_starts": 20, "buffer_size": 200})]
)
def test_the_run_is_unchanged(kind, options, method, tmp_path):
    ends = []
    for callback in (None, ProfileCallback(DATA, 50, tmp_path / "a.nc", method)):
        model = model_of(kind, **options).learn(128, callback)
        ends.append([model.policy.parameters_to_vector(), random.random(), np.random.rand(), torch.rand(1).item()])
    np.testing.assert_equal(*ends)
    assert callback.profiles["step"].values.tolist() == [0, 50, 100, 128]


def test_shares_reach_tensorboard_and_the_file(tmp_path):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    model = model_of(tensorboard_log=tmp_path).learn(100, ProfileCallback(DATA, every=35, first_layer="zplus"))
    stored = xr.load_dataset(tmp_path / "A2C_1" / "attention.nc")
    assert stored["step"].values.tolist() == [0, 36, 70, 100]
    np.testing.assert_allclose(stored["h"][-1], hprofile.profile(model, DATA, first_layer="zplus")["h"])
    logged = events.EventAccumulator(str(tmp_path / "A2C_1")).Reload().Scalars("attention/pole")
    assert [event.step for event in logged] == [0, 36, 70, 100]
    np.testing.assert_allclose([event.value for event in logged], stored["share"].sel(object="pole"), 1e-6)


def test_the_runs_own_log_is_unchanged_whatever_the_names(tmp_path):
    names = ["a very long name, with a comma and an end " + end for end in "ab"]
    data = hprofile.LabeledDataset(STATES, DATA.labels, names, groups={"all": names})
    logs = []
    for name, callback in (("plain", None), ("profiled", ProfileCallback(data, 15))):
        model = model_of()
        model.set_logger(configure(str(tmp_path / name), ["stdout", "csv"]))
        model.learn(60, callback, log_interval=2)
        logs.append(pd.read_csv(tmp_path / name / "progress.csv"))
    columns = ["time/total_timesteps", "train/value_loss"]
    np.testing.assert_array_equal(*(log[columns].dropna() for log in logs))
    assert logs[1]["attention_groups/all"].dropna().tolist() == [1] * 6


def test_a_resumed_run_keeps_its_earlier_profiles(tmp_path):
    path = tmp_path / "a.nc"
    model = model_of().learn(20, ProfileCallback(DATA, 20, path))
    with pytest.raises(hprofile.HProfileError, match="other objects or settings"):
        model.learn(20, ProfileCallback(DATA, 20, path, "gradient"), reset_num_timesteps=False)
    model.learn(20, ProfileCallback(DATA, 20, path), reset_num_timesteps=False)
    assert xr.load_dataset(path)["step"].values.tolist() == [0, 20, 40]


def test_a_dataset_is_collected_from_an_id(tmp_path):
    callback = ProfileCallback("CartPole-v1", path=tmp_path / "a.nc")
    model = model_of().learn(10, callback)
    np.testing.assert_array_equal(*(m.policy.parameters_to_vector() for m in (model, model_of().learn(10))))
    assert callback.data.observations.shape == (500, 4)
    np.testing.assert_allclose(callback.profiles["share"].sum("object"), [1, 1])


def test_a_resumed_run_keeps_the_dataset_that_it_collected(tmp_path):
    first, second, third = (ProfileCallback("CartPole-v1", path=tmp_path / "a.nc") for _ in range(3))
    model = model_of().learn(20, first).learn(20, second, reset_num_timesteps=False)
    np.testing.assert_array_equal(first.data.observations, second.data.observations)
    np.testing.assert_array_equal(*(each.profiles["h"].sel(step=20) for each in (first, second)))
    (tmp_path / "a_dataset.nc").unlink()
    with pytest.raises(hprofile.HProfileError, match=r"a_dataset\.nc is missing"):
        model.learn(20, third, reset_num_timesteps=False)


def test_one_curve_is_never_made_of_two_datasets(tmp_path):
    model = model_of().learn(10, ProfileCallback(DATA, path=tmp_path / "a.nc"))
    with pytest.raises(hprofile.HProfileError, match="on another dataset"):
        model.learn(10, ProfileCallback(DATA.select(slice(4)), path=tmp_path / "a.nc"), reset_num_timesteps=False)


@pytest.mark.parametrize("name", ["a.nc", "a_dataset.nc"])
def test_a_file_of_the_users_is_not_replaced(name, tmp_path):
    xr.Dataset({"mine": 1}).to_netcdf(tmp_path / name)
    with pytest.raises(hprofile.HProfileError, match="would be lost"):
        model_of().learn(10, ProfileCallback("CartPole-v1", path=tmp_path / "a.nc"))
    assert xr.load_dataset(tmp_path / name)["mine"] == 1


def test_a_mistake_stops_the_run_at_once_but_a_later_failure_does_not(tmp_path):
    wrong, model = hprofile.LabeledDataset(np.zeros((2, 3)), np.ones((2, 3), int), ["a"]), model_of()
    with pytest.raises(hprofile.HProfileError, match=r"each must be \(4,\)"):
        model.learn(20, ProfileCallback(wrong, path=tmp_path / "a.nc"))
    assert model.num_timesteps == 0

    callback = ProfileCallback(DATA, 10, tmp_path / "a.nc")

    def lose_the_folder(*_):
        callback.path = tmp_path / "a.nc" / "within a file.nc"
        return True

    with pytest.warns(hprofile.HProfileWarning, match="training goes on"):
        assert model.learn(20, [ConvertCallback(lose_the_folder), callback]).num_timesteps == 20


@pytest.mark.parametrize(("arguments", "message"), [((DATA, 0), "at least 1"), ((STATES,), "LabeledDataset or")])
def test_bad_arguments(arguments, message):
    with pytest.raises(hprofile.HProfileError, match=message):
        ProfileCallback(*arguments)
