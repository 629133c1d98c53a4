import numpy as np
import pytest
import torch
from scipy.special import softmax
from torch import nn

import hprofile
import toys


def test_uint8_images_are_divided_by_255_and_nothing_else_is():
    agent = hprofile.Agent(nn.Flatten(), nn.Identity(), preprocess=lambda x: x.sub_(1))
    assert agent.outputs(np.full((1, 1, 1, 1), 255, np.uint8)) == 0
    assert agent.outputs(np.full((1, 1), 255, np.uint8)) == 254
    floats = np.full((1, 1, 1, 1), 3, np.float32)
    assert agent.outputs(floats) == 2 and floats == 3
    with pytest.raises(hprofile.HProfileError, match="must be uint8"):
        agent.outputs(np.full((1, 1, 1, 1), 255))


def test_modules_are_evaluated_and_left_as_they_were():
    agent, data = toys.agent_of(nn.Dropout(0.5)), toys.images()
    np.testing.assert_array_equal(agent.outputs(data.observations), agent.outputs(data.observations))
    assert agent.features[0].training


def test_how_agents_act():
    outputs, rng = np.array([0.0, 1, 2]), np.random.default_rng(0)
    for act, expected in (("sample", softmax(outputs)), ("greedy", [0.01 / 3, 0.01 / 3, 0.99 + 0.01 / 3])):
        agent = hprofile.Agent(nn.Identity(), nn.Identity(), act=act)
        counts = np.bincount([agent.choose(outputs, rng) for _ in range(20_000)])
        np.testing.assert_allclose(counts / 20_000, expected, rtol=0.4 if act == "greedy" else 0.06)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: hprofile.Agent(torch.relu, nn.Identity()), "features must be a torch.nn.Module"),
        (lambda: hprofile.Agent(nn.Identity(), nn.Identity(), act="gredy"), "Did you mean 'greedy'"),
        (lambda: hprofile.Agent(nn.Identity(), nn.Flatten(0)).outputs(np.zeros((2, 3))), r"\(2, actions\)"),
        (lambda: hprofile.load_agent(nn.Identity()), r"hprofile.Agent\(features, head\)"),
        (lambda: hprofile.load_agent("nowhere.safetensors"), "no such file"),
    ],
)
def test_bad_input(build, message):
    with pytest.raises(hprofile.HProfileError, match=message):
        build()
