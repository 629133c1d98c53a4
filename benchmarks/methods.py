"""Profiles of 50 stacks by perturbation, gradient and SmoothGrad, against the usual ways to compute them."""

import numpy as np
import torch
from scipy.ndimage import gaussian_filter
from zennit import attribution

import hprofile
from common import GAMES, pooled, race, setting, worst_error
from hprofile.policies.agent import as_input

GRID = np.arange(0, 84, 5)
BILINEAR = np.stack([np.interp(np.arange(84), GRID, unit) for unit in np.eye(len(GRID))], axis=1)
GAUSSIANS = torch.tensor(np.exp(-((np.arange(84) - GRID[:, None]) ** 2) / 50)).float()
MASKS = torch.einsum("iy,jx->ijyx", GAUSSIANS, GAUSSIANS).flatten(0, 1)


def h_of(maps, data):
    maps = np.abs(np.asarray(maps))
    return pooled(maps / maps.sum(axis=(1, 2, 3), keepdims=True), data)


def plain_perturbation(agent, data, batch):
    """A whole forward pass at each of the 289 positions, for `batch` samples at a time."""
    maps = np.zeros(data.observations.shape)
    for start in range(0, len(data), batch):
        x = as_input(data.observations[start : start + batch])
        sharp, unaltered, scores = x[:, -1].clone(), agent.features(x), []
        change = torch.from_numpy(gaussian_filter(sharp.numpy(), 3, axes=(1, 2))) - sharp
        for mask in MASKS:
            x[:, -1] = sharp + mask * change
            scores.append((agent.features(x) - unaltered).square().sum(1) / 2)
        maps[start : start + batch, -1] = BILINEAR @ torch.stack(scores, 1).view(-1, 17, 17).numpy() @ BILINEAR.T
    return h_of(maps, data)


def by_zennit(attributor, data):
    return h_of(attributor(as_input(data.observations), torch.ones_like)[1].detach(), data)


def main(game):
    agent, data = setting(game)
    seconds, h = race(
        3,
        ours=lambda: hprofile.profile(agent, data, "perturbation")["h"],
        batched=lambda: plain_perturbation(agent, data, 50),
    )
    loop, _ = race(1, loop=lambda: plain_perturbation(agent, data, 1))
    print(game)
    print(
        f"  perturbation: {seconds['ours']:.2f} s, {seconds['batched'] / seconds['ours']:.1f}× plain batched,"
        f" {loop['loop'] / seconds['ours']:.1f}× the loop; worst error of h {worst_error(h['ours'], h['batched']):.1e}"
    )
    for method, rounds, attributor in (
        ("gradient", 15, attribution.Gradient(agent.features)),
        ("smoothgrad", 3, attribution.SmoothGrad(agent.features, n_iter=20)),
    ):
        seconds, _ = race(
            rounds,
            ours=lambda m=method: hprofile.profile(agent, data, m)["h"],
            zennit=lambda a=attributor: by_zennit(a, data),
        )
        print(f"  {method}: {seconds['ours']:.3f} s, {seconds['zennit'] / seconds['ours']:.2f}× zennit")


for game in GAMES:
    main(game)
