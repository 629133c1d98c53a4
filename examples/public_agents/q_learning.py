"""Breakout's Q-learner from Grzego/async-rl, by Grzegorz Opoka (MIT). The argument is a folder of .npz weights."""

import sys

import numpy as np
import torch
from PIL import Image
from torch import nn

import hprofile


def frame(screen):
    return np.asarray(Image.fromarray(screen).resize((84, 84), Image.BILINEAR)) @ [0.2125, 0.7154, 0.0721] / 255


def load(path):
    conv1, conv2, hidden, q = nn.Conv2d(3, 16, 8, 4), nn.Conv2d(16, 32, 4, 2), nn.Linear(2592, 256), nn.Linear(256, 4)
    weights = {key: torch.tensor(values) for key, values in np.load(path).items()}
    nn.ModuleDict({"conv1": conv1, "conv2": conv2, "hidden": hidden, "q": q}).load_state_dict(weights)
    features = nn.Sequential(conv1, nn.ReLU(), conv2, nn.ReLU(), nn.Flatten(), hidden, nn.ReLU())
    return hprofile.Agent(features, q, act="greedy")


ENV = hprofile.atari("ALE/Breakout-v5", frame, skip=(2, 5), max_pool=False, stack=3, sticky=0.25)

if __name__ == "__main__":
    print(hprofile.diagnose(sys.argv[1] + "/hour_{step}.npz", ENV, loader=load))
