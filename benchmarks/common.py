"""What the benchmarks share: one thread, real game frames, and timing side by side."""

import time

import cv2
import numpy as np
import torch
from torch import nn

import hprofile
from hprofile.policies.networks import nature

torch.set_num_threads(1)
cv2.setNumThreads(1)

GAMES = {"Breakout": ("BreakoutNoFrameskip-v4", 4), "Custom Pong": ("hprofile/DualPong-v0", 3)}


def nature_agent(actions):
    """The Nature CNN with SB3's initial weights for A2C. Its time does not depend on training."""
    torch.manual_seed(0)
    agent = hprofile.Agent(nature((4, 84, 84)), nn.Linear(512, actions))
    for module in agent.modules().modules():
        if isinstance(module, nn.Conv2d | nn.Linear):
            nn.init.orthogonal_(module.weight, 2**0.5)
    agent.modules().eval().requires_grad_(False)
    return agent


def setting(game="Breakout"):
    name, actions = GAMES[game]
    agent = nature_agent(actions)
    return agent, hprofile.collect(name, [agent], samples=50, span=1000, strict=True, unique=True)


def pooled(maps, data):
    """h from maps, by one pass over the labels."""
    return np.bincount(data.labels.ravel(), np.ravel(maps))[1:] / len(data)


def race(rounds, **contenders):
    """Each one's least time over interleaved rounds, and its result."""
    seconds, results = dict.fromkeys(contenders, np.inf), {}
    for _ in range(rounds):
        for name, run in contenders.items():
            start = time.perf_counter()
            results[name] = np.asarray(run())
            seconds[name] = min(seconds[name], time.perf_counter() - start)
    return seconds, results


def worst_error(found, expected):
    return np.abs(found / expected - 1).max()
