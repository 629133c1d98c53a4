"""`rollout`: the returns of a plain loop, whatever the batches, the cores and the interruptions."""

import functools
import os
import random
import time

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.envs.classic_control import pendulum
from torch import nn

import hprofile
import toys
from hprofile import environments, parallel
from hprofile.config.arguments import as_environment
from hprofile.interventions import Freeze, Hide, Hold
from hprofile.parallel import using_cores
from hprofile.policies.policy import RandomPolicy
from hprofile.rollout.engine import Condition, rollout
from hprofile.rollout.episode import Recorder
from hprofile.rollout.independence import Reuse
from hprofile.rollout.pool import EnvPool
from hprofile.rollout.resume import keeping_episodes
from hprofile.rollout.scores import seeded_episodes
from hprofile.user_code import module_of


def swinger(memory=False):
    """A policy for Pendulum, whose return shows any change in its rounding."""
    torch.manual_seed(0)
    features = nn.Sequential(nn.Linear(3, 67), nn.Tanh(), nn.Linear(67, 35), nn.Tanh())
    return hprofile.Agent(features, nn.Linear(35, 1), log_std=torch.zeros(1), memory=nn.GRU(35, 35) if memory else None)


def balancer():
    head = nn.Linear(4, 2, bias=False)
    head.weight.data = torch.tensor([[0.0, 0, 0, 0], [0, 0, 900, 200]])
    return hprofile.Agent(nn.Identity(), head)


def returns(envs, policy, numbers, steps=60):
    (found,) = rollout(envs, [Condition(lambda: policy, seeded_episodes(0, numbers, steps))])
    return found["score"].values.tolist()


def test_returns_are_those_of_a_plain_loop_that_carries_the_memory():
    agent, expected = swinger(memory=True), []
    for number in range(3):
        env, rng, state, total = gym.make("Pendulum-v1"), np.random.default_rng((0, number)), None, 0
        observation, _ = env.reset(seed=int(rng.integers(2**31)))
        for _ in range(30):
            output, state = agent.memory(agent.features(torch.tensor(observation[None])), state)
            action = agent.head(output)[0].detach().numpy() + rng.standard_normal(1)
            observation, reward, *_ = env.step(action.clip(-2, 2))
            total += reward
        expected.append(total)
    assert returns(EnvPool(as_environment("Pendulum-v1")), agent, range(3), 30) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("name", "policy"),
    [("Pendulum-v1", swinger), ("Pendulum-v1", functools.partial(swinger, True)), ("Pendulum-v1", RandomPolicy)],
)
def test_an_episode_is_the_same_to_the_last_bit_in_any_batch(name, policy):
    envs, policy = EnvPool(as_environment(name)), policy()
    together = returns(envs, policy, range(40))
    assert len(set(together)) == 40
    assert returns(envs, policy, range(37, 40)) == together[37:]
    assert returns(EnvPool(as_environment(name)), policy, range(5, 6)) == together[5:6]


def test_one_environment_serves_every_condition_and_keeps_nothing_of_the_last():
    agent, settings = toys.untrained(4), as_environment("BreakoutNoFrameskip-v4")
    agent.head.weight.data *= 300  # so that what it sees decides what it does
    interventions = [Freeze(["paddle"]), Hide(["bricks", "ball"]), Freeze(["paddle", "ball"])]
    load = lambda: agent  # noqa: E731
    conditions = [Condition(load, seeded_episodes(0, range(4), 40, one), Seen) for one in interventions]
    together = [checksums(found) for found in rollout(EnvPool(settings), conditions)]
    assert together[2] == checksums(rollout(EnvPool(settings), conditions[2:])[0])
    assert all(len(set(paired)) == 3 for paired in zip(*together, strict=True))


class Seen(Recorder):
    total = 0

    def observe(self):
        self.total += int(self.run.env.observation.sum())

    def result(self):
        return {"total": np.array(self.total), "process": np.array(os.getpid())}


def checksums(found):
    return [int(recording["total"]) for recording in found["recording"].values]


class UntilAWorkerHelps(Seen):
    """In the first process it waits for any other to have played."""

    def __init__(self, run, parent, flag):
        super().__init__(run)
        if os.getpid() != parent:
            flag.touch()
        deadline = time.monotonic() + 200
        while not flag.exists() and time.monotonic() < deadline:
            time.sleep(0.1)


def test_two_cores_give_what_one_gives_in_an_environment_that_only_this_process_has_registered(tmp_path, monkeypatch):
    class Heavy(pendulum.PendulumEnv):
        def __init__(self):
            super().__init__(g=14)

    gym.register("HeavyPendulum-v0", Heavy, max_episode_steps=50)
    monkeypatch.setattr(parallel, "START_WORKERS_AFTER", 0)
    agent, envs = swinger(), EnvPool(as_environment("HeavyPendulum-v0"))
    record = functools.partial(UntilAWorkerHelps, parent=os.getpid(), flag=tmp_path / "flag")
    with using_cores(2):
        (found,) = rollout(envs, [Condition(lambda: agent, seeded_episodes(0, range(20), 60), record)])
    assert len({int(recording["process"]) for recording in found["recording"].values}) == 2
    assert found["score"].values.tolist() == returns(envs, agent, range(20))


def on_two_cores(envs, flag):
    """Return the returns of 20 episodes of 60 steps, and the number of processes that played them."""
    agent = swinger()
    record = functools.partial(UntilAWorkerHelps, parent=os.getpid(), flag=flag)
    with using_cores(2):
        (found,) = rollout(envs, [Condition(lambda: agent, seeded_episodes(0, range(20), 60), record)])
    return found["score"].values.tolist(), len({int(one["process"]) for one in found["recording"].values})


LIMITED = """
import gymnasium as gym

STEPS = 60

def make():
    return gym.make("Pendulum-v1", max_episode_steps=STEPS)
"""


@pytest.mark.parametrize("by_id", [False, True])
def test_workers_have_what_was_set_in_a_file_that_the_environment_names(tmp_path, monkeypatch, by_id):
    name = f"limited_{by_id}"
    (tmp_path / f"{name}.py").write_text(LIMITED)
    monkeypatch.setattr(parallel, "START_WORKERS_AFTER", 0)
    monkeypatch.setitem(gym.registry, "Limited-v0", gym.envs.registration.EnvSpec("Limited-v0", f"{name}:make"))
    factory = f"{tmp_path / name}.py:make"
    module_of(factory).STEPS = 55
    envs = EnvPool(as_environment("Limited-v0" if by_id else {"factory": factory}))
    assert on_two_cores(envs, tmp_path / "flag") == (returns(envs, swinger(), range(20)), 2)


def test_a_worker_whose_environment_differs_plays_nothing(tmp_path, monkeypatch, caplog):
    def make(parent=os.getpid(), flag=tmp_path / "flag"):  # noqa: B008
        if os.getpid() != parent:
            flag.touch()
        return gym.make("Pendulum-v1")

    monkeypatch.setattr(parallel, "START_WORKERS_AFTER", 0)
    monkeypatch.setattr(pendulum, "DEFAULT_X", 0.1)  # a worker imports it anew
    envs = EnvPool(as_environment(make))
    assert on_two_cores(envs, tmp_path / "flag") == (returns(envs, swinger(), range(20)), 1)


class Draws(gym.Env):
    """Each of its five steps shows and pays a random number, from `draw`."""

    observation_space, action_space = gym.spaces.Box(0, 1, (4,)), gym.spaces.Discrete(2)

    def __init__(self, draw):
        self.draw, self.own, self.episodes = draw, np.random.default_rng(42), 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps, self.episodes = 0, self.episodes + 1
        return np.full(4, self.draw(self), np.float32), {}

    def step(self, action):
        self.steps, number = self.steps + 1, self.draw(self)
        return np.full(4, number, np.float32), number, self.steps == 5, False, {}


@pytest.mark.parametrize(
    ("draw", "reuse"),
    [
        (lambda env: env.np_random.random(), Reuse.FREELY),
        (lambda env: env.np_random.random() / env.episodes, Reuse.NEVER),
        (lambda env: env.own.random(), Reuse.IN_TURN),
        (lambda env: np.random.random(), Reuse.IN_TURN),
        (lambda env: random.random(), Reuse.IN_TURN),
        (lambda env: torch.rand(1).item(), Reuse.IN_TURN),
        (lambda env: env.np_random.random() * (random.random() > 1e-6), Reuse.IN_TURN),
    ],
    ids=["seeded", "counts its episodes", "seeds itself", "NumPy's", "Python's", "torch's", "seldom shows"],
)
def test_episodes_differ_and_repeat_wherever_an_environment_draws_from(draw, reuse):
    make = functools.partial(Draws, draw)
    assert EnvPool(as_environment(make)).reuse is reuse
    found = [hprofile.score(balancer(), make, episodes=40, cores=cores)["score"].tolist() for cores in (1, 2)]
    assert len(set(found[0])) == 40 and found[0] == found[1]


def test_the_users_global_random_stream_is_left_as_it_was():
    envs = EnvPool(as_environment(functools.partial(Draws, lambda env: np.random.random())))
    np.random.seed(3)
    returns(envs, balancer(), range(3))
    assert np.random.random() == np.random.RandomState(3).random()


def test_one_shared_instance_scores_as_separate_ones_do():
    env = gym.make("CartPole-v1")
    shared, separate = (hprofile.score(balancer(), one)["score"].tolist() for one in (lambda: env, "CartPole-v1"))
    assert shared == separate and min(shared) > 400


class Interrupted(Recorder):
    """It counts the episodes that end, and is interrupted at the one that `limit` names."""

    ended, limit = 0, None

    def result(self):
        Interrupted.ended += 1
        if Interrupted.ended == Interrupted.limit:
            raise KeyboardInterrupt
        return {"last": self.run.env.observation}


@pytest.fixture
def resumed(tmp_path):
    """Play 12 episodes, after a run that was interrupted with 8 finished. Return them, and how many were played."""
    physics = {"g": 10}

    def make():
        return gym.make("Pendulum-v1", **physics)

    def run(agent=None, held=0.5, limit=None, folder=tmp_path / "episodes", g=10):
        Interrupted.ended, Interrupted.limit, physics["g"], agent = 0, limit, g, agent or swinger()
        hold = Hold({None: np.array([True, False, False])}, {None: np.full(3, held, np.float32)})
        condition = Condition(lambda: agent, seeded_episodes(0, range(12), 20, hold), Interrupted)
        with keeping_episodes(folder):
            (found,) = rollout(EnvPool(as_environment(make)), [condition])
        lasts = [recording["last"].tolist() for recording in found["recording"].values]
        return (found["score"].values.tolist(), found["cut_off"].values.tolist(), lasts), Interrupted.ended

    with pytest.raises(KeyboardInterrupt):
        run(limit=9)
    return run


def test_an_interrupted_rollout_goes_on_where_it_stopped(resumed, tmp_path):
    torn = next((tmp_path / "episodes").iterdir())
    torn.write_bytes(torn.read_bytes()[:100])
    found, played = resumed()
    assert played == 4 + 1 + 1  # the rest, the torn one, and one that is played again as a check
    assert found == resumed(folder=None)[0] and not (tmp_path / "episodes").exists()


@pytest.mark.parametrize("change", [{"agent": swinger(memory=True)}, {"held": 0.5000001}, {"g": 9}])
def test_episodes_of_another_policy_intervention_or_environment_are_not_taken_up(resumed, change):
    found, played = resumed(**change)
    assert played >= 12 and found == resumed(folder=None, **change)[0]


def test_a_change_that_leaves_the_best_episode_as_it_was_is_noticed(tmp_path):
    physics = {"gravity": 9.8}

    def make():
        env = gym.make("CartPole-v1")
        env.unwrapped.gravity = physics["gravity"]
        return env

    def played(limit):
        Interrupted.ended, Interrupted.limit = 0, limit
        with keeping_episodes(tmp_path / "episodes"):
            rollout(EnvPool(as_environment(make)), [Condition(balancer, seeded_episodes(0, range(6), 20), Interrupted)])
        return Interrupted.ended

    with pytest.raises(KeyboardInterrupt):
        played(limit=5)
    physics["gravity"] = 12
    assert played(limit=None) == 6


class TwoCameras(gym.Env):
    """A red square moves in one picture, and a green one in the other."""

    observation_space = gym.spaces.Dict({name: gym.spaces.Box(0, 255, (12, 12, 3), np.uint8) for name in "ab"})
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.x = -1
        return self.step(0)[0], {}

    def step(self, action):
        self.x += 1
        pictures = np.zeros((2, 12, 12, 3), np.uint8)
        pictures[0, 2, self.x, 0] = pictures[1, 8, self.x, 1] = 255
        return dict(zip("ab", pictures, strict=True)), 0.0, self.x == 9, False, {}


def test_an_object_is_frozen_only_in_its_own_picture():
    objects = {"red": {"input": "a", "colour": [255, 0, 0]}, "green": {"input": "b", "colour": [0, 255, 0]}}
    env = environments.make(as_environment(TwoCameras, objects))
    first, _ = env.reset(seed=0, options={"intervention": Freeze(["red"])})
    second = env.step(0)[0]
    assert np.argwhere(second["a"]).tolist() == np.argwhere(first["a"]).tolist() == [[0, 2, 0]]
    assert np.argwhere(second["b"]).tolist() == [[1, 8, 1]]
