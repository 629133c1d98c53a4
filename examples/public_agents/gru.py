"""Pong's recurrent A3C agent from greydanus/baby-a3c, by Sam Greydanus (Apache-2.0). The argument is a folder."""

import sys

import numpy as np
import torch
from PIL import Image
from torch import nn

import hprofile


def frame(screen):
    grey = screen[35:195].mean(axis=2)
    stretched = ((grey - grey.min()) * 255 / (np.ptp(grey) or 1) + 0.5).astype(np.uint8)
    return np.asarray(Image.fromarray(stretched).resize((80, 80), Image.BILINEAR))


def load(path):
    convolutions = {f"conv{i}": nn.Conv2d(32 if i > 1 else 1, 32, 3, 2, 1) for i in range(1, 5)}
    rest = {"gru": nn.GRUCell(800, 256), "actor_linear": nn.Linear(256, 6), "critic_linear": nn.Linear(256, 1)}
    nn.ModuleDict(convolutions | rest).load_state_dict({key: torch.tensor(x) for key, x in np.load(path).items()})
    features = nn.Sequential(*(layer for conv in convolutions.values() for layer in (conv, nn.ELU())), nn.Flatten())
    return hprofile.Agent(features, rest["actor_linear"], memory=rest["gru"])


ENV = hprofile.atari("ALE/Pong-v5", frame, skip=(2, 5), max_pool=False, stack=1)

if __name__ == "__main__":
    print(hprofile.diagnose(sys.argv[1], ENV, loader=load))
