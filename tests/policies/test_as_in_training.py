"""An agent sees and does what it did in training, or an error says why it cannot."""

import base64
import json
import pickle
from collections import deque

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Dict
from sb3_contrib import ARS
from stable_baselines3 import A2C, PPO, SAC, HerReplayBuffer
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize
from torch import nn

import hprofile
import toys
from hprofile import HProfileError, HProfileWarning, environments
from hprofile.config.environments import parse_environment
from hprofile.config.imported import Imported
from hprofile.config.sampling import Evaluation
from hprofile.importing.zips import description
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


def test_scaled_rewards_are_no_scores():
    with pytest.warns(HProfileWarning, match="NormalizeReward, so its returns are not the task's"):
        parse_environment({"factory": lambda: gym.wrappers.NormalizeReward(Signs())})


def test_an_id_that_skips_frames_is_not_skipped_again():
    with pytest.warns(HProfileWarning, match="Its own is turned off"):
        settings = parse_environment({"id": "ALE/Boxing-v5", "atari": True, "objects": {"all": {"y": [0, 210]}}})
    env = environments.make(settings)
    env.reset(seed=0)
    before = env.unwrapped.ale.getFrameNumber()
    env.step(0)
    assert env.unwrapped.ale.getFrameNumber() - before == 4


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
            .for_env(FORCES, x)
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
