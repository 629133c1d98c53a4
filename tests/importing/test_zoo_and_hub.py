"""RL Zoo's folders, and the Hub. The Hub's own client is run offline on a cache that the test fills."""

import importlib.metadata
from collections import OrderedDict
from pathlib import Path

import huggingface_hub
import pytest
import yaml
from huggingface_hub import constants
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecFrameStack

import hprofile
from hprofile import HProfileError, environments, hub
from hprofile.config.environments import parse_environment
from hprofile.importing.discovery import candidates

COMMIT, OLDER = "a" * 40, "b" * 40


def zoo_folder(folder, env="CartPole-v1", env_kwargs=None, packages=(), **settings):
    """Write the two files as RL Zoo does."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, values in (
        ("args", {"algo": "ppo", "env": env, "env_kwargs": env_kwargs, "gym_packages": list(packages)}),
        ("config", settings),
    ):
        (folder / f"{name}.yml").write_text(yaml.dump(OrderedDict(sorted(values.items()))))
    return folder


def test_a_folder_gives_its_wrappers_options_and_stack(tmp_path):
    wrappers = [{"gymnasium.wrappers.TimeLimit": {"max_episode_steps": 3}}]
    run = tmp_path / "CartPole-v1_1"
    zoo_folder(run / "CartPole-v1", env_kwargs={"sutton_barto_reward": True}, frame_stack=2, env_wrapper=wrappers)
    model = PPO("MlpPolicy", VecFrameStack(make_vec_env("CartPole-v1"), 2))
    assert parse_environment(str(run)).found.shapes == {"": (8,)}
    assert hprofile.score(model, run, episodes=2)["score"].tolist() == [0, 0]  # three steps that pay nothing


def test_its_atari_wrapper_is_the_built_in_pipeline(tmp_path):
    wrapper = ["stable_baselines3.common.atari_wrappers.AtariWrapper"]
    settings = parse_environment(str(zoo_folder(tmp_path, "PongNoFrameskip-v4", env_wrapper=wrapper, frame_stack=4)))
    assert settings.has_built_in_labels and settings.found.shapes == {"": (4, 84, 84)}


def test_a_v5_id_is_skipped_twice_as_it_was_in_training(tmp_path):
    wrapper = ["stable_baselines3.common.atari_wrappers.AtariWrapper"]
    env = environments.make(
        parse_environment(str(zoo_folder(tmp_path, "ALE/Pong-v5", env_wrapper=wrapper, frame_stack=4)))
    )
    env.reset(seed=0)
    before = env.unwrapped.ale.getFrameNumber()
    env.step(0)
    assert env.unwrapped.ale.getFrameNumber() - before == 16 and not env.doubt


@pytest.mark.parametrize(("retired", "current"), [("Pendulum-v0", "Pendulum-v1"), ("Hopper-v3", "Hopper-v4")])
def test_a_retired_id_is_replaced_and_the_settings_stay(retired, current, tmp_path):
    folder = str(zoo_folder(tmp_path, retired, env_wrapper="utils.wrappers.TimeFeatureWrapper"))
    with pytest.warns(hprofile.HProfileWarning, match=f"play {current}"):
        settings = parse_environment(folder)
    assert settings.id == current and len(settings.wrappers) == 1
    assert parse_environment({"id": "CartPole-v1", "zoo": folder}).found.shapes == {"": (5,)}


def test_a_real_folder_needs_no_argument():
    folder = Path(__file__).parents[3] / "shared/data/zoo/ppo/Hopper-v3_1"
    if not folder.exists():
        pytest.skip("the RL Zoo run is not beside the checkout")
    with pytest.warns(hprofile.HProfileWarning, match="Hopper-v3 is retired") as caught:
        assert hprofile.score(folder / "Hopper-v3.zip", folder, 3, cores=1)["score"].mean() > 1500
    assert not any("in training" in str(warning.message) for warning in caught)


def test_a_package_is_imported_only_if_it_provides_environments_or_the_user_says_so(tmp_path, monkeypatch):
    code = "import gymnasium\ngymnasium.register('ZooOwn-v0', 'gymnasium.envs.classic_control:CartPoleEnv')\n"
    (tmp_path / "zoo_own.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    folder = str(zoo_folder(tmp_path / "run", "ZooOwn-v0", packages=["zoo_own"], frame_stack=2))
    with pytest.raises(ValueError, match="give zoo_own:ZooOwn-v0 as the id"):
        parse_environment(folder)
    (tmp_path / "zoo_own-1.0.dist-info").mkdir()
    (tmp_path / "zoo_own-1.0.dist-info/METADATA").write_text(
        "Name: zoo_own\nVersion: 1.0\nRequires-Dist: gymnasium>=1\n"
    )
    (tmp_path / "zoo_own-1.0.dist-info/top_level.txt").write_text("zoo_own\n")
    importlib.metadata.MetadataPathFinder().invalidate_caches()
    for _ in range(2):  # the second time its id is registered
        settings = parse_environment(folder)
        assert (settings.id, settings.found.shapes) == ("zoo_own:ZooOwn-v0", {"": (8,)})


def test_a_clone_from_the_hub_is_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("ppo-CartPole-v1", "CartPole-v1"):
        zoo_folder(tmp_path / name, frame_stack=2)
    assert [parse_environment(name).depth for name in ("ppo-CartPole-v1", "CartPole-v1")] == [2, 1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"env_wrapper": "my_wrappers.Mine"}, "code that hprofile does not know"),
        ({"env": "my_games:Mine-v0"}, "plain Gymnasium id"),
        ({"normalize": "{'norm_obs': True}"}, "vecnormalize.pkl is missing"),
        ({"vec_env_wrapper": "x.Y"}, "vec_env_wrapper"),
    ],
)
def test_a_folder_that_cannot_be_followed(settings, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        parse_environment(str(zoo_folder(tmp_path, **settings)))


@pytest.fixture
def models(tmp_path, monkeypatch):
    repository = tmp_path / "models--someone--ppo-cartpole"
    found = {commit: PPO("MlpPolicy", "CartPole-v1", seed=seed) for seed, commit in enumerate((COMMIT, OLDER))}
    for commit, model in found.items():
        folder = zoo_folder(repository / "snapshots" / commit)
        model.num_timesteps = 1000
        model.save(folder / "ppo-CartPole-v1.zip")
        (folder / "train_eval_metrics.zip").write_bytes(b"")
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(COMMIT)
    (repository / "refs/v1").write_text(OLDER)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    hub._download.cache_clear()
    return found


def test_an_address_names_a_repository_a_revision_and_a_file(models):
    x = [[0.1, 0.2, 0.3, 0.4]]
    for ending, commit in {"": COMMIT, "@v1": OLDER, f"@{OLDER}/ppo-CartPole-v1.zip": OLDER}.items():
        agent = hprofile.load_agent(f"hf://someone/ppo-cartpole{ending}")
        assert agent.outputs(x) == pytest.approx(hprofile.load_agent(models[commit]).outputs(x))


def test_a_diagnosis_takes_the_agent_and_its_environment_from_the_hub_and_records_the_revision(models):
    address = "hf://someone/ppo-cartpole@v1"
    found = hprofile.diagnose(address, address, episodes=0, samples=5, methods="lrp")
    assert found.trajectories["algorithm"].values.tolist() == ["ppo-cartpole"]
    assert f"snapshots/{OLDER}/ppo-CartPole-v1.zip" in str(found.trajectories.attrs)


def test_a_name_is_the_zip_and_not_the_folder_of_its_contents(models, tmp_path):
    snapshot = tmp_path / "models--someone--ppo-cartpole/snapshots" / COMMIT
    zoo_folder(snapshot / "ppo-CartPole-v1", frame_stack=2)
    (snapshot / "ppo-CartPole-v1/policy.pth").write_text("unpacked")
    address, x = "hf://someone/ppo-cartpole/ppo-CartPole-v1", [[0.1, 0.2, 0.3, 0.4]]
    assert hprofile.load_agent(address).outputs(x) == pytest.approx(hprofile.load_agent(models[COMMIT]).outputs(x))
    for name in (address, str(snapshot / "ppo-CartPole-v1")):
        assert [found.path for found in candidates(name, own_loader=False)] == [snapshot / "ppo-CartPole-v1.zip"]
    assert parse_environment(address).found.shapes == {"": (8,)}  # as an environment, it is the folder


@pytest.mark.parametrize("error", [RuntimeError("the peer closed the connection"), Exception()])
def test_a_download_that_breaks_off(models, monkeypatch, error):
    def download(repository, allow_patterns, **options):
        assert "name.zip" in allow_patterns
        raise error

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    with pytest.raises(HProfileError, match=r"cannot download hf://someone/ppo-cartpole/name: (the peer|Exception)"):
        hprofile.load_agent("hf://someone/ppo-cartpole/name")


@pytest.mark.parametrize(
    ("address", "message"),
    [("hf://someone", "not of the form"), ("hf://a/b/../c", "not of the form"), ("hf://no/such", "cannot download")],
)
def test_a_bad_address(models, address, message):
    with pytest.raises(HProfileError, match=message):
        hprofile.load_agent(address)
