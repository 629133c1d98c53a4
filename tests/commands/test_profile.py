"""What `hprofile profile` leaves in its folder, and what it tells of the run."""

import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from torch import nn

import hprofile
from hprofile.cli import main
from hprofile.config.imported import Imported
from hprofile.config.methods import parse_method
from hprofile.config.sampling import DatasetSettings
from hprofile.plots import fonts
from hprofile.profiling.runs import ProfileFiles, profile_run
from hprofile.rollout.collection import CollectionError, collect_from
from hprofile.stats.results import read_table, write_table
from hprofile.storage.store import Run

OUT = Path("results/profile")
GAME = ["--factory", "plain_agents:Signs", "--loader", "plain_agents:reader", "--samples", "8"]


@pytest.fixture(autouse=True)
def runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed in (1, 2):
        Path(f"runs/seed_{seed}").mkdir(parents=True)
        Path(f"runs/seed_{seed}/step_5.pt").write_text("the loader does not read it")


def files():
    return {str(path.relative_to(OUT)) for path in OUT.rglob("*") if path.is_file()}


def test_a_second_run_leaves_only_its_own_files_and_the_users():
    assert main(["profile", "runs/seed_1", *GAME, "--out", "alone"]) == 0
    assert main(["profile", "runs", *GAME, "--method", "lrp", "--method", "gradient", "--episodes", "2"]) == 0
    (OUT / "profiles/notes.txt").write_text("mine")
    assert main(["profile", "runs/seed_1", *GAME]) == 0
    alone = {str(path.relative_to("alone")) for path in Path("alone").rglob("*") if path.is_file()}
    assert files() == alone | {"profiles/notes.txt"}


def test_a_failing_method_costs_only_its_own_results(capsys):
    Path("broken.py").write_text(
        "from hprofile import HProfileError\nfrom hprofile.registry import Entry\n"
        "def explain(*_):\n    raise HProfileError('it has no rule for this.')\nMETHOD = Entry('broken:explain')\n"
    )
    assert main(["profile", "runs", *GAME, "--method", "broken:METHOD", "--method", "gradient"]) == 1
    assert "by gradient" in capsys.readouterr().out
    assert xr.load_dataset(OUT / "trajectories.nc")["method"].values.tolist() == ["gradient"]
    assert "it has no rule for this." in (OUT / "index.html").read_text()


def test_names_stay_text_and_apart(capsys):
    Path("game.yaml").write_text("factory: plain_agents:Signs\nobjects: {'=1+1': [0], score: [1]}")
    assert main(["profile", "runs/seed_1", "--env", "game.yaml", *GAME[2:], "--episodes", "2", "--act", "greedy"]) == 0
    printed = capsys.readouterr()
    assert "(mean score)" in printed.out and "\x1b" not in printed.out + printed.err
    assert set(pd.read_csv(OUT / "stats/baselines.csv")["object"]) == {"'=1+1", "score"}
    assert set(read_table(OUT / "stats/baselines.csv")["object"]) == {"=1+1", "score"}
    assert "=1+1" in set(read_table(OUT / "figures/finding.csv")["object"])
    for path in OUT.rglob("*.csv"):
        assert "=1+1" not in path.read_text().replace("'=1+1", "")


def test_any_text_comes_back_from_a_table_as_it_went_in():
    names = ["=A1", "+x", "-x", "@x", "'=A1", "'quoted", "NA", "007", "球"]
    write_table(pd.DataFrame({"object": names, "=h": -1.5}), "table.csv")
    assert read_table("table.csv").to_dict("list") == {"object": names, "=h": [-1.5] * len(names)}
    assert not pd.read_csv("table.csv", keep_default_na=False)["object"].str.match("[=+@-]").any()


def test_a_name_that_no_font_has_is_pointed_out_in_the_report(monkeypatch):
    monkeypatch.setattr(fonts.font_manager, "findSystemFonts", list)
    assert main(["profile", "runs/seed_1", *GAME, "--object", "球=0", "--object", "other=1"]) == 0
    assert "no installed font has 球" in (OUT / "index.html").read_text()


def test_checkpoints_without_an_online_dataset_are_left_out(monkeypatch):
    def collect_early(sources, sampling):
        if not sources[0].name.endswith(("step 1", "step 2")):
            raise CollectionError("no samples")
        return collect_from(sources, sampling)

    def profile(steps):
        environment = {"factory": "plain_agents:Signs"}
        imported = Imported(environment=environment, seed=0, steps=steps, paths=["a"] * len(steps))
        run = Run.of_files(imported.plain() | {"loader": "plain_agents:reader"})
        method = parse_method({"type": "gradient", "dataset": "online", "maps": 1})
        profile_run(run, method, DatasetSettings(samples=8), "a", ProfileFiles("p.nc", "m.nc", "v.nc"))

    monkeypatch.setattr("hprofile.profiling.runs.collect_from", collect_early)
    with pytest.warns(hprofile.HProfileWarning, match="step [34] is not profiled"):
        profile([1, 2, 3])
        with pytest.raises(CollectionError):
            profile([3, 4])
    profiles = xr.load_dataset("p.nc")
    assert profiles["samples_used"].values.tolist() == [8, 8, 0] and profiles["untrained_share"].notnull().all()
    assert xr.load_dataset("m.nc")["step"].values.tolist() == [2]


def seeing(path):
    convolution = nn.Conv2d(3, 2, 8, 8)
    nn.init.ones_(convolution.bias)  # or the dark pictures may leave every unit off
    return hprofile.Agent(nn.Sequential(convolution, nn.ReLU(), nn.Flatten()), nn.Linear(2 * 20 * 20, 2))


def test_the_maps_are_written_as_they_come_and_not_gathered():
    def peak(samples):
        pictures = np.random.default_rng(0).integers(256, size=(samples, 3, 160, 160), dtype=np.uint8) & 1
        data = hprofile.LabeledDataset(pictures, pictures, ["odd"])
        data.save("data.nc")
        imported = Imported(environment={"dataset": "data.nc"}, seed=0, steps=[1], paths=["a"])
        run = Run.of_files(imported.plain() | {"loader": f"{__file__}:seeing"})
        assert data.areas.any()
        tracemalloc.start()
        profile_run(run, parse_method("gradient"), data, "a", ProfileFiles("p.nc", "m.nc", "v.nc"))
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        stored = xr.load_dataset("m.nc")
        assert (stored["observations"][0] == pictures).all()
        np.testing.assert_allclose(stored["saliency"][0].sum(["frame", "y", "x"]), 1, rtol=1e-3)
        return used

    assert peak(160) < 1.5 * peak(40)
