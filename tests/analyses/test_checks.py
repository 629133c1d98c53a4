import numpy as np
import pytest
import torch
from torch import nn

import hprofile
import toys
from hprofile.analyses.randomization import measure as randomization
from hprofile.analyses.randomization.tables import randomization_verdicts
from hprofile.config.methods import parse_method
from hprofile.papers.analyses.neurons import measure as neurons
from hprofile.papers.analyses.sensitivity import measure as sensitivity
from hprofile.registry import Entry
from hprofile.saliency import common


def edges(agent, data, settings):
    """Looks like saliency, and ignores the network."""
    for _, x in common.chunks(data):
        yield common.normalized({name: part - part.roll(1, 3) for name, part in x.items()})


EDGES = Entry(f"{__name__}:edges")


def test_randomization_flags_only_the_method_that_ignores_the_weights():
    agent, data = toys.agent_of(units=30), toys.images()
    agent.features[1].weight.data *= torch.tensor(data.labels[0] == 1).flatten()  # it has "learned" to use a
    before = agent.outputs(data.observations)
    methods = {
        name: parse_method(kind)
        for name, kind in (("lrp", "lrp"), ("gradient", "gradient"), ("edges", f"{__name__}:EDGES"))
    }
    found = randomization.randomization_test(agent, data, methods)
    assert randomization_verdicts(found, 0.05).set_index("method")["flagged"].to_dict() == {
        "lrp": False,
        "gradient": False,
        "edges": True,
    }
    assert found["layer"].values.tolist() == ["head", "features.1"]
    # The gradient of F_c cannot depend on the head.
    assert found["cascade"].sel({"layer": "head", "method": "gradient"}).values.tolist() == [1, 0]
    np.testing.assert_array_equal(agent.outputs(data.observations), before)


@pytest.mark.parametrize("options", [{}, {"pooling": "mean", "weights": "signed", "first_layer": "zplus"}])
def test_each_sobol_draw_equals_a_profile_made_from_scratch(options):
    agent, data = toys.cnn(), toys.images(30)
    found = sensitivity.sobol_sensitivity(agent, data, parse_method({"type": "lrp", **options}), draws=96)
    assert found.sizes["draw"] == 96
    assert 5 <= found["N"].min() < found["N"].max() <= 30
    for draw in (found.isel(draw=index) for index in (0, 17, 95)):
        expected = hprofile.profile(agent, data.select(slice(draw["N"].item())), q=draw["q"].item(), **options)
        np.testing.assert_allclose(draw["h"], expected["h"], rtol=1e-4)


def test_sobol_blames_q_when_all_samples_are_the_same():
    data = toys.images(1).select([0] * 40)
    found = sensitivity.sobol_sensitivity(toys.agent_of(units=40), data, parse_method("lrp"), draws=1536)
    np.testing.assert_allclose(found["ST"].sel(output="h(a)"), [1, 0], atol=0.15)
    assert (found["ST"].sel(output="cost") > 0.1).all()


def test_the_neurons_maps_add_up_to_the_whole_map():
    agent, data = toys.agent_of(nn.Conv2d(2, 3, 3), nn.ReLU()), toys.images(1)
    found = neurons.neuron_relevance(agent, data, parse_method("lrp"), count=10)
    weights = found["weight"].values[found["top"]]
    assert toys.error(np.tensordot(weights, found["saliency"], 1), hprofile.explain(agent, data)[0]) < 1e-5


class ChannelsFirst(nn.Module):
    def forward(self, x):
        return x.permute(0, 3, 1, 2)


def test_the_checks_take_what_a_profile_takes():
    """A network for channel-last images, and a sample that lacks an object."""
    images = np.random.default_rng(0).integers(0, 255, (6, 10, 10, 3), np.uint8)
    labels = np.zeros_like(images)
    labels[:, :3], labels[1:, 7:] = 1, 2
    data = hprofile.LabeledDataset(images, labels, ["a", "b"])
    agent = hprofile.Agent(
        nn.Sequential(ChannelsFirst(), nn.Conv2d(3, 2, 3), nn.ReLU(), nn.Flatten()), nn.Linear(128, 2)
    )
    lrp = parse_method({"type": "lrp", "pooling": "mean"})
    draw = sensitivity.sobol_sensitivity(agent, data, lrp, draws=48).isel(draw=0)
    expected = hprofile.profile(agent, data.select(slice(draw["N"].item())), pooling="mean", q=draw["q"].item())
    np.testing.assert_allclose(draw["h"], expected["h"], rtol=1e-4, equal_nan=False)
