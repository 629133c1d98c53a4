"""A profile of 50 stacks by LRP: ours against zennit and against a forward pass."""

import copy
import functools

import torch
from torch import nn
from zennit import rules
from zennit.core import Composite

import hprofile
from common import GAMES, pooled, race, setting, worst_error
from hprofile.policies.agent import as_input
from hprofile.saliency.lrp import neuron_weights


def by_zennit(agent, data, layout=torch.contiguous_format, by_neuron=False):
    """Returns a function that makes the profile. Setting up the hooks is not timed."""
    features, head = copy.deepcopy(agent.features).to(memory_format=layout), copy.deepcopy(agent.head)

    def rule(_, __, module):
        if module is features[0]:
            return rules.WSquare(zero_params="bias")
        return (
            rules.ZPlus()
            if isinstance(module, nn.Conv2d | nn.Linear)
            else rules.Pass()
            if isinstance(module, nn.ReLU)
            else None
        )

    composite = Composite(module_map=rule)
    composite.register(nn.Sequential(features, head))

    def profile(keep_hooks=composite):
        x = as_input(data.observations).contiguous(memory_format=layout).requires_grad_()
        hidden = features(x)
        outputs = head(hidden)
        weights = neuron_weights(torch.autograd.grad(outputs, hidden, outputs.detach())[0], 0.9, "magnitude")
        if not by_neuron:
            return pooled(torch.autograd.grad(hidden, x, weights)[0], data)
        # The paper's procedure at its best: pass i takes each sample's i-th neuron.
        ranked, order = weights.sort(dim=1, descending=True)
        maps = 0
        for weight, neuron in zip(ranked.T, order.T, strict=True):
            if weight.any():
                one_hot = nn.functional.one_hot(neuron, weights.shape[1]).float()
                maps += weight.view(-1, 1, 1, 1) * torch.autograd.grad(hidden, x, one_hot, retain_graph=True)[0]
        return pooled(maps, data)

    return profile


def main(game):
    agent, data = setting(game)
    seconds, h = race(
        15,
        forward=functools.partial(agent.outputs, data.observations),
        ours=lambda: hprofile.profile(agent, data)["h"],
        zennit=by_zennit(agent, data),
        zennit_channels_last=by_zennit(agent, data, torch.channels_last),
    )
    slow, reference = race(1, by_neuron=by_zennit(agent, data, by_neuron=True))
    ours, best = seconds["ours"], min(seconds["zennit"], seconds["zennit_channels_last"])
    print(game, {name: round(value, 4) for name, value in (seconds | slow).items()})
    print(f"  {ours / seconds['forward']:.1f} forward passes")
    print(f"  {best / ours:.1f}× zennit's best single pass, {slow['by_neuron'] / ours:.0f}× its pass per neuron")
    print(f"  worst relative error of h: {worst_error(h['ours'], reference['by_neuron']):.0e}")


for game in GAMES:
    main(game)
