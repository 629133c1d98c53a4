import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
import yaml
from stable_baselines3 import PPO

import hprofile
import own_games
import toys
from hprofile.cli import main
from hprofile.commands.arguments import environment_entry
from hprofile.studies.loading import load_config
from workflows import ROOT

LOADER = ["--loader", "own_games:load"]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_help_and_version_import_nothing_heavy():
    for flag, expected in (("--version", f"hprofile {hprofile.__version__}"), ("--help", "profile your checkpoints")):
        done = subprocess.run([sys.executable, "-Ximporttime", "-m", "hprofile", flag], capture_output=True, text=True)
        assert done.returncode == 0 and expected in done.stdout
        assert not any(name in done.stderr for name in ("torch", "pandas", "pydantic"))


def test_a_sheet_of_groups_on_a_ready_dataset(capsys):
    observations = np.random.default_rng(0).normal(size=(60, 4)).astype(np.float32)
    np.savez("data.npz", observations=observations, labels=np.tile([1, 1, 2, 2], (60, 1)), objects=["cart", "pole"])
    own_games.save(Path("a.pt"), 0, blind=[0, 1])
    own_games.save(Path("b.pt"), 1, blind=[2, 3])
    Path("runs.csv").write_text("path;group;seed;step\na.pt;x;5;100\nb.pt;x;5;20\nb.pt;y;1;7\n")
    assert main(["profile", "runs.csv", "--dataset", "data.npz", *LOADER]) == 0
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert rows[1:4] == [["step", "cart", "pole"], ["20", "1.000", "0.000"], ["100", "0.000", "1.000"]]
    found = xr.load_dataset("results/profile/trajectories.nc")
    assert found["group"].values.tolist() == ["x", "y"] and found["score"].isnull().all()
    assert found["samples_used"].max() == 60 and Path("results/profile/index.html").stat().st_size


def test_one_zip_on_pixels_gives_what_the_library_gives():
    model = PPO("CnnPolicy", own_games.Catch(), seed=0, device="cpu")
    model.num_timesteps = 500
    model.save("model")
    objects = ["--object", "ball=#ff0000", "--object", "bar={y: [0, 4]}"]
    options = ["--samples", "6", "--episodes", "2", "--option", "first_layer=zplus", "--out", "out"]
    assert main(["profile", "model.zip", "--env", "own_games:Catch-v0", *objects, *options]) == 0
    found = xr.load_dataset("out/trajectories.nc")
    data = hprofile.collect("own_games:Catch-v0", model, 6, objects={"ball": "#ff0000", "bar": {"y": [0, 4]}})
    np.testing.assert_allclose(found["h"][0, 0, 0], hprofile.profile(model, data, first_layer="zplus")["h"], rtol=1e-4)
    assert found["step"].values.tolist() == [500] and found["score"].notnull().all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["profile", "nowhere", "--env", "CartPole-v1"], "found no checkpoint at nowhere"),
        (["profile", "m_5_steps.pt", "--env", "CartPole-v1"], "give a `loader`"),
        (["profile", ".", "--env", "Acrobot-v1", *LOADER], "cannot take observations of shape (1, 6)"),
        (["profile", ".", "--env", "CartPole-v1", *LOADER, "--method", "lpr"], "Did you mean 'lrp'"),
        (["profile", ".", "--env", "CartPole-v1", *LOADER, "--out", "."], "would be lost"),
        (["profile", ".", "--env", "CartPole-v1", "--loader", "json:loads"], "JSONDecodeError"),
        (["profile", ".", "--env", "CartPole-v1", "--loader", "os.path:abspath"], "must return an hprofile.Agent"),
        (["play", "m_5_steps.pt", *LOADER, "--env", "CartPole-v1"], "no images"),
        (["run"], "hprofile init"),
    ],
)
def test_an_error_is_a_message_and_a_status(arguments, message, capsys):
    own_games.save(Path("m_5_steps.pt"), 0)
    Path("index.html").write_text("mine")
    assert main(arguments) == 1
    printed = capsys.readouterr()
    assert printed.err.startswith("error: ") and message in printed.err and not printed.out


def test_init_writes_a_valid_config_and_overwrites_nothing(capsys):
    assert main(["init"]) == 0
    assert load_config(yaml.safe_load(Path("config.yaml").read_text())).environments["cartpole"].objects
    Path("config.yaml").write_text("mine")
    assert main(["init"]) == 1 and "exists already" in capsys.readouterr().err
    assert Path("config.yaml").read_text() == "mine"


def test_the_workflow_runs_from_a_wheel(tmp_path, monkeypatch):
    source = tmp_path / "source"
    for name in ("scripts", "rules", "envs", "profiles", "evidence/agents"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("*.egg-info", "__pycache__"))
    for name in ("Snakefile", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    install = ["install", "--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", "site", source]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    shutil.rmtree(source)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))

    def command(*arguments):
        return subprocess.run([sys.executable, "site/bin/hprofile", *arguments], capture_output=True, text=True)

    where = [sys.executable, "-c", "from hprofile.shipped import installed; print(installed('Snakefile'))"]
    assert subprocess.check_output(where, text=True).strip() == str(tmp_path / "site/share/hprofile/Snakefile")
    assert command("init").returncode == 0
    planned = command("run", "-n")
    assert planned.returncode == 0 and "results/my_study/index.html" in planned.stdout, planned.stderr
    for name in ("envs", "rules", "evidence/agents"):
        assert len(list(Path("site/share/hprofile", name).iterdir())) == len(list((ROOT / name).iterdir()))
    own_games.save(Path("m_5_steps.pt"), 0)
    config = toys.config(environments="v1", algorithms="mine", dataset={}, comparisons={})
    del config["studies"]["pong"]["seeds"]
    Path("a.yaml").write_text(yaml.dump(config | {"imported": {"mine": {"checkpoints": "*.pt", "environment": "v1"}}}))
    manifest = "results/test/agents/v1/mine/seed_0/manifest.json"
    assert command("run", manifest, "--configfile", "a.yaml").returncode == 0 and Path(manifest).exists()
    assert command("run", "no_such_target").returncode == 1


def test_options_on_the_command_line_add_to_those_of_a_file(tmp_path):
    (tmp_path / "env.yaml").write_text("{id: Some-v0, options: {gravity: -5, wind: 1}}")
    entry = environment_entry(str(tmp_path / "env.yaml"), {"options": {"wind": 3}})
    assert entry == {"id": "Some-v0", "options": {"gravity": -5, "wind": 3}}
