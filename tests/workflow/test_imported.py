"""Imported agents beside trained ones, in an environment that hprofile does not ship, through `hprofile run`."""

import os
import shutil
import sys

import pandas as pd
import pytest
import xarray as xr
import yaml

import hprofile
import own_games
import workflows
from exported import export
from plain_agents import layer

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
    assert (tmp_path / "results/test/summary.txt").read_text().count("mine depends on pole") == 1
    assert xr.load_dataset(tmp_path / "results/test/s/trajectories.nc")["method"].values.tolist() == ["swap"]
