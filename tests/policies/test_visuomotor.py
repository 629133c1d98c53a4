import numpy as np
import pytest
import torch
from stable_baselines3.common.vec_env import DummyVecEnv

import hprofile
import toys
from hprofile import environments
from hprofile.config.training import Training
from hprofile.training import models
from hprofile.training import train as training

pytest.importorskip("mujoco")

PPO = {"type": "ppo", "network": "visuomotor", "steps": 32, "checkpoints": {"count": 2}, "schedule": "constant"}
PPO |= {"n_envs": 2, "n_steps": 8, "batch_size": 8, "n_epochs": 1, "learning_rate": 5e-5, "decay": {"remaining": 0.8}}
SETTINGS = Training(environment="hprofile/ChoiceReaction-v0", algorithm=PPO | {"mean_init": -0.5}, seed=0)


@pytest.fixture(scope="module")
def model():
    env = DummyVecEnv([lambda: environments.make(SETTINGS.environment)] * 2)
    return models.build_model(SETTINGS.algorithm, env, SETTINGS.generator_seed, "cpu").learn(32)


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    folder = tmp_path_factory.mktemp("arm")
    return hprofile.load_agent(training.train(SETTINGS, folder, folder / "manifest.json", device="cpu").checkpoint(32))


@pytest.fixture(scope="module")
def data(agent):
    return hprofile.collect("hprofile/ChoiceReaction-v0", [agent], samples=3, span=40)


def test_a_checkpoint_holds_the_policys_gaussian(model, agent, data):
    x = model.policy.obs_to_tensor({name: part.copy() for name, part in data.observations.items()})[0]
    with torch.no_grad():
        expected = model.policy.get_distribution(x).distribution
    mean, sigma, _ = agent.forward(data.observations)
    np.testing.assert_allclose(mean, expected.loc, atol=1e-6)
    np.testing.assert_allclose(sigma, expected.scale, rtol=1e-6)
    assert mean.shape == (3, 26) and np.ptp(sigma) > 0
    assert mean.mean() == pytest.approx(-0.5, abs=0.03)


def test_the_network_is_appendix_es(agent):
    shapes = [tuple(weights.shape) for name, weights in agent.features.named_parameters() if name.endswith("weight")]
    assert shapes == [(8, 4, 3, 3), (16, 8, 3, 3), (32, 16, 3, 3), (256, 4800), (128, 44), (256, 385), (256, 256)]
    assert agent.head(torch.full((1, 256), 1e6)).abs().max() == 1


def test_the_rate_is_constant_and_then_falls_to_its_floor(model):
    rates = [model.lr_schedule(remaining) for remaining in (1, 0.8, 0.4, 0)]
    assert rates == pytest.approx([5e-5, 5e-5, (5e-5 + 1e-7) / 2, 1e-7])


@pytest.mark.parametrize("first_layer", ["wsquare", "zplus"])
def test_lrp_across_the_branches_is_zennits_with_alpha_2(agent, data, first_layer):
    ours = hprofile.explain(agent, data, first_layer=first_layer)
    reference = hprofile.explain(agent, data, first_layer=first_layer, alpha=2, engine="zennit")
    for name in data.observations:
        assert toys.error(ours[name], reference[name]) < 1e-4


@pytest.mark.parametrize("method", ["lrp", "gradient"])
def test_a_modalitys_h_is_the_sum_of_its_map(agent, data, method):
    maps, grouped = hprofile.explain(agent, data, method), hprofile.by_group(hprofile.profile(agent, data, method))
    assert grouped["object"].values.tolist() == ["vision", "proprioception", "state"]
    expected = np.array([maps[name].sum() / len(data) for name in grouped["object"].values])
    np.testing.assert_allclose(grouped["h"], expected, rtol=1e-3, atol=1e-6)
    np.testing.assert_allclose(grouped["share"], abs(expected) / abs(expected).sum(), atol=1e-4)
    assert grouped["background"] == 0
