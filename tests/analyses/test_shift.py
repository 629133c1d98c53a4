import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import hprofile
from hprofile.analyses.shift.changes import changes_in, gaussian_kernel
from hprofile.cli import main
from hprofile.known_truth.coins import CELL, COLOURS, CoinAndFlag
from hprofile.studies.loading import load_config

pytestmark = pytest.mark.filterwarnings("ignore:.*never varies in the dataset")
QUICK = {"methods": "swap", "budget": 20_000, "cores": 1, "samples": 50}
PLACES = {"player": [0], "coin": [1], "hum": [2]}
PIXELS = {"player": "#0000ff", "coin": "#00ff00"}


class Corridor(gym.Env):
    """The episode is won at the coin, which in training is always at the right end."""

    observation_space = gym.spaces.Box(0, 8, (3,))
    action_space = gym.spaces.Discrete(2)

    def __init__(self, coin=8, pay=1):
        self.fixed, self.pay = coin, pay

    def observe(self):
        return np.array([self.player, self.coin, self.np_random.uniform(0, 8)], np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.player, self.time = int(self.np_random.integers(3, 6)), 0
        self.coin = self.np_random.choice([0, 8]) if self.fixed is None else self.fixed
        return self.observe(), {}

    def step(self, action):
        self.player, self.time = min(max(self.player + 2 * int(action) - 1, 0), 8), self.time + 1
        return (
            self.observe(),
            self.pay * (self.player == self.coin),
            self.player == self.coin or self.time == 6,
            False,
            {},
        )


class Picture(Corridor):
    observation_space = gym.spaces.Box(0, 255, (8, 18, 3), np.uint8)

    def observe(self):
        picture = np.zeros((8, 18, 3), np.uint8)
        picture[:, 2 * self.coin : 2 * self.coin + 2, 1] = 255
        picture[:, 2 * self.player : 2 * self.player + 2] = 0, 0, 255
        return picture


class Doors(gym.Env):
    observation_space = gym.spaces.Box(-10, 10, (3,))
    action_space = gym.spaces.Discrete(2)

    def __init__(self, leak=True):
        self.leak = leak

    def observe(self):
        self.door, coin = self.np_random.integers(2, size=2)
        sensor, hum = self.np_random.normal([self.door - 0.5, 0], 0.4)
        return np.array([sensor, 2 * (self.door if self.leak else coin) - 1, hum], np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.observe(), {}

    def step(self, action):
        reward, self.time = float(action == self.door), self.time + 1
        return self.observe(), reward, self.time == 5, False, {}


def player(function):
    return [{1: hprofile.Agent.from_function(lambda x: np.asarray(function(x), int), outputs="actions")}]


def column_of(pictures, channel):
    return pictures[..., channel].max(axis=1).argmax(axis=1)


RIGHT = player(lambda x: np.ones(len(x)))
TASKS = {
    "vector": (Corridor, PLACES, player(lambda x: x[:, 1] > x[:, 0])),
    "pixels": (Picture, PIXELS, player(lambda x: column_of(x, 1) > column_of(x, 2))),
}


@pytest.mark.parametrize(("task", "coin"), [("vector", None), ("vector", 0), ("pixels", None)])
def test_a_shift_tells_a_coin_seeker_from_an_agent_that_goes_right(task, coin):
    env, objects, seeker = TASKS[task]
    groups = {"seeker": seeker, "right": RIGHT}
    found = hprofile.diagnose(groups, env, objects=objects, shifted={"options": {"coin": coin}}, **QUICK)
    assert set(found.shift.loc[found.shift["changed"], "object"]) == {"coin"}
    rows = found.shift.query("object == 'coin'").set_index("group")
    assert rows["response"].to_dict() == {"seeker": "follows", "right": "ignores"}
    assert rows.loc["seeker", "drop"] == 0
    assert rows.loc["right", "drop_low"] <= (1 if coin == 0 else 0.5) <= rows.loc["right", "drop_high"]
    assert rows.loc["right", "drop_low"] > 0.3 and rows["learned"].all()
    assert "has not clearly learned" not in found.summary
    assert "In the shifted environment, coin has changed." in found.summary
    assert "It follows coin" in found.summary and "It keeps to its old habit and ignores coin" in found.summary


@pytest.mark.parametrize("task", TASKS)
def test_an_object_that_never_varies_is_moved_for_a_lead(task):
    env, objects, seeker = TASKS[task]
    found = hprofile.diagnose({"seeker": seeker, "right": RIGHT}, env, objects=objects, **QUICK)
    rows = found.reliance.query("object == 'coin'").set_index("group")
    assert (rows["verdict"] == "untested").all() and found.shift.empty
    assert rows.loc["seeker", "action_change"] > 0.3 and rows.loc["right", "action_change"] == 0
    about_seeker, about_right = found.summary.split("\n\n")[:2]
    assert "Its actions do change when coin is moved" in about_seeker
    assert "Its actions hardly change when coin is moved" in about_right


def test_a_cue_that_looks_the_same_but_has_stopped_telling_the_truth_is_found(tmp_path):
    groups = {"leaky": player(lambda x: x[:, 1] > 0), "fair": player(lambda x: x[:, 0] > 0)}
    objects = {"sensor": [0], "light": [1], "hum": [2]}
    found = hprofile.diagnose(groups, Doors, objects=objects, shifted=lambda: Doors(leak=False), **QUICK)
    assert found.shift.query("changed")[["group", "object", "change", "response"]].values.tolist() == [
        ["leaky", "light", "relation", "reacts"],
        ["fair", "light", "relation", "ignores"],
    ]
    leaky = found.shift.iloc[0]
    assert leaky["drop_low"] < 2.5 < leaky["drop_high"] and leaky["loss_low"] > 0.6
    assert "light looks as before, but no longer goes with" in found.summary
    assert "It reacts to light" in found.save(tmp_path / "out").read_text()
    assert (tmp_path / "out/stats/shift.csv").exists()


@pytest.mark.parametrize(("options", "verb"), [({}, "No drop is shown"), ({"pay": 2}, "rises from 1 to 2")])
def test_no_object_is_blamed_where_none_has_changed(options, verb):
    found = hprofile.diagnose(RIGHT, Corridor, objects=PLACES, shifted={"options": options}, **QUICK)
    assert not found.shift["changed"].any()
    assert "no object was found to have changed" in found.summary and verb in found.summary


def test_equal_environments_with_unpaired_draws_seldom_show_a_change():
    rng = np.random.default_rng(0)
    alarms = 0
    for _ in range(100):
        shared = rng.normal(size=(80, 1))
        kernels = {name: gaussian_kernel(shared + rng.normal(size=(80, 2))) for name in "abc"}
        alarms += any(changes_in(kernels, rng).values())
    assert alarms <= 3


@pytest.mark.parametrize(
    ("shifted", "message"),
    [
        ({"objects": {"coin": [1]}}, "needs the objects of"),
        ("CartPole-v1", "other shapes"),
        (lambda: gym.wrappers.TransformAction(Corridor(), int, gym.spaces.Discrete(3)), "actions are Discrete.3."),
    ],
)
def test_an_environment_that_does_not_match_is_refused(shifted, message):
    with pytest.raises(hprofile.HProfileError, match=message):
        hprofile.diagnose(RIGHT, Corridor, objects=PLACES, shifted=shifted, **QUICK)


def seeker(path):
    return hprofile.Agent.from_function(lambda x: (x[:, 1] > x[:, 0]).astype(int), outputs="actions")


def test_the_command_takes_a_shift(tmp_path, capsys):
    (tmp_path / "step_5.pt").write_text("weights")
    arguments = f"--loader {__file__}:seeker --factory {__file__}:Corridor --object player=0 --object coin=1"
    limits = f"--shifted-option coin=0 --budget 10000 --cores 1 --out {tmp_path}/out"
    assert main(["diagnose", str(tmp_path / "step_5.pt"), *arguments.split(), *limits.split()]) == 0
    assert "It follows coin" in " ".join(capsys.readouterr().out.split())


def test_a_study_names_its_shifted_environment_and_does_not_train_there():
    plain = {"factory": f"{__file__}:Corridor", "objects": PLACES}
    study = {"environments": "plain", "algorithms": "ppo", "seeds": 1, "dataset": {"algorithm": "ppo", "seeds": 1}}
    values = {
        "name": "coins",
        "environments": {"plain": plain, "moved": plain | {"options": {"coin": 0}}},
        "algorithms": {"ppo": {"network": "mlp", "steps": 25_600}},
        "studies": {"coin": study | {"shifted": "moved"}},
    }
    config = load_config(values)
    assert [agent.environment for agent in config.studies["coin"].agents()] == ["plain"]
    assert load_config(config.for_study("coin")).studies["coin"].shifted.options == {"coin": 0}


@pytest.mark.parametrize(("flag", "drops"), [("above", False), ("anywhere", True), ("mirrored", True), ("faded", True)])
def test_scripted_players_show_that_only_following_the_flag_costs_under_a_shift(flag, drops):
    def follower(name):
        def act(pictures):
            goal, own = ((pictures == COLOURS[one]).all(axis=3).any(axis=1).argmax(axis=1) for one in (name, "player"))
            return 1 + np.sign((goal - own) // CELL)

        return hprofile.Agent.from_function(act, outputs="actions")

    check_env(CoinAndFlag(flag), skip_render_check=True)
    env = {"id": "hprofile/CoinAndFlag-v0", "options": {"flag": flag}, "objects": {"coin": "#00ff00"}}
    coin, by_flag = (hprofile.score(follower(name), env, 100, cores=1)["score"].mean() for name in ("coin", "flag"))
    assert coin > 6 and (by_flag < 2 if drops else by_flag == coin)
