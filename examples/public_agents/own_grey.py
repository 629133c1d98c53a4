"""Breakout's A3C agent from muupan/async-rl, by Yasuhiro Fujita (MIT). The argument is its weights as a .npz."""

import sys

import cv2
import numpy as np
import torch
from torch import nn

import hprofile


def frame(screen):
    return cv2.resize((screen @ [0.2126, 0.0722, 0.7152]).astype(np.uint8), (84, 84))


def load(path):
    convolutions = nn.Conv2d(4, 16, 8, 4), nn.ReLU(), nn.Conv2d(16, 32, 4, 2), nn.ReLU()
    features, head = nn.Sequential(*convolutions, nn.Flatten(), nn.Linear(2592, 256), nn.ReLU()), nn.Linear(256, 4)
    arrays, value = np.load(path), nn.Linear(256, 1)
    layers = {"0/0": features[0], "0/1": features[2], "0/2": features[5], "1/0": head, "2/0": value}
    for key, layer in layers.items():
        layer.load_state_dict({"weight": torch.tensor(arrays[f"{key}/W"]), "bias": torch.tensor(arrays[f"{key}/b"])})
    return hprofile.Agent(features, head, value)


ENV = hprofile.atari("ALE/Breakout-v5", frame)

if __name__ == "__main__":
    print(hprofile.diagnose(sys.argv[1], ENV, loader=load, step=80_000_000))
