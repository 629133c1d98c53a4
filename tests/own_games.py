"""A user's own game, labeling functions and loader, as a config would name them."""

import gymnasium as gym
import numpy as np
import torch
from torch import nn

import hprofile

RED, GREEN, BLUE = (255, 0, 0), (0, 255, 0), (0, 0, 90)


class Catch(gym.Env):
    """A red ball falls towards a green paddle, under a grey bar. `form` is how the frame is handed over."""

    def __init__(self, form="last"):
        self.form, self.action_space = form, gym.spaces.Discrete(3)
        self.ball, self.paddle = [6, 0], 0
        example = self.observe()
        arrays = example if isinstance(example, dict) else {None: example}
        spaces = {
            key: gym.spaces.Box(0, 255 if x.dtype == np.uint8 else 1, x.shape, x.dtype) for key, x in arrays.items()
        }
        self.observation_space = spaces.get(None) or gym.spaces.Dict(spaces)

    def masks(self):
        ball, paddle = np.zeros((2, 40, 48), bool)
        ball[self.ball[0] : self.ball[0] + 2, self.ball[1] : self.ball[1] + 2] = True
        paddle[38:, self.paddle : self.paddle + 8] = True
        return {"ball": ball, "paddle": paddle}

    def observe(self):
        frame, masks = np.full((40, 48, 3), BLUE, np.uint8), self.masks()
        frame[:4], frame[masks["ball"]], frame[masks["paddle"]] = 128, RED, GREEN
        speed = np.array([self.ball[0] / 40, self.paddle / 48], np.float32)
        forms = {"last": frame, "first": frame.transpose(2, 0, 1), "float": frame.astype(np.float32) / 255}
        return (forms | {"dict": {"camera": frame, "state": speed}})[self.form]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.ball, self.paddle = [6, int(self.np_random.integers(46))], 20
        return self.observe(), {}

    def step(self, action):
        self.ball[0] += 2
        self.paddle = int(np.clip(self.paddle + 2 * (action - 1), 0, 40))
        over = self.ball[0] >= 34
        return self.observe(), float(over and -2 < self.ball[1] - self.paddle < 8), over, False, {}


if "Catch-v0" not in gym.registry:
    gym.register("Catch-v0", Catch)

COLOURS = {"ball": "#ff0000", "paddle": {"colour": list(GREEN)}}


def by_state(frame, env):
    return env.masks()


def by_numbers(frame):
    return (frame[..., 0] == 255) + 2 * (frame[..., 1] == 255)


def stacked_elsewhere():
    return gym.wrappers.FrameStackObservation(gym.wrappers.GrayscaleObservation(Catch()), 2)


def load(path):
    """A CartPole agent whose one hidden layer is in the file."""
    weights = torch.load(path, weights_only=True)
    features, head = nn.Sequential(nn.Linear(4, 8), nn.ReLU()), nn.Linear(8, 2)
    nn.ModuleList([features, head]).load_state_dict(weights)
    return hprofile.Agent(features, head)


def save(path, seed, blind=()):
    """A random agent for `load`, which ignores the `blind` features."""
    torch.manual_seed(seed)
    modules = nn.ModuleList([nn.Sequential(nn.Linear(4, 8), nn.ReLU()), nn.Linear(8, 2)])
    modules[0][0].weight.data[:, list(blind)] = 0
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.save(modules.state_dict(), path)
