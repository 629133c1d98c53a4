"""What a few steps show of a user's environment: the stacks that its wrappers make, and the old Gym's interface."""

import functools

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib.common.wrappers import TimeFeatureWrapper

import hprofile
from hprofile import environments
from hprofile.config.arguments import as_environment
from plain_agents import Signs, reader

OBJECTS = {"cart": [0, 1], "pole": [2, 3]}
STACK = functools.partial(gym.wrappers.FrameStackObservation, stack_size=3)


class History(gym.ObservationWrapper):
    def __init__(self, env, join):
        super().__init__(env)
        self.join, self.frames = join, [np.zeros(env.observation_space.shape, np.float32)] * 3
        self.observation_space = gym.spaces.Box(-9, 9, join(self.frames).shape)

    def observation(self, observation):
        self.frames = [*self.frames[1:], np.float32(observation)]
        return self.join(self.frames)


def labels(env, objects, **keys):
    env = environments.make(as_environment(env, objects, **keys))
    env.reset(seed=0)
    return env.labels()


@pytest.mark.parametrize(
    ("wrappers", "expected"),
    [
        ([STACK], [1, 1, 2, 2] * 3),
        ([STACK, gym.wrappers.FlattenObservation, TimeFeatureWrapper], [1, 1, 2, 2] * 3 + [0]),
        ([functools.partial(History, join=lambda frames: np.concatenate(frames[::-1]))], [1, 1, 2, 2] * 3),
        ([functools.partial(History, join=lambda frames: np.stack(frames, axis=-1))], [1] * 6 + [2] * 6),
        ([TimeFeatureWrapper], [1, 1, 2, 2, 0]),
    ],
)
def test_an_object_is_in_every_frame_of_a_wrappers_stack(wrappers, expected):
    def factory():
        return functools.reduce(lambda env, wrap: wrap(env), wrappers, gym.make("CartPole-v1"))

    assert labels("CartPole-v1", OBJECTS, wrappers=wrappers).tolist() == labels(factory, OBJECTS).tolist() == expected


def test_objects_that_tell_the_frames_apart_stay_as_they_are():
    assert labels("CartPole-v1", {"old": [0], "new": [8]}, wrappers=[STACK]).tolist() == [1, *[0] * 7, 2, 0, 0, 0]
    assert labels("CartPole-v1", None, wrappers=[STACK]).tolist() == [1, 2, 3, 4] * 3


def test_a_channel_is_in_every_frame_of_a_stacked_grid():
    def factory():
        return History(Signs(space=gym.spaces.Box(1, 2, (7, 7, 2))), lambda frames: np.concatenate(frames, axis=-1))

    env = environments.make(as_environment(factory, {"first": {"channel": 0}}))
    env.reset(seed=0)
    env.step(0), env.step(0)
    assert env.labels()[:, 0, 0].tolist() == [1, 0] * 3


def test_seaquests_objects_are_its_channels():
    agent = hprofile.Agent.from_function(lambda x: np.zeros(len(x), int))
    data = hprofile.collect("MinAtar/Seaquest-v1", agent, samples=5, budget=200, cores=1)
    assert all(set(np.unique(data.labels[:, channel])) <= {0, channel + 1} for channel in range(10))
    assert data.areas[:, 1 + data.objects.index("sub_front")].tolist() == [1] * 5


class FourValues(Signs):
    def step(self, action):
        observation, reward, done, _, info = super().step(action)
        return observation, reward, done, info


class NoSeed(Signs):
    def reset(self):
        return super().reset()


class NoInfo(Signs):
    def reset(self, **options):
        return super().reset(**options)[0]


@pytest.mark.parametrize(("kind", "fault"), [(FourValues, "four values"), (NoSeed, "no `seed`"), (NoInfo, "no `info`")])
@pytest.mark.parametrize("is_wrapped", [False, True])
def test_the_old_gym_api_is_named(kind, fault, is_wrapped):
    with pytest.raises(hprofile.HProfileError, match=f"{fault}.*old Gym API"):
        hprofile.score(reader(), lambda: gym.wrappers.TimeLimit(kind(), 5) if is_wrapped else kind())
