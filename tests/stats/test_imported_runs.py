"""Runs that lack step 0, or differ in their steps. Nothing may take their first checkpoint for untrained."""

import numpy as np
import pytest

import synthetic
from hprofile.analyses.baselines import tables as baselines
from hprofile.stats import anosim, learning, permutation
from hprofile.stats.trajectories import untrained


def study(folder, steps, test="anosim", **keys):
    """Two seeds a group, each with the group's steps. Attention moves with training, alike in every group."""
    runs = {
        group: [
            {"environment": "game", "seed": seed, "steps": grid, "paths": [f"{group}{seed}"] * len(grid)}
            for seed in (3, 4)
        ]
        for group, grid in steps.items()
    }
    comparisons = {"c": {"test": test, "by": "algorithm", "permutations": 99}}
    values = {
        "name": "test",
        "environments": {"game": "hprofile/DualPong-v0"},
        "imported": {group: {"runs": listed} for group, listed in runs.items()},
        "studies": {"s": {"environments": "game", "algorithms": list(steps), "comparisons": comparisons} | keys},
    }
    return synthetic.study(
        folder, values, lambda agent, method, progress: [progress, 1 - progress, agent.seed, 0, 0, 0]
    )


@pytest.mark.parametrize("other", [[0, 50, 100], [20, 100]])
def test_a_late_first_checkpoint_is_no_baseline_and_no_control(other, tmp_path):
    results = study(tmp_path, {"late": [10, 100], "other": other})
    has_start = [False, False, *[other[0] == 0] * 2]
    assert untrained(results.trajectories)["samples_used"].notnull().any("method").values.tolist() == has_start
    assert baselines.table(results).query("object == 'B1'")["untrained_share"].notna().tolist() == has_start
    table = learning.table(results)
    assert table["learned"].notna().tolist() == table["untrained_score"].notna().tolist() == has_start
    assert table.loc[0, ["first_step", "first_score", "step", "score"]].tolist() == [10, 1, 100, 10]
    test, control = anosim.table(results).itertuples()
    assert np.isfinite(test.p) and "whether they learned is not tested" in test.note and "did not" not in test.note
    assert np.isnan(control.p) and "have no checkpoint at step 0" in control.note and "Left out" not in control.note


def test_trajectories_are_compared_only_where_every_run_has_begun(tmp_path):
    results = study(tmp_path, {"early": [0, 10, 100], "late": [60, 70, 80, 90, 100]}, "trajectory")
    assert permutation.table(results)["statistic"][0] == pytest.approx(0, abs=1e-12)


def test_unequal_training_is_a_caveat(tmp_path):
    assert "from 100 to 500 steps" in anosim.table(study(tmp_path, {"a": [100], "b": [500]}))["note"][0]


def test_without_scores_every_agent_keeps_its_row(tmp_path):
    table = learning.table(study(tmp_path, {"a": [0, 9], "b": [0, 9]}, scores=False))
    assert len(table) == 4 and table[["score", "learned"]].isna().all(axis=None)
