"""Shares and the perturbation test for a public, well-trained Breakout agent.

The argument is the path of examples/a3c_breakout/parameters/model.npz from chainer/chainerrl-visualizer, by
Preferred Networks (MIT licence).
"""

import sys

import numpy as np
import torch
from torch import nn

import hprofile
from hprofile.analyses.perturbation_test.tables import delta_r
from hprofile.config.environments import parse_environment
from hprofile.interventions import Recolour
from hprofile.policies.networks import small
from hprofile.rollout.engine import Condition, rollout
from hprofile.rollout.pool import EnvPool
from hprofile.rollout.scores import seeded_episodes
from hprofile.shares import shares

BREAKOUT = "BreakoutNoFrameskip-v4"


def load(path):
    features, head, value = small((4, 84, 84)), nn.Linear(256, 4), nn.Linear(256, 1)
    layers = {"0/0": features[0], "0/1": features[2], "0/2": features[5]}
    layers |= {"1/model/output": head, "2/model/output": value}
    with np.load(path) as arrays:
        for key, layer in layers.items():
            weight, bias = (torch.tensor(arrays[f"{key}/{name}"]) for name in "Wb")
            layer.load_state_dict({"weight": weight, "bias": bias})
    return hprofile.Agent(features, head, value)


def main(path):
    torch.set_num_threads(1)
    agent = load(path)
    data = hprofile.collect(BREAKOUT, [agent], span=1000, strict=True, unique=True)
    print(data.objects, "area", shares(data.areas[:, 1:].mean(axis=0)).round(2))
    for first_layer in ("wsquare", "zplus"):
        result = hprofile.profile(agent, data, first_layer=first_layer)
        print(first_layer, result["share"].values.round(2), f"background {result['background'] / result['total']:.2f}")

    recoloured = [Recolour(objects, (255, 255, 255)) for objects in ([], ["bricks"], ["score", "top_wall"])]
    conditions = [Condition(lambda: agent, seeded_episodes(0, range(10), 27_000, one)) for one in recoloured]
    with EnvPool(parse_environment(BREAKOUT)) as envs:
        played = rollout(envs, conditions)
    for intervention, episodes in zip(recoloured, played, strict=True):
        mean, cut_off = episodes["score"].mean().item(), episodes["cut_off"].sum().item()
        change = delta_r(mean, played[0]["score"].mean().item())
        print(f"white {intervention.objects}: {mean:.1f}, Δr {change:.2f}, {cut_off} cut off")


if __name__ == "__main__":
    main(sys.argv[1])
