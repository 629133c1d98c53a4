"""Finding and applying the VecNormalize statistics of a zip or a live model."""

import json
import re
import shutil

import numpy as np
import pytest
from gymnasium.spaces import Box
from stable_baselines3 import A2C
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.vec_env import VecNormalize

import hprofile
from hprofile import HProfileError, HProfileWarning, load_agent
from hprofile.importing import zips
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
    with pytest.raises(HProfileError, match=r"rl_model_vecnormalize_11_steps.pkl.*allow_pickle=True"):
        load_agent(path)
    agent = load_agent(path, allow_pickle=True)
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
    with pytest.raises(HProfileError, match=re.escape(str(tmp_path / names[1]))):
        load_agent(path)
    assert_same(load_agent(path, allow_pickle=True), normalised[0], samples(VECTOR))


def test_doubtful_statistics(normalised, tmp_path):
    path = laid_out(normalised, tmp_path, "a_10_steps.zip", "b_vecnormalize_10_steps.pkl")
    with pytest.warns(HProfileWarning, match="trained under VecNormalize"):
        load_agent(path)
    with pytest.warns(HProfileWarning, match="trained under VecNormalize"):
        load_agent(A2C.load(path, device="cpu"))
    laid_out(normalised, tmp_path, path.name, "a_vecnormalize_5_steps.pkl")
    with pytest.raises(HProfileError, match="none is clearly its own"):
        load_agent(path, allow_pickle=True)
    assert load_agent(path, vecnormalize=False).preprocess.normalization is None
    rewrite(path, data=json.dumps(zips.description(path) | {"num_timesteps": 50_000}))
    with pytest.warns(HProfileWarning, match="of about step 11,"):
        load_agent(path, allow_pickle=True, vecnormalize=normalised[2])
    (tmp_path / "a_vecnormalize_10_steps.pkl").write_bytes(normalised[2].read_bytes()[:300])
    with pytest.raises(HProfileError, match="damaged, or not a VecNormalize"):
        load_agent(path, allow_pickle=True)


def test_another_agents_statistics_are_not_taken_in_silence(normalised, tmp_path):
    laid_out(normalised, tmp_path, "other.zip", "other/vecnormalize.pkl")
    path = saved(model_of(A2C).learn(10), tmp_path)
    assert load_agent(path).preprocess.normalization is None
    laid_out(normalised, tmp_path, "other.zip", "vec_normalize.pkl")
    with pytest.warns(HProfileWarning, match="no sign of VecNormalize"):
        load_agent(path, allow_pickle=True)
