"""Agents whose right profile is known, in the settings that have given wrong ones."""

import json

import gymnasium as gym
import numpy as np
import pytest
import torch
from torch import nn

import hprofile
import toys
from hprofile import HProfileWarning
from hprofile.config.methods import LRP
from hprofile.saliency.profiles import resolved
from plain_agents import layer, one_object_each

NOISE = np.random.default_rng(0).normal(size=(300, 3)).astype(np.float32)
SIGMA = torch.tensor([50.0, 1, 1e-4])
NORMALISATIONS = {
    "division": lambda x: x / SIGMA,
    "in place": lambda x: x.mul_(1 / SIGMA),
    "clipped": lambda x: (x / SIGMA).clamp(-10, 10),
    "batch norm": lambda x: nn.functional.batch_norm(x, 0 * SIGMA, SIGMA**2, eps=1e-20),
}


def shares(agent, values, method, **options):
    return hprofile.profile(agent, one_object_each(values), method, **options)["share"].values


@pytest.mark.parametrize("normalise", NORMALISATIONS.values(), ids=NORMALISATIONS)
@pytest.mark.parametrize("method", ["gradient", "smoothgrad", "jacobian", "lrp"])
def test_normalisation_does_not_change_a_profile(method, normalise):
    network, standard = (nn.Sequential(nn.Linear(3, 9), nn.Tanh()), nn.Linear(9, 2)), NOISE * [1, 1, 0]
    expected = shares(hprofile.Agent(*network), standard, method)
    found = shares(hprofile.Agent(*network, preprocess=normalise), standard * SIGMA.numpy(), method)
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_normalisation_inside_the_features_is_refused():
    class Scaled(nn.Linear):
        def forward(self, x):
            return super().forward(x / SIGMA)

    with pytest.raises(hprofile.HProfileError, match="Move that step to the Agent's `preprocess`"):
        shares(hprofile.Agent(Scaled(3, 4), nn.Linear(4, 2)), NOISE, "gradient")


@pytest.mark.parametrize(("method", "options"), [("jacobian", {}), ("lrp", {"target": "action", "q": 1})])
def test_every_continuous_action_is_explained(method, options):
    features = nn.Sequential(layer([[1, 0], [0, 1]]), nn.Tanh())
    agent = hprofile.Agent(features, layer([[1, 0], [0, 1]], [1e-3, 0]), action_space=gym.spaces.Box(-1, 1, (2,)))
    np.testing.assert_allclose(
        shares(agent, np.abs(NOISE[:, :2]) + np.array([0.05, 0]), method, **options), 0.5, atol=0.04
    )


def test_each_dimension_of_a_multi_discrete_action_has_its_own_best():
    head = layer([[1, 0], [-1, 0], [0, 3], [0, -3]], [50, 50, 0, 0])
    agent = hprofile.Agent(nn.Identity(), head, action_space=gym.spaces.MultiDiscrete([2, 2]))
    np.testing.assert_allclose(shares(agent, NOISE[:, :2], "jacobian"), [0.25, 0.75], atol=1e-6)


def test_the_rule_that_was_used_is_recorded_and_shared():
    data = toys.images()
    agents = [toys.agent_of(nn.Conv2d(2, 3, 3), kind()) for kind in (nn.ReLU, nn.ELU)]
    recorded = [json.loads(hprofile.profile(agent, data).attrs["settings"]) for agent in agents]
    assert [(settings["alpha"], settings["engine"]) for settings in recorded] == [(1, "torch"), (2, "torch")]
    assert resolved(LRP(type="lrp"), [(agent, data) for agent in agents]).alpha == 2


def test_a_background_that_was_not_measured_is_no_zero():
    data = hprofile.LabeledDataset(NOISE, np.tile([1, 2, 0], (300, 1)), ["a", "b"])
    assert np.isnan(hprofile.profile(hprofile.Agent(nn.Identity(), nn.Linear(3, 2)), data, "object")["background"])


@pytest.mark.parametrize("method", ["object", "perturbation"])
def test_a_feature_that_cannot_be_taken_away_is_pointed_out(method):
    with pytest.warns(HProfileWarning, match="c never varies"):
        shares(hprofile.Agent(nn.Identity(), nn.Linear(3, 2)), NOISE * [1, 1, 0] + 1, method)


def test_lrp_says_when_it_loses_one_action():
    agent = hprofile.Agent(nn.Sequential(layer([[1, 2]]), nn.ReLU()), layer([[0], [1]], [0.01, 0]))
    with pytest.raises(hprofile.HProfileError, match=r"prefers action 0.*No rule helps"):
        shares(agent, NOISE[:, :2], "lrp")
