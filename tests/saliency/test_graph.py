"""LRP beyond plain stacks: against zennit, against weights written out, and by conservation."""

import json

import numpy as np
import pytest
import torch
from torch import nn
from zennit.composites import Composite
from zennit.rules import AlphaBeta, Pass, ZPlus

import hprofile
import modern
import toys
from hprofile import HProfileError
from hprofile.config.methods import LRP
from hprofile.policies.agent import as_input
from hprofile.saliency.lrp.graph import Relevance
from hprofile.saliency.lrp.stages import stages_of


def through(network, x, relevance, alpha):
    x, network = x.clone().requires_grad_(), network.requires_grad_(False)
    with Relevance([], str) as mode:
        y = network(x.clone())
    mode.alpha = alpha
    return y.detach(), torch.autograd.grad(y, x, relevance)[0]


def textbook(weights, bias, a, relevance, alpha):
    """Eq. 4 for one sample, with every term a_i·w_ji written out."""
    terms, found = weights * a, 0
    for sign, factor in ((1, alpha), (-1, 1 - alpha)):
        part, own = sign * (sign * terms).relu(), sign * (sign * bias).relu()
        found = found + factor * (part / (part.sum(1) + own + sign * 1e-6)[:, None]).T @ relevance
    return found


@pytest.mark.parametrize("case", toys.CASES)
@pytest.mark.parametrize("options", [{}, {"first_layer": "zplus", "alpha": 1.5}, {"target": "value"}])
def test_on_plain_stacks_the_graph_gives_the_traced_engines_maps(case, options):
    agent, data = (build() for build in toys.CASES[case])
    traced, found = (toys.flat(hprofile.explain(agent, data, engine=name, **options)) for name in ("torch", "graph"))
    np.testing.assert_allclose(found, traced, atol=1e-6)


@pytest.mark.parametrize("alpha", [1, 2])
def test_a_residual_block_against_zennit(alpha):
    block, x, relevance = modern.Residual(3), torch.randn(2, 3, 5, 5), torch.randn(2, 3, 5, 5)
    adding = nn.Conv2d(6, 3, 1, bias=False)  # the sum as a layer with fixed weights
    adding.weight.data = torch.eye(3).repeat(1, 2)[..., None, None]
    branch = nn.Sequential(nn.ReLU(), block.first, nn.ReLU(), block.second)

    def rule(_, __, module):
        affine = ZPlus(1e-6) if alpha == 1 else AlphaBeta(alpha, alpha - 1, 1e-6)
        return {nn.Conv2d: affine, nn.ReLU: Pass()}.get(type(module))

    leaf = x.clone().requires_grad_()
    with Composite(rule).context(nn.ModuleList([branch, adding])):
        (expected,) = torch.autograd.grad(adding(torch.cat([branch(leaf), leaf], 1)), leaf, relevance)
    assert toys.error(through(block, x, relevance, alpha)[1], expected) < 1e-3


@pytest.mark.parametrize("alpha", [1, 2])
@pytest.mark.parametrize(("norm", "groups"), [(lambda: nn.LayerNorm(6), 1), (lambda: nn.GroupNorm(2, 6), 2)])
def test_a_norm_is_the_affine_layer_that_it_is_with_its_deviation_fixed(norm, groups, alpha):
    layer, x, relevance = norm(), torch.randn(1, 6), torch.randn(1, 6)
    layer.weight.data, layer.bias.data = torch.randn(2, 6)
    centring = torch.eye(6) - torch.block_diag(*[torch.ones(6 // groups, 6 // groups)] * groups) * groups / 6
    sigma = (x.view(groups, -1).var(1, correction=0) + 1e-5).sqrt().repeat_interleave(6 // groups)
    weights = (layer.weight.data / sigma)[:, None] * centring
    y, found = through(layer, x, relevance, alpha)
    np.testing.assert_allclose(y[0], weights @ x[0] + layer.bias.data, atol=1e-5)
    np.testing.assert_allclose(found[0], textbook(weights, layer.bias.data, x[0], relevance[0], alpha), atol=1e-4)


@pytest.mark.parametrize("alpha", [1, 2])
def test_attention_is_three_affine_layers_with_its_weights_fixed(alpha):
    class Own(nn.MultiheadAttention):
        def forward(self, x):
            return super().forward(x, x, x, average_attn_weights=False)[0]

    layer, x, relevance = Own(4, 2, bias=False, batch_first=True).eval(), torch.randn(1, 3, 4), torch.randn(1, 3, 4)
    expected_y, attention = nn.MultiheadAttention.forward(layer, x, x, x, average_attn_weights=False)
    mixing = sum(
        torch.kron(a.detach(), torch.diag((torch.arange(4) // 2 == i) * 1.0)) for i, a in enumerate(attention[0])
    )
    values, out = (torch.kron(torch.eye(3), w.detach()) for w in (layer.in_proj_weight[8:], layer.out_proj.weight))
    a, expected = x.flatten(), relevance.flatten()
    for weights, given in ((out, mixing @ values @ a), (mixing, values @ a), (values, a)):
        expected = textbook(weights, torch.zeros(12), given, expected, alpha)
    y, found = through(layer, x, relevance, alpha)
    assert toys.error(y, expected_y.detach()) < 1e-5 and toys.error(found.flatten(), expected) < 1e-3


def test_a_gate_gets_nothing():
    x, relevance = torch.randn(2, 4, 3, 3), torch.randn(2, 4, 3, 3)
    assert through(modern.Excited(), x, relevance, 1)[1].equal(relevance)


@pytest.mark.parametrize("name", [name for name in modern.NETWORKS if "noisy" not in name])
def test_relevance_is_conserved_where_nothing_can_absorb_it(name):
    """With positive weights and no biases, every output has positive terms, and z⁺ passes all of its relevance on."""
    agent, x = modern.NETWORKS[name]().frozen(), as_input(toys.images().observations)
    for key, weights in agent.modules().named_parameters():
        weights.data = weights.abs() * (not key.endswith(("bias", "token", "places")))
    stages = stages_of(agent, {None: x}, LRP(type="lrp", first_layer="zplus", alpha=1, engine="graph"))
    relevance, to_input = stages({None: x})
    arrived = to_input(relevance)[None].sum((1, 2, 3))
    lost_to_the_token = name in ("vision transformer", "attention written out")  # which is no input
    if not lost_to_the_token:
        np.testing.assert_allclose(arrived, stages.outputs.sum(1), rtol=2e-3, atol=1e-4)
    assert (arrived.abs() <= 1.001 * relevance.abs().sum(1)).all() and arrived.any()


def test_the_rules_are_recorded():
    result = hprofile.profile(modern.NETWORKS["vision transformer"](), toys.images())
    settings = json.loads(result.attrs["settings"])
    assert settings["rules"] == ["constant attention", "constant standard deviation", "sum"]
    assert (settings["alpha"], settings["engine"]) == (2, "graph")
    assert json.loads(hprofile.profile(modern.impala(), toys.images()).attrs["settings"])["alpha"] == 1


@pytest.mark.parametrize("method", ["lrp", "swap", "gradient", "integrated_gradients", "perturbation"])
def test_a_whole_module_gives_what_its_two_halves_do(method):
    halves, data = toys.cnn(), toys.images()
    whole = hprofile.Agent.from_module(nn.Sequential(halves.features, halves.head), "0.6")
    np.testing.assert_allclose(*(hprofile.profile(agent, data, method)["h"] for agent in (whole, halves)), rtol=1e-4)


def test_a_mean_over_the_batch_is_refused_where_it_would_change_the_number():
    mixing, proper, data = modern.Dueling(over=None), modern.Dueling(), toys.images()
    proper.load_state_dict(mixing.state_dict())
    agents = [hprofile.Agent.from_module(network, "trunk") for network in (mixing, proper)]
    for method, options in {"swap": {"floor": 0}, "gradient": {}}.items():
        np.testing.assert_allclose(*(hprofile.profile(one, data, method, **options)["h"] for one in agents), 1e-3)
    with pytest.raises(HProfileError, match="depend on the others in its batch"):
        hprofile.profile(agents[0], data, "jacobian")
    centring = hprofile.Agent(nn.Identity(), nn.Linear(6, 3), preprocess=lambda x: x - x.mean(0))
    with pytest.raises(HProfileError, match="depend on the others in its batch"):
        hprofile.profile(centring, toys.vectors(), "swap")


def test_a_layer_that_does_not_take_all_of_the_input_is_refused():
    with pytest.raises(HProfileError, match="bypasses the layer"):
        hprofile.profile(hprofile.Agent.from_module(modern.Dueling(), "value"), toys.images())
    with pytest.raises(HProfileError, match="Did you mean 'trunk'"):
        hprofile.Agent.from_module(modern.Dueling(), "trunc")


def test_a_gradient_says_that_it_cannot_see_an_input_of_symbols():
    class Mixed(nn.Module):
        def forward(self, x):
            return x["level"] + nn.functional.one_hot(x["symbol"].long()[:, 0], 2)

    inputs = {"level": np.ones((2, 1)), "symbol": np.eye(2)[:, :1]}
    data = hprofile.LabeledDataset(inputs, {"level": [[1], [1]], "symbol": [[2], [2]]}, ["level", "symbol"])
    with pytest.raises(HProfileError, match="no gradient reaches symbol"):
        hprofile.profile(hprofile.Agent(Mixed(), nn.Linear(2, 2)), data, "gradient")
