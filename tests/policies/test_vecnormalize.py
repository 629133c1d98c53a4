"""Finding and applying the VecNormalize statistics of a zip or a live model."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from gymnasium.spaces import Box
from stable_baselines3 import A2C, DQN
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import hprofile
from hprofile import HProfileError, load_agent
from hprofile.importing import zips
from hprofile.policies.sb3.vecnormalize import beside
from sb3_models import IMAGE, MIXED, VECTOR, assert_same, labeled, model_of, rewrite, samples, saved


@pytest.mark.parametrize(
    ("policy", "space", "wrapper", "options"),
    [
        ("Mlp", Box(100, 101, (5,)), {"clip_obs": 1.2}, {}),
        ("Mlp", VECTOR, {"norm_obs": False}, {}),
        ("Cnn", IMAGE, {}, {"normalize_images": False}),
        ("MultiInput", MIXED, {"norm_obs_keys": ["z"]}, {}),
    ],
)
def test_vecnormalize_is_applied_and_never_skipped(policy, space, wrapper, options, tmp_path):
    model = model_of(A2C, policy, space, wrap=lambda env: VecNormalize(env, **wrapper), **options)
    live, observations, path = load_agent(model), samples(space), tmp_path / "rl_model_11_steps.zip"
    model.learn(10)
    assert_same(live, model, observations)
    callback = CheckpointCallback(1, tmp_path, save_vecnormalize=True)
    callback.init_callback(model)
    model.num_timesteps = 11
    callback.on_step()
    agent = load_agent(path)
    assert_same(agent, model, observations)
    h = [hprofile.profile(one, labeled(observations), alpha=2)["h"] for one in (agent, live)]
    assert np.isfinite(h[0]).all()
    np.testing.assert_allclose(*h, 1e-4)


@pytest.fixture(scope="module")
def normalised(tmp_path_factory):
    folder, model = tmp_path_factory.mktemp("normalised"), model_of(A2C, wrap=VecNormalize).learn(10)
    model.get_env().save(folder / "statistics")
    return model, saved(model, folder), folder / "statistics"


def laid_out(normalised, folder, zip_name, *names):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(normalised[2], folder / name)
    return shutil.copy(normalised[1], folder / zip_name)


@pytest.mark.parametrize(
    "names",
    [
        ("Walker-v4.zip", "Walker-v4/vecnormalize.pkl", "other/vecnormalize.pkl"),
        ("best_model.zip", "Walker-v4/vecnormalize.pkl"),
        ("rl_model_10_steps.zip", "Walker-v4/vecnormalize.pkl"),
        ("model.zip", "vec_normalize.pkl"),
        ("model.zip", "env.pkl"),
        ("run1.zip", "run1_stats.pkl", "run10_stats.pkl"),
        ("final.zip", "rl_model_vecnormalize_10_steps.pkl", "rl_model_vecnormalize_5_steps.pkl"),
    ],
)
def test_statistics_are_found_beside_a_zip(names, normalised, tmp_path):
    path = laid_out(normalised, tmp_path, *names)
    assert beside(path, 10) == tmp_path / names[1]
    assert_same(load_agent(path), normalised[0], samples(VECTOR))


def test_missing_statistics_are_asked_for(normalised, tmp_path):
    path = laid_out(normalised, tmp_path, "a_10_steps.zip", "b_vecnormalize_10_steps.pkl")
    for source in (path, A2C.load(path, device="cpu")):
        with pytest.raises(HProfileError, match=r"trained under VecNormalize.*vecnormalize=file"):
            load_agent(source)
        assert_same(load_agent(source, vecnormalize=normalised[2]), normalised[0], samples(VECTOR))
        assert load_agent(source, vecnormalize=False).preprocess.normalization is None
    laid_out(normalised, tmp_path, path.name, "a_vecnormalize_5_steps.pkl")
    with pytest.raises(HProfileError, match="none is clearly its own"):
        load_agent(path)
    (tmp_path / "a_vecnormalize_10_steps.pkl").write_bytes(normalised[2].read_bytes()[:300])
    with pytest.raises(HProfileError, match="damaged, or not a VecNormalize"):
        load_agent(path)


def trained(kind, seed=0, steps=60, wrap=VecNormalize):
    options = {"buffer_size": 100, "learning_starts": 1000} if kind is DQN else {}
    return kind("MlpPolicy", wrap(make_vec_env("CartPole-v1", 2, seed)), seed=seed, **options).learn(steps)


@pytest.mark.parametrize("kind", [A2C, DQN])
def test_only_an_agents_own_statistics_are_taken_unasked(kind, tmp_path):
    model, file = trained(kind), tmp_path / "vec_normalize.pkl"
    path = saved(model, tmp_path)
    with pytest.raises(HProfileError, match="trained under VecNormalize"):
        hprofile.score(path, "CartPole-v1", 2)
    model.get_env().save(file)
    assert_same(load_agent(path), model, np.float32([[0.1, 0.2, -0.1, 0.3]]))
    trained(kind, seed=7).get_env().save(file)
    with pytest.raises(HProfileError, match="do not give the last observation that it saw"):
        load_agent(path)
    assert load_agent(path, vecnormalize=file).preprocess.normalization is not None
    rewrite(path, data=json.dumps(zips.description(path) | {"num_timesteps": 50_000}))
    with pytest.raises(HProfileError, match=r"of about step 6. and not 50,000"):
        load_agent(path)


def test_an_agent_that_had_no_statistics_gets_none(normalised, tmp_path):
    path = saved(model_of(A2C).learn(10), tmp_path)
    laid_out(normalised, tmp_path, "other.zip", "vec_normalize.pkl")
    assert load_agent(path).preprocess.normalization is None
    with pytest.raises(HProfileError, match="was not trained on normalised observations"):
        load_agent(path, vecnormalize=normalised[2])
    plain = saved(trained(DQN, wrap=lambda env: env), tmp_path / "..", f"{tmp_path.name}.zip")
    assert len(hprofile.score(plain, "CartPole-v1", 2)) == 2


def test_no_code_in_the_statistics_is_run(normalised, tmp_path):
    class Touching:
        def __reduce__(self):
            return Path.touch, (tmp_path / "touched",)

    path = laid_out(normalised, tmp_path, "model.zip")
    (tmp_path / "vec_normalize.pkl").write_bytes(pickle.dumps(Touching()))
    with pytest.raises(HProfileError, match="not a VecNormalize file"):
        load_agent(path)
    assert not (tmp_path / "touched").exists()
