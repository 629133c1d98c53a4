"""Policies that are functions, or objects with `predict`."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from scipy.special import expit, softmax
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack
from torch import nn

import hprofile
from hprofile import Agent, HProfileError
from hprofile.policies import trees
from plain_agents import Signs, layer, one_object_each

WEIGHTS = np.array([[0.0, 0, 0, 0], [0, 0.1, 9, 2]])
OBJECTS = {"cart": [0, 1], "pole": [2, 3]}


def returns(agent, env="CartPole-v1", episodes=4, **options):
    return hprofile.score(agent, env, episodes, **{"cores": 1, "max_steps": 150} | options)["score"].tolist()


@pytest.mark.parametrize("batched", [True, False])
@pytest.mark.parametrize(
    ("outputs", "function", "act"),
    [
        ("logits", lambda x: x @ WEIGHTS.T, "sample"),
        ("probabilities", lambda x: softmax(x @ WEIGHTS.T, axis=-1), "sample"),
        ("q_values", lambda x: x @ WEIGHTS.T, "greedy"),
    ],
)
def test_a_function_gives_the_numbers_of_the_same_network_in_torch(outputs, function, act, batched):
    network = Agent(nn.Identity(), layer(WEIGHTS.tolist()), act=act)
    agent = Agent.from_function(function, outputs, batched=batched)
    assert returns(agent) == returns(network)
    data = hprofile.collect("CartPole-v1", agent, 30, budget=300, objects=OBJECTS, cores=1)
    for method in ("swap", "object") if outputs != "probabilities" else ("swap",):
        np.testing.assert_allclose(*(hprofile.profile(one, data, method)["h"] for one in (agent, network)), atol=1e-5)


class Showing(gym.Env):
    action_space = Discrete(2)

    def __init__(self, space, shown):
        self.observation_space, self.shown = copy.deepcopy(space), shown

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        self.time = 0
        return self.step(0)[0], {}

    def step(self, action):
        self.time += 1
        self.shown.append(self.observation_space.sample())
        return self.shown[-1], 0.0, self.time == 4, False, {}


IMAGE = Box(0, 255, (9, 8, 3), np.uint8)
SPACES = {
    "doubles": Box(-1, 1, (3,), np.float64),
    "large integers": Box(0, 2**40, (2, 3), np.int64),
    "discrete": Discrete(5, start=-2),
    "several": MultiDiscrete([[2, 3], [4, 5]]),
    "switches": MultiBinary(3),
    "tuple": Tuple([Discrete(3), Box(-1, 1, (2,))]),
    "picture": IMAGE,
    "grey": Box(0, 255, (9, 8), np.uint8),
    "planes": Box(0, 1, (2, 9, 8), bool),
    "dict": Dict(eye=IMAGE, mode=Discrete(3), arm=Dict(angle=Box(-1, 1, (2,)))),
}


def is_same(first, second):
    found = []
    trees.map_leaves(lambda a, b: found.append(np.array_equal(a, b) and a.dtype == np.asarray(b).dtype), first, second)
    return all(found)


@pytest.mark.parametrize("space", SPACES.values(), ids=SPACES)
def test_it_gets_observations_exactly_as_the_environment_gives_them(space, tmp_path):
    shown, received = [], []
    agent = Agent.from_function(lambda x: received.append(x) or 0, batched=False)
    objects = {"top": {"y": [0, 4]}} if isinstance(space, Box) and space.shape[-2:] in ((9, 8), (8, 3)) else None
    data = hprofile.collect(lambda: Showing(space, shown), agent, 3, budget=10, objects=objects, cores=1)
    assert any(is_same(received[-1], one) for one in shown)
    data.save(tmp_path / "data.nc")
    received.clear()
    with pytest.warns(hprofile.HProfileWarning):  # that nothing moves it
        hprofile.profile(agent, hprofile.LabeledDataset.load(tmp_path / "data.nc"), "swap")
    assert any(is_same(received[0], one) for one in shown)


@pytest.mark.parametrize("space", [Box(-1, 1, (3,)), Box(-1, 1, (2, 3)), IMAGE, Box(0, 255, (3, 9, 8), np.uint8)])
def test_a_stack_is_joined_as_by_sb3(space):
    received, shown = [], []
    agent = Agent.from_function(lambda x: received.append(x) or 0, batched=False)
    returns(agent, lambda: Showing(space, shown), 1, frame_stack=2)
    stack = VecFrameStack(DummyVecEnv([lambda: Showing(space, [])]), 2)
    stack.stacked_obs.reset(shown[-3][None])
    expected = stack.stacked_obs.update(shown[-2][None], np.zeros(1), [{}])[0][0]
    np.testing.assert_array_equal(received[-1], expected)


class Delay(gym.Env):
    """A cue shows at the first step alone, and the fourth step pays for naming its side."""

    observation_space, action_space = Box(-1, 1, (2,)), Discrete(2)

    def observe(self):
        return np.float32([self.side * (self.time == 0), self.np_random.uniform(-1, 1)])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.side, self.time = self.np_random.choice([-1, 1]), 0
        return self.observe(), {}

    def step(self, action):
        self.time += 1
        return self.observe(), float(self.time == 4 and action == (self.side > 0)), self.time == 4, False, {}


def remembering(x, state):
    total, count = state["total"] + x[..., 0], state["count"] + 1
    return total > 0, {"total": total, "count": count}


class Recurrent:
    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        (total,) = (np.zeros((1, len(observation), 1)),) if state is None else state
        total = total + observation[None, :, :1]
        return (total[0, :, 0] > 0).astype(int), (total,)


FIRST_STATE = {"total": 0.0, "count": np.uint32(0)}


@pytest.mark.parametrize(
    "agent",
    [
        Agent.from_function(remembering, initial_state=FIRST_STATE),
        Agent.from_function(remembering, batched=False, initial_state=FIRST_STATE),
        Recurrent(),
    ],
    ids=["batched", "one at a time", "predict"],
)
def test_a_state_is_carried_through_each_episode_and_no_further(agent):
    assert returns(agent, Delay, 70) == [1] * 70
    objects = {"cue": [0], "noise": [1]}
    data = hprofile.collect(Delay, agent, 40, window=4, burn_in=2, budget=400, objects=objects, cores=1)
    by_lag = hprofile.profile(agent, data, "swap")["h_by_lag"]
    assert by_lag.sel(object="cue", lag=[1, 2]).min() > 0.02 and not by_lag.sel(object="noise").any()
    assert hprofile.profile(agent, data, "object")["share"].values.tolist() == [1, 0]
    verdicts = hprofile.reliance(agent, Delay, objects=objects, episodes=100, max_episodes=200, cores=1)["verdict"]
    assert verdicts["cue"] == "needed" and verdicts["noise"] in ("not needed", "inconclusive")


def tossing(uniform):
    return lambda x: uniform(len(x)) < expit(2 * x[:, 0])


@pytest.mark.parametrize("uniform", [np.random.random, np.random.default_rng(0).random], ids=["global", "own"])
def test_a_policys_own_randomness_is_no_effect(uniform):
    data = one_object_each(np.random.default_rng(1).normal(size=(300, 3)))
    exact = hprofile.profile(Agent.from_function(lambda x: 2 * x[:, :1] * [0, 1], "logits"), data, "swap")["h"].values
    h = hprofile.profile(Agent.from_function(tossing(uniform)), data, "swap")["h"].values
    assert h[0] == pytest.approx(exact[0], rel=0.12) and h[1:].tolist() == [0, 0]
    assert hprofile.profile(Agent.from_function(tossing(uniform)), data, "object")["share"].values.tolist() == [1, 0, 0]


def test_nor_is_the_noise_on_a_continuous_action():
    data, rng = one_object_each(np.random.default_rng(1).normal(size=(300, 2))), np.random.default_rng(0)
    plain, noisy = (
        hprofile.profile(
            Agent.from_function(lambda x, s=sigma: x[:, 0] + rng.normal(0, s, len(x))), data, "swap"
        ).h.values
        for sigma in (0, 0.5)
    )
    assert noisy[0] == pytest.approx(plain[0], rel=0.03) and noisy[1] == plain[1] == 0


def test_a_policy_that_draws_from_a_global_stream_is_decided_by_the_seed():
    agent, before = Agent.from_function(tossing(np.random.random)), np.random.get_state()[1].copy()
    assert returns(agent, Signs, 40)[:5] == returns(agent, Signs, 5) != returns(agent, Signs, 5, seed=1)
    assert (np.random.get_state()[1] == before).all()


class OneAtATime:
    def predict(self, observation, deterministic=True):
        return int(observation @ WEIGHTS[1] > 0), None


def test_objects_with_predict():
    class Foreign:
        def predict(self, observation, state=None, episode_start=None, deterministic=False):
            return model.predict(observation, state, episode_start, deterministic)

    model = PPO("MlpPolicy", "CartPole-v1", seed=0)
    assert returns(Foreign(), act="greedy") == returns(model, act="greedy") == returns(model.policy, act="greedy")
    assert returns(Foreign()) != returns(Foreign(), act="greedy")
    assert returns(OneAtATime()) == [150] * 4


def test_masks_reach_a_function():
    class Masked(Signs):
        def action_masks(self):
            return [self.seen[0] <= 0, self.seen[0] > 0]

    class Obeying:
        def predict(self, observation, action_masks=None):
            return np.zeros(len(observation), int) if action_masks is None else action_masks.argmax(axis=1), None

    uniform = Agent.from_function(lambda x: np.full((len(x), 2), 0.5), "probabilities", masked=True)
    assert returns(uniform, Masked) == returns(Obeying(), Masked) == [10] * 4


def test_a_diagnosis_picks_the_methods_that_apply(tmp_path, recwarn):
    run = {
        step: Agent.from_function(lambda x, gain=gain: gain * x[:, :1] * [0, 1], "logits")
        for step, gain in ((0, 0), (9, 50))
    }
    found = hprofile.diagnose([run], Signs, objects={"cue": [0], "noise": [1]}, budget=20_000, samples=30, cores=1)
    assert found.summary.startswith("agent depends on cue") and found.trajectories["method"].values.tolist() == ["swap"]
    assert not [warning for warning in recwarn if warning.category is hprofile.HProfileWarning]
    assert found.reliance.set_index("object")["kept"].to_dict() == {"cue": 1, "noise": 0}
    assert "cue" in found.save(tmp_path).read_text()
    for method in ("lrp", "gradient", "perturbation"):
        with pytest.raises(HProfileError, match=f"{method} needs the layers of a torch network"):
            hprofile.profile(run[9], one_object_each(np.eye(2)), method)


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        (Agent.from_function(lambda x: x[2] > 0), "batched=False"),
        (Agent.from_function(lambda x: x[:, :2] - x[:, :2].mean(axis=0), "logits"), "depends on the other"),
        (Agent.from_function(lambda x: x[:, :2]), "Say what they are with `outputs`"),
        (Agent.from_function(lambda x: x[:, :2], "probabilities"), "are no probabilities"),
        (Agent.from_function(lambda x: x[:, 0]), "which is no action of Discrete"),
        (Agent.from_function(lambda x: np.random.random((len(x), 2)), "logits"), "two different logits"),
        (Agent.from_function(lambda x: (x[:, 0] > 0, None)), "give `initial_state`"),
        (Agent.from_function(lambda x, s: (x[:, 0] > 0, x), initial_state=np.zeros(3)), "state of one episode"),
        (Agent.from_function(lambda x: x.missing), r"test_functions.py, line \d+: AttributeError"),
        (lambda x: 0, "Agent.from_function"),
    ],
)
def test_a_function_that_does_not_fit_is_told_so(agent, message):
    with pytest.raises(HProfileError, match=message):
        returns(agent)
