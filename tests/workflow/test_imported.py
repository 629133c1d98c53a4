"""Imported agents beside trained ones, in an environment that hprofile does not ship, through `hprofile run`."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
import yaml

import hprofile
import own_games
import workflows
from exported import export
from hprofile.cli import main
from hprofile.stats.results import read_table
from plain_agents import Signs, layer, reader

STUDY = {
    "environments": "cart",
    "algorithms": ["blind", "a2c"],
    "seeds": 2,
    "scores": False,
    "dataset": {"algorithm": "blind", "seeds": [7], "samples": 10},
    "comparisons": {"c": {"test": "ttest", "by": "algorithm", "object": "cart"}},
}
CONFIG = {
    "name": "test",
    "environments": {"cart": {"id": "CartPole-v1", "objects": {"cart": [0, 1], "pole": [2, 3]}}},
    "algorithms": {"a2c": {"network": "mlp", "steps": 40, "n_envs": 2, "checkpoints": {"count": 2}}},
    "imported": {"blind": {"checkpoints": "my runs", "loader": "train:load"}},
    "studies": {"s": STUDY},
}
TABLE = "results/test/s/stats/ttest.csv"


def jobs(folder, *arguments):
    return workflows.jobs(workflows.run(folder, sys.executable, "-m", "hprofile", "run", TABLE, *arguments))


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("imported")
    for seed, step in ((7, 10), (7, 200), (9, 30)):
        own_games.save(folder / f"my runs/seed_{seed}/agent_{step}_steps.pt", step, blind=[0, 1])
    shutil.copy(own_games.__file__, folder / "train.py")  # the name of one of the workflow's own scripts
    (folder / "config.yaml").write_text(yaml.safe_dump(CONFIG, sort_keys=False))
    jobs(folder)
    return folder


def test_imported_agents_are_sources_and_are_compared_with_trained_ones(finished):
    data = xr.load_dataset(finished / "results/test/s/trajectories.nc")
    assert [data["step"].values[has].tolist() for has in data["profiled"].values] == [[10, 200], [30], [0, 40], [0, 40]]
    assert (data["share"].sel(object="cart").max(["method", "step"]) > 0).values.tolist() == [False, False, True, True]
    sources = hprofile.LabeledDataset.load(finished / "results/test/s/datasets/cart.nc").settings["sources"]
    assert set(sources) == {"cart/blind/seed_7 at step 10", "cart/blind/seed_7 at step 200"}
    test, control = pd.read_csv(finished / TABLE).itertuples()
    assert test.statistic < 0 and pd.isna(control.p) and "no checkpoint at step 0" in control.note


def test_a_changed_checkpoint_redoes_only_what_follows_from_it(finished):
    assert not jobs(finished, "-n")
    changed = finished / "my runs/seed_9/agent_30_steps.pt"
    changed.touch()
    assert not jobs(finished, "-n")
    before = changed.stat()
    own_games.save(changed, 1)
    os.utime(changed, ns=(before.st_atime_ns, before.st_mtime_ns))  # as `cp -p` leaves it
    assert changed.stat().st_size == before.st_size
    assert jobs(finished, "-n") == {"import_agent": 1, "profile": 1, "trajectories": 1, "tables": 1}


def test_onnx_files_from_a_sheet_in_a_vector_environment(tmp_path):
    for step, gain in ((0, 0.0), (500, 100.0)):
        head = layer([[0.0, 0, 0, 0], [0, 0, 9 * gain, 2 * gain]])
        export(tmp_path / f"{step}.onnx", head, [head], {"obs": (1, 4)}, ["output"])
    (tmp_path / "runs.csv").write_text("path,step\n0.onnx,0\n500.onnx,500\n")
    (tmp_path / "lanes.py").write_text(
        "import gymnasium\n\n\ndef make():\n    return gymnasium.make_vec('CartPole-v1', 16)\n"
    )
    config = {
        "name": "test",
        "environments": {"cart": {"factory": "lanes.py:make", "objects": CONFIG["environments"]["cart"]["objects"]}},
        "imported": {"mine": {"sheet": "runs.csv", "outputs": "logits"}},
        "evaluation": {"max_steps": 100},
        "studies": {"s": {"environments": "cart", "algorithms": "mine", "reliance": {"budget": 30_000}}},
    }
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
    workflows.run(tmp_path, sys.executable, "-m", "hprofile", "run")
    assert (tmp_path / "results/test/summary.txt").read_text().count(" depends on pole") == 1
    assert xr.load_dataset(tmp_path / "results/test/s/trajectories.nc")["method"].values.tolist() == ["swap"]


def test_the_command_and_the_library_give_the_workflows_numbers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for group in ("base", "tuned"):
        for step in (5, 9):
            Path(group).mkdir(exist_ok=True)
            Path(group, f"step_{step}.pt").write_text(f"{step * len(group) / 20}")
    Path("mine.py").write_text(
        f"import sys\nsys.path.append({str(workflows.ROOT / 'tests')!r})\nfrom plain_agents import Signs, reader\n"
        "def load(path):\n    return reader(gain=float(open(path).read()))\n"
    )
    assert (
        main(["diagnose", "base", "tuned", "--factory", "mine.py:Signs", "--loader", "mine.py:load", "--budget=30000"])
        == 0
    )
    config = {
        "name": "test",
        "environments": {"Signs": {"factory": "mine.py:Signs"}},
        "imported": {group: {"checkpoints": group, "loader": "mine.py:load"} for group in ("base", "tuned")},
        "studies": {
            "s": {
                "environments": "Signs",
                "algorithms": ["base", "tuned"],
                "methods": ["swap", "lrp"],
                "reliance": {"budget": 30_000},
            }
        },
    }
    Path("config.yaml").write_text(yaml.safe_dump(config))
    assert main(["run", "results/test/s/stats/reliance.csv", "--quiet"]) == 0
    ours, theirs = Path("results/diagnosis"), Path("results/test/s")
    pd.testing.assert_frame_equal(*(read_table(folder / "stats/reliance.csv") for folder in (ours, theirs)))
    first, second = (xr.load_dataset(folder / "trajectories.nc") for folder in (ours, theirs))
    for name in ("h", "score", "untrained_share"):
        np.testing.assert_allclose(first[name], second[name], rtol=1e-5)
    assert hprofile.score(reader(gain=2.25), Signs)["score"].mean() == first["score"][1, -1]


def test_a_study_with_a_shift(tmp_path):
    (tmp_path / "step_5.pt").write_text("weights")
    (tmp_path / "mine.py").write_text(
        "import numpy as np\nimport hprofile\n\n\n"
        "def act(x):\n    return 1 + np.sign(x[:, 0].any(2).argmax(1) - x[:, 8].any(2).argmax(1))\n\n\n"
        "def load(path):\n    return hprofile.Agent.from_function(act, outputs='actions')\n"
    )
    plain = {"id": "hprofile/CoinAndFlag-v0", "objects": {"flag": "#ff0000", "coin": "#00ff00", "player": "#0000ff"}}
    config = {
        "name": "test",
        "environments": {"plain": plain, "moved": plain | {"options": {"flag": "anywhere"}}},
        "imported": {"mine": {"checkpoints": "step_5.pt", "loader": "mine.py:load", "environment": "plain"}},
        "studies": {"s": {"environments": "plain", "algorithms": "mine", "shifted": "moved"}},
    }
    config["studies"]["s"] |= {"methods": "swap", "reliance": {"budget": 10_000}}
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
    workflows.run(tmp_path, sys.executable, "-m", "hprofile", "run")
    shift = read_table(tmp_path / "results/test/s/stats/shift.csv").set_index("object")
    assert shift.loc["flag", "changed"] and shift.loc["flag", "drop_low"] > 3
    assert "shifted environment" in " ".join((tmp_path / "results/test/summary.txt").read_text().split())
