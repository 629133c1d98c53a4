"""Every example of the README and of the how-to pages."""

import re

import numpy as np
import pandas as pd
import torch
import xarray as xr

import hprofile
from hprofile import environments
from hprofile.config.environments import parse_environment
from hprofile.config.reading import read_config
from hprofile.studies.loading import load_config
from hprofile.user_code import module_of
from manual import DOCS, blocks, follow, save_files

FOLLOWED = ["../README.md", "tutorial.md", "reference/arm.md"]
HOW_TO = ("shipped", "sb3", "torch", "memory", "preprocessing", "game", "groups", "shift", "repair", "extend")
FOLLOWED += [f"how-to/{name}.md" for name in HOW_TO]
FOLLOWED += ["how-to/any-policy.md", "how-to/robot.md"]  # in tests/libraries


def test_no_page_has_an_example_that_is_not_run():
    for page in ["../README.md", *(path.relative_to(DOCS).as_posix() for path in DOCS.rglob("*.md"))]:
        assert page in FOLLOWED or not blocks(page, "python|py|yaml|sh"), page
        assert all(re.match(r"# \w+\.(py|yaml)\n", block) for block in blocks(page, "python|py|yaml")), page


def test_the_readme_prints_what_it_shows(tmp_path):
    printed, (shown,) = follow("../README.md", tmp_path), blocks("../README.md", "text")
    assert printed.partition(":")[0].split() == shown.partition(":")[0].split()


def test_a_shipped_agent(tmp_path):
    assert re.match("laptop_dual depends on (B2 and paddle|paddle and B2):", follow("how-to/shipped.md", tmp_path))
    assert (tmp_path / "game.gif").is_file()


def test_an_sb3_run(tmp_path):
    assert "depends on pole" in follow("how-to/sb3.md", tmp_path)
    assert (tmp_path / "results/diagnosis/index.html").is_file()


def test_a_recurrent_agent(tmp_path):
    rows = re.findall(r"^(\d) +([\d.]+) +([\d.]+)", follow("how-to/memory.md", tmp_path), re.MULTILINE)
    _, cue, noise = np.array(rows, float).T
    assert cue[1:].min() > 0.03 and noise.max() < cue[1:].min()


def test_own_preprocessing(tmp_path):
    assert "LabeledDataset((5, 2, 80, 80)" in follow("how-to/preprocessing.md", tmp_path)
    assert parse_environment(read_config(tmp_path / "pong.yaml")).found.shapes == {"": (4, 84, 84)}


def test_a_new_game(tmp_path):
    follow("how-to/game.md", tmp_path)
    for name in ("cartpole", "boxing", "proposed"):
        env = environments.make(parse_environment(read_config(tmp_path / f"{name}.yaml")))
        env.reset(seed=0)
        assert {1, 2} <= set(np.unique(env.labels()))


def test_two_groups(tmp_path):
    follow("how-to/groups.md", tmp_path)
    assert "ANOSIM" in (tmp_path / "results/rates/summary.txt").read_text()


def test_a_shift(tmp_path):
    printed, (shown,) = follow("how-to/shift.md", tmp_path), blocks("how-to/shift.md", "text")
    assert printed.split() == shown.split()


def test_removing_a_shortcut(tmp_path, monkeypatch):
    save_files("tutorial.md", tmp_path)
    for printed in (follow("how-to/repair.md", tmp_path), "".join(blocks("how-to/repair.md", "text"))):
        assert "probability 0: light is needed" in printed and "probability 1: light is not needed" in printed
        assert "The agent is cured" in printed and "'light': 'not needed'" in printed
    monkeypatch.chdir(tmp_path)
    config = load_config(read_config("config.yaml"))
    assert list(config.datasets(config.studies["light"]).values()) == [["plain", "ablated"]]


def test_the_arm(tmp_path):
    assert follow("reference/arm.md", tmp_path) == ""


def test_the_cleanrl_agent(tmp_path):
    follow("how-to/torch.md", tmp_path)
    cleanrl = module_of(f"{tmp_path}/cleanrl_agent.py:load")
    agent = cleanrl.Agent()
    agent.load_state_dict(torch.load(tmp_path / "runs/agent_10240.pt"))
    found = xr.load_dataset(tmp_path / "results/profile/trajectories.nc")
    data = hprofile.LabeledDataset.load(tmp_path / "results/profile/datasets/CartPole-v1.nc")
    loaded = cleanrl.load(tmp_path / "runs/agent_10240.pt")
    logits = agent.actor(torch.tensor(data.observations)).detach()
    np.testing.assert_allclose(loaded.outputs(data.observations), logits, atol=1e-6)
    assert found["step"].values.tolist() == [512, 10_240]
    np.testing.assert_allclose(found["h"][0, 0, -1], hprofile.profile(loaded, data)["h"], rtol=1e-5)


def test_an_analysis_a_method_a_game_and_a_network_from_outside_the_package(tmp_path):
    follow("how-to/extend.md", tmp_path)
    study = tmp_path / "results/mine/first"
    assert pd.read_csv(study / "stats/weights.csv")["step"].tolist() == [0, 40]
    trajectories = xr.load_dataset(study / "trajectories.nc")
    assert trajectories["share"].shape == (1, 2, 2, 1) and (trajectories["share"] == 1).all()
    assert "The head&#39;s weights" in (study.parent / "index.html").read_text()
