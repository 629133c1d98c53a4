import warnings

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from zennit import rules
from zennit.core import Composite

import hprofile
import toys
from hprofile.config.methods import LRP
from hprofile.policies.agent import as_input
from hprofile.policies.networks import nature
from hprofile.saliency.lrp import neuron_weights
from hprofile.saliency.lrp.neurons import neuron_scores
from hprofile.saliency.profiles import profile_of
from toys import agent_of, error


def by_zennit(model, x, relevance, alpha, first=None):
    """zennit on the user's own modules, with nothing of ours in between."""

    def rule(_, __, module):
        if module is first:
            return rules.WSquare(zero_params="bias")
        if isinstance(module, nn.Linear | nn.Conv1d | nn.Conv2d):
            return rules.AlphaBeta(alpha, alpha - 1)
        if isinstance(module, nn.AvgPool2d):
            return rules.Norm()
        return rules.Pass() if isinstance(module, nn.ReLU | nn.Tanh | nn.LeakyReLU | nn.ELU) else None

    x = x.detach().requires_grad_()
    with Composite(module_map=rule).context(model):
        return torch.autograd.grad(model(x), x, relevance.detach())[0]


def by_neuron(agent, data, alpha=1, first_layer="wsquare", weights="magnitude", q=0.9):
    """Appendix A.1 to the letter: a pass for each sample and each kept neuron."""
    first = next(m for m in agent.features.modules() if hasattr(m, "weight")) if first_layer == "wsquare" else None
    maps = []
    for x in as_input(data.observations)[:, None]:
        hidden = agent.features(x)
        relevance = by_zennit(agent.head, hidden, agent.head(hidden), alpha)[0]
        kept = []
        for k in relevance.abs().argsort(descending=True).tolist():
            if relevance[kept].abs().sum() < q * relevance.abs().sum():
                kept.append(k)
        weight = relevance if weights == "signed" else relevance.abs() / relevance[kept].abs().sum()
        one_hot = torch.eye(len(relevance))
        maps.append(sum(weight[k] * by_zennit(agent.features, x, one_hot[k : k + 1], alpha, first)[0] for k in kept))
    return torch.stack(maps).numpy()


NETWORKS = {
    "plain": (toys.cnn, 1),
    "padded": (lambda: agent_of(nn.Conv2d(2, 3, 3, 2, 1), nn.ReLU(), nn.Conv2d(3, 4, 3, 1, 2), nn.ReLU()), 1),
    "uneven stride": (lambda: agent_of(nn.Conv2d(2, 3, (5, 2), (3, 4), (2, 0)), nn.ReLU()), 1),
    "wide": (lambda: agent_of(nn.Conv2d(2, 16, 2), nn.ReLU(), nn.Conv2d(16, 3, 4, 3, 1), nn.ReLU()), 1),
    "dilated groups": (lambda: agent_of(nn.Conv2d(2, 4, 3, 2, 1, 2, 2, bias=False), nn.ReLU()), 1),
    "same": (lambda: agent_of(nn.Conv2d(2, 3, 3, padding="same"), nn.ReLU()), 1),
    "reflected": (lambda: agent_of(nn.Conv2d(2, 3, 3, 2, 1, padding_mode="reflect"), nn.ReLU()), 1),
    "no convolution": (lambda: agent_of(), 1),
    "leaky": (lambda: agent_of(nn.Conv2d(2, 3, 3, 2, 1), nn.LeakyReLU(0.2), activation=nn.Tanh), 2),
    "pooled": (lambda: agent_of(nn.Conv2d(2, 3, 3), nn.ReLU(), nn.MaxPool2d(2), nn.AvgPool2d(2)), 1),
}


@pytest.mark.parametrize("first_layer", ["wsquare", "zplus"])
@pytest.mark.parametrize("engine", ["auto", "zennit"])
@pytest.mark.parametrize("name", NETWORKS)
def test_one_pass_equals_zennit_neuron_by_neuron(name, engine, first_layer):
    build, alpha = NETWORKS[name]
    agent, data = build(), toys.images(3)
    found = hprofile.explain(agent, data, engine=engine, first_layer=first_layer)
    expected = by_neuron(agent, data, alpha, first_layer)
    assert error(found, expected) < 1e-4
    result = hprofile.profile(agent, data, engine=engine, first_layer=first_layer)
    assert error([result["background"], *result["h"]], np.bincount(data.labels.ravel(), expected.ravel()) / 3) < 1e-4


@pytest.mark.parametrize("options", [{"weights": "signed"}, {"q": 0.4}, {"alpha": 3}, {"first_layer": "zplus"}])
def test_options_on_signed_vectors(options):
    agent, data = toys.mlp(), toys.vectors()
    assert error(hprofile.explain(agent, data, **options), by_neuron(agent, data, **{"alpha": 2} | options)) < 1e-4


def test_nature_cnn_on_game_frames(pong_data):
    agent, data = hprofile.Agent(nature((4, 84, 84)), nn.Linear(512, 3)), pong_data.select([0])
    expected = by_neuron(agent, data)
    assert error(hprofile.explain(agent, data), expected) < 1e-4
    h = [expected[data.labels == label].sum() for label in range(1, 7)]
    np.testing.assert_allclose(hprofile.profile(agent, data)["h"], h, rtol=1e-4)


def test_a_case_worked_by_hand():
    hidden, head = nn.Linear(2, 2, bias=False), nn.Linear(2, 1)
    hidden.weight.data = torch.tensor([[1.0, 2], [3, 0]])
    head.weight.data, head.bias.data = torch.tensor([[1.0, 2]]), torch.tensor([1.0])
    agent = hprofile.Agent(nn.Sequential(hidden, nn.ReLU()), head)
    data = hprofile.LabeledDataset([[1.0, 1.0]], [[1, 2]], ["a", "b"])
    # F_c = (3, 3) and f = 10, of which the neurons get 3 and 6 and the bias 1. ω² splits them 1:4 and 9:0.
    signed = hprofile.profile(agent, data, alpha=1, weights="signed")
    np.testing.assert_allclose(signed["h"], [3 / 5 + 6, 12 / 5], rtol=1e-5)
    np.testing.assert_allclose(hprofile.profile(agent, data, alpha=1)["h"], signed["h"] / 9, rtol=1e-5)
    np.testing.assert_allclose(hprofile.profile(agent, data, alpha=1, q=0.6)["h"], [1, 0], atol=1e-5)


def test_selection_includes_the_neuron_that_crosses_q():
    relevance = torch.tensor([[1.0, -4, 2, 1, 0]])
    assert neuron_weights(relevance, 0.5, "signed").tolist() == [[0, -4, 0, 0, 0]]
    assert neuron_weights(relevance, 0.51, "signed").tolist() == [[0, -4, 2, 0, 0]]
    assert neuron_weights(relevance, 1, "magnitude").tolist() == [[0.125, 0.5, 0.25, 0.125, 0]]


@pytest.mark.parametrize("seed", range(10))
def test_relevance_is_conserved_without_biases(seed):
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    kernel, stride, padding = (tuple(rng.integers(low, high, 2).tolist()) for low, high in ((2, 6), (1, 5), (0, 2)))
    agent = agent_of(nn.Conv2d(2, 6, kernel, stride, padding), nn.ReLU(), units=24)
    for module in agent.modules().modules():
        if hasattr(module, "bias"):
            module.bias = None
    for first_layer in ("wsquare", "zplus"):
        assert hprofile.profile(agent, toys.images(), first_layer=first_layer)["total"] == pytest.approx(1, abs=1e-3)


def test_branches_agree_with_zennit():
    agent, data = toys.branched(), toys.both()
    fast, reference = (hprofile.explain(agent, data, engine=engine) for engine in ("torch", "zennit"))
    assert error(toys.flat(fast), toys.flat(reference)) < 1e-4
    assert all(abs(fast[name]).sum() > 0 for name in data.observations)


def test_targets_and_a_named_layer():
    agent, data = toys.cnn(), toys.images(1)
    critic = hprofile.Agent(agent.features, agent.value)
    np.testing.assert_allclose(hprofile.explain(agent, data, target="value"), hprofile.explain(critic, data))

    greedy, one = agent.outputs(data.observations).argmax(), nn.Linear(10, 1)
    one.load_state_dict({key: value[greedy][None] for key, value in agent.head.state_dict().items()})
    expected = hprofile.explain(hprofile.Agent(agent.features, one), data)
    assert error(hprofile.explain(agent, data, target="action"), expected) < 1e-5

    earlier = hprofile.Agent(agent.features[:5], nn.Sequential(*agent.features[5:], agent.head))
    assert error(hprofile.explain(agent, data, layer="features.3"), by_neuron(earlier, data)) < 1e-4


class Functional(nn.Module):
    """The same function as `sequential`, written in ways that mislead hooks."""

    def __init__(self):
        super().__init__()
        self.conv, self.twice, self.act = nn.Conv2d(2, 3, 4, 4), nn.Linear(27, 27), nn.ReLU(inplace=True)

    def forward(self, x):
        assert x.dim() == 4
        x *= 2
        x = F.relu(self.conv(x)).view(len(x), -1)
        return self.act(self.twice(F.dropout(self.act(self.twice(x)), 0.5, self.training)))

    def sequential(self):
        conv, again = nn.Conv2d(2, 3, 4, 4), nn.Linear(27, 27)
        conv.load_state_dict({"weight": 2 * self.conv.weight, "bias": self.conv.bias})
        again.load_state_dict(self.twice.state_dict())
        return nn.Sequential(conv, nn.ReLU(), nn.Flatten(), self.twice, nn.ReLU(), again, nn.ReLU())


@pytest.mark.parametrize("engine", ["torch", "zennit"])
@pytest.mark.parametrize("first_layer", ["wsquare", "zplus"])
def test_any_way_of_writing_a_network_gives_the_same(engine, first_layer):
    features, head, data = Functional(), nn.Linear(27, 3), toys.images()
    expected = by_neuron(hprofile.Agent(features.sequential(), head), data, first_layer=first_layer)
    found = hprofile.explain(hprofile.Agent(features, head), data, engine=engine, first_layer=first_layer)
    assert error(found, expected) < 1e-4
    assert features.training


def test_batch_norm_is_folded_into_its_layer():
    conv, norm = nn.Conv2d(2, 3, 3), nn.BatchNorm2d(3)
    agent = agent_of(conv, norm, nn.ReLU())
    norm.weight.data, norm.running_mean = torch.tensor([1.5, -1, 0.3]), torch.tensor([0.1, 0.4, -0.2])
    fused = nn.utils.fuse_conv_bn_eval(conv.eval(), norm.eval())
    expected = by_neuron(hprofile.Agent(nn.Sequential(fused, *agent.features[2:]), agent.head), toys.images())
    assert error(hprofile.explain(agent, toys.images()), expected) < 1e-4


def test_relevance_follows_preprocessing_back_to_the_observation():
    agent, data = toys.cnn(), toys.images()
    mirrored = hprofile.LabeledDataset(data.observations[..., ::-1], data.labels[..., ::-1], data.objects)
    mirroring = hprofile.Agent(agent.features, agent.head, preprocess=lambda x: x.flip(3))
    np.testing.assert_allclose(
        hprofile.profile(mirroring, mirrored)["h"], hprofile.profile(agent, data)["h"], rtol=1e-5
    )


class Written(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def erase(x):
    x[:, 3:] = 0
    return x


KEPT = torch.arange(6) < 3


@pytest.mark.parametrize("first_layer", ["wsquare", "zplus"])
@pytest.mark.parametrize(
    "front",
    [
        erase,
        lambda x: x * KEPT.type_as(x),
        lambda x: x.masked_fill(~KEPT, 0),
        lambda x: torch.where(KEPT, x, 0),
        lambda x: F.pad(x.split(3, dim=1)[0], (0, 3)),
        lambda x: (x * KEPT.double()).float(),
    ],
)
def test_ways_to_write_a_mask_a_product_and_a_bias(front, first_layer):
    narrow, head, data = nn.Linear(3, 10), nn.Linear(10, 3), toys.vectors()
    weight = torch.cat([narrow.weight, torch.randn(10, 3)], dim=1).detach()
    written = hprofile.Agent(Written(lambda x: (front(x) @ weight.T + narrow.bias).tanh()), head)
    seen = hprofile.LabeledDataset(data.observations[:, :3], data.labels[:, :3], data.objects)
    expected = by_neuron(hprofile.Agent(nn.Sequential(narrow, nn.Tanh()), head), seen, 2, first_layer)
    found = hprofile.explain(written, data, first_layer=first_layer)
    assert error(found, np.pad(expected, ((0, 0), (0, 3)))) < 1e-4


class Residual(nn.Module):
    def forward(self, x):
        return x + x.relu()


class Summed(nn.Module):
    def forward(self, x):
        return x.cumsum(-1)


class DataDependent(nn.Module):
    def forward(self, x):
        return x / x[0].sum().item() * 100


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (Summed(), r"`cumsum` in features.0 \(Summed\).*swap"),
        (DataDependent(), "do not reproduce its outputs"),
    ],
)
def test_an_unknown_layer_is_refused_by_name(layer, message):
    features = nn.Sequential(layer, nn.Flatten(), nn.Linear(288, 10), nn.ReLU())
    agent = hprofile.Agent(features, nn.Linear(10, 3))
    with pytest.raises(hprofile.HProfileError, match=message):
        hprofile.profile(agent, toys.images())
    assert hprofile.profile(agent, toys.images(), "gradient")["share"].sum() == pytest.approx(1)


def test_samples_that_lose_all_relevance_are_left_out():
    hidden, head = nn.Linear(2, 2, bias=False), nn.Linear(2, 1)
    hidden.weight.data, head.weight.data, head.bias.data = (
        torch.eye(2),
        torch.tensor([[1.0, -1]]),
        torch.tensor([-40.0]),
    )
    agent = hprofile.Agent(nn.Sequential(hidden, nn.ReLU()), head)
    data = hprofile.LabeledDataset([[1.0, 1], [0, 1]], [[1, 2], [1, 2]], ["a", "b"])
    with pytest.warns(hprofile.HProfileWarning, match="1 of 2 samples"):
        result = hprofile.profile(agent, data, alpha=1)
    assert result["samples_used"] == 1
    np.testing.assert_allclose(result["h"], [1, 0], atol=1e-5)
    with pytest.warns(hprofile.HProfileWarning) as caught:
        assert hprofile.profile(agent, data.select([1]), alpha=1)["share"].isnull().all()
    assert any("shares are NaN" in str(warning.message) for warning in caught)


def test_a_profile_that_has_lost_a_whole_action_is_not_given():
    """Action 1 is preferred where only `b` is on, and there every output is negative without a positive part."""
    hidden, head = nn.Linear(2, 2, bias=False), nn.Linear(2, 2)
    hidden.weight.data = torch.eye(2)
    head.weight.data, head.bias.data = torch.tensor([[1.0, -2], [-1, -1]]), torch.tensor([-40.0, -40])
    agent = hprofile.Agent(nn.Sequential(hidden, nn.ReLU()), head)
    data = hprofile.LabeledDataset(np.tile(np.eye(2), (3, 1)), [[1, 2]] * 6, ["a", "b"])
    with warnings.catch_warnings(action="ignore"):
        with pytest.raises(
            hprofile.HProfileError, match=r"3 of the 3 samples in which the agent prefers action 1.*alpha=2"
        ):
            hprofile.profile(agent, data, alpha=1)
        assert profile_of(agent, data, LRP(type="lrp", alpha=1))["share"].isnull().all()
    assert hprofile.profile(agent, data, alpha=2)["samples_used"] == 6


@pytest.mark.parametrize("engine", ["torch", "zennit"])
@pytest.mark.parametrize("case", toys.CASES)
def test_all_neurons_scores_at_once_equal_each_neurons_map(case, engine):
    agent, data = (build() for build in toys.CASES[case])
    _, scores = neuron_scores(agent, data, LRP(type="lrp", engine=engine))
    for neuron in (0, 7):
        alone = hprofile.profile(agent, data, neuron=neuron)
        np.testing.assert_allclose(scores[:, neuron, 1:], alone["sample_h"], rtol=1e-3, atol=1e-5)
