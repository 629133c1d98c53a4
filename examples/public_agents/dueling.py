"""Pong's dueling DQN from bhctsntrk/OpenAIPong-DQN, by Behçet Şentürk (MIT). The argument is its weights as a .npz."""

import sys

import cv2
import numpy as np
import torch
from torch import nn

import hprofile


class Dueling(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv1, self.conv2, self.conv3 = nn.Conv2d(4, 32, 8, 4), nn.Conv2d(32, 64, 4, 2), nn.Conv2d(64, 64, 3)
        self.bn1, self.bn2, self.bn3, self.flat = *map(nn.BatchNorm2d, (32, 64, 64)), nn.Flatten()
        self.Alinear1, self.Vlinear1, self.leaky = nn.Linear(1536, 128), nn.Linear(1536, 128), nn.LeakyReLU()
        self.Alinear2, self.Vlinear2 = nn.Linear(128, 6), nn.Linear(128, 1)

    def forward(self, x):
        x = self.flat(self.bn3(self.conv3(self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())).relu())).relu())
        advantage = self.Alinear2(self.leaky(self.Alinear1(x)))
        return self.Vlinear2(self.leaky(self.Vlinear1(x))) + advantage - advantage.mean(1, keepdim=True)


def frame(screen):
    return cv2.resize(cv2.cvtColor(screen, cv2.COLOR_BGR2GRAY)[20:], (64, 80)).reshape(64, 80)


def load(path):
    network = Dueling()
    network.load_state_dict({key: torch.tensor(values) for key, values in np.load(path).items()})
    return hprofile.Agent.from_module(network, hidden="flat", act="greedy")


ENV = hprofile.atari("ALE/Pong-v5", frame, max_pool=False, order="newest_first", noops=0)

if __name__ == "__main__":
    print(hprofile.diagnose(sys.argv[1], ENV, loader=load, step=900))
