"""The dual-ball test's and the order of attention's tables, sentences and figures, on made-up results."""

import numpy as np
import pytest
import xarray as xr

import synthetic
import toys
from hprofile import HProfileError
from hprofile.analyses import catalog
from hprofile.analyses.outputs import make_table
from hprofile.papers.analyses.ball_test import figures as ball_test
from hprofile.papers.analyses.ball_test.tables import choices
from hprofile.papers.analyses.order import figures as order
from hprofile.papers.analyses.order.tables import rise
from hprofile.storage.netcdf import with_header, write_netcdf
from hprofile.storage.records import ResultFile
from hprofile.studies.loading import load_config

ONSETS = {"v0": (0.2, 0.5, 0.8), "v1": (0.2, 0.5, 0.8), "v2": (0.2, 0.8, 0.5)}  # balls, opponent, paddle
RETURNED = {"v0": [0, 0] * 10, "v1": [1, 1] * 7 + [1, 2, 0, 0, 0, 0], "v2": [2, 2] * 10}


def attention(agent, method, progress):
    balls, opponent, paddle = (0.1 + 2 * (progress >= onset) for onset in ONSETS[agent.environment])
    return [*([balls] if agent.environment == "v0" else [0.7 * balls, 0.3 * balls]), paddle, opponent, 1, 1]


def with_tables(results, folder):
    for name in catalog.tables(results.study):
        make_table(name, results, folder / f"{name}.csv")
        results.files[f"{name}.csv"] = [ResultFile(folder / f"{name}.csv")]
    return results


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    config = toys.config(environments=["v0", "v1", "v2"], comparisons={}, ball_test={"trials": 20}, checks="order")
    config["algorithms"]["a2c"] |= {"steps": 100, "checkpoints": {"count": 11}}
    results = synthetic.study(folder, config, attention)
    results.files["ball_test"] = []
    for agent in results.study.agents():
        trained = np.array(RETURNED[agent.environment])
        returned = [[[1, 2] * 10] * 2, [trained, (3 - trained) % 3]]
        coords = {"step": [0, 100], "colours": ["trained", "swapped"]}
        found = xr.Dataset({"returned": (("step", "colours", "trial"), returned)}, coords)
        results.files["ball_test"].append(ResultFile(f"{folder}/{agent}_trials.nc", agent, part="trials"))
        write_netcdf(with_header(found, "ball_test", {}), results.files["ball_test"][-1].path)
    return with_tables(results, folder)


def test_choices_are_parts_of_all_trials_and_of_the_hits():
    row = choices(np.array(RETURNED["v1"]))
    assert (row["b1"], row["b2"], row["neither"], row["hits"], row["b1_of_hits"]) == (0.75, 0.05, 0.2, 16, 15 / 16)
    assert (row["pairs_b1"], row["pairs_b2"], row["p"], row["prefers"]) == (7, 0, 2 / 2**7, "B1")


def test_few_hits_or_none_are_no_preference():
    idle, lucky = choices(np.zeros(100, int)), choices(np.array([1, 1] * 3 + [0] * 94))
    assert np.isnan(idle["b1_of_hits"]) and np.isnan(idle["p"]) and idle["prefers"] == "none"
    assert (lucky["b1_of_hits"], lucky["p"], lucky["prefers"]) == (1, 0.25, "none")


def test_the_ball_tests_sentences(results):
    v0, v1, v2, agreement, control, swap = ball_test.findings(results)
    assert v0 == "Dual-ball test, v0: no ball was returned, so no preference is shown."
    assert "B1 was returned in 75% of the trials, B2 in 5% and neither in 20%, so B1 has 94% of the hits" in v1
    assert "2 of 2 agents preferred B1" in v1 and "0 of 2 agents preferred B1, and 2 B2" in v2
    assert "more attention in 2 of 4 by lrp" in agreement  # v2 attends to B1 and returns B2
    assert "Untrained, 0 of 6" in control and "4 of 4 preferences went to the other ball" in swap


def test_the_ball_test_needs_custom_pong():
    config = toys.config(environments="v1", comparisons={}, ball_test=True)
    with pytest.raises(HProfileError, match="ball_test: needs a Custom Pong"):
        load_config(config | {"environments": {"v1": "PongNoFrameskip-v4"}})


@pytest.mark.parametrize(
    ("shares", "onset", "step"),
    [
        ([0.1, 0.1, 0.2, 0.35, 0.5, 0.5], "rise", 30),
        ([0.1, 0.1, 0.4, 0.4, 0.1, 0.1], "rise", 20),  # it need not stay
        ([0.1, 0.9, 0.1, 0.1, 0.3, 0.3], "rise", 40),  # one odd checkpoint
        ([0.4, 0.1, 0.1, 0.2, 0.5, 0.6], "rise", 40),  # from its lowest, not from its start
        ([0.1, np.nan, 0.1, 0.3, 0.3, np.nan], "rise", 30),
        ([0.6, 0.62, 0.62, 0.2, 0.1, 0.1], "start", 0),
        ([0.2, 0.2, 0.1, 0.1, 0.1, 0.1], "never", np.nan),
        ([0.1, 0.1, 0.12, 0.13, 0.14, 0.14], "never", np.nan),
        ([np.nan] * 5 + [0.9], "unknown", np.nan),
    ],
)
def test_what_a_rise_is(shares, onset, step):
    found = rise(np.arange(6) * 10, np.array(shares), 0.05, 0.25)
    np.testing.assert_equal((found["onset"], found["step"]), (onset, step))


def test_the_order_of_planted_rises(results):
    table = results.table("order")
    steps = table[table["seed"] == 0].set_index(["group", "level", "object"])["step"].sort_index()
    assert steps["v1", "stage"].to_dict() == {"scores": 0, "balls": 20, "opponent": 50, "paddle": 80}
    assert (steps["v2", "object", "B2"], steps["v2", "object", "paddle"]) == (20, 50)
    assert "B2" not in steps["v0", "object"]
    pairs = results.table("order_pairs").set_index(["group", "object", "other"])
    assert len(pairs) == 3 * 6 and pairs["after"][pairs["after"] > 0].to_dict() == {("v2", "opponent", "paddle"): 2}
    v0, v1, v2 = order.findings(results)
    assert "scores from the start, balls at step 20, opponent at step 50, paddle at step 80" in v1
    assert "in full in 2 of 2 agents" in v0 and "in full in 0 of 2 agents" in v2


@pytest.mark.parametrize(("groups", "level"), [({}, "object"), ({"moving": ["ball", "paddle"]}, "group")])
def test_the_order_in_another_game(groups, level, tmp_path):
    config = toys.config(environments="v1", comparisons={}, checks="order", object_groups=groups)
    config["environments"] = {"v1": "BreakoutNoFrameskip-v4"}
    results = with_tables(synthetic.study(tmp_path, config, lambda agent, method, t: [9 * t, 0, 9, 1]), tmp_path)
    assert set(results.table("order_pairs")["level"]) == {level}
    (sentence,) = order.findings(results)
    assert f"bricks from the start, {'moving' if groups else 'ball'} at step 80" in sentence and "paper" not in sentence
    assert set(order.rises(results)[1]["level"]) == {level}


def test_the_figures_plot_the_tables(results):
    figure, _ = ball_test.choices(results)
    assert [bar.get_height() for bar in figure.axes[1].patches] == [0.75, 0.05, 0.2]
    assert [bar.get_height() for bar in figure.axes[4].patches] == [0.05, 0.75, 0.2]
    np.testing.assert_allclose(figure.axes[7].collections[0].get_offsets(), [[0.7, 15 / 16]] * 2)
    panel = order.rises(results)[0].axes[1]
    names = [label.get_text() for label in panel.figure.axes[0].get_yticklabels()]
    dots = {names[round(y)]: x for marks in panel.collections[::2] for x, y in marks.get_offsets()}
    assert (dots["scores"], dots["B2"], dots["opponent"], dots["paddle"]) == (0, 20, 50, 80)
