"""The NumPy interface through which every policy plays."""

import os
import pickle
import subprocess
import sys

import cloudpickle
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete
from sb3_contrib import QRDQN, RecurrentPPO
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn

import hprofile
from hprofile.policies.interface import Interface
from hprofile.policies.policy import RandomPolicy
from sb3_models import CHOICES, FORCES, IMAGE, MIXED, VECTOR, model_of, samples, saved


def rngs(count):
    return [np.random.default_rng(seed) for seed in range(count)]


def odd_mlp(activation):
    layers = nn.Sequential(nn.Linear(5, 17), activation, nn.Linear(17, 33), activation)
    return hprofile.Agent(layers, nn.Linear(33, 3)), VECTOR


def with_memory(kind):
    head = nn.Sequential(nn.Linear(9, 7), nn.Tanh(), nn.Linear(7, 3))
    return hprofile.Agent(nn.Linear(5, 17), head, memory=kind(17, 9)), VECTOR


def whole():
    network = nn.Sequential(nn.Linear(5, 7), nn.Tanh(), nn.Linear(7, 3), nn.Softmax(1))
    return hprofile.Agent.from_module(network, "1", preprocess=lambda x: x / 3), VECTOR


def of_sb3(kind, policy="Mlp", space=VECTOR, actions=CHOICES, **options):
    return hprofile.load_agent(model_of(kind, policy, space, actions, **options)), space


AGENTS = {
    "tanh": lambda: odd_mlp(nn.Tanh()),
    "sigmoid": lambda: odd_mlp(nn.Sigmoid()),
    "silu in place": lambda: odd_mlp(nn.SiLU(inplace=True)),
    "elu": lambda: odd_mlp(nn.ELU()),
    "lstm": lambda: with_memory(nn.LSTM),
    "gru": lambda: with_memory(nn.GRUCell),
    "from_module": whole,
    "aligned": lambda: of_sb3(PPO, space=Box(-1, 1, (4,))),
    "cnn": lambda: of_sb3(PPO, "Cnn", IMAGE),
    "dict": lambda: of_sb3(PPO, "MultiInput", MIXED),
    "qrdqn": lambda: of_sb3(QRDQN),
    "gsde": lambda: of_sb3(SAC, actions=FORCES, use_sde=True, net_arch=[17]),
    "recurrent ppo": lambda: of_sb3(RecurrentPPO, "MlpLstm", actions=FORCES, lstm_hidden_size=9),
    "vecnormalize": lambda: of_sb3(PPO, wrap=VecNormalize),
}


@pytest.mark.parametrize("rows", [8, 32])
@pytest.mark.parametrize("name", AGENTS)
def test_a_row_does_not_depend_on_its_place_in_the_batch_or_on_the_other_rows(name, rows):
    agent, space = AGENTS[name]()
    pool = hprofile.arrays.as_dict(samples(space, 2 * rows))
    if None not in pool:  # as hprofile's environments give them
        pool = {key: np.moveaxis(x, 3, 1) if x.ndim == 4 else x.reshape(len(x), -1) for key, x in pool.items()}
    policy, rng = agent.for_env(Interface(agent.action_space or CHOICES), pool), np.random.default_rng(0)
    states = None if agent.memory is None else rng.normal(size=(2 * rows, len(policy.initial_state)))

    def run(player, chosen):
        outputs, sigma, state = player.forward(
            hprofile.arrays.take(pool, chosen), None if states is None else states[chosen]
        )
        return np.hstack([outputs, np.broadcast_to(sigma, outputs.shape), *([] if state is None else [state])])

    first = {}
    for _ in range(30):
        chosen = rng.permutation(2 * rows)[:rows]
        for index, row in zip(chosen, run(policy, chosen), strict=True):
            np.testing.assert_array_equal(row, first.setdefault(index, row))
    np.testing.assert_allclose(run(policy, chosen), run(agent, chosen), 1e-4, 1e-5)


@pytest.mark.parametrize("name", AGENTS)
def test_an_agent_reaches_a_worker_whole(name):
    agent, space = AGENTS[name]()
    expected = agent.outputs(samples(space))
    copy = pickle.loads(cloudpickle.dumps(agent))
    np.testing.assert_array_equal(copy.outputs(samples(space)), expected)
    assert copy.digest() == agent.digest()


DIGESTS = """
import sys, torch, hprofile
from torch import nn

class Network(nn.Linear):
    def forward(self, x):
        return super().forward(x) if self.mode in {"a", "b", "c"} else x

torch.manual_seed(0)
network, mean = Network(5, 4), torch.rand(5)
network.mode = "a"
print(hprofile.Agent(network, nn.Linear(4, 3), preprocess=lambda x: x - mean).digest())
print(hprofile.load_agent(sys.argv[1]).digest())
"""


def test_a_digest_is_the_same_in_every_process(tmp_path):
    path = saved(model_of(PPO), tmp_path)
    command = [sys.executable, "-c", DIGESTS, path]
    first, second = (subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12")
    assert first == second
    assert first.split()[1].decode() == pickle.loads(cloudpickle.dumps(hprofile.load_agent(path))).digest()


def test_a_digest_changes_with_whatever_changes_the_actions():
    def agent(seed=0, slope=0.1, shift=0, **options):
        torch.manual_seed(seed)
        features = nn.Sequential(nn.Linear(5, 4), nn.LeakyReLU(slope))
        return hprofile.Agent(features, nn.Linear(4, 3), **{"preprocess": lambda x: x + shift} | options)

    greedy = agent(act="greedy")
    variants = [agent(), agent(1), agent(slope=0.2), agent(shift=1), agent(masked=True), agent(bound="tanh")]
    variants += [agent(preprocess=lambda x: x * 2), agent(preprocess=lambda x: x * 3), greedy, greedy.acting("greedy")]
    assert len({variant.digest() for variant in variants}) == len(variants)
    assert agent().digest() == agent().digest()

    model = model_of(PPO, wrap=VecNormalize)
    before = hprofile.load_agent(model).digest()
    model.env.obs_rms.mean += 1
    assert hprofile.load_agent(model).digest() != before


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRUCell])
def test_an_agent_at_a_state_takes_the_next_step_of_the_episode(kind):
    agent, episode = with_memory(kind)[0], samples(VECTOR, 3)
    state = agent.initial_state[None]
    for time in range(2):
        _, state = agent.distribution(episode[[time]], state)
    fixed = agent.at_state(state[0])
    assert fixed.initial_state is None
    np.testing.assert_allclose(fixed.outputs(episode[[2, 2]]), agent.outputs(episode)[[2, 2]], atol=1e-6)
    data = hprofile.LabeledDataset(episode, np.tile([1, 1, 2, 2, 2], (3, 1)), ["a", "b"])
    for method in ("jacobian", "perturbation", "object"):
        assert (hprofile.profile(fixed, data, method)["h"] > 0).all()


SPACES = [
    Discrete(3, start=-1),
    MultiDiscrete([2, 3]),
    MultiBinary(3),
    FORCES,
    Box(np.float32([-np.inf, 1, -np.inf, 0]), np.float32([np.inf, np.inf, -1, 4])),
    Box(-1, 1, (2,), np.int64),
]


@pytest.mark.parametrize("space", SPACES, ids=str)
def test_a_random_policy_draws_as_its_space_does_and_each_row_from_its_own_stream(space):
    observations = np.zeros((4001, 1))
    distribution, _ = RandomPolicy().for_env(Interface(space), observations).distribution(observations)
    actions = distribution.sample(rngs(4000))
    assert len(actions) == 4000 and all(map(space.contains, actions))
    np.testing.assert_array_equal(distribution.sample(rngs(8)[7:]), actions[7:8])
    space.seed(0)
    expected = [space.sample() for _ in actions]
    for statistic in (np.mean, np.std):
        np.testing.assert_allclose(statistic(actions, axis=0), statistic(expected, axis=0), atol=0.1)


def test_masked_policies_choose_only_allowed_actions_and_ignore_padding():
    observations, mask = np.zeros((201, 3)), np.tile([True, False, True], (201, 1))
    observations[:, 1], observations[-1], mask[-1] = 9, np.nan, False
    for policy in (RandomPolicy(masked=True), hprofile.Agent(nn.Identity(), nn.Identity(), masked=True)):
        distribution, _ = policy.for_env(Interface(CHOICES), observations[:1]).distribution(observations, None, mask)
        assert set(distribution.sample(rngs(200))) == {0, 2}


def test_the_interface_needs_no_torch():
    code = "import sys, hprofile.policies.policy; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
