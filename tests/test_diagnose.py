"""`score`, `reliance` and `diagnose`, on agents whose true dependence is known."""

import copy
import functools
import os
import re
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from stable_baselines3 import PPO
from torch import nn

import hprofile
import own_games
from hprofile import HProfileError, HProfileWarning
from hprofile.parallel import in_parallel, using_cores
from hprofile.stats.results import read_table
from plain_agents import Signs, layer, reader

OBJECTS = {"cue": [0], "noise": [1]}
QUICK = {"budget": 30_000, "cores": 1}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def leaning(cue, noise=0.0):
    return hprofile.Agent(layer([[1, 0], [0, 1]]), layer([[0, 0], [cue, noise]]))


def test_scores():
    games = hprofile.score(reader(), lambda: Signs(reward=2), episodes=1)
    assert games.to_dict("list") == {"score": [20], "cut_off": [False]} and games.figure().axes
    assert hprofile.score(reader(), Signs, max_steps=3)["cut_off"].all()
    assert hprofile.score(leaning(0.01), Signs, act="greedy")["score"].tolist() == [10] * 10
    assert len(hprofile.score(hprofile.Agent(nn.Flatten(), nn.Linear(3 * 40 * 48, 3)), own_games.Catch)) == 10


def test_episodes_are_added_only_while_a_verdict_is_open_and_the_budget_lasts():
    table = hprofile.reliance(reader(), Signs, objects=OBJECTS, episodes=100, cores=1)
    assert table["verdict"].tolist() == ["needed", "not needed"] and table["episodes"].tolist() == [100, 100]
    assert table.figure().axes
    weak = functools.partial(hprofile.reliance, leaning(0.6), Signs, objects=OBJECTS, episodes=20, cores=1)
    assert weak().loc["cue", "verdict"] == "needed" and weak().loc["cue", "episodes"] > 20
    assert weak(budget=1)["episodes"].tolist() == weak(max_episodes=20)["episodes"].tolist() == [20, 20]


def test_the_cores_change_nothing():
    one, two = (hprofile.reliance(leaning(2, 1), Signs, objects=OBJECTS, cores=n, budget=50_000) for n in (1, 2))
    pd.testing.assert_frame_equal(one, two)


def test_a_workers_warnings_and_errors_arrive():
    def failing():
        raise HProfileError("in a worker")

    with using_cores(2):
        with pytest.warns(HProfileWarning, match="from a worker"):
            assert in_parallel([lambda: warnings.warn("from a worker", HProfileWarning, 1), int], "", "") == [None, 0]
        with pytest.raises(HProfileError, match="in a worker"):
            in_parallel([int, failing], "", "")


def test_live_groups_of_which_one_takes_up_the_cue_later():
    def runs(start):
        return [{step: leaning(50 + seed if step >= start else 1e-4) for step in range(0, 50, 10)} for seed in range(2)]

    groups = {"early (A)": runs(10), "late": runs(30), "idle": [{0: leaning(0), 40: leaning(1e-4)}]}
    found = hprofile.diagnose(groups, lambda: Signs(), objects=OBJECTS, methods=["swap", "gradient"], **QUICK)
    assert "policy of early_A most (h = 0." in found.summary and "hardly moves the policy of idle." in found.summary
    assert re.findall(r"half of that effect since step (\d+)", found.summary) == ["10", "30"]
    assert re.findall(r"came to need cue by step (\d+)", found.summary) == ["10", "30"]
    # The gradient of this network gives both objects the same share, which is chance and no contradiction.
    assert "misleads" not in found.summary and "idle has not clearly learned" in found.summary
    assert set(found.comparisons["test"]) == {"anosim", "trajectory", "losses"}
    assert set(found.comparisons.query("at != 'untrained'")["n"]) == {4}
    page = found.save("out")
    assert xr.load_dataset("out/trajectories.nc")["h"].equals(found.trajectories["h"]) and page.is_file()
    with pytest.raises(HProfileError, match="Did you mean 'reliance'"):
        found.plot("relience")


def test_a_function_that_gives_only_actions_is_greedy_unless_it_is_random():
    functions = {"sure": lambda x: x[:, 0] > 0, "random": lambda x: x[:, 0] > np.random.normal(size=len(x))}
    groups = {name: hprofile.Agent.from_function(function) for name, function in functions.items()}
    found = hprofile.diagnose(groups, Signs, objects=OBJECTS, methods=["swap"], budget=2000, cores=1)
    assert found.trajectories["greedy"].values.tolist() == [True, False]


def test_one_network_that_acts_in_two_ways_is_not_said_to_differ_without_a_caveat():
    runs = [leaning(1 + seed / 100, noise=0.3) for seed in range(4)]
    groups = {act: [{1: agent.acting(act)} for agent in runs] for act in ("sample", "greedy")}
    found = hprofile.diagnose(groups, Signs, objects=OBJECTS, methods=["swap", "gradient"], budget=2000, cores=1)
    assert found.trajectories["greedy"].values.tolist() == [False] * 4 + [True] * 4
    assert "differ by more than chance" in found.summary and "Swap reads greedy agents" in found.summary
    notes = found.comparisons.query("test == 'anosim' and at == 'final'").set_index("method")["note"]
    assert notes.str.contains("Swap reads greedy").to_dict() == {"swap": True, "gradient": False}


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("*") if path.is_file())


def test_nothing_is_written_until_it_is_saved_and_out_saves_the_same(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    run = {step: leaning(step, 1) for step in (1, 2, 4, 8, 16)}
    held = hprofile.diagnose(run, Signs, objects=OBJECTS, **QUICK)
    assert held.plot("reliance").axes and not files_in(tmp_path)

    held.save("saved")
    streamed = hprofile.diagnose(run, Signs, objects=OBJECTS, out="out", **QUICK)
    assert files_in("saved") == files_in("out") and "maps/Signs/agent/seed_0/lrp.nc" in files_in("out")
    for name in files_in("out"):
        if name.endswith(".nc"):
            xr.testing.assert_identical(xr.load_dataset(f"saved/{name}"), xr.load_dataset(f"out/{name}"))
    pd.testing.assert_frame_equal(
        held.reliance, read_table("out/stats/reliance.csv").query("step == 16").reset_index(drop=True)
    )

    streamed.save("copy")
    assert files_in("copy") == files_in("out")
    held.save("out")
    with pytest.raises(HProfileError, match="have been replaced"):
        streamed.save("copy")


def test_profiles_that_a_worker_makes_are_the_same(tmp_path, caplog):
    parent, marker = os.getpid(), tmp_path / "worker"

    def method(agent, data):
        if os.getpid() != parent:
            marker.touch()
        deadline = time.monotonic() + 120
        while not marker.exists() and time.monotonic() < deadline:  # or this process would do all of the work
            time.sleep(0.1)
        return np.abs(data.observations * agent.head.weight[1].detach().numpy())

    run = {step: leaning(step, 1) for step in (1, 2, 4, 8, 16)}
    two, one = (
        hprofile.diagnose(run, lambda: Signs(), objects=OBJECTS, methods=method, episodes=0, cores=cores)
        for cores in (2, 1)
    )
    assert marker.exists() and "a worker failed" not in caplog.text
    xr.testing.assert_identical(one.trajectories, two.trajectories)


def test_an_interrupted_diagnosis_goes_on_from_its_finished_episodes(monkeypatch):
    steps, step = [], Signs.step

    def diagnose(out, stop_after=None):
        def counted(env, action):
            if len(steps) == stop_after:
                raise KeyboardInterrupt
            steps.append(action)
            return step(env, action)

        steps.clear()
        monkeypatch.setattr(Signs, "step", counted)
        return hprofile.diagnose(leaning(2, 1), Signs, objects=OBJECTS, methods="swap", samples=5, out=out, **QUICK)

    whole = diagnose("whole")
    total = len(steps)
    with pytest.raises(KeyboardInterrupt):
        diagnose("out", stop_after=total * 9 // 10)
    assert [path.name for path in Path("out").iterdir()] == [".hprofile-episodes"]
    resumed = diagnose("out")
    assert len(steps) < 0.75 * total  # the dataset is collected again, and unfinished episodes start over
    assert not Path("out/.hprofile-episodes").exists()
    pd.testing.assert_frame_equal(resumed.reliance, whole.reliance)


def test_a_folder_that_cannot_be_written_is_refused_before_any_work():
    def method(agent, data):
        pytest.fail("the work began")

    Path("file").touch()
    with pytest.raises(HProfileError, match="cannot write in file/out"):
        hprofile.diagnose(reader(), Signs, methods=method, out="file/out")


def test_a_network_that_lrp_cannot_follow_is_still_diagnosed():
    class Odd(nn.Module):
        def forward(self, x):
            return x.sort(dim=1).values * 0 + x

    agent = hprofile.Agent(nn.Sequential(Odd(), reader().features), reader().head)
    with pytest.warns(HProfileWarning, match="the method lrp failed"):
        found = hprofile.diagnose(agent, Signs, objects=OBJECTS, **QUICK)
    assert found.summary.startswith("agent depends on cue") and found.comparisons.empty


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ({"a": []}, "has no agents"),
        ({"a b": [reader()], "a_b": [reader()]}, "set it apart"),
        ([{"x": 1}], "whole steps"),
    ],
)
def test_groups_that_make_no_sense(groups, message):
    with pytest.raises(HProfileError, match=message):
        hprofile.diagnose(groups, Signs)


def test_a_run_of_one_live_model_is_refused_and_its_copies_are_not():
    model = PPO("MlpPolicy", "CartPole-v1")
    with pytest.raises(hprofile.HProfileError, match="steps 0 and 64 of agent/0 are one network"):
        hprofile.diagnose({step: hprofile.load_agent(model) for step in (0, 64)}, "CartPole-v1")
    copies = {step: copy.deepcopy(hprofile.load_agent(model)) for step in (0, 64)}
    found = hprofile.diagnose(copies, "CartPole-v1", episodes=0, samples=10, cores=1)
    assert found.trajectories["step"].values.tolist() == [0, 64]
