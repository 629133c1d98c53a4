import numpy as np
import pytest
from scipy import stats

import hprofile
import synthetic
import toys
from hprofile.analyses import catalog
from hprofile.analyses.comparisons import figures as comparisons
from hprofile.analyses.overview.figures import curves as training
from hprofile.analyses.overview.figures import members
from hprofile.papers.replication import quantities
from hprofile.stats import anosim, ttest
from hprofile.stats.trajectories import final
from hprofile.studies.loading import load_config

GROUPS = {"balls": ["B1", "B2"], "scores": ["score", "opponent_score"]}
COMPARISONS = {
    "balls": {"test": "ttest", "by": "environment", "object": "balls"},
    "objects": {"test": "anosim", "by": "environment"},
    "groups": {"test": "anosim", "by": "environment", "level": "groups"},
}


def swapped_balls(agent, method, progress):
    """The environments differ only in which ball gets the attention."""
    balls = [5, -1] if agent.environment == "v1" else [-1, 5]
    return np.array([*balls, 1 + agent.seed / 10, 1, 1, 1])


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    config = toys.config(seeds=4, object_groups=GROUPS, comparisons=COMPARISONS)
    return synthetic.study(tmp_path_factory.mktemp("study"), config, swapped_balls)


def test_a_groups_h_is_the_signed_sum_of_its_members(results):
    first = hprofile.by_group(results.trajectories).isel(agent=0, method=0, step=-1)
    assert first["object"].values.tolist() == ["balls", "paddle", "opponent", "scores"]
    np.testing.assert_allclose(first["h"], [4, 1, 1, 2])
    np.testing.assert_allclose(first["share"], [0.5, 0.125, 0.125, 0.25])


def test_tests_on_groups_do_not_see_a_change_within_one(results):
    found = anosim.table(results).query("at == 'final'").set_index("comparison")["statistic"]
    assert found["objects"] == 1 and found["groups"] <= 0
    shares = 4 / (8 + np.arange(4) / 10)
    row = ttest.table(results).iloc[0]
    assert (row["mean_a"], row["p"]) == pytest.approx((shares.mean(), stats.ttest_ind(shares, shares).pvalue))


def test_groups_bring_their_figures(results):
    assert {"groups", "members"} <= catalog.figures(results.config, results.study).keys()
    assert set(training.groups(results)[1]["object"]) == {"balls", "paddle", "opponent", "scores"}
    assert [len(panel.lines) for panel in members.members(results)[0].axes] == [2] * 6
    plain = load_config(toys.config())
    assert not {"groups", "members"} & catalog.figures(plain, plain.studies["pong"]).keys()


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ({"balls": ["B1", "B3"]}, "unknown object 'B3'"),
        ({"paddle": ["B1"]}, "an object has this name"),
        ({"a": "B1", "b": "B1"}, "'B1' is in two groups"),
    ],
)
def test_bad_groups_are_refused(groups, message):
    with pytest.raises(hprofile.HProfileError, match=message):
        load_config(toys.config(object_groups=groups))


def test_tests_on_objects_and_on_groups_are_told_apart(results):
    titles = [panel.get_title() for panel in comparisons.pairs(results)[0].axes]
    assert ["groups of objects" in title for title in titles] == [False, True]


def test_the_ledger_takes_a_groups_share_as_the_figures_do(results):
    expected = final(hprofile.by_group(results.trajectories))["share"].sel(object="balls").mean().item()
    assert quantities.share(results, results.trajectories, "balls")["value"].mean() == pytest.approx(expected)


def test_a_studys_group_replaces_the_environments_of_that_name():
    values = toys.config(environments="arm", algorithms="ppo", comparisons={}, object_groups={"vision": "buttons"})
    values["studies"]["pong"]["dataset"]["algorithm"] = "ppo"
    values |= {"environments": {"arm": "hprofile/ChoiceReaction-v0"}, "algorithms": {"ppo": {"network": "visuomotor"}}}
    config = load_config(values)
    groups = config.object_groups(config.studies["pong"])
    assert [groups[name] for name in ("buttons", "scene", "elbow_angle")] == ["vision", "scene", "proprioception"]
