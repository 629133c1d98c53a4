import numpy as np
import pandas as pd
import pytest
from scipy import stats

import synthetic
import toys
from hprofile import HProfileError
from hprofile.analyses.agreement import tables as agreement
from hprofile.analyses.background import tables as background
from hprofile.analyses.baselines import tables as baselines
from hprofile.analyses.bootstrap import tables as bootstrap
from hprofile.analyses.bootstrap.settings import Bootstrap
from hprofile.analyses.datasets import tables as datasets
from hprofile.analyses.perturbation_test.tables import delta_r
from hprofile.shares import shares
from hprofile.stats import learning
from hprofile.stats.results import read_table, write_table
from hprofile.stats.trajectories import final, merge
from hprofile.studies.loading import load_config


def test_trajectories_unite_grids_and_objects(tmp_path):
    values = toys.config(
        environments=["v0", "v2"], algorithms=["a2c", "ppo"], comparisons={}, methods=["lrp", "object"]
    )
    values["algorithms"]["ppo"] = {"steps": 128, "n_envs": 1, "n_steps": 32, "checkpoints": {"count": 3}}
    data = synthetic.study(
        tmp_path, values, lambda agent, method, progress: np.arange(1, 7) * (len(method) + progress + agent.seed)
    ).trajectories
    assert data["h"].dims == data["share"].dims == ("agent", "method", "step", "object")
    assert data["step"].values.tolist() == [0, 64, 80, 128, 160]
    agent = data.sel(agent="v0/ppo/seed_1")
    assert [agent[key].item() for key in ("environment", "algorithm", "seed", "group")] == ["v0", "ppo", 1, "v0/ppo"]
    assert agent["profiled"].values.tolist() == [True, True, False, True, False]
    assert agent["samples_used"].values.tolist() == [[6, 6, 0, 6, 0]] * 2
    assert agent["h"].sel(object="B2").isnull().all()
    last = final(data)
    assert last["step"].values.tolist() == [160, 160, 128, 128] * 2
    assert last["h"].sel(object="paddle", agent=["v0/ppo/seed_1", "v2/a2c/seed_0"]).values.tolist() == [
        [10, 16],
        [12, 21],
    ]


def test_learning_needs_more_than_noise(tmp_path):
    results = synthetic.study(
        tmp_path, toys.config(), synthetic.diverging(), lambda agent, progress: progress * [0.4, 0.42][agent.seed]
    )
    assert learning.table(results)["learned"].tolist() == [False, True] * 2  # of two games, t = 2.92 errors are 0.41


def test_baselines_and_background(tmp_path):
    values = toys.config(methods=["lrp", "mean"]) | {"methods": {"mean": {"type": "lrp", "pooling": "mean"}}}
    results = synthetic.study(tmp_path, values, lambda agent, method, progress: [1 + 2 * progress, 1, 0, 0, 0, 0])
    row = baselines.table(results).set_index(["agent", "method", "object"]).loc["v1/a2c/seed_0"]
    assert row.loc[("lrp", "B1"), ["share", "untrained_share", "area_share"]].tolist() == [0.75, 0.5, 1 / 21]
    assert row.loc[("mean", "B1"), "area_share"] == 1 / 6
    table = background.table(results)
    assert table[["method", "on_objects", "object_area"]].drop_duplicates().to_numpy().tolist() == [["lrp", 0.8, 0.21]]


def test_agreement_is_spearmans(tmp_path):
    rng, values = (
        np.random.default_rng(0),
        toys.config(environments=["v0", "v1"], methods=["lrp", "object"], comparisons={}),
    )
    results = synthetic.study(tmp_path, values, lambda *_: rng.integers(1, 9, 6))
    table = agreement.table(results)
    assert len(table) == 12
    for row in table.itertuples():
        a, b = results.trajectories["share"].sel(agent=row.agent, step=row.step).dropna("object").values
        assert row.rho == pytest.approx(stats.spearmanr(a, b).statistic)


def test_online_against_constant(tmp_path):
    values = toys.config(methods=["lrp", "own"]) | {"methods": {"own": {"type": "lrp", "dataset": "online"}}}

    def attention(agent, method, progress):
        b1 = progress * (0.8 if method == "own" else 0.5)
        return [b1, 1 - b1, 0, 0, 0, 0]

    row = datasets.table(synthetic.study(tmp_path, values, attention)).iloc[0]
    assert row[["mean_absolute_difference", "final_difference", "correlation"]].tolist() == pytest.approx(
        [0.15, 0.3, 1]
    )


def test_bootstrap_intervals_cover_the_true_share():
    rng, means, covered = np.random.default_rng(0), np.array([1.0, 3, 6]), []
    for seed in range(200):
        samples = np.vstack([rng.gamma(4, means / 4, (60, 3)), [np.nan] * 3])
        rows = bootstrap.interval(samples, shares, Bootstrap(resamples=400, confidence=0.9, seed=seed))
        covered.append((rows["low"] <= means / 10) & (means / 10 <= rows["high"]))
    assert np.mean(covered) == pytest.approx(0.9, abs=0.04)
    assert (rows["n"] == 60).all() and (rows["note"] == "").all()
    assert "jackknife" in bootstrap.interval(samples[:3], shares, Bootstrap())["note"][0]


def test_delta_r():
    assert [delta_r(10, 40), delta_r(-21, -14), delta_r(-7, -14)] == [-0.75, -0.5, 0.5]
    assert np.isnan(delta_r(3, 0))


def test_names_in_tables_stay_text(tmp_path):
    table = pd.DataFrame({"group": ["NA", "007"], "p": [np.nan, 0.5]})
    write_table(table, tmp_path / "t.csv")
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.csv"), table)


def test_files_made_under_other_settings_are_not_merged(tmp_path):
    results = synthetic.study(tmp_path, toys.config(), synthetic.diverging())
    paths = [[file.path for file in results.files[kind]] for kind in ("profiles", "scores")]
    with pytest.raises(HProfileError, match=r"seed_0_lrp\.nc was made with other method settings"):
        merge(load_config(toys.config() | {"methods": {"lrp": {"q": 0.5}}}), *paths)
