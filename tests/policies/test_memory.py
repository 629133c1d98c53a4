"""Agents with memory, with action masks, and with several discrete actions at once."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from torch import nn

import hprofile
from hprofile import HProfileError
from hprofile.policies.recurrence import STATE
from hprofile.saliency.windows import unrolled
from plain_agents import Signs, layer, one_object_each
from sb3_models import CHOICES, RGB, VECTOR, Noise, samples, saved

OBJECTS = {"cue": [0], "noise": [1], "go": [2]}


class Delay(gym.Env):
    """A cue shows at the first step alone. The fourth step pays for the action on its side."""

    observation_space, action_space = gym.spaces.Box(-1, 1, (3,)), gym.spaces.Discrete(2)

    def observe(self):
        return np.float32([(2 * self.side - 1) * (self.time == 0), self.np_random.uniform(-1, 1), self.time == 3])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.side, self.time = self.np_random.integers(2), 0
        return self.observe(), {}

    def step(self, action):
        self.time += 1
        return self.observe(), float(self.time == 4 and action == self.side), self.time == 4, False, {}


@pytest.mark.parametrize("memory", [nn.GRUCell(4, 5), nn.LSTMCell(4, 5), nn.GRU(4, 5, 2), nn.LSTM(4, 5, 2, bias=False)])
def test_an_episodes_outputs_are_torchs_own(memory):
    x, state, expected = torch.randn(6, 4), None, []
    for row in x if isinstance(memory, nn.RNNCellBase) else ():
        state = memory(row[None], state)
        expected.append(state[0] if isinstance(state, tuple) else state)
    expected = torch.cat(expected) if expected else memory(x)[0]
    found = hprofile.Agent(nn.Identity(), nn.Identity(), memory=memory).outputs(x)
    np.testing.assert_allclose(found, expected.detach(), atol=1e-6)


@pytest.mark.parametrize(("policy", "space"), [("MlpLstmPolicy", VECTOR), ("CnnLstmPolicy", RGB)])
def test_recurrent_ppo_live_and_from_its_zip(policy, space, tmp_path):
    options = {"lstm_hidden_size": 6, "n_lstm_layers": 2, "ortho_init": False}
    model, x, state, logits = (
        RecurrentPPO(policy, Noise(space, CHOICES), policy_kwargs=options),
        samples(space),
        None,
        [],
    )
    with model.policy.action_net.register_forward_hook(lambda *call: logits.append(call[2])):
        for observation in x:
            state = model.predict(observation, state)[1]
    for source in (model, saved(model, tmp_path)):
        np.testing.assert_allclose(hprofile.load_agent(source).outputs(x), torch.cat(logits), atol=1e-5)


@pytest.fixture(scope="module")
def remembering():
    options = {"lstm_hidden_size": 16, "net_arch": [16], "enable_critic_lstm": False}
    model = RecurrentPPO("MlpLstmPolicy", make_vec_env(Delay, 16), 0.02, 8, 128, 4, policy_kwargs=options, seed=0)
    return hprofile.load_agent(model.learn(3072))


def at_the_choice(agent, **options):
    data = hprofile.collect(Delay, agent, 120, objects=OBJECTS, budget=2000, **options)
    return data.select(np.flatnonzero(data.context["elapsed"] == 3))


@pytest.mark.parametrize("method", ["swap", "integrated_gradients", "lrp"])
def test_a_profile_finds_a_cue_that_is_no_longer_there(method, remembering):
    assert hprofile.score(remembering, Delay, 40, act="greedy")["score"].mean() == 1
    data = at_the_choice(remembering, window=5)
    assert not data.observations[:, -3].any()
    result = hprofile.profile(remembering, data, method, **{"first_layer": "zplus"} if method == "lrp" else {})
    by_lag = abs(result["h_by_lag"]).to_pandas()
    assert by_lag["cue"].idxmax() == 3 and by_lag["cue"][3] > 2 * by_lag["noise"].max() and not by_lag.loc[4].any()
    assert hprofile.explain(remembering, data, method).shape == data.observations.shape


def test_a_cue_before_the_window_is_found_in_the_starting_state(remembering):
    result = hprofile.profile(remembering, at_the_choice(remembering, window=2), "swap", floor=0)
    assert result["starting_state"] > 0.3 and result["h"].max() < 0.1


def test_each_checkpoint_works_out_its_own_state_from_a_saved_dataset(remembering, tmp_path):
    at_the_choice(remembering, window=2).save(tmp_path / "data.nc")
    data, other = (
        hprofile.LabeledDataset.load(tmp_path / "data.nc"),
        hprofile.Agent(nn.Identity(), nn.Linear(4, 2), memory=nn.GRU(3, 4)),
    )
    episode = np.hstack([data.context["past0"][0], data.observations[0]]).reshape(-1, 3)[-4:]
    agent, inputs = unrolled(other.frozen(), data)
    assert STATE in inputs.objects
    np.testing.assert_allclose(agent.forward(inputs.observations)[0][0], other.outputs(episode)[-1], atol=1e-6)
    without = hprofile.Agent(nn.Identity(), layer([[0, 0, 0], [0, 9, 0]]))
    assert hprofile.profile(without, data, "gradient")["h"].shape == (3,)


def test_a_diagnosis_of_an_agent_with_memory(remembering):
    found = hprofile.diagnose(remembering, Delay, objects=OBJECTS, episodes=40, budget=10_000, act="greedy")
    assert found.summary.startswith("agent depends on cue") and "the 7 before it for" in found.summary
    assert found.trajectories["h_by_lag"].sizes["lag"] == 8


def test_single_observations_are_refused(remembering):
    with pytest.raises(HProfileError, match="windows of steps"):
        hprofile.profile(remembering, one_object_each(np.eye(3)))


class Forbidding(Signs):
    """Two further actions are always forbidden."""

    def __init__(self):
        super().__init__()
        self.action_space = gym.spaces.Discrete(4)

    def action_masks(self):
        return [True, True, False, False]

    def step(self, action):
        assert action < 2
        return super().step(action)


def test_masked_actions_are_never_played_and_do_not_count(tmp_path):
    model = MaskablePPO("MlpPolicy", Forbidding(), policy_kwargs={"net_arch": []})
    model.policy.action_net.weight.data = torch.tensor([[-1e3, 0], [1e3, 0], [0, 1e5], [0, -1e5]])
    for source in (model, saved(model, tmp_path)):
        assert hprofile.reliance(source, Forbidding, budget=20_000)["verdict"].tolist() == ["needed", "not needed"]
        assert hprofile.profile(source, hprofile.collect(Forbidding, source, budget=2000), "swap")["share"][0] == 1


class Several(Signs):
    def __init__(self, space):
        super().__init__()
        self.action_space = space

    def step(self, action):
        assert self.action_space.contains(action)
        self.steps += 1
        reward = float(((action > 0) == (self.seen > 0)).all())
        return self.observe(), reward, self.steps == 10, False, {}


@pytest.mark.parametrize(
    ("space", "weights"),
    [
        (gym.spaces.MultiBinary(2), [[1, 0], [0, 1]]),
        (gym.spaces.MultiDiscrete([2, 3]), [[-1, 0], [1, 0], [0, -1], [0, 0], [0, 1]]),
    ],
)
def test_several_discrete_actions_at_once(space, weights, tmp_path):
    model = PPO("MlpPolicy", Several(space), policy_kwargs={"net_arch": []})
    model.policy.action_net.weight.data = 1e4 * torch.tensor(weights)
    table = hprofile.reliance(saved(model, tmp_path), lambda: Several(space), budget=20_000, cores=1)
    assert (table["unaltered"] > 9.95).all() and table["verdict"].tolist() == ["needed", "needed"]


@pytest.mark.parametrize("method", ["swap", "object", "integrated_gradients", "lrp"])
def test_nothing_is_remembered_from_before_an_episode(method, remembering):
    data = hprofile.collect(Delay, remembering, 30, objects=OBJECTS, window=4)
    assert hprofile.profile(remembering, data, method)["starting_state"] == 0
