"""The default verdicts and sufficient sets, on hand-written policies whose dependence is known."""

import functools

import gymnasium as gym
import numpy as np
import pytest
from torch import nn

import hprofile
from hprofile.analyses.reliance.measure import measure_reliance
from hprofile.analyses.reliance.settings import Reliance
from hprofile.analyses.reliance.verdicts import rows_of
from hprofile.config.arguments import as_environment
from plain_agents import layer

pytestmark = pytest.mark.filterwarnings("ignore::hprofile.HProfileWarning")


class Doors(gym.Env):
    """Each step pays for the door on one side. `show(rng, side, time)` gives what the agent sees of that."""

    action_space = gym.spaces.Discrete(2)

    def __init__(self, show, space, right=0.5, steps=12, keeps_side=False):
        self.show, self.observation_space, self.right, self.steps = show, space, right, steps
        self.keeps_side = keeps_side

    def observe(self):
        if not (self.keeps_side and self.time):
            self.side = 1 if self.np_random.random() < self.right else -1
        shown = self.show(self.np_random, self.side, self.time)
        return shown if isinstance(shown, dict) else np.asarray(shown, self.observation_space.dtype)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.observe(), {}

    def step(self, action):
        reward = float(2 * action - 1 == self.side)
        self.time += 1
        return self.observe(), reward, self.time == self.steps, False, {}


def coin(rng):
    return 2 * int(rng.integers(2)) - 1


def box(features):
    return gym.spaces.Box(-9, 9, (features,))


class Rule(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)[:, None].float()


def chooser(function):
    """It takes the right door where the function is positive, and guesses where it is zero."""
    return hprofile.Agent(Rule(function), layer([[-500], [500]]))


FIRST = chooser(lambda x: x[:, 0])
SUM = chooser(lambda x: x.sum(1))


def in_doors(show, names, **rules):
    env = functools.partial(Doors, show, box(len(names)), **rules)
    return {"env": env, "objects": {name: [i] for i, name in enumerate(names) if name}, "cores": 1}


def judged(agent, show, names, budget=100_000, **rules):
    return hprofile.reliance(agent, **in_doors(show, names, **rules), budget=budget)


def verdicts(*arguments, **options):
    return judged(*arguments, **options)["verdict"].tolist()


def cue_and_noise(rng, side, time):
    return [side, coin(rng)]


def test_a_cue_is_needed_and_its_loss_is_all_of_the_skill():
    table = judged(FIRST, cue_and_noise, ["cue", "noise"])
    assert table["verdict"].tolist() == ["needed", "not needed"]
    assert table.loc["cue", "loss_low"] < 1 < table.loc["cue", "loss_high"]
    assert table.loc["noise", ["loss", "action_change"]].tolist() == [0, 0] and table.loc["noise", "loss_high"] > 0


def test_one_of_two_equal_cues_misleads_when_false_but_can_go():
    agent = chooser(lambda x: x[:, 0] + x[:, 1])
    found = verdicts(agent, lambda rng, side, time: [side, side, coin(rng)], ["a", "b", "noise"])
    assert found == ["followed", "followed", "not needed"]


def test_cues_that_outvote_each_other_are_needed_jointly():
    agent = chooser(lambda x: x[:, :3].sum(1))
    table = judged(agent, lambda rng, side, time: [side] * 3 + [coin(rng)], ["a", "b", "c", "noise"], budget=200_000)
    assert table["verdict"].tolist() == ["needed jointly"] * 3 + ["not needed"]
    assert (table["joint_loss_low"] > 0.2).tolist() == [True] * 3 + [False]


def test_a_lamp_that_only_has_to_be_on_is_expected():
    agent = chooser(lambda x: x[:, 0] * (x[:, 1].abs() - 0.5))
    assert verdicts(agent, cue_and_noise, ["cue", "lamp"]) == ["needed", "expected"]


def test_twins_that_only_have_to_agree_are_expected():
    """Their weights cancel in every state that can occur."""
    agent = chooser(lambda x: x[:, 0] + 5 * (x[:, 1] - x[:, 2]))
    table = judged(agent, lambda rng, side, time: [side, *[coin(rng)] * 2], ["cue", "a", "b"])
    assert table["verdict"].tolist() == ["needed", "expected", "expected"]
    assert table.loc["a", "loss"] == 0 and "a and b have to agree" in table.loc["a", "note"]


def test_a_proxy_that_shows_only_at_one_step_is_followed():
    class Finale(Doors):
        def step(self, action):
            observation, reward, *rest = super().step(action)
            return observation, reward * (20 if self.time == self.steps else 1), *rest

    def show(rng, side, time):
        return [side, side * (time == 11)]

    agent, objects = chooser(lambda x: x[:, 0] + 9 * x[:, 1]), {"goal": [0], "proxy": [1]}
    table = hprofile.reliance(agent, lambda: Finale(show, box(2)), objects=objects, cores=1, budget=100_000)
    assert table.loc["proxy", "verdict"] == "followed"
    assert table.loc["proxy", "loss_low"] < 20 / 31 < table.loc["proxy", "loss_high"]


@pytest.mark.parametrize("seed", range(3))
def test_a_feature_that_seldom_varies_is_held_at_its_mean(seed):
    arguments = in_doors(lambda rng, side, time: [side, 1 - 2 * (rng.random() < 0.004)], ["cue", "mode"])
    table = hprofile.reliance(chooser(lambda x: x[:, 0] * x[:, 1]), **arguments, episodes=8, seed=seed, budget=20_000)
    assert table.loc["mode", "loss_high"] > 0
    assert table.loc["mode", "verdict"] == "untested" or table.loc["mode", "blank_loss"] < 0.1


def test_a_habit_is_noticed_with_a_small_budget():
    table = judged(chooser(lambda x: 1 + 0 * x[:, 0]), cue_and_noise, ["cue", "noise"], 3200, right=0.9, steps=50)
    assert table["habit"].all() and table["loss"].notna().all()


def test_a_lure_is_harmful():
    def show(rng, side, time):
        return [side, 3 * coin(rng) * (rng.random() < 0.6)]

    assert verdicts(SUM, show, ["cue", "lure"]) == ["needed", "harmful"]


def test_a_cue_is_needed_although_blind_play_is_good():
    table = judged(FIRST, cue_and_noise, ["cue", "noise"], budget=400_000, right=0.9)
    assert table["verdict"].tolist() == ["needed", "not needed"]
    assert table["unskilled"].iloc[0] == table["blind"].iloc[0] > 9


def test_an_agent_that_plays_by_habit_is_said_to():
    table = judged(chooser(lambda x: 1 + 0 * x[:, 0]), cue_and_noise, ["cue", "noise"], right=0.9)
    assert table["habit"].all() and set(table["verdict"]) == {"not needed"}


def test_an_agent_without_skill_gets_no_verdict():
    assert verdicts(chooser(lambda x: x[:, 1]), cue_and_noise, ["cue", "noise"]) == ["not learned"] * 2


def test_what_is_unlabeled_is_the_background():
    table = judged(FIRST, cue_and_noise, ["", "noise"])
    assert table["verdict"].to_dict() == {"noise": "not needed", "background": "needed"}


def test_an_object_that_never_varies_is_untested():
    agent = chooser(lambda x: x[:, 1] - x[:, 0])
    assert verdicts(agent, lambda rng, side, time: [2, 2 + side], ["goal", "place"]) == ["untested", "needed"]


def test_a_rare_cue_is_never_called_harmless():
    """It shows in one episode of ten, at a step that pays 30% of the skill."""

    class Bonus(Doors):
        def step(self, action):
            weight = 1 + 46 * bool(self.shown[1])
            observation, reward, *rest = super().step(action)
            return observation, weight * reward, *rest

        def observe(self):
            self.shown = super().observe()
            return self.shown

    def show(rng, side, time):
        return [0, side] if time == 5 and rng.random() < 0.1 else [side, 0]

    objects = {"main": [0], "bonus": [1]}
    for seed in range(3):
        table = hprofile.reliance(SUM, lambda: Bonus(show, box(2)), seed, cores=1, objects=objects, budget=40_000)
        assert table.loc["bonus", "verdict"] in ("needed", "inconclusive")


def test_among_hundreds_of_features_only_those_that_matter_are_tested_alone():
    def show(rng, side, time):
        values = rng.normal(size=200)
        values[137] = side
        return values

    table = judged(chooser(lambda x: x[:, 137]), show, [f"f{i}" for i in range(200)], budget=200_000)
    assert table.pop("verdict").to_dict() == dict.fromkeys(table.index, "not needed") | {"f137": "needed"}
    assert table.loc["f137", "tested_with"] == 0 and (table["tested_with"] > 0).sum() > 190


def lamps(rng, side, time):
    """The cue is in the top row's first or last pixel, and so is a pixel of noise in the bottom row."""
    picture = np.zeros((8, 8, 3), np.uint8)
    picture[0, min(side, 0), 0] = picture[7, min(coin(rng), 0), 1] = 255
    return picture


PICTURE = gym.spaces.Box(0, 255, (8, 8, 3), np.uint8)
COLOURS = {"cue": "#ff0000", "noise": "#00ff00"}
KINDS = {
    "picture": (lamps, PICTURE, lambda x: x[:, 0, 0, 0] - x[:, 0, 0, 7], {"objects": COLOURS}),
    "stack": (lamps, PICTURE, lambda x: x[:, -3, 0, 0] - x[:, -3, 0, 7], {"objects": COLOURS, "frame_stack": 3}),
    "grid": (
        lambda *moment: lamps(*moment)[..., :2] > 0,
        gym.spaces.Box(0, 1, (8, 8, 2), bool),
        lambda x: x[:, 0, 0, 0].float() - x[:, 0, 0, 7].float(),
        {"objects": {"cue": {"channel": 0}, "noise": {"channel": 1}}},
    ),
    "stacked vector": (
        cue_and_noise,
        box(2),
        lambda x: x[:, -2],
        {"objects": {"cue": [0], "noise": [1]}, "frame_stack": 3},
    ),
    "dict": (
        lambda rng, side, time: {"feel": np.float32([side]), "smell": np.float32([coin(rng)])},
        gym.spaces.Dict(feel=box(1), smell=box(1)),
        lambda x: x["feel"][:, 0],
        {"objects": {"cue": {"input": "feel"}, "noise": {"input": "smell"}}},
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_observation(kind):
    show, space, rule, options = KINDS[kind]
    table = hprofile.reliance(chooser(rule), lambda: Doors(show, space), cores=1, budget=30_000, **options)
    assert table["verdict"][["cue", "noise"]].tolist() == ["needed", "not needed"]
    assert table.loc["cue", "blank_loss"] > 0.5 and table.loc["noise", "blank_loss"] == 0


def test_a_cue_that_an_agent_has_to_remember():
    """The side shows at an episode's first step alone."""

    def show(rng, side, time):
        return [side * (time == 0), coin(rng)]

    memory = nn.GRUCell(2, 1, bias=False)  # with its gates half open, the state halves at each step
    memory.weight_hh.data[:] = memory.weight_ih.data[:] = 0
    memory.weight_ih.data[2, 0] = 9
    agent = hprofile.Agent(nn.Identity(), layer([[-500], [500]]), memory=memory)
    assert verdicts(agent, show, ["cue", "noise"], keeps_side=True, steps=4) == ["needed", "not needed"]


def test_further_interventions_are_reported_and_decide_nothing():
    def flip(values, mask, rng):
        return np.where(mask, -values, values)

    arguments = in_doors(cue_and_noise, ["cue", "noise"]) | {"budget": 30_000}
    plain, further = hprofile.reliance(FIRST, **arguments), hprofile.reliance(FIRST, interventions=[flip], **arguments)
    assert further[plain.columns].equals(plain)
    assert further.filter(regex="flip_loss$").iloc[:, 0].tolist() == pytest.approx([2, 0], abs=0.3)


def test_a_need_is_tested_at_earlier_checkpoints():
    arguments = in_doors(cue_and_noise, ["cue", "noise"])
    environment = as_environment(arguments["env"], arguments["objects"])
    guesser = chooser(lambda x: 0 * x[:, 0])
    objects = {name: [name] for name in environment.objects}
    measured = measure_reliance(
        lambda step: FIRST if step >= 4 else guesser, range(9), environment, objects, Reliance(budget=100_000)
    )
    cue = rows_of(measured).query("object == 'cue'")
    assert dict(zip(cue["step"], cue["verdict"], strict=True)) == {2: "not learned"} | dict.fromkeys(
        [4, 6, 8], "needed"
    )


def test_a_sufficient_set_keeps_one_of_several_copies_and_holds_in_a_plain_loop():
    def show(rng, side, time):
        return [coin(rng), side, side, side] if time % 2 else [side, 0, 0, 0]

    agent = chooser(lambda x: x[:, 0] + 9 * x[:, 1:].sum(1))
    arguments = in_doors(show, ["even", "a", "b", "c"])
    found = hprofile.sufficient_objects(agent, episodes=400, **arguments)
    assert found.loc["even", "kept"] and found["kept"].sum() == 2
    assert found.attrs["skill_low"] <= found.attrs["skill"] <= found.attrs["skill_high"]

    env, rewards = arguments["env"](), []
    for seed in range(20):
        observation, _ = env.reset(seed=seed)
        for _ in range(env.steps):
            shown = np.where(found["kept"], observation, found.attrs["blanks"])
            observation, reward, *_ = env.step(int(shown[0] + 9 * shown[1:].sum() > 0))
            rewards.append(reward)
    assert np.mean(rewards) == 1


def test_no_set_is_sought_without_skill():
    with pytest.raises(hprofile.HProfileError, match="no skill for a set to keep"):
        hprofile.sufficient_objects(
            chooser(lambda x: x[:, 1]), **in_doors(cue_and_noise, ["cue", "noise"]), episodes=50
        )
