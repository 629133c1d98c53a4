import json

import numpy as np
import pytest
import torch
from torch import nn

import hprofile
import toys
from hprofile.registry import METHODS, Entry
from hprofile.saliency import common
from toys import flat


@pytest.mark.parametrize("case", toys.CASES)
@pytest.mark.parametrize("method", METHODS.entries)
def test_a_profile_is_its_maps_pooled(method, case):
    agent, data = (build() for build in toys.CASES[case])
    maps, labels = flat(hprofile.explain(agent, data, method)), flat(data.labels)
    for pooling, reduce in (("sum", np.sum), ("mean", np.mean)):
        h = [
            np.mean([reduce(m[row == k]) for m, row in zip(maps, labels, strict=True)]) for k in range(labels.max() + 1)
        ]
        result = hprofile.profile(agent, data, method, pooling=pooling, **{"floor": 0} if method == "swap" else {})
        h[0] = np.nan if method == "object" else h[0]  # which never touches the background
        np.testing.assert_allclose([result["background"], *result["h"]], h, rtol=1e-4, atol=1e-7)
        np.testing.assert_allclose(result["share"], np.abs(h[1:]) / np.abs(h[1:]).sum(), rtol=1e-4)
    assert result["object"].values.tolist() == data.objects
    assert json.loads(result.attrs["settings"])["pooling"] == "mean"


@pytest.mark.parametrize("case", toys.CASES)
@pytest.mark.parametrize("method", ["lrp", "gradient", "perturbation", "object"])
def test_chunks_do_not_change_the_result(method, case, monkeypatch):
    agent, data = (build() for build in toys.CASES[case])
    at_once = hprofile.profile(agent, data, method)
    monkeypatch.setattr(hprofile.datasets, "CHUNK_FEATURES", 2 * flat(data.labels).shape[1])
    np.testing.assert_allclose(hprofile.profile(agent, data, method)["sample_h"], at_once["sample_h"], rtol=1e-3)


@pytest.mark.parametrize(
    ("method", "options"),
    [
        *((name, {}) for name in METHODS.entries if name not in ("swap", "integrated_gradients")),
        ("lrp", {"first_layer": "zplus"}),
        ("lrp", {"engine": "zennit"}),
    ],
)
def test_a_network_wired_to_one_object_attends_to_it(method, options, pong_data):
    """Its only weights lie on the pixels of the opponent's score. That does not vary, as two of the methods need."""
    region = torch.tensor((pong_data.labels == 1 + pong_data.objects.index("opponent_score")).any(axis=0))
    hidden, head = nn.Linear(region.numel(), 4), nn.Linear(4, 3)
    hidden.weight.data, hidden.bias.data = torch.rand(4, region.numel()) * region.flatten(), torch.zeros(4)
    head.weight.data.abs_()
    agent = hprofile.Agent(nn.Sequential(nn.Flatten(), hidden, nn.ReLU()), head)
    share = hprofile.profile(agent, pong_data.select([0, 1]), method, **options)["share"]
    assert share.sel(object="opponent_score") > (0.9 if method == "perturbation" else 0.9999)  # a blur has a width


@pytest.mark.parametrize("first_layer", ["wsquare", "zplus"])
def test_a_network_that_fires_only_on_the_brightest_object_attends_to_it(first_layer):
    rng = np.random.default_rng(0)
    labels = np.stack([rng.permutation([1, 2] + [0] * 34).reshape(1, 6, 6) for _ in range(8)])
    data = hprofile.LabeledDataset(np.array([0, 255, 150], np.uint8)[labels], labels, ["bright", "dim"])
    threshold, head = nn.Conv2d(1, 1, 1), nn.Linear(36, 2)
    threshold.weight.data.fill_(1), threshold.bias.data.fill_(-0.8), head.weight.data.abs_()
    agent = hprofile.Agent(nn.Sequential(threshold, nn.ReLU(), nn.Flatten()), head)
    assert hprofile.profile(agent, data, first_layer=first_layer)["share"].values.tolist() == [1, 0]


@pytest.mark.parametrize("first_layer", ["wsquare", "zplus"])
def test_a_masked_input_gets_no_relevance(first_layer):
    agent, data = toys.cnn(), toys.images()
    mask = torch.tensor(data.labels[0] == 2).float()
    masked = hprofile.Agent(agent.features, agent.head, preprocess=lambda x: x * mask - 0.5)
    result = hprofile.profile(masked, data, first_layer=first_layer)
    assert result["share"].values.tolist() == [0, 1]
    assert result["background"] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("method", METHODS.entries)
def test_a_model_as_training_leaves_it(method):
    """In training mode, with a kept activation, and normalising by a module or by float64 statistics."""
    agent, data, norm = toys.mlp(), toys.vectors(), nn.BatchNorm1d(6, eps=1e-9)
    norm.running_var = torch.arange(1.0, 7) ** 2
    agent.features.last = agent.features(torch.zeros(1, 6))
    by_module, by_function = (
        hprofile.profile(hprofile.Agent(agent.features, agent.head, preprocess=preprocess), data, method)["h"]
        for preprocess in (norm, lambda x: x / torch.arange(1, 7, dtype=torch.float64))
    )
    np.testing.assert_allclose(by_module, by_function, rtol=1e-3)
    assert norm.training and not norm.running_mean.any()


def test_the_public_breakout_agent_has_its_known_profile(breakout_agent):
    data = hprofile.collect(
        "BreakoutNoFrameskip-v4", agents=[breakout_agent], span=1000, strict=True, unique=True, cores=1
    )
    known = {"wsquare": ([0.09, 0.16, 0.69, 0.06], 0.84), "zplus": ([0.28, 0.26, 0.44, 0.03], 0.22)}
    for first_layer, (shares, background) in known.items():
        result = hprofile.profile(breakout_agent, data, first_layer=first_layer)
        np.testing.assert_allclose(result["share"], shares, atol=0.05)
        assert result["background"] / result["total"] == pytest.approx(background, abs=0.03)


def test_an_object_that_no_sample_shows_is_pointed_out():
    data = toys.images()
    with pytest.warns(hprofile.HProfileWarning, match="no sample shows ghost"):
        hprofile.profile(toys.cnn(), hprofile.LabeledDataset(data.observations, data.labels, ["a", "b", "ghost"]))


def brightness(agent, data, settings):
    for _, x in common.chunks(data):
        yield common.normalized(x)


BRIGHTNESS = Entry(f"{__name__}:brightness")


def test_a_method_from_outside_needs_only_its_entry():
    data = toys.images(1)
    h = [data.observations[data.labels == label].sum() / data.observations.sum() for label in (1, 2)]
    np.testing.assert_allclose(hprofile.profile(toys.cnn(), data, f"{__name__}:BRIGHTNESS")["h"], h, rtol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "gradeint"}, "Did you mean 'gradient'"),
        ({"frist_layer": "zplus"}, "Did you mean 'first_layer'"),
        ({"first_layer": "z+"}, "Did you mean 'zplus'"),
        ({"q": 90}, "q: .*less than or equal to 1"),
        ({"method": "gradient", "q": 0.9}, "unknown key 'q'"),
        ({"layer": "features.66"}, "Did you mean 'features.6'"),
        ({"layer": "outputs"}, "before the outputs"),
        ({"neuron": 10}, "neurons 0 to 9"),
        ({"dataset": "online"}, "workflow's config"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(hprofile.HProfileError, match=message):
        hprofile.profile(toys.cnn(), toys.images(), **options)


def test_bad_agents():
    with pytest.raises(hprofile.HProfileError, match=r"cannot take observations of shape \(1, 6\)"):
        hprofile.profile(toys.cnn(), toys.vectors())
    agent = toys.cnn()
    with pytest.raises(hprofile.HProfileError, match="no value head"):
        hprofile.profile(hprofile.Agent(agent.features, agent.head), toys.images(), target="value")
    agent.head.weight.data[0, 0] = torch.nan
    with pytest.raises(hprofile.HProfileError, match=r"head\.weight holds NaN"):
        hprofile.profile(agent, toys.images())


def moved_channels(agent, data, settings):
    yield torch.tensor(data.observations / 255).permute(0, 2, 3, 1)


MOVED = Entry(f"{__name__}:moved_channels")


def test_a_users_method_has_to_give_the_observations_shape():
    with pytest.raises(hprofile.HProfileError, match=r"shape \(12, 12, 2\), but each must be \(2, 12, 12\)"):
        hprofile.profile(toys.cnn(), toys.images(), f"{__name__}:MOVED")
