import gymnasium as gym
import numpy as np
import pytest
import torch
from scipy.special import softmax
from torch import nn

import hprofile
import toys
from hprofile.arrays import map_inputs
from hprofile.policies.interface import Interface


def test_uint8_images_are_divided_by_255_and_nothing_else_is():
    agent = hprofile.Agent(nn.Flatten(), nn.Identity(), preprocess=lambda x: x.sub_(1))
    assert agent.outputs(np.full((1, 1, 1, 1), 255, np.uint8)) == 0
    assert agent.outputs(np.full((1, 1), 255, np.uint8)) == 254
    floats = np.full((1, 1, 1, 1), 3, np.float32)
    assert agent.outputs(floats) == 2 and floats == 3
    wide = np.full((1, 1, 1, 1), 255)
    assert agent.outputs(wide) == 254
    with pytest.raises(hprofile.HProfileError, match="only uint8 is divided"):
        hprofile.profile(agent, hprofile.LabeledDataset(wide, np.ones_like(wide), ["a"]))
    unscaled = hprofile.Agent(nn.Flatten(), nn.Identity(), divide_by_255=False)
    assert unscaled.outputs(np.full((1, 1, 1, 1), 200, np.uint8)) == pytest.approx(200) == unscaled.outputs(wide - 55)


def test_modules_are_evaluated_and_left_as_they_were():
    agent, data = toys.agent_of(nn.Dropout(0.5)), toys.images()
    np.testing.assert_array_equal(agent.outputs(data.observations), agent.outputs(data.observations))
    assert agent.features[0].training


def test_how_agents_act():
    outputs, rng = np.array([0.0, 1, 2]), np.random.default_rng(0)
    for act, expected in (("sample", softmax(outputs)), ("greedy", [0.01 / 3, 0.01 / 3, 0.99 + 0.01 / 3])):
        agent = hprofile.Agent(nn.Identity(), nn.Identity(), act=act)
        counts = np.bincount(agent.distribution(np.tile(outputs, (20_000, 1)))[0].sample([rng] * 20_000))
        np.testing.assert_allclose(counts / 20_000, expected, rtol=0.4 if act == "greedy" else 0.06)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: hprofile.Agent(torch.relu, nn.Identity()), "features must be a torch.nn.Module"),
        (lambda: hprofile.Agent(nn.Identity(), nn.Identity(), act="gredy"), "Did you mean 'greedy'"),
        (lambda: hprofile.Agent(nn.Identity(), nn.Flatten(0)).outputs(np.zeros((2, 3))), r"\(2, actions\)"),
        (lambda: hprofile.load_agent(nn.Identity()), r"hprofile.Agent\(features, head\)"),
        (lambda: hprofile.load_agent("nowhere.safetensors"), "no such file"),
        (lambda: hprofile.Agent(nn.LSTM(3, 4), nn.Linear(4, 2)).outputs(np.zeros((2, 3))), r"features \(LSTM\) is rec"),
    ],
)
def test_bad_input(build, message):
    with pytest.raises(hprofile.HProfileError, match=message):
        build()


def last(array):
    return np.moveaxis(array, 1, 3) if array.ndim == 4 else array


@pytest.mark.filterwarnings("error::hprofile.HProfileWarning")
@pytest.mark.parametrize("method", ["lrp", "gradient", "perturbation", "object"])
@pytest.mark.parametrize("case", ["image", "dict"])
def test_channel_last_floats_give_what_the_standard_form_does(case, method):
    agent, standard = (build() for build in toys.CASES[case])
    given = map_inputs(lambda x: last(x / 255) if x.ndim == 4 else x, standard.observations)
    data = hprofile.LabeledDataset(given, map_inputs(last, standard.labels), standard.objects)
    np.testing.assert_allclose(agent.outputs(given), agent.outputs(standard.observations), 1e-5)
    np.testing.assert_allclose(*(hprofile.profile(agent, d, method)["h"] for d in (data, standard)), 1e-4)
    maps, expected = (hprofile.explain(agent, d, method) for d in (data, standard))
    assert toys.error(toys.flat(maps), toys.flat(map_inputs(lambda part: last(part.values), expected))) < 1e-4


@pytest.mark.filterwarnings("error::hprofile.HProfileWarning")
def test_a_network_written_for_channel_last_images_gets_them():
    plain, standard = toys.cnn(), toys.images()
    agent = hprofile.Agent(plain.features, plain.head, preprocess=lambda x: x.permute(0, 3, 1, 2))
    data = hprofile.LabeledDataset(last(standard.observations), last(standard.labels), standard.objects)
    np.testing.assert_allclose(agent.outputs(last(standard.observations)), plain.outputs(standard.observations), 1e-5)
    np.testing.assert_allclose(hprofile.profile(agent, data)["h"], hprofile.profile(plain, standard)["h"], 1e-4)


def test_a_network_that_runs_on_both_layouts_is_not_guessed_at_in_silence():
    agent, images = toys.agent_of(), toys.images().observations
    with pytest.raises(hprofile.HProfileError, match="channels first or last"):
        agent.outputs(last(images))


def test_a_cleanrl_agent_with_continuous_actions():
    actor_mean = nn.Sequential(nn.Linear(6, 8), nn.Tanh(), nn.Linear(8, 8), nn.Tanh(), nn.Linear(8, 2))
    actor_logstd, data = nn.Parameter(torch.tensor([[-1.0, -2.0]])), toys.vectors()
    agent = hprofile.Agent(actor_mean[:-1], actor_mean[-1], log_std=actor_logstd)
    actor_logstd.data -= 0.5  # as training would
    observations, rngs = data.observations[:1].repeat(4000, axis=0), [np.random.default_rng(0)] * 4000
    actions = (
        agent.for_env(Interface(gym.spaces.Box(-9, 9, (2,))), observations[:1])
        .distribution(observations)[0]
        .sample(rngs)
    )
    np.testing.assert_allclose(np.mean(actions, 0), actor_mean(torch.tensor(observations[0])).detach(), atol=0.02)
    np.testing.assert_allclose(np.std(actions, 0), np.exp([-1.5, -2.5]), 0.05)
    assert hprofile.profile(agent, data)["share"].sum() == pytest.approx(1)
