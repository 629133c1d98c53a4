from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
import torch
from scipy import stats
from torch import nn

import hprofile
import toys
import workflows
from hprofile.config.arguments import as_environment
from hprofile.config.methods import parse_method
from hprofile.config.sampling import Sampling
from hprofile.environments.labels import mask_faults as faults
from hprofile.rollout.collection import Source, collect_from
from hprofile.saliency.swap import choose_donors
from hprofile.studies.loading import load_config

ACTIONS = {"Breakout": 4, "Pong": 6, "SpaceInvaders": 6, "MsPacman": 9}
PAPER = {"span": 1000, "strict": True, "unique": True, "cores": 1}
CATCH = {"id": "own_games:Catch-v0", "objects": {"ball": "#ff0000", "ghost": "#123456"}}


class Clock(gym.Env):
    """It shows a goal that is drawn for each episode, the step, and the episode's length, which is one of `lengths`."""

    observation_space = gym.spaces.Box(-1, 9999, (3,))
    action_space = gym.spaces.Discrete(2)

    def __init__(self, lengths=(1000,)):
        self.lengths = lengths

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = np.float32([self.np_random.choice([-1, 1]), 0, self.np_random.choice(self.lengths)])
        return self.state.copy(), {}

    def step(self, action):
        self.state[1] += 1
        return self.state.copy(), 0.0, bool(self.state[1] == self.state[2]), False, {}


class Comet(Clock):
    """A sun is always in its picture, and a comet at one step of each episode."""

    observation_space = gym.spaces.Box(0, 255, (8, 8, 3), np.uint8)

    def picture(self):
        picture = np.zeros((8, 8, 3), np.uint8)
        picture[0, int(self.state[1]) % 8, 0] = 255
        picture[4, 4, 1] = 255 * (self.state[1] == 7)
        return picture

    def reset(self, **arguments):
        super().reset(**arguments)
        return self.picture(), {}

    def step(self, action):
        _, *rest = super().step(action)
        return self.picture(), *rest


def goal_seeker():
    head = nn.Linear(3, 2, bias=False)
    head.weight.data = torch.tensor([[-20.0, 0, 0], [20.0, 0, 0]])
    return hprofile.Agent(nn.Identity(), head)


def clock(lengths, *arguments, **options):
    objects = {"goal": [0], "time": [1, 2]}
    options = {"objects": objects, "options": {"lengths": lengths}, "cores": 1} | options
    return hprofile.collect(Clock, goal_seeker(), *arguments, **options)


@pytest.mark.parametrize("seed", range(3))
def test_a_goal_that_is_drawn_once_an_episode_gets_its_h(seed):
    data = clock([1000], seed=seed)
    assert hprofile.profile(goal_seeker(), data, "swap")["h"].sel(object="goal") == pytest.approx(0.5, abs=0.07)
    episodes = np.array(data.settings["episodes"])
    assert (episodes[choose_donors(data, parse_method("swap"))] != episodes).mean() > 0.95
    assert np.ptp(np.bincount(episodes)) <= 1


def test_every_step_has_the_same_chance():
    data = clock([50, 450], 2000)
    _, steps, lengths = data.observations.T
    assert steps.tolist() == data.settings["steps"] and steps.min() == 0 and (steps < lengths).all()
    assert stats.kstest((steps + 0.5) / lengths, "uniform").pvalue > 0.01
    played = data.settings["played"]
    long_episodes = (played["steps"] - 50 * played["episodes"]) / 400
    assert (lengths == 450).mean() == pytest.approx(450 * long_episodes / played["steps"], abs=0.03)


def test_the_budget_and_the_span_limit_the_rollouts():
    assert clock([100], 20, budget=1000).settings["played"] == {"episodes": 10, "steps": 1000, "cut_off": 0}
    assert clock([10], 20, budget=4000).settings["played"]["episodes"] == 100
    assert clock([10**6], 20, budget=1000).settings["played"] == {"episodes": 1, "steps": 10_000, "cut_off": 1}
    first, many = clock([1000], 20, span=100), clock([1000], 20, span=100, budget=1000)
    assert max(first.settings["steps"] + many.settings["steps"]) < 100
    assert set(first.settings["episodes"]) == {0} and len(set(many.settings["episodes"])) > 5


def test_a_window_and_its_past_are_the_steps_before_the_sample():
    agent = hprofile.Agent(nn.Identity(), nn.Linear(4, 2), memory=nn.GRU(3, 4))
    data = hprofile.collect(Clock, agent, 30, window=2, burn_in=5, options={"lengths": [60]}, budget=4000, cores=1)
    steps = np.array(data.settings["steps"])[:, None] + np.arange(-6, 1)
    assert np.array_equal(np.hstack([data.context["past0"], data.observations])[:, 1::3], steps.clip(min=0))
    assert np.array_equal(data.labels[:, 1::3], 2 * (steps[:, -2:] >= 0))


def test_few_states_repeat_as_often_as_they_occur():
    data = hprofile.collect("FrozenLake-v1", hprofile.Agent(nn.Identity(), nn.Linear(16, 4)), budget=4000, cores=1)
    assert len(data) == 500 and data.observations[:, 0].mean() > 0.3 and len(np.unique(data.observations, axis=0)) > 6
    with pytest.raises(hprofile.HProfileError, match=r"found 4 of 5 .* it was a repeat"):
        clock([2], 5, unique=True, max_steps=200, budget=200)


def test_a_rare_object_gets_one_sample_and_the_settings_say_so():
    agent = hprofile.Agent(nn.Flatten(), nn.Linear(192, 2))
    objects = {"sun": "#ff0000", "comet": "#00ff00"}
    data = hprofile.collect(Comet, agent, 10, objects=objects, options={"lengths": [60]}, budget=12_000, cores=1)
    assert len(data) == 10 and (data.areas[:, 2] > 0).sum() == 1 and data.settings["added_for"] == ["comet"]
    assert data.settings["shown"]["sun"] == 1 and 0 < data.settings["shown"]["comet"] < 0.05


def test_an_object_that_never_shows_is_an_error_only_if_that_is_asked_for():
    agent = hprofile.Agent(nn.Flatten(), nn.Linear(3 * 40 * 48, 3))
    with pytest.warns(hprofile.HProfileWarning, match="no sample of own_games:Catch-v0 shows ghost"):
        data = hprofile.collect(CATCH, agent, budget=500, cores=1)
    assert len(data) == 200 and data.settings["shown"]["ghost"] == 0
    with pytest.raises(hprofile.HProfileError, match="since ghost never shows"):
        hprofile.collect(CATCH | {"strict": True}, agent, budget=500, cores=1)


@pytest.mark.parametrize(
    ("entry", "dataset", "is_strict"),
    [({}, {}, False), ({"strict": True}, {}, True), ({"strict": True}, {"strict": False}, False)],
)
def test_a_study_takes_its_rules_and_its_size_from_its_environment(entry, dataset, is_strict):
    config = workflows.cart()
    config["environments"]["cart"] |= entry
    config["studies"]["s"]["dataset"] = {"algorithm": "a2c", "seeds": 1} | dataset
    sampling = load_config(config).studies["s"].dataset
    assert (sampling.strict, sampling.samples) == (is_strict, 500)


@pytest.mark.parametrize("game", ACTIONS)
def test_an_untrained_agent_gives_a_dataset_of_50_by_the_papers_rules(game, tmp_path):
    hprofile.collect(f"{game}NoFrameskip-v4", [toys.untrained(ACTIONS[game])], **PAPER).save(tmp_path / "data.nc")
    data = hprofile.LabeledDataset.load(tmp_path / "data.nc")
    assert data.observations.shape == data.labels.shape == (50, 4, 84, 84)
    assert len({sample.tobytes() for sample in data.observations}) == 50
    for frame in data.labels.reshape(-1, 84, 84):
        assert np.unique(frame).tolist() == list(range(len(data.objects) + 1))
    assert ("fruit" in data.settings["staging"]) == (game == "MsPacman")


def test_on_black_the_labels_are_what_is_lit(pong_data):
    court = np.s_[:, :, 14:77]
    assert np.array_equal(pong_data.labels[court] > 0, pong_data.observations[court] > 0)
    x = np.indices(pong_data.labels.shape)[3]
    assert x[pong_data.labels == 3].min() > 70 and x[pong_data.labels == 4].max() < 12  # paddle, opponent


def test_a_seed_decides_the_dataset():
    datasets = [
        hprofile.collect("hprofile:hprofile/BaselinePong-v0", toys.untrained(3), 4, seed, span=100)
        for seed in (0, 0, 1)
    ]
    assert np.array_equal(datasets[0].observations, datasets[1].observations)
    assert not np.array_equal(datasets[0].observations, datasets[2].observations)


def test_twenty_sources_give_three_each_and_fifty_are_kept():
    data = hprofile.collect("hprofile/BaselinePong-v0", [toys.always(0, 3)] * 20, max_frames=400, **PAPER)
    counts = Counter(data.settings["sources"])
    assert (len(data), max(counts.values())) == (50, 3) and len(counts) > 16


def test_a_few_samples_are_spread_over_a_whole_game(breakout_agent):
    data = hprofile.collect("BreakoutNoFrameskip-v4", [breakout_agent], samples=6, budget=2000, cores=1)
    bricks = data.areas[:, 1 + data.objects.index("bricks")]
    assert bricks.min() < bricks.max() / 2


def test_the_rules_of_a_sample():
    masks = np.zeros((2, 4, 3, 3), bool)
    masks[0, :, 0, 0] = masks[1, :, 0, 1] = True
    assert list(faults(masks, "ab")) == []
    masks[1, 2, 0, 0], masks[1, 0] = True, False
    assert list(faults(masks, "ab")) == ["b was missing", "a overlapped b"]


def test_failure_says_what_was_missing_and_how_often():
    # Ms. Pac-Man's opening tune lasts longer than this.
    with pytest.raises(hprofile.HProfileError, match=r"found 0 of 5 .* 60 steps.*fruit was missing in \d+ \(100%\)"):
        hprofile.collect("MsPacmanNoFrameskip-v4", [toys.always(0, 9)], 5, max_steps=60, **PAPER)


def test_a_source_that_runs_dry_leaves_its_part_to_the_others():
    short, long = (as_environment(Clock, options={"lengths": [length]}) for length in (2, 1000))
    sources = [Source("short", short, goal_seeker()), Source("long", long, goal_seeker())]
    data = collect_from(sources, Sampling(samples=100, max_steps=100, span=100, unique=True))
    assert Counter(data.settings["sources"])["short"] == 4 and data.settings["exhausted_sources"] == ["short"]
    assert len(np.unique(data.observations, axis=0)) == 100


@pytest.mark.parametrize(
    ("name", "actions", "message"),
    [
        ("Breakout", [4], "Did you mean 'BreakoutNoFrameskip-v4'"),
        ("BreakoutNoFrameskip-v4", [6], "6 outputs, but the environment has 4 actions"),
        ("BreakoutNoFrameskip-v4", [], "at least one agent"),
    ],
)
def test_bad_input(name, actions, message):
    with pytest.raises(hprofile.HProfileError, match=message):
        hprofile.collect(name, [toys.always(0, count) for count in actions])
