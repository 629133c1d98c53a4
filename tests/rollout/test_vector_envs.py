"""Gymnasium's vector environments, against the single environments that they are made of."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from stable_baselines3.common.vec_env import DummyVecEnv

import hprofile
from hprofile import Agent, HProfileError
from plain_agents import Signs, reader

WOBBLY = Agent.from_function(lambda x: x[:, 2:] @ [[0, 4], [0, 1]], "logits")
OBJECTS = {"cue": [0], "noise": [1]}


def cartpole():
    return gym.make("CartPole-v1")


def returns(env, episodes=11, **options):
    return hprofile.score(WOBBLY, env, episodes, max_steps=60, cores=1, **options)


class Counting(gym.vector.VectorWrapper):
    steps = 0

    def step(self, actions):
        self.steps += 1
        return super().step(actions)


@pytest.mark.parametrize("mode", AutoresetMode)
def test_every_autoreset_mode_gives_the_episodes_of_a_single_environment(mode):
    envs, expected = SyncVectorEnv([cartpole] * 4, autoreset_mode=mode), returns(cartpole)
    assert expected["cut_off"].any() and not expected["cut_off"].all()
    assert returns(envs).equals(expected) and returns(lambda: envs).equals(expected)


def test_processes_too():
    envs = AsyncVectorEnv([cartpole] * 2, context="fork")
    assert returns(envs, 5).equals(returns(cartpole, 5))
    envs.close()


def test_it_is_stepped_in_batches():
    envs = Counting(gym.make_vec("CartPole-v1", 64, "vector_entry_point"))
    found, expected = returns(envs, 256)["score"], returns(cartpole, 256)["score"]
    assert envs.steps < 4 * 60 + 200  # the rest try it out
    assert abs(found.mean() - expected.mean()) < 3 * np.hypot(found.sem(), expected.sem())
    assert found[:64].tolist() != found[64:128].tolist()


def test_verdicts_and_datasets_are_those_of_a_single_environment():
    options = {"objects": OBJECTS, "budget": 5000, "cores": 1}
    tables = [hprofile.reliance(reader(), env, **options) for env in (SyncVectorEnv([Signs] * 5), Signs)]
    assert tables[0].equals(tables[1]) and tables[0]["verdict"]["cue"] == "needed"
    first, second = (hprofile.collect(env, reader(), 9, **options) for env in (SyncVectorEnv([Signs] * 5), Signs))
    np.testing.assert_array_equal(first.observations, second.observations)


class SeededWhenMade(Signs):
    def __init__(self, seed):
        super().__init__()
        super().reset(seed=seed)

    def reset(self, *, seed=None, options=None):
        return super().reset()


def test_a_diagnosis_in_episodes_that_do_not_pair_up(tmp_path):
    envs = SyncVectorEnv([lambda seed=seed: SeededWhenMade(seed) for seed in range(6)])
    found = hprofile.diagnose([{1: reader()}], envs, objects=OBJECTS, budget=20_000, samples=20, methods="swap")
    assert found.reliance.set_index("object")["verdict"].to_dict() == {"cue": "needed", "noise": "not needed"}
    assert found.save(tmp_path).is_file()


class Repeating(Signs):
    def __init__(self, seed):
        super().__init__()
        self.own_seed = seed

    def reset(self, *, seed=None, options=None):
        return super().reset(seed=self.own_seed)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: SyncVectorEnv([lambda: SeededWhenMade(0)] * 3), "play the same episode"),
        (lambda: SyncVectorEnv([lambda: Repeating(0), lambda: Repeating(1)]), "starts the same episodes again"),
        (lambda: SyncVectorEnv([lambda shared=Signs(): shared] * 3), "share a state"),  # noqa: B008
        (lambda: SyncVectorEnv([lambda: gym.wrappers.ClipReward(Signs(), 0, 1)] * 2), 'rewards="wrapped"'),
        (lambda: gym.wrappers.vector.NormalizeReward(SyncVectorEnv([Signs] * 2)), 'rewards="wrapped"'),
        (lambda: gym.wrappers.vector.NormalizeObservation(SyncVectorEnv([Signs] * 2)), "update_running_mean"),
        (lambda: DummyVecEnv([Signs]), "SB3's VecEnv"),
    ],
)
def test_one_that_cannot_be_relied_on_is_refused(make, message):
    with pytest.raises(HProfileError, match=message):
        hprofile.score(reader(), make())
