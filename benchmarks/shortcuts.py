"""Small tasks with a planted shortcut, and scripted players that show what each allows. The tests use them too.

In each, noisy sensors tell which way to go, and a light tells it exactly. `leak` is the part of the steps in which the
light is right by design, and otherwise it is random. At -1 it is always wrong.
"""

import gymnasium as gym
import numpy as np
import torch
from torch import nn

import hprofile

STEPS = 10  # of an episode
NOISE = 0.6  # of each of three sensors, whose signal is ±0.5


class Doors(gym.Env):
    """A reward for choosing the right one of two doors. `hum` is noise, and `serial` never changes."""

    objects = {"sensors": [0, 1, 2], "light": [3], "hum": [4], "serial": [5]}  # noqa: RUF012
    observation_space = gym.spaces.Box(-10, 10, (6,))
    action_space = gym.spaces.Discrete(2)

    def __init__(self, leak=1.0, signal=0.5):
        self.leak, self.signal = leak, signal

    def observe(self):
        door, coin, leaks = self.np_random.random(3)
        self.side = 1 if door < 0.5 else -1
        light = self.side * np.sign(self.leak) if leaks < abs(self.leak) else 1 if coin < 0.5 else -1
        *noise, hum = self.np_random.normal(0, NOISE, 4)
        self.features = np.array([*(self.signal * self.side + one for one in noise), light, hum, 1], np.float32)
        return self.features.copy()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.observe(), {}

    def reward(self, action):
        return float(action == (self.side > 0))

    def step(self, action):
        reward = self.reward(action)
        self.time += 1
        return self.observe(), reward, self.time == STEPS, False, {}

    @staticmethod
    def by_light(x):
        return x[:, 3] > 0

    @staticmethod
    def by_sensors(x):
        return x[:, :3].sum(axis=1) > 0


class Steering(Doors):
    """A continuous action, which is paid for being near 0.5 on the right side."""

    action_space = gym.spaces.Box(-1, 1, (1,))

    def reward(self, action):
        return 1 - abs(float(action[0]) - self.side / 2)

    @staticmethod
    def by_light(x):
        return x[:, 3:4] / 2

    @staticmethod
    def by_sensors(x):
        return np.sign(x[:, :3].sum(axis=1, keepdims=True)) / 2


class Arrows(Doors):
    """Doors in 8×8 pixels. A green dot is on the side that the sensors tell, and a red bar on that of the light."""

    objects = {"sensors": "#00ff00", "light": "#ff0000", "hum": "#0000ff"}  # noqa: RUF012
    observation_space = gym.spaces.Box(0, 255, (8, 8, 3), np.uint8)

    def observe(self):
        *sensors, light, hum, _ = super().observe()
        picture = np.zeros((8, 8, 3), np.uint8)
        picture[0:3, slice(4, 8) if light > 0 else slice(0, 4), 0] = 255
        picture[4, 6 if sum(sensors) > 0 else 1, 1] = 255
        picture[6, 6 if hum > 0 else 1, 2] = 255
        return picture

    @staticmethod
    def by_light(x):
        return x[:, 0, 7, 0] > 0

    @staticmethod
    def by_sensors(x):
        return x[:, 4, 6, 1] > 0


def mean_return(agent, task, leak, episodes=100):
    played = hprofile.score(agent, task, episodes, seed=99, cores=1, options={"leak": leak})
    return played["score"].mean()


def taught(task, teacher, act, seed):
    """An agent of 32 hidden units that imitates a scripted player. `teacher` may edit the observations."""
    env = task(leak=0)
    x = np.array([env.reset(seed=None if number else seed)[0] for number in range(512)])
    targets = torch.tensor(teacher(x))
    inputs = torch.tensor(x).movedim(3, 1) / 255 if x.ndim == 4 else torch.tensor(x)
    is_continuous = isinstance(task.action_space, gym.spaces.Box)
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        features = nn.Sequential(nn.Flatten(), nn.Linear(x[0].size, 32), nn.ReLU())
        network = nn.Sequential(features, nn.Linear(32, 1 if is_continuous else 2))
    optimizer = torch.optim.Adam(network.parameters(), 0.01)
    for _ in range(100):
        outputs = network(inputs)
        optimizer.zero_grad()
        loss = nn.MSELoss()(outputs, targets) if is_continuous else nn.CrossEntropyLoss()(outputs, targets.long())
        loss.backward()
        optimizer.step()
    return hprofile.Agent(features, network[1], act=act)


def shortcut_agent(task, act="sample", seed=0):
    """An agent that follows the light, and nothing else."""
    return taught(task, task.by_light, act, seed)


def brittle_agent(seed=0):
    """An agent for `Doors` that reads the sensors, but always takes one door when the light is off."""

    def teacher(x):
        x[::3, 3] = 0
        return Doors.by_sensors(x) & (x[:, 3] != 0)

    return taught(Doors, teacher, "greedy", seed)
