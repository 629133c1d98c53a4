"""The methods other than LRP, each against a slow version written from its definition."""

import numpy as np
import pytest
import torch
from scipy.interpolate import RegularGridInterpolator
from scipy.ndimage import gaussian_filter
from torch import nn
from zennit import attribution

import hprofile
import toys
from hprofile.arrays import as_dict, from_dict, map_inputs
from hprofile.policies.agent import as_input
from toys import agent_of, error, flat


def scaled(maps):
    maps = np.abs(maps)
    return maps / maps.sum(axis=1, keepdims=True)


def differences(function, x, step=1e-6):
    """∂function/∂x by central differences, as (sample, feature)."""
    x, columns = map_inputs(torch.Tensor.double, x), []
    for part in as_dict(x).values():
        for feature in part.view(len(part), -1).T:
            feature += step
            above = function(x)
            feature -= 2 * step
            columns.append((above - function(x)) / (2 * step))
            feature += step
    return torch.stack(columns, dim=1).numpy()


def exact(agent):
    copy = agent.frozen()
    copy.modules().double()
    return copy


@pytest.fixture(params=toys.CASES)
def case(request):
    return tuple(build() for build in toys.CASES[request.param])


def test_gradient(case):
    agent, data = case
    features = exact(agent).features
    expected = differences(lambda x: features(x).sum(1), as_input(data.observations))
    assert error(flat(hprofile.explain(agent, data, "gradient")), scaled(expected)) < 1e-4


def test_jacobian(case):
    agent, data = case
    copy, greedy = exact(agent), agent.outputs(data.observations).argmax(axis=1)
    expected = differences(lambda x: copy.head(copy.features(x))[range(5), greedy], as_input(data.observations))
    assert error(flat(hprofile.explain(agent, data, "jacobian")), scaled(expected)) < 1e-4


def test_smoothgrad(case):
    agent, data = case
    features, generator = exact(agent).features, torch.Generator().manual_seed(3)
    noisy = lambda part: part + 0.3 * torch.randn(part.shape, generator=generator)  # noqa: E731
    total = sum(
        differences(lambda x: features(x).sum(1), map_inputs(noisy, as_input(data.observations))) for _ in range(3)
    )
    found = hprofile.explain(agent, data, "smoothgrad", samples=3, sigma=0.3, seed=3)
    assert error(flat(found), scaled(total)) < 1e-4
    assert error(flat(hprofile.explain(agent, data, "smoothgrad", samples=3, sigma=0.3)), scaled(total)) > 0.01


def test_gradient_equals_zennits_on_game_frames(pong_data):
    agent = toys.untrained(3)
    _, expected = attribution.Gradient(agent.features)(as_input(pong_data.observations), torch.ones_like)
    assert error(flat(hprofile.explain(agent, pong_data, "gradient")), scaled(flat(expected))) < 1e-4
    assert all(weights.grad is None and weights.requires_grad for weights in agent.features.parameters())


def test_smoothgrad_converges_to_zennits():
    agent = agent_of(shape=(6,))
    values = torch.rand(4, 6)
    values[:, 0], values[:, 1] = 0, 1  # a range of 1, by which zennit scales σ
    data = hprofile.LabeledDataset(values, np.ones((4, 6), int), ["all"])
    _, expected = attribution.SmoothGrad(agent.features, noise_level=0.5, n_iter=2000)(values, torch.ones_like)
    assert error(hprofile.explain(agent, data, "smoothgrad", samples=2000, sigma=0.5), scaled(flat(expected))) < 0.05
    assert error(hprofile.explain(agent, data, "gradient"), scaled(flat(expected))) > 0.15


@torch.no_grad()
def by_position(function, data, mask_sigma=5, blur_sigma=3, stride=5, frames="newest"):
    """Eq. 9–10 with whole masks and a whole forward pass for each position."""
    x, maps = as_dict(as_input(data.observations)), {}

    def score(name, altered):
        return (function(from_dict(x | {name: altered})) - function(from_dict(x))).flatten(1).square().sum(
            1
        ).numpy() / 2

    for name, part in x.items():
        maps[name] = np.zeros(part.shape)
        if part.ndim == 2:
            for i, chosen in enumerate(torch.eye(part.shape[1], dtype=bool)):
                maps[name][:, i] = score(name, torch.where(chosen, part.mean(0), part))
            continue
        chosen = slice(-1, None) if frames == "newest" else slice(None)
        blurred = torch.tensor(
            np.array([[gaussian_filter(f, blur_sigma, mode="reflect") for f in s] for s in part.numpy()])
        )
        ys, xs = np.indices(part.shape[2:])
        axes = [range(0, size, stride) for size in part.shape[2:]]
        grid = np.zeros((len(axes[0]), len(axes[1]), len(part)))
        for i, j in np.ndindex(grid.shape[:2]):
            mask = torch.tensor(
                np.exp(-((ys - i * stride) ** 2 + (xs - j * stride) ** 2) / (2 * mask_sigma**2))
            ).float()
            altered = part.clone()
            altered[:, chosen] = (part * (1 - mask) + blurred * mask)[:, chosen]
            grid[i, j] = score(name, altered)
        held = np.minimum(ys, axes[0][-1]), np.minimum(xs, axes[1][-1])
        maps[name][:, chosen] = RegularGridInterpolator(axes, grid)(held).transpose(2, 0, 1)[:, None]
    return scaled(flat(maps))


SMALL = {"mask_sigma": 1, "blur_sigma": 1.5, "stride": 2}


@pytest.mark.parametrize("frames", ["newest", "all"])
def test_perturbation(case, frames):
    agent, data = case
    found = hprofile.explain(agent, data, "perturbation", frames=frames, truncate=6, **SMALL)
    assert error(flat(found), by_position(agent.features, data, frames=frames, **SMALL)) < 1e-3


@pytest.mark.parametrize("seed", range(12))
def test_perturbation_follows_a_change_through_any_geometry(seed):
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)

    def convolution(channels):
        kernel, stride, padding = (rng.integers(low, high, 2).tolist() for low, high in ((1, 5), (1, 4), (0, 3)))
        return nn.Conv2d(channels, 4, kernel, stride, padding)

    last = [nn.Identity(), nn.MaxPool2d(1), nn.GroupNorm(2, 4), nn.PReLU(4)][seed % 4]
    agent = agent_of(convolution(2), nn.ELU(), convolution(4), last, shape=(2, 19, 23), activation=nn.Tanh)
    data = toys.images(3, (2, 19, 23))
    functions = {
        "features": agent.features,
        "features.2": agent.features[:3],
        "value": nn.Sequential(agent.features, agent.value),
    }
    layer = list(functions)[seed % 3]
    found = hprofile.explain(agent, data, "perturbation", layer=layer, truncate=5, **SMALL)
    assert error(flat(found), by_position(functions[layer], data, **SMALL)) < 2e-3


def test_perturbation_with_its_defaults_on_game_frames(pong_data):
    agent, data = toys.untrained(3), pong_data.select([0, 1])
    expected = by_position(agent.features, data)
    assert error(flat(hprofile.explain(agent, data, "perturbation")), expected) < 0.005
    h = [expected[flat(data.labels) == label].sum() / 2 for label in range(1, 7)]
    np.testing.assert_allclose(hprofile.profile(agent, data, "perturbation")["h"], h, rtol=0.01)


@pytest.mark.parametrize("fill", [None, 0])
def test_object(case, fill):
    agent, data = case
    x, labels = as_dict(as_input(data.observations)), as_dict(data.labels)
    changes = []
    for label in range(1, len(data.objects) + 1):
        stand_in = {
            name: part.mean(0) if part.ndim == 2 else 40 / 255 if fill is None else 0 for name, part in x.items()
        }
        without = {name: torch.where(torch.tensor(labels[name] == label), stand_in[name], x[name]) for name in x}
        changes.append(np.linalg.norm(agent.outputs(from_dict(without)) - agent.outputs(from_dict(x)), axis=1))
    result = hprofile.profile(agent, data, "object", fill=fill)
    np.testing.assert_allclose(result["sample_h"], scaled(np.transpose(changes)), rtol=1e-3)
    spread = flat(hprofile.explain(agent, data, "object", fill=fill))[0]
    assert len(np.unique(spread[flat(data.labels)[0] == 2])) == 1
    assert not spread[flat(data.labels)[0] == 0].any()


@pytest.mark.parametrize(
    ("channels", "settings", "newest"), [(3, {}, 3), (4, {}, 1), (3, {"frames": 3}, 1), (6, {"frames": 2}, 3)]
)
def test_perturbation_blurs_every_channel_of_the_newest_frame(channels, settings, newest):
    shape = (channels, 12, 12)
    images = toys.images(shape=shape)
    data = hprofile.LabeledDataset(images.observations, images.labels, images.objects, settings)
    blurred = hprofile.explain(agent_of(shape=shape), data, "perturbation").sum(["sample", "y", "x"]) > 0
    assert blurred.values.tolist() == [False] * (channels - newest) + [True] * newest
