"""SB3's zips and live models, against what SB3 itself computes."""

import io
import json
import pickle
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete, MultiDiscrete
from sb3_contrib import QRDQN, TQC
from stable_baselines3 import A2C, DQN, PPO, SAC, TD3
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

import hprofile
from hprofile import HProfileError, load_agent
from hprofile.arrays import as_dict
from hprofile.importing import zips
from hprofile.policies.interface import Interface
from hprofile.policies.predictors import PredictAgent
from hprofile.policies.sb3 import spaces
from sb3_models import (
    CHOICES,
    FORCES,
    IMAGE,
    MIXED,
    RGB,
    VECTOR,
    assert_same,
    labeled,
    model_of,
    rewrite,
    samples,
    saved,
    torch_bytes,
)

SMALL = {"net_arch": [12, 9]}
CASES = {
    "a2c cnn": (A2C, "Cnn", IMAGE, CHOICES, {}),
    "ppo rgb, separate": (PPO, "Cnn", RGB, CHOICES, {"share_features_extractor": False, "net_arch": [7]}),
    "ppo unscaled": (PPO, "Cnn", IMAGE, CHOICES, {"normalize_images": False}),
    "ppo floats": (PPO, "Cnn", Box(0, 1, (2, 36, 44)), CHOICES, {"normalize_images": False}),
    "ppo mlp": (PPO, "Mlp", VECTOR, FORCES, {}),
    "ppo prelu": (PPO, "Mlp", VECTOR, MultiDiscrete([2, 3]), {"activation_fn": nn.PReLU}),
    "ppo gsde": (PPO, "Mlp", VECTOR, FORCES, {"use_sde": True, "squash_output": True, "use_expln": True}),
    "ppo flattened image": (PPO, "Mlp", Box(0, 255, (7, 6, 3), np.uint8), CHOICES, {}),
    "ppo grid of bytes": (PPO, "Mlp", Box(0, 9, (7, 6, 3), np.uint8), CHOICES, {}),
    "ppo grid of flags": (PPO, "Mlp", Box(0, 1, (7, 7, 4), bool), CHOICES, {}),
    "ppo matrix": (PPO, "Mlp", Box(-1, 1, (2, 3)), CHOICES, {}),
    "ppo ram": (PPO, "Mlp", Box(0, 255, (8,), np.uint8), CHOICES, {"activation_fn": nn.ReLU}),
    "ppo mixed": (PPO, "MultiInput", MIXED, FORCES, {"activation_fn": nn.LeakyReLU}),
    "dqn cnn": (DQN, "Cnn", RGB, CHOICES, {}),
    "dqn discrete": (DQN, "Mlp", Discrete(16), CHOICES, {}),
    "dqn mixed": (DQN, "MultiInput", MIXED, CHOICES, SMALL),
    "qrdqn cnn": (QRDQN, "Cnn", IMAGE, CHOICES, {"n_quantiles": 5}),
    "qrdqn mlp": (QRDQN, "Mlp", VECTOR, CHOICES, {"activation_fn": nn.Tanh}),
    "sac mlp": (SAC, "Mlp", VECTOR, FORCES, SMALL),
    "sac shared cnn": (SAC, "Cnn", IMAGE, FORCES, SMALL | {"share_features_extractor": True}),
    "sac gsde": (SAC, "Mlp", VECTOR, FORCES, SMALL | {"use_sde": True, "clip_mean": 0.2, "log_std_init": -1}),
    "td3 mlp": (TD3, "Mlp", VECTOR, FORCES, SMALL),
    "td3 mixed": (TD3, "MultiInput", MIXED, FORCES, SMALL),
    "tqc": (TQC, "Mlp", VECTOR, FORCES, SMALL),
}


@pytest.mark.parametrize("case", CASES)
def test_a_zip_and_a_live_model_give_the_policys_outputs_and_one_profile(case, tmp_path, monkeypatch):
    *arguments, options = CASES[case]
    model, observations = model_of(*arguments, **options), samples(arguments[2])
    path, state = saved(model, tmp_path), torch.get_rng_state()
    monkeypatch.setattr(pickle, "loads", None)
    agents = [load_agent(path), load_agent(model)]
    assert torch.equal(state, torch.get_rng_state())
    for agent in agents:
        assert_same(agent, model, observations)
    for method, settings in (("lrp", {"alpha": 2}), ("lrp", {"alpha": 2, "first_layer": "zplus"}), ("gradient", {})):
        h = [hprofile.profile(agent, labeled(observations), method, **settings)["h"] for agent in agents]
        assert h[0][0] != 0 and np.isfinite(h[0]).all()
        np.testing.assert_allclose(*h, 1e-4)


@pytest.mark.parametrize("case", ["ppo mlp", "sac mlp", "sac gsde", "td3 mlp", "ppo gsde", "qrdqn mlp"])
def test_an_imported_agent_acts_as_the_model_does(case, tmp_path):
    *arguments, options = CASES[case]
    model, observations = model_of(*arguments, **options), samples(VECTOR, 1).repeat(4000, axis=0)
    if model.use_sde:
        getattr(model, "actor", model.policy).reset_noise(len(observations))
    expected = model.predict(observations, deterministic=isinstance(model, QRDQN))[0]
    rngs = [np.random.default_rng(0)] * len(observations)
    policy = load_agent(saved(model, tmp_path)).for_env(Interface(model.action_space), observations[:1])
    found = policy.distribution(observations)[0].sample(rngs)
    quantiles = [np.quantile(actions, [0.2, 0.5, 0.8], axis=0) for actions in (found, expected)]
    assert (abs(quantiles[0] - quantiles[1]) <= 0.15 * expected.std(axis=0) + 1e-5).all()


def test_the_critic_is_kept_where_it_reads_f_c(tmp_path):
    model, observations = model_of(A2C, "Cnn", IMAGE, net_arch={"pi": [], "vf": [6]}), samples(IMAGE)
    expected = model.policy.predict_values(torch.tensor(observations))
    for agent in (load_agent(model), load_agent(saved(model, tmp_path))):
        torch.testing.assert_close(agent.value(agent.features(torch.tensor(observations) / 255)), expected)
    assert load_agent(saved(model_of(A2C), tmp_path)).value is None


def test_categories_may_come_one_hot(tmp_path):
    agent = load_agent(saved(model_of(DQN, space=Discrete(4)), tmp_path))
    np.testing.assert_array_equal(agent.outputs(np.eye(4)), agent.outputs(np.arange(4)))


def test_a_lone_grey_frame_may_come_as_an_image(tmp_path):
    space = Box(0, 255, (6, 5), np.uint8)
    agent, frames = load_agent(saved(model_of(DQN, space=space), tmp_path)), samples(space)
    np.testing.assert_allclose(agent.outputs(frames[:, None]), agent.outputs(frames), 1e-4)


def test_observations_that_would_be_misread_are_refused(tmp_path):
    agent, images = load_agent(saved(model_of(A2C, "Cnn", IMAGE), tmp_path)), samples(IMAGE)
    np.testing.assert_allclose(agent.outputs(images / 255), agent.outputs(images), 1e-5)
    with pytest.raises(HProfileError, match="floats in 0–1"):
        agent.outputs(images.astype(float))
    with pytest.raises(HProfileError, match=r"each must be \(2, 36, 44\)"):
        agent.outputs(images.swapaxes(2, 3))  # the layers alone would take it


def test_the_format_of_sb3_0_8(tmp_path):
    """gym's spaces, shared layers, one name for the extractor, and torch's first file format."""
    shared, actor, head = nn.Linear(4, 8), nn.Linear(8, 6), nn.Linear(6, 2)
    layers = {"mlp_extractor.shared_net.0": shared, "mlp_extractor.policy_net.0": actor, "action_net": head}
    layers |= {"mlp_extractor.value_net.0": nn.Linear(8, 5), "value_net": nn.Linear(5, 1)}
    weights = {f"{name}.{key}": value for name, layer in layers.items() for key, value in layer.state_dict().items()}
    bounds = {"low": "[-4.8000002e+00 -3.4028235e+38 -4.1887903e-01 -inf]", "high": "[4.8 3.4e+38 0.42 inf]"}
    data = {
        "policy_class": {":serialized:": "", "__module__": "stable_baselines3.common.policies"},
        "policy_kwargs": {"net_arch": [8, {"pi": [6], "vf": [5]}]},
        "observation_space": {":type:": "<class 'gym.spaces.box.Box'>", "dtype": "float32", "shape": [4], **bounds},
        "action_space": {":type:": "<class 'gym.spaces.discrete.Discrete'>", "n": 2, "shape": []},
        "num_timesteps": 100_352,
    }
    with zipfile.ZipFile(path := tmp_path / "old.zip", "w") as archive:
        archive.writestr("data", json.dumps(data))
        archive.writestr("policy.pth", torch_bytes(weights, _use_new_zipfile_serialization=False))
    x = torch.randn(3, 4)
    np.testing.assert_allclose(load_agent(tmp_path / "old").outputs(x), head(actor(shared(x).tanh()).tanh()).detach())
    assert (zips.steps_of(path), zips.steps_of("model.pt")) == (100_352, None)


@pytest.mark.parametrize(
    "text",
    [
        "OrderedDict([('z', Box(-inf, inf, (3,), float64)), ('it', Box(0, 255, (1, 40, 40), uint8)),"
        " ('n', Discrete(5))])",
        "OrderedDict([('z', Box([-1. -2.\n -3.], [1.e+00 2. 3.], (3,), float32)), ('it', Box([[[0 0 ... 0]\n"
        " [0 0 ... 0]]], [[[255 255 ... 255]]], (1, 40, 40), uint8)), ('n', Discrete(5))])",
        "{'z': Box(-1.0, 1.0, (np.int64(3),), float32), 'it': Box(0, 255, (1, 40, 40), uint8),"
        " 'n': Discrete(5, start=2)}",
    ],
)
def test_dict_spaces_as_each_gym_printed_them(text):
    found = spaces.of_description({":type:": "<class 'gym.spaces.dict.Dict'>", "spaces": text})
    expected = [("z", 3, False), ("it", 1600, True), ("n", 5, False)]
    assert [(name, space.width, space.is_image) for name, space in found.items()] == expected


def test_a_zip_loads_without_sb3(tmp_path):
    code = "import sys, hprofile; hprofile.load_agent(sys.argv[1]); assert 'stable_baselines3' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, saved(model_of(DQN), tmp_path)], check=True)


class Doubling(BaseFeaturesExtractor):
    """It has no weights, so only its name gives it away."""

    def __init__(self, space):
        super().__init__(space, 5)

    def forward(self, x):
        return 2 * next(iter(as_dict(x).values()))


class Swish(nn.Module):
    def forward(self, x):
        return nn.functional.silu(x)


class Renamed(ActorCriticPolicy):
    pass


class Shifted(ActorCriticPolicy):
    def get_distribution(self, obs):
        return super().get_distribution(obs + 1)


@pytest.mark.parametrize(
    ("kind", "options", "name"),
    [
        (PPO, {"features_extractor_class": Doubling}, "Doubling"),
        (SAC, {"features_extractor_class": Doubling, "actions": FORCES, "use_sde": True}, "Doubling"),
        (DQN, {"activation_fn": Swish}, "Swish"),
        (PPO, {"policy": Renamed}, "policy class"),
    ],
)
def test_custom_code_needs_a_live_model_or_the_opt_in(kind, options, name, tmp_path):
    model = model_of(kind, **options)
    with pytest.raises(HProfileError, match=f"{name}.*allow_pickle=True"):
        load_agent(path := saved(model, tmp_path))
    data = zips.description(path)
    data["observation_space"] |= {":type:": "<class 'gym.spaces.box.Box'>", ":serialized:": ""}
    rewrite(path, data=json.dumps(data))
    for agent in (load_agent(model), load_agent(path, allow_pickle=True)):
        assert_same(agent, model, samples(VECTOR))


def test_a_policy_that_does_more_than_its_layers_acts_by_its_own_predict(tmp_path):
    model = model_of(PPO, Shifted)
    assert isinstance(load_agent(model), PredictAgent)
    with pytest.raises(HProfileError, match=r"does more than run SB3's usual layers.*pass the loaded model"):
        load_agent(saved(model, tmp_path), allow_pickle=True)


def with_weights(path, change):
    weights = torch.load(io.BytesIO(zips.read_member(path, "policy.pth")))
    rewrite(path, **{"policy.pth": torch_bytes(change(weights))})


DAMAGE = {
    "no such file": lambda path: path.unlink(),
    "is empty": lambda path: path.write_bytes(b""),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-500]),
    "git lfs pull": lambda path: path.write_text("version https://git-lfs.github.com/spec/v1\noid sha256:4d\nsize 9\n"),
    "holds no `data`": lambda path: zipfile.ZipFile(path, "w").close(),
    "not a JSON object": lambda path: rewrite(path, data="[1"),
    "incomplete or disagree": lambda path: rewrite(path, data="{}"),
    "is damaged": lambda path: rewrite(path, **{"policy.pth": b"weights"}),
    "more than weights": lambda path: with_weights(path, lambda _: Swish()),
    "unknown layer `norm`": lambda path: with_weights(path, lambda weights: weights | {"norm.weight": torch.ones(5)}),
    "unpacks to 4,096 MiB": lambda path: with_weights(path, lambda _: {"a": torch.ones(1).expand(2**30)}),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_bad_files(message, tmp_path):
    DAMAGE[message](path := saved(model_of(A2C), tmp_path))
    with pytest.raises(HProfileError, match=message):
        load_agent(path)


def test_an_oversized_member_is_not_unpacked(tmp_path, monkeypatch):
    monkeypatch.setitem(zips.LARGEST, "data", 1000)
    with pytest.raises(HProfileError, match=r"`data` in .* unpacks to"):
        zips.steps_of(saved(model_of(A2C), tmp_path))
