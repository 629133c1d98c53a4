import itertools

import gymnasium as gym
import numpy as np
import pytest
import torch
from captum.attr import IntegratedGradients
from torch import nn

import hprofile
import toys
from hprofile import HProfileError, HProfileWarning
from hprofile.policies.agent import as_input
from hprofile.policies.distributions import Categorical
from hprofile.saliency import integrated_gradients
from plain_agents import layer, one_object_each, reader

SIGNS = np.array(list(itertools.product([-1, 1], repeat=2)) * 3)
OTHER_SIGN = 6 / 11  # of the donors, if all other samples serve


def wandering(count=7):
    """Two squares that move about on a gradient, and that often take each other's places in other samples."""
    rng, labels = np.random.default_rng(0), np.zeros((count, 2, 12, 12), np.uint8)
    for sample, label in itertools.product(labels, (1, 2)):
        y, x = rng.integers(9, size=2)
        sample[:, y : y + 4, x : x + 4] = label
    background = np.broadcast_to(np.arange(12, dtype=np.uint8), labels.shape)
    values = np.where(labels, rng.integers(100, 256, labels.shape), background).astype(np.uint8)
    return hprofile.LabeledDataset(values, labels, ["a", "b"]), background[0]


def test_against_a_loop_over_every_pixel_and_donor():
    (data, background), agent, expected = wandering(), toys.cnn(), np.zeros(3)
    assert not (data.labels > 0).all(axis=0).any()
    for own, donor in itertools.permutations(range(len(data)), 2):
        for label in (1, 2):
            swapped = data.observations[own].copy()
            for place in np.ndindex(swapped.shape):
                ours, theirs = data.labels[own][place], data.labels[donor][place]
                if ours == label or (ours == 0 and theirs == label):
                    swapped[place] = data.observations[donor][place] if theirs in (0, label) else background[place]
            p, q = torch.tensor(agent.outputs(np.stack([data.observations[own], swapped]))).softmax(1)
            expected[label] += (p - q).abs().sum() / 2 / 42
    result = hprofile.profile(agent, data, "swap", floor=0)
    np.testing.assert_allclose([result["background"], *result["h"]], expected, atol=1e-6)


@pytest.mark.parametrize("act", ["sample", "greedy"])
def test_a_cue_that_decides_the_action(act):
    result = hprofile.profile(reader().acting(act), one_object_each(SIGNS), "swap", donors=11)
    np.testing.assert_allclose(result["h"], [OTHER_SIGN, 0])


def test_regret_does_not_count_a_near_tie():
    agent = hprofile.Agent(nn.Identity(), layer([[1e-3, 0], [-1e-3, 0]]), act="greedy")
    found = [
        hprofile.profile(agent, one_object_each(SIGNS), "swap", donors=11, distance=kind, floor=0)["h"][0]
        for kind in ("policy", "regret")
    ]
    np.testing.assert_allclose(found, [OTHER_SIGN, 2e-3 * OTHER_SIGN], rtol=1e-4)


def test_regret_is_of_each_choice():
    space = gym.spaces.MultiDiscrete([2, 2])
    agent = hprofile.Agent(nn.Identity(), layer([[1, 0], [-1, 0], [0, 3], [0, -3]]), act="greedy", action_space=space)
    h = hprofile.profile(agent, one_object_each(SIGNS), "swap", donors=11, distance="regret")["h"]
    np.testing.assert_allclose(h, OTHER_SIGN * np.array([2, 6]), rtol=1e-5)


@pytest.mark.parametrize("act", ["greedy", "sample"])
@pytest.mark.parametrize("scale", [1e-5, 10])
def test_preferences_are_the_same_however_an_agent_acts_and_however_faint(act, scale):
    # The second feature also adds 5 to both outputs, as a state's value does to all Q-values.
    agent = hprofile.Agent(nn.Identity(), layer(scale * np.array([[3, 5 + 1], [-3, 5 - 1]])), act=act)
    result = hprofile.profile(agent, one_object_each(SIGNS), "swap", donors=11, distance="preferences")
    np.testing.assert_allclose(result["h"], scale * OTHER_SIGN * np.array([6, 2]), rtol=1e-4)
    np.testing.assert_allclose(result["share"], [0.75, 0.25], rtol=1e-4)


def test_forbidden_actions_count_for_neither_regret_nor_preferences():
    mask = np.array([[True, True, False]])
    before, after = (Categorical(np.array([logits]), None, mask) for logits in ([1.0, 0, 9], [0.0, 1, 5]))
    assert (before.regret(after), before.preference_change(after)) == (1, 1)


@pytest.mark.parametrize(
    ("space", "expected"),
    [
        (gym.spaces.Box(np.float32([-5, 0]), np.float32([5, 100])), [1 / 2, 1 / 4]),
        (gym.spaces.MultiBinary(2), [1, 1]),
    ],
)
def test_other_kinds_of_action(space, expected):
    agent = hprofile.Agent(nn.Identity(), layer([[50, 0], [0, 50]]), action_space=space)
    h = hprofile.profile(agent, one_object_each(SIGNS), "swap", donors=11)["h"]
    np.testing.assert_allclose(h, OTHER_SIGN * np.array(expected))


def test_a_dataset_knows_the_range_of_its_actions():
    data = hprofile.collect("Pendulum-v1", hprofile.Agent(nn.Identity(), layer([[0, 0, 0]])), 20)
    full_swing = hprofile.Agent(nn.Identity(), layer([[0, 1e6, 0]]))
    assert 0.3 < hprofile.profile(full_swing, data, "swap")["h"][1] < 0.6


def test_noise_is_not_ranked_but_a_weak_preference_is():
    with pytest.warns(HProfileWarning, match="no object moves the policy"):
        faint = hprofile.profile(reader(gain=1e-3), one_object_each(SIGNS), "swap")
    assert faint["share"].isnull().all() and faint["h"][0] > 0 and hprofile.by_group(faint)["share"].isnull().all()
    assert hprofile.profile(reader(gain=0.05), one_object_each(SIGNS), "swap")["share"].values.tolist() == [1, 0]


def test_an_object_that_never_varies_is_flagged():
    with pytest.warns(HProfileWarning, match="b never varies"):
        hprofile.profile(reader(), one_object_each(SIGNS * [1, 0] + [0, 3]), "swap")


def test_an_object_counts_where_it_is_absent():
    values = np.zeros((2, 1, 4, 4), np.uint8)
    values[0, 0, 0, 0] = 255
    agent = hprofile.Agent(nn.Flatten(), layer([[99] + [0] * 15, [0] * 16], [0, 50]))
    assert hprofile.profile(agent, hprofile.LabeledDataset(values, values // 255, ["lamp"]), "swap")["h"] == 1


def test_one_sample_is_refused():
    with pytest.raises(HProfileError, match="at least two"):
        hprofile.profile(reader(), one_object_each(SIGNS[:1]), "swap")


def test_the_public_breakout_agent_depends_on_ball_and_paddle(breakout_agent):
    data = hprofile.collect("BreakoutNoFrameskip-v4", breakout_agent, span=1000, strict=True, unique=True, cores=1)
    share = hprofile.profile(breakout_agent, data, "swap")["share"]
    assert share.sel(object=["ball", "paddle"]).min() > 0.3


@pytest.mark.parametrize("kind", ["mean", "zero", "background"])
def test_integrated_gradients_against_captum_and_by_completeness(kind):
    data, agent = wandering()[0], toys.agent_of(nn.Conv2d(2, 3, 3), nn.Tanh(), activation=nn.Tanh).frozen()
    x, start = as_input(data.observations), integrated_gradients.baseline(data, kind)[None]
    best = torch.tensor(agent.outputs(x)).argmax(1)

    def preference(x):
        outputs = agent.head(agent.features(x))
        return outputs - outputs.mean(1, keepdim=True)

    found = integrated_gradients.attributions(agent, {None: x}, {None: start}, 32)[0][None]
    expected = IntegratedGradients(preference).attribute(x, start, best, n_steps=32)
    assert toys.error(found, expected) < 1e-5
    change = (preference(x) - preference(start))[range(len(x)), best]
    np.testing.assert_allclose(found.sum((1, 2, 3)), change, atol=1e-6)
    maps = hprofile.explain(agent, data, "integrated_gradients", baseline=kind)
    assert toys.error(maps, expected.abs() / expected.abs().sum((1, 2, 3), keepdim=True)) < 1e-4


def input_times_gradient(agent, data):
    x = as_input(data.observations).requires_grad_()
    return torch.autograd.grad(agent.features(x).sum(), x)[0] * x


@pytest.mark.parametrize("method", [input_times_gradient, f"{__file__}:input_times_gradient"])
def test_a_plain_function_is_a_method(method):
    agent = hprofile.Agent(layer([[1, 3]]), layer([[1], [0]]))
    assert hprofile.profile(agent, one_object_each(np.ones((3, 2))), method)["h"].values.tolist() == [1, 3]


def test_a_function_whose_maps_do_not_fit_is_refused():
    with pytest.raises(HProfileError, match="gives maps of shape"):
        hprofile.profile(reader(), one_object_each(SIGNS), lambda agent, data: data.observations[:, :1])
