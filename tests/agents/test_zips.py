"""SB3's zips and live models, against what SB3 itself computes."""

import io
import json
import pickle
import re
import shutil
import subprocess
import sys
import zipfile

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete
from sb3_contrib import QRDQN, TQC, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO, SAC, TD3
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize
from torch import nn

import hprofile
from hprofile import HProfileError, HProfileWarning, load_agent
from hprofile.agents import spaces
from hprofile.arrays import each, parts, stacked
from hprofile.config import zips

pytestmark = pytest.mark.filterwarnings("error::hprofile.HProfileWarning")

VECTOR, IMAGE, RGB = Box(-3, 3, (5,)), Box(0, 255, (2, 36, 44), np.uint8), Box(0, 255, (36, 44, 3), np.uint8)
MIXED = Dict([("z", VECTOR), ("eye", RGB), ("mode", Discrete(4)), ("a", MultiDiscrete([2, 3])), ("on", MultiBinary(2))])
CHOICES, FORCES = Discrete(3), Box(np.float32([-1, 0]), np.float32([3, 0.5]))


class Noise(gym.Env):
    def __init__(self, observations, actions):
        self.observation_space, self.action_space = pickle.loads(pickle.dumps((observations, actions)))
        self.source = pickle.loads(pickle.dumps(observations))
        self.source.seed(0)

    def reset(self, *, seed=None, options=None):
        return self.source.sample(), {}

    def step(self, action):
        return self.source.sample(), 1.0, False, False, {}


def model_of(kind, policy="Mlp", space=VECTOR, actions=CHOICES, wrap=lambda env: env, use_sde=False, **options):
    arguments = {"buffer_size": 10} if kind in (DQN, QRDQN, SAC, TD3, TQC) else {}
    arguments |= {"use_sde": True} if use_sde else {}
    policy = f"{policy}Policy" if isinstance(policy, str) else policy
    options |= {"ortho_init": False} if kind in (A2C, PPO) else {}
    env = wrap(DummyVecEnv([lambda: Noise(space, actions)]))
    model = kind(policy, env, policy_kwargs=options, seed=0, device="cpu", **arguments)
    for weights in model.policy.parameters():  # so that no two networks, such as a target's, are equal
        weights.data += torch.randn_like(weights) / 30
    return model


def samples(space, n=6):
    env = Noise(space, CHOICES)
    return stacked([env.reset()[0] for _ in range(n)])


@torch.no_grad()
def own(model, observations):
    """The policy's outputs, and its σ."""
    if env := model.get_vec_normalize_env():
        observations = env.normalize_obs(observations)
    policy, x = model.policy, model.policy.obs_to_tensor(observations)[0]
    if isinstance(model, DQN | QRDQN):
        return policy.q_net(x) if isinstance(model, DQN) else policy.quantile_net(x).mean(1), 0
    if isinstance(model, TD3):
        return policy.actor(x), 0
    if isinstance(model, SAC | TQC):
        policy.actor(x)
        return policy.actor.action_dist.distribution.mean, policy.actor.action_dist.distribution.stddev
    found = []
    with policy.action_net.register_forward_hook(lambda *call: found.append(call[2])):
        distribution = policy.get_distribution(x).distribution
    return found[0], distribution.stddev if isinstance(model.action_space, Box) else 0


def labeled(observations):
    observations = each(lambda x: x if x.ndim == 4 else x.reshape(len(x), -1), observations)
    labels = each(lambda x: 1 + np.indices(x.shape).sum(axis=0) % 2, observations)
    return hprofile.LabeledDataset(observations, labels, ["even", "odd"])


def assert_same(agent, model, observations):
    outputs, sigma = own(model, observations)
    np.testing.assert_allclose(agent.outputs(observations), outputs, 1e-4, 1e-5 * float(outputs.abs().max()))
    np.testing.assert_allclose(agent.policy(labeled(observations).observations)[1], sigma, 1e-3)


def saved(model, folder, name="model.zip"):
    model.save(folder / name)
    return folder / name


def rewrite(path, **members):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()} | members
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def torch_bytes(value, **options):
    torch.save(value, content := io.BytesIO(), **options)
    return content.getvalue()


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
    found = load_agent(saved(model, tmp_path)).actions(observations, model.action_space, rngs)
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
    assert (zips.steps_of(path), zips.steps_of("model.safetensors")) == (100_352, None)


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


@pytest.mark.parametrize(
    ("policy", "space", "wrapper", "options"),
    [
        ("Mlp", Box(100, 101, (5,)), {"clip_obs": 1.2}, {}),
        ("Mlp", VECTOR, {"norm_obs": False}, {}),
        ("Cnn", IMAGE, {}, {"normalize_images": False}),
        ("MultiInput", MIXED, {"norm_obs_keys": ["z"]}, {}),
    ],
)
def test_vecnormalize_is_applied_and_never_skipped(policy, space, wrapper, options, tmp_path):
    model = model_of(A2C, policy, space, wrap=lambda env: VecNormalize(env, **wrapper), **options)
    live, observations, path = load_agent(model), samples(space), tmp_path / "rl_model_11_steps.zip"
    model.learn(10)
    assert_same(live, model, observations)
    callback = CheckpointCallback(1, tmp_path, save_vecnormalize=True)
    callback.init_callback(model)
    model.num_timesteps = 11
    callback.on_step()
    with pytest.raises(HProfileError, match=r"rl_model_vecnormalize_11_steps.pkl.*allow_pickle=True"):
        load_agent(path)
    agent = load_agent(path, allow_pickle=True)
    assert_same(agent, model, observations)
    h = [hprofile.profile(one, labeled(observations), alpha=2)["h"] for one in (agent, live)]
    assert np.isfinite(h[0]).all()
    np.testing.assert_allclose(*h, 1e-4)


@pytest.fixture(scope="module")
def normalised(tmp_path_factory):
    folder, model = tmp_path_factory.mktemp("normalised"), model_of(A2C, wrap=VecNormalize).learn(10)
    model.get_env().save(folder / "statistics")
    return model, saved(model, folder), folder / "statistics"


def laid_out(normalised, folder, zip_name, *names):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(normalised[2], folder / name)
    return shutil.copy(normalised[1], folder / zip_name)


@pytest.mark.parametrize(
    "names",
    [
        ("Walker-v4.zip", "Walker-v4/vecnormalize.pkl", "other/vecnormalize.pkl"),
        ("best_model.zip", "Walker-v4/vecnormalize.pkl"),
        ("rl_model_10_steps.zip", "Walker-v4/vecnormalize.pkl"),
        ("model.zip", "vec_normalize.pkl"),
        ("model.zip", "env.pkl"),
        ("run1.zip", "run1_stats.pkl", "run10_stats.pkl"),
        ("final.zip", "rl_model_vecnormalize_10_steps.pkl", "rl_model_vecnormalize_5_steps.pkl"),
    ],
)
def test_statistics_are_found_beside_a_zip(names, normalised, tmp_path):
    path = laid_out(normalised, tmp_path, *names)
    with pytest.raises(HProfileError, match=re.escape(str(tmp_path / names[1]))):
        load_agent(path)
    assert_same(load_agent(path, allow_pickle=True), normalised[0], samples(VECTOR))


def test_doubtful_statistics(normalised, tmp_path):
    path = laid_out(normalised, tmp_path, "a_10_steps.zip", "b_vecnormalize_10_steps.pkl")
    with pytest.warns(HProfileWarning, match="trained under VecNormalize"):
        load_agent(path)
    with pytest.warns(HProfileWarning, match="trained under VecNormalize"):
        load_agent(A2C.load(path, device="cpu"))
    laid_out(normalised, tmp_path, path.name, "a_vecnormalize_5_steps.pkl")
    with pytest.raises(HProfileError, match="none is clearly its own"):
        load_agent(path, allow_pickle=True)
    assert load_agent(path, vecnormalize=False).preprocess.normalization is None
    rewrite(path, data=json.dumps(zips.description(path) | {"num_timesteps": 50_000}))
    with pytest.warns(HProfileWarning, match="of about step 11,"):
        load_agent(path, allow_pickle=True, vecnormalize=normalised[2])
    (tmp_path / "a_vecnormalize_10_steps.pkl").write_bytes(normalised[2].read_bytes()[:300])
    with pytest.raises(HProfileError, match="damaged, or not a VecNormalize"):
        load_agent(path, allow_pickle=True)
    with pytest.raises(HProfileError, match="stacked after normalising"):
        load_agent(model_of(A2C, wrap=lambda env: VecFrameStack(VecNormalize(env), 2)))


def test_another_agents_statistics_are_not_taken_in_silence(normalised, tmp_path):
    laid_out(normalised, tmp_path, "other.zip", "other/vecnormalize.pkl")
    path = saved(model_of(A2C).learn(10), tmp_path)
    assert load_agent(path).preprocess.normalization is None
    laid_out(normalised, tmp_path, "other.zip", "vec_normalize.pkl")
    with pytest.warns(HProfileWarning, match="no sign of VecNormalize"):
        load_agent(path, allow_pickle=True)


class Doubling(BaseFeaturesExtractor):
    """It has no weights, so only its name gives it away."""

    def __init__(self, space):
        super().__init__(space, 5)

    def forward(self, x):
        return 2 * next(iter(parts(x).values()))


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


@pytest.mark.parametrize(
    ("kind", "policy", "message"),
    [
        (RecurrentPPO, "MlpLstm", r"lstm_actor \(LSTM\) is recurrent.*stacked frames"),
        (MaskablePPO, "Mlp", r"MaskableActorCriticPolicy.*hprofile.Agent"),
        (PPO, Shifted, "Shifted does more"),
    ],
)
def test_unsupported_networks_are_named(kind, policy, message, tmp_path):
    model = model_of(kind, policy)
    for source in (model, saved(model, tmp_path)):
        with pytest.raises(HProfileError, match=message):
            load_agent(source, allow_pickle=True)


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
