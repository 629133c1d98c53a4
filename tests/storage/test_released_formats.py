"""Files that a release wrote. They must open in every later one, so never make them again: add a folder beside them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hprofile
from hprofile.config.reading import read_config
from hprofile.config.study import AgentName
from hprofile.stats import learning
from hprofile.stats.results import Results, read_table
from hprofile.stats.trajectories import merge
from hprofile.storage.files import read_json
from hprofile.storage.netcdf import read_netcdf
from hprofile.storage.records import ResultFile
from hprofile.storage.store import Run
from hprofile.studies.loading import load_config
from hprofile.training.train import train

OLD = Path(__file__).parents[1] / "fixtures/format_1"
AGENT = AgentName("cart", "a2c", 0)
PROFILES, SCORES = OLD / f"s/profiles/{AGENT}/lrp.nc", OLD / f"agents/{AGENT}/scores.nc"
CONFIG = load_config(read_config(OLD / "config.yaml"))


@pytest.mark.parametrize(("path", "expected"), json.loads((OLD / "contents.json").read_text()).items())
def test_every_netcdf_file_opens_whole(path, expected):
    found = read_netcdf(OLD / path, expected["format"])
    for name, (size, total) in expected["size_and_sum"].items():
        assert (found[name].size, np.nansum(found[name].values, dtype=float)) == (size, pytest.approx(total))


def test_the_checkpoints_and_the_dataset_still_give_the_stored_profiles():
    run, data = (
        Run.from_manifest(OLD / f"agents/{AGENT}/manifest.json"),
        hprofile.LabeledDataset.load(OLD / "s/datasets/cart.nc"),
    )
    shares = [hprofile.profile(hprofile.load_agent(run.checkpoint(step)), data)["share"] for step in run.steps]
    np.testing.assert_allclose(shares, read_netcdf(PROFILES, "profiles")["share"], rtol=1e-4)
    assert read_json(OLD / f"agents/{AGENT}/thinned.json", "thinning")["kept"] == run.steps == [0, 40]
    assert hprofile.LabeledDataset.load(OLD / "other/dataset.nc").observations.keys() == {
        "vision",
        "proprioception",
        "state",
    }


def test_the_jobs_files_still_merge_and_tabulate_as_stored():
    results = Results(CONFIG.for_study("s"), {"trajectories": [ResultFile(OLD / "s/trajectories.nc")]})
    assert merge(CONFIG, [PROFILES], [SCORES])["share"].equals(results.trajectories["share"])
    pd.testing.assert_frame_equal(learning.table(results), read_table(OLD / "s/stats/learning.csv"), check_dtype=False)


def test_the_store_is_found_and_its_run_can_be_continued(tmp_path, capsys):
    store, training = shutil.copytree(OLD / "store", tmp_path / "store"), CONFIG.training(AGENT)
    train(training, store, tmp_path / "manifest.json")
    assert "already trained" in capsys.readouterr().err
    longer = training.model_copy(update={"algorithm": training.algorithm.model_copy(update={"steps": 60})})
    assert train(longer, store, tmp_path / "manifest.json").steps == [0, 60]
    assert "resuming from step 40" in capsys.readouterr().err


@pytest.mark.parametrize(("ending", "message"), [(",2\n", "format version 2"), ("", "damaged")])
def test_a_newer_or_cut_table_is_refused(ending, message, tmp_path):
    (tmp_path / "t.csv").write_text((OLD / "s/stats/learning.csv").read_text().removesuffix(",1\n") + ending)
    with pytest.raises(hprofile.HProfileError, match=message):
        read_table(tmp_path / "t.csv")
