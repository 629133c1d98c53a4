"""The public Breakout agent of chainerrl-visualizer (Preferred Networks, MIT), if it lies beside the checkout."""

from pathlib import Path

import numpy as np
import torch
from torch import nn

import hprofile
from hprofile.agents.networks import small

WEIGHTS = Path(__file__).parents[2] / "shared/data/breakout-a3c/model.npz"


def load(path=WEIGHTS):
    features, head, value = small((4, 84, 84)), nn.Linear(256, 4), nn.Linear(256, 1)
    layers = {"0/0": features[0], "0/1": features[2], "0/2": features[5]}
    layers |= {"1/model/output": head, "2/model/output": value}
    with np.load(path) as arrays:
        for key, layer in layers.items():
            layer.load_state_dict(
                {"weight": torch.tensor(arrays[f"{key}/W"]), "bias": torch.tensor(arrays[f"{key}/b"])}
            )
    return hprofile.Agent(features, head, value)
