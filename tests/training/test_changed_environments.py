"""Which changes of an environment count for the runs in the store, and which device a job trains on."""

import os
import sys
from pathlib import Path

import pytest
import torch

from hprofile import HProfileError
from hprofile.config.training import Training
from hprofile.training.train import train, visible_device
from hprofile.user_code import forget_edited_modules
from hprofile.workflow.changed_environments import EnvironmentRecords, caveats, check_code

STORE = Path("store")
CODE = """
import pathlib
import gymnasium as gym

def make():
    pay = float(pathlib.Path("pay.txt").read_text())
    return gym.wrappers.TransformReward(gym.make("CartPole-v1"), lambda reward: pay if reward < 9 else 9)
"""


def training(steps=20):
    algorithm = {"type": "a2c", "network": "mlp", "steps": steps, "n_envs": 2, "checkpoints": {"count": 2}}
    return Training(environment={"factory": "paid_cart:make"}, algorithm=algorithm, seed=0)


def run(on_change="stop", steps=20):
    forget_edited_modules()
    EnvironmentRecords(STORE, on_change).before_training(training(steps), "the agent")
    return train(training(steps), STORE, "manifest.json")


@pytest.fixture(autouse=True)
def trained(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("paid_cart.py").write_text(CODE)
    Path("pay.txt").write_text("1")
    return run()


def test_a_change_that_random_play_cannot_show_stops_a_longer_run_and_a_job_too():
    Path("paid_cart.py").write_text(CODE.replace("else 9", "else 8"))
    with pytest.raises(HProfileError, match=r"paid_cart\.py has been edited\. To train"):
        run(steps=40)
    with pytest.raises(HProfileError, match="edited while the workflow ran"):
        check_code("manifest.json")


@pytest.mark.filterwarnings("ignore:.*was resumed")
def test_a_changed_data_file_shows_in_play_and_a_kept_run_passes_its_caveat_on():
    Path("pay.txt").write_text("2")
    with pytest.raises(HProfileError, match="trained: the same random actions give other"):
        run()
    run("keep")
    run(steps=40)
    (caveat,) = caveats(["manifest.json"])
    assert "plays differently" in caveat


@pytest.mark.parametrize("saved_later", [False, True])
def test_a_run_without_a_record_is_reused_and_watched_from_then_on(trained, saved_later):
    trained.environment_record.unlink()
    os.utime("paid_cart.py", None if saved_later else (1e9, 1e9))
    EnvironmentRecords(STORE, "stop").add_missing(training().environment)
    assert run() == trained and bool(caveats(["manifest.json"])) == saved_later
    Path("pay.txt").write_text("2")
    with pytest.raises(HProfileError, match="has changed"):
        run()


def test_under_slurm_a_job_trains_on_the_gpu_that_it_was_given(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.delenv("SLURM_JOB_ID", raising=False)
    with pytest.raises(HProfileError, match="only 1 GPU"):
        visible_device("cuda:1")
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    assert visible_device("cuda:1") == "cuda"
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    assert visible_device("cuda:1") == "cuda:1"
