"""An agent sees and does what it did in training, or an error says why it cannot."""

import base64
import copy
import functools
import json
import pickle
from collections import deque
from contextlib import nullcontext

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Dict, MultiBinary
from sb3_contrib import ARS, RecurrentPPO
from stable_baselines3 import A2C, PPO, SAC, HerReplayBuffer
from stable_baselines3.common.atari_wrappers import ClipRewardEnv
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize
from torch import nn

import hprofile
import toys
from hprofile import HProfileError, HProfileWarning, environments
from hprofile.config.environments import parse_environment
from hprofile.config.imported import Imported
from hprofile.config.sampling import Evaluation
from hprofile.importing.zips import description
from hprofile.policies.interface import Interface
from hprofile.rollout.scores import score_run
from hprofile.storage.store import Run
from plain_agents import Signs, layer, one_object_each, reader
from sb3_models import FORCES, VECTOR, Noise, assert_same, model_of, own, rewrite, samples, saved


def score(agent, factory=Signs, **options):
    return toys.played(agent, parse_environment({"factory": factory, "options": options}), 4, 100)[0].mean()


def sb3_reader(env):
    model = PPO("MlpPolicy", env, policy_kwargs={"net_arch": []})
    model.policy.action_net.weight.data = torch.tensor([[-1e4, 0], [1e4, 0]])
    return model


def test_a_discrete_space_that_does_not_start_at_zero():
    assert score(reader(), start=-1) == 10
    sent = []

    def noting():
        return gym.wrappers.TransformAction(Signs(start=-1), lambda action: sent.append(action) or action, None)

    score(hprofile.load_agent(sb3_reader(Signs(start=-1))), noting)
    # Its four episodes of ten steps come after the random ones that try out the environment.
    assert set(sent[-40:]) == {0, 1}  # as SB3 itself sends them


class Probabilities(nn.Module):
    def forward(self, x):
        return x.softmax(1)


@pytest.mark.parametrize("ending", [nn.Softmax(1), nn.LogSoftmax(1), Probabilities()])
def test_a_head_gets_no_second_softmax(ending):
    assert score(reader(ending=[ending])) == 10


def test_greedy_play_never_explores():
    unsure = reader(gain=0.1)
    assert score(unsure) < 8 and score(unsure.acting("greedy")) == 10


@pytest.mark.parametrize("reward", [np.nan, np.inf])
def test_a_reward_that_is_no_number_is_named(reward):
    with pytest.raises(HProfileError, match=r"gave a reward of (nan|inf)"):
        score(reader(), reward=reward)


def test_running_normalisation_is_refused_or_frozen():
    def normalised(mean=0.0):
        env = gym.wrappers.NormalizeObservation(Signs())
        env.obs_rms.mean += mean
        return env

    with pytest.raises(HProfileError, match="would start from nothing"):
        hprofile.collect(normalised, reader())
    env = environments.make(parse_environment({"factory": normalised, "options": {"mean": 3.0}}))
    env.reset(seed=0)
    for _ in range(5):
        assert env.step(0)[0][0] == pytest.approx(env.unwrapped.seen[0] - 3, abs=1e-4)


class Signum(gym.Wrapper):
    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        return observation, np.sign(reward), *rest


@pytest.mark.parametrize(
    "wrapper",
    [
        gym.wrappers.NormalizeReward,
        ClipRewardEnv,
        Signum,
        lambda env: gym.wrappers.TransformReward(env, lambda r: r - 9),
    ],
)
def test_returns_are_those_of_the_environments_own_rewards(wrapper):
    assert score(reader(), lambda: wrapper(Signs(reward=5))) == 50
    listed = hprofile.score(reader(), Signs, 2, options={"reward": 5}, wrappers=[wrapper], frame_stack=1)
    assert listed["score"].tolist() == [50, 50]


def test_a_wrapper_that_may_define_the_task_is_asked_about():
    class Charging(gym.Wrapper):
        def step(self, action):
            observation, reward, *rest = self.env.step(action)
            return observation, reward - 3, *rest

    with pytest.raises(HProfileError, match='rewards="own"'):
        hprofile.score(reader(), lambda: Charging(Signs()))
    for rewards, expected in {"own": 10, "wrapped": -20}.items():
        assert hprofile.score(reader(), lambda: Charging(Signs()), 1, rewards=rewards)["score"][0] == expected


@pytest.mark.parametrize(("options", "frames"), [({}, 4), ({"frameskip": 1}, 4), ({"frameskip": 4}, 16)])
def test_an_id_that_skips_frames_is_skipped_again_only_if_that_is_said(options, frames):
    entry = {"id": "ALE/Pong-v5", "options": options}
    env = environments.make(parse_environment(entry))
    env.reset(seed=0)
    before = env.unwrapped.ale.getFrameNumber()
    env.step(0)
    assert env.unwrapped.ale.getFrameNumber() - before == frames
    with nullcontext() if options else pytest.raises(HProfileError, match='"frameskip": 4'):
        hprofile.score(toys.untrained(6), entry, 1, max_steps=2)


@pytest.mark.parametrize(
    ("space", "depth", "keys"),
    [
        (Box(-1, 1, (2, 3)), 3, {}),
        (Box(-1, 1, (2, 2)), 2, {}),
        (Box(0, 255, (12, 12, 3), np.uint8), 4, {}),
        (Box(0, 255, (9, 12), np.uint8), 2, {}),
        (Box(0, 1, (6, 6, 6)), 1, {"channels": "last"}),
        (Box(0, 1, (5, 5, 20)), 1, {}),
        (Box(0, 255, (20, 5, 5), np.uint8), 1, {}),
        (MultiBinary([3, 4, 2]), 1, {}),
        (MultiBinary([5, 5, 2]), 1, {"objects": "channels"}),
    ],
)
def test_an_sb3_agent_gets_its_observations_in_the_order_of_its_training(space, depth, keys, tmp_path):
    def make():
        env = Signs(space=copy.deepcopy(space))
        return gym.wrappers.TransformReward(env, lambda _: 0)

    stack = VecFrameStack(DummyVecEnv([make]), depth) if depth > 1 else DummyVecEnv([make])
    model = PPO("MlpPolicy", stack, policy_kwargs={"ortho_init": False}, seed=0)
    is_image = isinstance(space, Box) and (len(space.shape) == 3 or space.dtype == np.uint8)
    entry = {"factory": make, "frame_stack": depth} | ({"objects": {"top": {"y": [0, 1]}}} if is_image else {}) | keys
    env = environments.make(parse_environment(entry))
    env.reset(seed=3)
    stack.seed(3)
    stack.reset()
    for _ in range(4):
        ours, theirs = env.step(0)[0][None], stack.step([0])[0]
    agent = hprofile.load_agent(saved(model, tmp_path)).for_env(Interface.of_env(env), ours)
    np.testing.assert_allclose(agent.forward(ours)[0], own(model, theirs)[0], atol=1e-5)


def test_a_shape_that_does_not_tell_its_channels_is_asked_about():
    with pytest.raises(HProfileError, match='channels="first" or channels="last"'):
        hprofile.collect(Signs, reader(), options={"space": Box(0, 1, (6, 6, 6))}, objects="channels")


def test_actions_that_differ_from_those_of_training_are_refused(tmp_path):
    rescaled = functools.partial(gym.wrappers.RescaleAction, min_action=np.float32(-1), max_action=np.float32(1))
    path = saved(PPO("MlpPolicy", rescaled(gym.make("Pendulum-v1")), seed=0), tmp_path)
    with pytest.raises(HProfileError, match=r"trained with the actions Box\(-1.0, 1.0.*RescaleAction"):
        hprofile.score(path, "Pendulum-v1")
    returns = [
        hprofile.score(path, "Pendulum-v1", 2, wrappers=wrappers)["score"].tolist()
        for wrappers in ([rescaled], [rescaled, gym.wrappers.ClipAction])
    ]
    assert returns[0] == returns[1]


def test_clipping_actions_does_not_change_their_scale():
    agent = hprofile.Agent(nn.Identity(), layer([[-20, -20, -8]]), log_std=torch.tensor([-1.0]))
    datasets = [
        hprofile.collect("Pendulum-v1", agent, 20, budget=400, wrappers=w) for w in ([], [gym.wrappers.ClipAction])
    ]
    np.testing.assert_allclose(*(hprofile.profile(agent, data, "swap")["h"] for data in datasets))


def test_a_recurrent_zip_keeps_its_squashing(tmp_path):
    options = {"squash_output": True, "lstm_hidden_size": 8}
    model = RecurrentPPO("MlpLstmPolicy", "Pendulum-v1", use_sde=True, policy_kwargs=options, seed=0)
    model.policy.action_net.bias.data.fill_(0.5)
    x, rngs = np.float32([[1, 0, 0.5]]), [np.random.default_rng(0)]
    agent = hprofile.load_agent(saved(model, tmp_path)).acting("greedy").for_env(Interface(model.action_space), x)
    np.testing.assert_allclose(agent.distribution(x)[0].sample(rngs), model.predict(x, deterministic=True)[0], 1e-5)


def test_symbols_under_a_preprocess_are_asked_about():
    def agent(**options):
        return hprofile.Agent(nn.Flatten(), nn.Linear(75, 2), preprocess=lambda x: x.permute(0, 2, 3, 1), **options)

    keys = {"options": {"space": Box(0, 9, (5, 5, 3), np.uint8)}, "episodes": 1}
    with pytest.raises(HProfileError, match="divide_by_255=False"):
        hprofile.score(agent(), Signs, **keys)
    assert len(hprofile.score(agent(divide_by_255=False), Signs, **keys)) == 1


class Converting(nn.Module):
    """As Tianshou's networks, it converts what is a tensor already, and returns its outputs with a state."""

    def __init__(self, inner, nested=False):
        super().__init__()
        self.inner, self.nested = inner, nested

    def forward(self, x, state=None):
        outputs = self.inner(torch.as_tensor(x, device=x.device, dtype=torch.float32))
        return (outputs, torch.ones(1)) if self.nested else outputs, state


@pytest.mark.parametrize("method", ["lrp", "swap", "gradient", "object"])
def test_networks_that_return_nested_tuples(method):
    class Actor(nn.Module):
        def __init__(self):
            super().__init__()
            self.trunk, self.last = Converting(plain.features), Converting(plain.head, nested=True)

        def forward(self, x):
            return self.last(self.trunk(x)[0])

    plain, data = toys.mlp(), toys.vectors()
    whole = Actor()
    for agent in (hprofile.Agent.from_module(whole, "trunk"), hprofile.Agent(whole.trunk, whole.last)):
        np.testing.assert_allclose(*(hprofile.profile(one, data, method)["h"] for one in (agent, plain)), 1e-4)


@pytest.mark.parametrize(
    ("space", "wrap"),
    [(Box(-10, 10, (2, 5, 6)), VecNormalize), (Box(0, 7, (2, 5, 6), np.int64), lambda env: env)],
    ids=["floats under VecNormalize", "integers"],
)
def test_a_grid_is_no_image(space, wrap):
    model = model_of(A2C, space=space, wrap=wrap).learn(20)
    assert_same(hprofile.load_agent(model), model, samples(space))


def test_symbols_are_not_divided_by_255():
    largest, features = [], nn.Sequential(nn.Flatten(), nn.Linear(75, 4), nn.ReLU())
    features.register_forward_pre_hook(lambda _, inputs: largest.append(inputs[0].max().item()))
    agent, options = hprofile.Agent(features, nn.Linear(4, 2)), {"space": Box(0, 9, (5, 5, 3), np.uint8)}
    data = hprofile.collect(Signs, agent, 4, span=20, options=options, objects={"top": {"y": [0, 2]}})
    assert max(largest) == pytest.approx(9)
    largest.clear()
    hprofile.profile(agent, data, "gradient")
    assert max(largest) == pytest.approx(9)


def test_a_stack_of_normalised_frames_with_its_padding():
    model = model_of(A2C, wrap=lambda env: VecFrameStack(VecNormalize(env), 3)).learn(20)
    inner, frames = model.get_vec_normalize_env(), samples(VECTOR, 3)
    seen = inner.normalize_obs(frames)
    for padding in (0, 2):
        frames[:padding] = seen[:padding] = 0
        expected = model.policy.action_net(model.policy.mlp_extractor.forward_actor(torch.tensor(seen).view(1, -1)))
        found = hprofile.load_agent(model).outputs(frames.reshape(1, -1))
        np.testing.assert_allclose(found, expected.detach(), atol=1e-5)


def test_a_compiled_policy_live_and_zipped(tmp_path):
    model, x = model_of(PPO), samples(VECTOR)
    expected = own(model, x)[0]
    model.policy.mlp_extractor = torch.compile(model.policy.mlp_extractor, backend="eager")
    path = saved(model, tmp_path)
    model.policy = torch.compile(model.policy, backend="eager")
    for source in (model, path):
        np.testing.assert_allclose(hprofile.load_agent(source).frozen().outputs(x), expected, atol=1e-5)
    assert hprofile.profile(model, one_object_each(x))["samples_used"] == len(x)


@pytest.mark.parametrize("policy", ["LinearPolicy", "MlpPolicy"])
def test_ars_zips(policy, tmp_path):
    model = ARS(policy, DummyVecEnv([lambda: Noise(VECTOR, FORCES)]), zero_policy=False, seed=0, device="cpu")
    x = samples(VECTOR)
    for source in (model, saved(model, tmp_path)):
        actions = (
            hprofile.load_agent(source)
            .for_env(Interface(FORCES), x)
            .distribution(x)[0]
            .sample([np.random.default_rng(0)] * len(x))
        )
        np.testing.assert_allclose(actions, model.predict(x, deterministic=True)[0], atol=1e-5)


class Goals(Noise):
    def compute_reward(self, achieved, desired, info):
        return np.zeros(len(achieved))


def test_a_her_zip(tmp_path):
    space = Dict({key: Box(-1, 1, (2,)) for key in ("observation", "achieved_goal", "desired_goal")})
    model = SAC("MultiInputPolicy", Goals(space, FORCES), buffer_size=10, replay_buffer_class=HerReplayBuffer)
    assert_same(hprofile.load_agent(saved(model, tmp_path)), model, samples(space))


def test_a_preprocess_whose_tensors_are_on_another_device():
    class Elsewhere(torch.Tensor):
        """It claims to be on a GPU, and refuses arithmetic until it has been moved."""

        device = torch.device("cuda")

        def to(self, *_):
            return torch.full((2,), 3.0)

        def __rsub__(self, other):
            raise RuntimeError("Expected all tensors to be on the same device")

    mean = torch.zeros(2).as_subclass(Elsewhere)
    agent = hprofile.Agent(nn.Identity(), nn.Identity(), preprocess=lambda x: torch.sub(x, mean))
    assert agent.frozen().outputs(np.ones((1, 2))).tolist() == [[-2, -2]]


class Remembering(nn.Module):
    def __init__(self, keeps):
        super().__init__()
        self.cell, self.keeps, self.state = nn.LSTMCell(2, 4), keeps, None

    def forward(self, x):
        state = self.cell(x, self.state)
        self.state = state if self.keeps else None
        return state[0]


@pytest.mark.parametrize("keeps", [False, True])
def test_a_hidden_state_is_not_passed_over(keeps):
    agent = hprofile.Agent(Remembering(keeps), nn.Linear(4, 2))
    with pytest.raises(HProfileError, match="agent with memory"):
        hprofile.profile(agent, one_object_each(np.eye(2)), "gradient")
    with pytest.raises(HProfileError, match="agent with memory"):
        score(agent)


@pytest.mark.parametrize("source", ["its zip", "the monitor file"])
@pytest.mark.parametrize("in_training", [10, 90])
def test_a_score_far_from_that_of_training_is_pointed_out(source, in_training, tmp_path, recwarn):
    path = saved(sb3_reader(Signs()), tmp_path)
    if source == "its zip":
        episodes = base64.b64encode(pickle.dumps(deque([{"r": in_training, "l": 10}] * 5))).decode()
        rewrite(path, data=json.dumps(description(path) | {"ep_info_buffer": {":serialized:": episodes}}))
    else:
        (tmp_path / "0.monitor.csv").write_text("#{}\nr,l,t\n" + f"{in_training},10,1\n" * 5)
    imported = Imported(environment={"factory": "plain_agents:Signs"}, seed=0, steps=[50], paths=[str(path)])
    score_run(Run.of_files(imported.plain()), Evaluation(episodes=3), "mine")
    said = [str(warning.message) for warning in recwarn if warning.category is HProfileWarning]
    assert len(said) == (in_training == 90)
    assert all(text.startswith(f"mine scores 10 here, but scored 90 in training, by {source}") for text in said)


@pytest.mark.filterwarnings("ignore")
def test_a_return_far_from_that_of_training_leads_the_summary():
    model = sb3_reader(Signs())
    model.ep_info_buffer = deque([{"r": 90, "l": 10}] * 5)
    found = hprofile.diagnose([{50: model}], Signs, methods="swap", budget=2000, samples=20, cores=1)
    assert found.summary.startswith("Caution: the return of agent is 10 here, but was 90 in training.")
    with pytest.warns(HProfileWarning, match="scores 10 here, but scored 90"):
        hprofile.reliance(model, Signs, budget=2000, cores=1)


def test_observations_that_cannot_be_profiled_are_named():
    with pytest.raises(HProfileError, match="an observation with NaN"):
        hprofile.collect(Signs, reader(), options={"constant": np.nan})
    with pytest.warns(hprofile.HProfileWarning, match="the observation never changes"):
        hprofile.collect(Signs, reader(), options={"constant": 0.5}, budget=1000)


def test_weights_that_are_no_numbers_are_named():
    with pytest.raises(HProfileError, match=r"head\.weight holds NaN"):
        hprofile.profile(hprofile.Agent(nn.Identity(), layer([[np.nan, 0]])), one_object_each(np.eye(2)))


def test_an_observation_with_text_is_named():
    space = Dict(image=Box(0, 9, (5, 5, 3), np.uint8), mission=gym.spaces.Text(9))
    with pytest.raises(HProfileError, match=r"mission is a Text.*ImgObsWrapper"):
        hprofile.collect(Signs, reader(), options={"space": space})


def test_a_mujoco_id():
    agent = hprofile.Agent(nn.Sequential(nn.Linear(17, 8), nn.Tanh()), nn.Linear(8, 6))
    data = hprofile.collect("HalfCheetah-v5", agent, 5, span=60)
    assert hprofile.profile(agent, data, "jacobian")["share"].sum() == pytest.approx(1)
