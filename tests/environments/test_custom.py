import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common import atari_wrappers
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecTransposeImage
from torch import nn

import hprofile
import own_games
import toys
from hprofile import environments
from hprofile.config.arguments import as_environment as settings
from hprofile.interventions import Hide, Recolour
from hprofile.rollout.screenshots import screenshot
from own_games import BLUE, COLOURS, Catch

CATCH = {"id": "own_games:Catch-v0", "objects": COLOURS}


def played(entry, repaint=(), steps=5):
    env = toys.altered(settings(entry), repaint)
    observation, _ = env.reset(seed=1)
    for _ in range(steps):
        observation, *_ = env.step(0)
    return env, observation


@pytest.mark.parametrize(
    ("entry", "make"),
    [
        ({"id": "CartPole-v1", "frame_stack": 3}, lambda: gym.make("CartPole-v1")),
        (CATCH | {"frame_stack": 2}, Catch),
        (
            CATCH | {"grey": True, "resize": [21, 30], "frame_stack": 4},
            lambda: atari_wrappers.WarpFrame(Catch(), 30, 21),
        ),
        (
            {"id": "BreakoutNoFrameskip-v4", "frame_stack": 1},
            lambda: atari_wrappers.AtariWrapper(gym.make("ale_py:BreakoutNoFrameskip-v4")),
        ),
        (
            {"id": "BoxingNoFrameskip-v4", "atari": True, "frame_stack": 2, "objects": {"me": "#d6d6d6"}},
            lambda: atari_wrappers.AtariWrapper(gym.make("ale_py:BoxingNoFrameskip-v4")),
        ),
    ],
)
def test_the_agent_sees_what_sb3_showed_it_in_training(entry, make):
    ours, theirs = environments.make(settings(entry)), VecFrameStack(DummyVecEnv([make]), entry["frame_stack"])
    theirs = VecTransposeImage(theirs) if len(theirs.observation_space.shape) == 3 else theirs
    theirs.seed(3)
    np.testing.assert_array_equal(ours.reset(seed=3)[0], theirs.reset()[0])
    for action in [1, 0] * 4:
        observation = ours.step(action)[0]
        np.testing.assert_array_equal(observation, theirs.step(np.array([action]))[0][0])
    assert observation in ours.observation_space and ours.labels().shape == observation.shape
    assert ours.labels().any()


def test_feature_groups_and_their_default():
    agent = toys.agent_of(shape=(4,))
    agent.head = nn.Linear(10, 2)
    data = hprofile.collect("CartPole-v1", agent, 12, objects={"pole": [2, 3], "position": 0})
    assert data.objects == ["pole", "position"] and data.labels.tolist() == [[2, 0, 1, 1]] * 12
    data = hprofile.collect(lambda: gym.make("CartPole-v1"), agent, 3)
    assert data.objects == [f"feature_{i}" for i in range(4)] and data.labels[0].tolist() == [1, 2, 3, 4]


def test_options_reach_the_environment_and_continuous_actions_are_found():
    env, _ = played({"id": "CartPole-v1", "options": {"max_episode_steps": 3}}, steps=3)
    assert list(env.raw.finished) == [(3, False, {})]
    assert settings("Pendulum-v1").continuous and not settings("CartPole-v1").continuous


@pytest.mark.parametrize(
    "entry",
    [
        CATCH,
        CATCH | {"options": {"form": "first"}},
        CATCH | {"options": {"form": "float"}},
        CATCH | {"objects": ["ball", "paddle"], "labels": "own_games:by_state"},
        CATCH | {"objects": ["ball", "paddle"], "labels": own_games.by_numbers},
    ],
)
def test_every_way_to_label_gives_the_games_own_masks_in_each_frame(entry):
    env, observation = played(entry | {"frame_stack": 2})
    game = env.unwrapped
    for frame in (slice(3, 6), slice(0, 3)):
        expected = game.masks()["ball"] + 2 * game.masks()["paddle"]
        np.testing.assert_array_equal(env.labels()[frame], [expected] * 3)
        game.ball[0], game.paddle = game.ball[0] - 2, game.paddle + 2
    standard = played(CATCH | {"frame_stack": 2})[1]
    np.testing.assert_allclose(observation, standard / (1 if observation.dtype == np.uint8 else 255), rtol=1e-6)


def test_labels_follow_an_object_through_shrinking():
    entry = CATCH | {"grey": True, "resize": [17, 19], "frame_stack": 2}
    (env, seen), (_, hidden) = played(entry), played(entry, [Recolour(["ball"], (255, 255, 255))])
    np.testing.assert_array_equal(env.labels() == 1, seen != hidden)


def test_regions_and_who_gets_a_shared_pixel():
    env, _ = played(CATCH | {"objects": {"ball": "#ff0000", "bar": {"y": [0, 4]}, "rest": {"x": [0, 48]}}})
    assert np.bincount(env.labels()[0].ravel()).tolist() == [0, 4, 4 * 48, 36 * 48 - 4]
    env, _ = played(CATCH | {"objects": {"near": {"colour": "#fa0505", "tolerance": 5}, "none": "#f90000"}})
    assert (env.labels() == 1).sum() == 12 and list(env.faults()) == ["none was missing"]


@pytest.mark.parametrize(("form", "white"), [("last", 255), ("float", 1)])
def test_recolouring_and_hiding_change_only_the_object(form, white):
    entry = CATCH | {"options": {"form": form}}
    env, plain = played(entry)
    _, edited = played(entry, [Hide(["ball"]), Recolour(["paddle"], (255, 255, 0))])
    labels = env.labels()[0]
    np.testing.assert_array_equal(edited[:, labels == 0], plain[:, labels == 0])
    np.testing.assert_allclose(edited[:, labels == 1].T * (255 / white), [BLUE] * 4, rtol=1e-6)
    np.testing.assert_allclose(edited[:, labels == 2].T * (255 / white), [(255, 255, 0)] * 16, rtol=1e-6)


def test_the_screenshot_is_the_full_frame_with_its_masks():
    shot = screenshot(settings(CATCH | {"grey": True, "resize": [20, 20]}))
    picture, (ball, paddle) = shot["picture"].values, shot["masks"].values
    assert picture[ball].tolist() == [[255, 0, 0]] * 4 and picture[paddle].tolist() == [[0, 255, 0]] * 16


def test_a_factorys_own_stack_is_labeled_frame_by_frame():
    entry = {"factory": "own_games:stacked_elsewhere", "objects": {"ball": {"colour": [54, 54, 54]}}}
    env, observation = played(entry, [Hide(["ball"])])
    assert [np.flatnonzero(frame.any(axis=1)).tolist() for frame in env.labels()] == [[14, 15], [16, 17]]
    assert not (observation == 54).any()


def test_a_dict_of_inputs():
    entry = CATCH | {"options": {"form": "dict"}}
    assert settings(entry | {"objects": None}).objects == ("camera", "state_0", "state_1")
    env, observation = played(entry | {"objects": {"height": {"input": "state", "features": 0}, "ball": "#ff0000"}})
    assert env.labels()["state"].tolist() == [1, 0] and (env.labels()["camera"] == 2).sum() == 12
    assert observation["camera"].shape == (3, 40, 48)


def test_a_ready_dataset_in_either_format(tmp_path):
    data = toys.images()
    data.save(tmp_path / "a.nc")
    np.savez(tmp_path / "a.npz", observations=data.observations, labels=data.labels, objects=data.objects)
    for name in ("a.nc", "a.npz"):
        ready = settings({"dataset": tmp_path / name})
        assert (ready.objects, ready.samples, ready.has_images, ready.playable) == (("a", "b"), 5, True, False)
    with pytest.raises(hprofile.HProfileError, match="cannot be played"):
        environments.make(ready)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("CartPol-v1", "Did you mean: `CartPole`"),
        ("own_games:Catch-v0", "shows pixels, so it needs 'objects'"),
        ("no_such_module:Catch-v0", "cannot import .no_such_module.*No module named"),
        ({"id": "CartPole-v1", "objects": {"a": [4]}}, "objects.a: .* from 0 to 3"),
        ({"id": "CartPole-v1", "objects": {"a": [0, 1], "b": [1]}}, "feature 1 is in a and b"),
        ({"id": "CartPole-v1", "objects": {"a": "#ff0000"}}, "a vector has no colours"),
        ({"id": "CartPole-v1", "options": {"speed": 1}}, "making CartPole-v1 failed.*speed"),
        ({"id": "CartPole-v1", "framestack": 2}, "Did you mean 'frame_stack'"),
        (CATCH | {"objects": {"ball": [255, 0, 0]}}, r"Write \{colour: \[r, g, b\]\}"),
        (CATCH | {"objects": {"bar": {"y": [0, 41]}}}, "objects.bar.y: .* ends at 40"),
        (CATCH | {"atari": True}, "needs an ALE game"),
        (CATCH | {"objects": ["a"], "labels": "own_games:by_state"}, "returned an unknown object 'ball'"),
        (CATCH | {"objects": ["a"], "labels": "own_games:by_stat"}, "Did you mean 'by_state'"),
        (CATCH | {"objects": ["a"], "labels": lambda frame: 1 / 0}, r"test_custom.py, line \d+: ZeroDivisionError"),
        ({"factory": "own_games:stacked_elsewhere", "objects": "ball", "labels": "own_games:by_state"}, "older frames"),
        ({"factory": dict}, "must return a gymnasium.Env"),
        ({"dataset": "nowhere.nc"}, "no such file"),
    ],
)
def test_bad_settings_are_found_before_any_play(entry, message):
    with pytest.raises(hprofile.HProfileError, match=message):
        settings(entry)


@pytest.mark.parametrize(("keys", "frames"), [({}, 1), ({"frame_stack": 2}, 2), ({"grey": True, "frame_stack": 3}, 3)])
def test_a_dataset_records_how_many_frames_its_images_hold(keys, frames):
    env = environments.make(settings(CATCH | keys))
    agent = hprofile.Agent(nn.Flatten(), nn.Linear(np.prod(env.observation_space.shape), env.action_space.n))
    assert hprofile.collect(CATCH | keys, agent, samples=2, span=20).settings["frames"] == frames
