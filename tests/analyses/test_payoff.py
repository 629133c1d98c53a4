import numpy as np
import pytest

import hprofile
import toys
from hprofile import HProfileWarning, environments
from hprofile.config.reading import read_config
from hprofile.config.study import AgentName
from hprofile.papers.analyses.payoff import tables
from hprofile.rollout.collection import Source, collect_from
from hprofile.stats.results import Results
from hprofile.studies.loading import load_config
from workflows import ROOT

DEMO = load_config(read_config(ROOT / "config.yaml"))


def payoff(config):
    return tables.table(Results(config.for_study("pong"), {})).set_index(["environment", "player"])


@pytest.mark.filterwarnings("error::hprofile.HProfileWarning")
def test_the_demos_game_pays_for_the_ball_that_it_is_meant_to():
    table = payoff(DEMO)
    assert table["pays"].groupby("environment").first().to_dict() == {"distractor": "B1", "dual": "B2"}
    assert table.loc[("distractor", "B1"), ["reward", "b1_returned"]].tolist() == [0, 1]
    assert table.loc[("dual", "neither"), "b2_from_b1"] < 0.05


def test_a_game_that_cannot_show_the_hypothesis_is_pointed_out():
    with pytest.warns(HProfileWarning) as caught:
        table = payoff(load_config(toys.config(environments="v2", comparisons={}, checks={"payoff": {"episodes": 5}})))
    assert table.loc[("v2", "B1"), "reward"] > table.loc[("v2", "B2"), "reward"] + 2
    said = " ".join(str(warning.message) for warning in caught)
    assert "following B2 earns no more" in said and "gives B2's away" in said


def test_odd_seeds_swap_the_colours():
    def colour_of_b1(seed):
        env = environments.make(DEMO.training(AgentName("dual", "ppo", seed)).environment)
        env.reset(seed=0)
        return env.raw.screens[-1].picture()[env.raw.screens[-1].masks["B1"]][0].tolist()

    assert [colour_of_b1(seed) for seed in range(3)] == [[255, 0, 0], [0, 0, 255], [255, 0, 0]]


def test_both_colourings_are_profiled_on_the_same_states():
    usual, swapped = (DEMO.environments["dual"].for_seed(seed) for seed in (0, 1))
    agent = hprofile.Agent(toys.nn.Flatten(), toys.nn.Linear(6 * 42 * 42, 3))
    sampling = DEMO.studies["pong"].dataset.model_copy(update={"samples": 5, "span": 200})
    first, second = (collect_from([Source("a", usual, agent)], sampling, look) for look in (usual, swapped))
    np.testing.assert_array_equal(first.labels, second.labels)
    balls = np.isin(first.labels, [1, 2])
    np.testing.assert_array_equal(first.observations[:, [2, 1, 0, 5, 4, 3]][balls], second.observations[balls])
