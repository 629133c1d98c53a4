"""Breakout's A3C agent from chainer/chainerrl-visualizer, by Preferred Networks (MIT), which sees as SB3's do.

The argument is its model.npz.
"""

import sys

import numpy as np
import torch
from torch import nn

import hprofile

ENV = "BreakoutNoFrameskip-v4"


def load(path):
    convolutions = nn.Conv2d(4, 16, 8, 4), nn.ReLU(), nn.Conv2d(16, 32, 4, 2), nn.ReLU()
    features, head = nn.Sequential(*convolutions, nn.Flatten(), nn.Linear(2592, 256), nn.ReLU()), nn.Linear(256, 4)
    arrays, value = np.load(path), nn.Linear(256, 1)
    layers = {
        "0/0": features[0],
        "0/1": features[2],
        "0/2": features[5],
        "1/model/output": head,
        "2/model/output": value,
    }
    for key, layer in layers.items():
        layer.load_state_dict({"weight": torch.tensor(arrays[f"{key}/W"]), "bias": torch.tensor(arrays[f"{key}/b"])})
    return hprofile.Agent(features, head, value)


if __name__ == "__main__":
    print(hprofile.diagnose(sys.argv[1], ENV, loader=load, step=1))
