"""Our A2C and PPO against stock SB3's."""

import tracemalloc
import warnings

import gymnasium as gym
import numpy as np
import pytest
import stable_baselines3
import torch
from stable_baselines3.common.env_util import make_atari_env, make_vec_env
from stable_baselines3.common.policies import MultiInputActorCriticPolicy
from stable_baselines3.common.sb2_compat.rmsprop_tf_like import RMSpropTFLike
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import VecFrameStack

from hprofile.config.training import Training
from hprofile.policies import networks
from hprofile.training import models, on_policy, patches
from hprofile.training.rollout_buffer import CompactRolloutBuffer
from hprofile.training.vectorised import vectorised


def assert_same_updates(ours, stock, steps):
    """From the same weights and draws. The error is measured against how far the updates moved each layer."""
    for mine, theirs in zip(ours.policy.parameters(), stock.policy.parameters(), strict=True):
        theirs.data.copy_(mine)
    start = [weights.detach().clone() for weights in ours.policy.parameters()]
    for model in (ours, stock):
        model.set_random_seed(3)
        model.learn(steps)
    for before, mine, theirs in zip(start, ours.policy.parameters(), stock.policy.parameters(), strict=True):
        assert (theirs != before).any()
        assert (mine - theirs).norm() <= 0.002 * (theirs - before).norm()


@pytest.mark.parametrize(
    ("environment", "kind", "options"),
    [
        ({"id": "hprofile/DualPong-v0", "max_frames": 100}, "a2c", {"n_steps": 12}),  # episodes truncate in a rollout
        ({"id": "hprofile/DualPong-v0", "max_frames": 100}, "ppo", {"n_steps": 12, "batch_size": 18, "n_epochs": 2}),
    ],
)
def test_updates_give_stock_sb3s_weights(environment, kind, options):
    shared = {
        "learning_rate": 0.02 if kind == "a2c" else 1e-4,
        "gamma": 0.9,
        "ent_coef": 0.1,
        "vf_coef": 0.3,
        **options,
    }
    spec = Training(
        environment=environment, algorithm={"type": kind, "n_envs": 3, "schedule": "constant", **shared}, seed=0
    )
    ours = models.build_model(spec.algorithm, vectorised(spec.environment, 3), 0, "cpu")
    assert type(ours) in (on_policy.A2C, on_policy.PPO)
    game_options = {key: value for key, value in environment.items() if key != "id"}
    env = VecFrameStack(make_atari_env(environment["id"], 3, env_kwargs=game_options), 4)
    if kind == "a2c":
        rmsprop = {"optimizer_class": RMSpropTFLike, "optimizer_kwargs": {"eps": 1e-5}}
        stock = stable_baselines3.A2C("CnnPolicy", env, policy_kwargs=rmsprop, device="cpu", **shared)
    else:
        stock = stable_baselines3.PPO("CnnPolicy", env, clip_range=0.1, device="cpu", **shared)
    assert_same_updates(ours, stock, 72)


def test_a2c_passes_each_observation_forward_once():
    spec = Training(environment="hprofile/DualPong-v0", algorithm={"type": "a2c", "network": "small"}, seed=0)
    model, batches = models.build_model(spec.algorithm, vectorised(spec.environment, 2), 0, "cpu"), []
    model.policy.features_extractor.layers[-2].register_forward_hook(lambda layer, x, y: batches.append(len(y)))
    model.learn(20)
    assert batches == [2] * 12  # each rollout's 5 steps, and the value of where it ends


def test_a2c_on_vectors():
    ours, stock = (
        library.A2C("CnnPolicy", "CartPole-v1", policy_kwargs={"features_extractor_class": Dense}, device="cpu")
        for library in (on_policy, stable_baselines3)
    )
    assert_same_updates(ours, stock, 20)


class Dense(FlattenExtractor):
    def __init__(self, space):
        super().__init__(space)
        self.layers = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Tanh())

    def forward(self, x):
        return self.layers(x)


class Reach(gym.Env):
    """Two inputs and a continuous action."""

    observation_space = gym.spaces.Dict(
        {"vision": gym.spaces.Box(0, 255, (3, 40, 60), np.uint8), "joints": gym.spaces.Box(-9, 9, (2,))}
    )
    action_space = gym.spaces.Box(-1, 1, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.step(np.zeros(2))[0], {}

    def step(self, action):
        vision, joints = self.np_random.integers(256, size=(3, 40, 60)), self.np_random.random(2) + action
        observation = {"vision": vision.astype(np.uint8), "joints": joints.astype(np.float32)}
        return observation, -float(np.abs(joints).sum()), False, self.np_random.random() < 0.1, {}


class OwnPolicy(MultiInputActorCriticPolicy):
    pass


@pytest.mark.parametrize(
    ("kind", "options"), [("PPO", {"batch_size": 8, "n_epochs": 5, "target_kl": 1e-5}), ("A2C", {})]
)
def test_dict_inputs_continuous_actions_and_another_policy(kind, options):
    ours, stock = (
        getattr(library, kind)(OwnPolicy, make_vec_env(Reach, 2), n_steps=8, device="cpu", **options)
        for library in (on_policy, stable_baselines3)
    )
    assert_same_updates(ours, stock, 32)
    assert isinstance(ours.rollout_buffer, CompactRolloutBuffer)
    assert ours._n_updates == stock._n_updates < 10  # target_kl stopped PPO early


@pytest.mark.parametrize("space", [Reach.observation_space, Reach.observation_space["vision"]])
def test_the_buffer_holds_its_bytes_once(space):
    observations = gym.vector.utils.batch_space(space, 4).sample()
    tracemalloc.start()
    buffer = CompactRolloutBuffer(200, space, Reach.action_space, "cpu", n_envs=4)
    for _ in range(2):
        buffer.reset()
        for _ in range(200):
            buffer.add(observations, np.zeros((4, 2)), np.zeros(4), np.zeros(4), torch.zeros(4), torch.zeros(4))
        assert sum(1 for _ in buffer.get(20)) == 40
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 1 < peak / (800 * 3 * 40 * 60) < 1.2


def test_a_compressed_rollout_samples_what_a_plain_one_does(monkeypatch):
    space, buffers = Reach.observation_space, []
    for largest in (2**30, 10_000):
        monkeypatch.setattr("hprofile.training.rollout_buffer.MAX_UNCOMPRESSED", largest)
        buffers.append(CompactRolloutBuffer(5, space, Reach.action_space, "cpu", n_envs=4))
    assert not isinstance(buffers[1]._stored["vision"], np.ndarray)
    for _ in range(5):
        observations = gym.vector.utils.batch_space(space, 4).sample()
        for buffer in buffers:
            buffer.add(observations, np.zeros((4, 2)), np.zeros(4), np.zeros(4), torch.zeros(4), torch.zeros(4))
    rows = np.random.default_rng(0).permutation(20)
    torch.testing.assert_close(*(buffer._observations_at(rows) for buffer in buffers), rtol=0, atol=0)


@pytest.mark.parametrize("network", ["nature", "small", "tiny"])
@pytest.mark.parametrize("count", [1, 2, 6])
@pytest.mark.parametrize("kind", ["game", "noise", "one pixel"])
def test_shared_patches_give_the_plain_outputs_and_gradients(kind, count, network, pong_data):
    rng = np.random.default_rng(count)
    images = pong_data.observations[:count].copy()
    if kind != "game":
        images = rng.integers(256, size=(count, 3, 72, 84), dtype=np.uint8)
    if kind == "one pixel":
        images[:] = images[0]
        for image in images:
            image.flat[rng.integers(image.size)] = 0
    images = torch.from_numpy(images)
    layers = networks.build(network, images.shape[1:], 8)
    assert patches.can_share(layers, images)
    x, rest = patches.apply_shared(layers, images)
    assert (kind, count) != ("one pixel", 6) or len(rest) < len(layers) - 3  # it went past the first layer
    results = [torch.nn.Sequential(*rest)(x), layers(images / 255)]
    weights = torch.randn_like(results[0])
    torch.testing.assert_close(*results, atol=1e-5, rtol=1e-4)
    gradients = [torch.autograd.grad(result, list(layers.parameters()), weights) for result in results]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("kind", ["a2c", "ppo", "dqn", "qrdqn"])
def test_bfloat16_computes_in_it_and_moves_the_weights_as_float32_does(kind):
    options = {"dqn": {"learning_starts": 20}, "ppo": {"n_steps": 10, "batch_size": 40, "n_epochs": 1}, "a2c": {}}
    algorithm = {"type": kind, "network": "small", "n_envs": 4, "schedule": "constant", **options[kind[-3:]]}
    moves, types = [], []
    for precision in ("float32", "bfloat16"):
        spec = Training(environment="hprofile/DualPong-v0", algorithm=algorithm | {"precision": precision}, seed=0)
        with warnings.catch_warnings(record=True) as caught:
            model = models.build_model(spec.algorithm, vectorised(spec.environment, 4), 0, "cpu")
        slower = precision == "bfloat16" and not models.has_bfloat16(model.device)
        assert any("no bfloat16 instructions" in str(each.message) for each in caught) == slower
        layer = next(module for module in model.policy.modules() if isinstance(module, torch.nn.Linear))
        layer.register_forward_hook(lambda _, __, output: types.append(output.dtype))
        before = layer.weight.detach().clone()
        model.learn(20 if kind == "a2c" else 32)
        assert types[-1] == getattr(torch, precision) and layer.weight.dtype == torch.float32
        moves.append((layer.weight.detach() - before).flatten())
    assert torch.cosine_similarity(*moves, dim=0, eps=1e-30) > 0.9


def test_other_inputs_take_the_plain_pass():
    layers, images = networks.build("small", (4, 84, 84), 1), torch.zeros(1, 4, 84, 84, dtype=torch.uint8)
    assert not patches.can_share(layers, images.float())
    assert not patches.can_share(layers, images[..., :83])
    assert not patches.can_share(layers[4:], images)
