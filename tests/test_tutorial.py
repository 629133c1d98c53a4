"""The manual's code, run as a reader would."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import xarray as xr

import hprofile
from hprofile.user_code import module_of

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, languages):
    return re.findall(rf"^```(?:{languages})\n(.*?)^```", (DOCS / page).read_text(), re.MULTILINE | re.DOTALL)


def save_files(page, folder):
    """A block that starts with a file's name is that file."""
    for block in blocks(page, "python|yaml"):
        if name := re.match(r"# (\w+\.(?:py|yaml))\n", block):
            (folder / name[1]).write_text(block)


def run_commands(page, folder):
    script = 'python() { "$PYTHON" "$@"; }; hprofile() { python -m hprofile "$@"; }\n' + "".join(blocks(page, "sh"))
    environment = os.environ | {"PYTHON": sys.executable, "OMP_NUM_THREADS": "1"}
    done = subprocess.run(["bash", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-5000:]
    return done.stdout


def test_the_tutorial_goes_from_a_training_script_to_a_trajectory_and_its_report(tmp_path):
    save_files("tutorial.md", tmp_path)
    printed = run_commands("tutorial.md", tmp_path)
    (shown,) = blocks("tutorial.md", "text")
    assert printed.split()[:11] == shown.split()[:11]  # the title and the columns
    paths = ("profile/trajectories.nc", "cartpole/first/trajectories.nc")
    command, workflow = (xr.load_dataset(tmp_path / "results" / path) for path in paths)
    assert command["step"].values.tolist() == list(range(0, 12_289, 2048))
    for name in ("share", "score"):
        np.testing.assert_allclose(command[name], workflow[name], rtol=1e-5)
    assert pd.read_csv(tmp_path / "results/cartpole/first/stats/learning.csv")["learned"].all()
    for name in ("profile", "cartpole"):
        assert "spin" in (tmp_path / "results" / name / "index.html").read_text()


def test_the_cleanrl_agent(tmp_path):
    save_files("own-agents.md", tmp_path)
    (tmp_path / "runs").mkdir()
    cleanrl = module_of(f"{tmp_path}/cleanrl_agent.py:load")
    for step in (512, 10_240):
        agent = cleanrl.Agent()
        torch.save(agent.state_dict(), tmp_path / f"runs/agent_{step}.pt")
    run_commands("own-agents.md", tmp_path)
    found = xr.load_dataset(tmp_path / "results/profile/trajectories.nc")
    data = hprofile.LabeledDataset.load(tmp_path / "results/profile/datasets/CartPole-v1.nc")
    loaded = cleanrl.load(tmp_path / "runs/agent_10240.pt")
    logits = agent.actor(torch.tensor(data.observations)).detach()
    np.testing.assert_allclose(loaded.outputs(data.observations), logits, atol=1e-6)
    assert found["step"].values.tolist() == [512, 10_240]
    np.testing.assert_allclose(found["h"][0, 0, -1], hprofile.profile(loaded, data)["h"], rtol=1e-5)


def test_an_analysis_a_method_a_game_and_a_network_from_outside_the_package(tmp_path):
    save_files("architecture.md", tmp_path)
    run_commands("architecture.md", tmp_path)
    study = tmp_path / "results/mine/first"
    assert pd.read_csv(study / "stats/weights.csv")["step"].tolist() == [0, 40]
    trajectories = xr.load_dataset(study / "trajectories.nc")
    assert trajectories["share"].shape == (1, 2, 2, 1) and (trajectories["share"] == 1).all()
    assert "The head&#39;s weights" in (study.parent / "index.html").read_text()
