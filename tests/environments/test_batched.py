"""The batched games against pygame's and the emulator's frames under SB3's wrappers."""

import cv2
import numpy as np
import pytest
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.vec_env import VecFrameStack

from hprofile.config.environments import parse_environment
from hprofile.config.pong import Pong
from hprofile.environments.pong import scene
from hprofile.environments.pong.agent_view import greys
from hprofile.environments.resizing import TileResizer
from hprofile.training.vectorised import vectorised

IDS = ["hprofile/BaselinePong-v0", "hprofile/DistractorPong-v0", "hprofile/DualPong-v0"]


def random_options(rng):
    background, wall, *balls = rng.integers(256, size=(4, 3)).tolist()
    return {
        "background": background,
        "wall_colour": wall,
        "ball_colours": balls,
        "swap_colours": bool(rng.integers(2)),
        "serve_spread": int(rng.integers(71)),
        "opponent_speed": rng.random(),
        "max_frames": int(rng.integers(100, 300)),
    }


def record_labels(env):
    """The list that will hold the labels of each frame that the pygame environment draws."""
    labels, step = [], env.step

    def recorded(action):
        result = step(action)
        labels.append(result[-1]["labels"])
        return result

    env.step = recorded
    return labels


@pytest.mark.parametrize("seed", range(7))
def test_it_equals_the_pygame_environment(seed):
    rng, name = np.random.default_rng(seed), IDS[2 - seed % 3]
    options, steps, count = (random_options(rng), 100, 3) if seed else ({}, 650, 2)  # seed 0 plays to 21 points
    settings = Pong(id=name, **options)
    ours = vectorised(settings, count)
    theirs = VecFrameStack(make_atari_env(name, count, seed, env_kwargs=options | {"labels": True}), 4)
    labels = [record_labels(env.unwrapped) for env in theirs.venv.envs]
    ours.seed(seed)
    assert np.array_equal(ours.reset(), theirs.reset().transpose(0, 3, 1, 2))
    ends = []
    for actions in rng.integers(3, size=(steps, count)):
        (observations, rewards, done, infos), expected = ours.step(actions), theirs.step(actions)
        assert np.array_equal(observations, expected[0].transpose(0, 3, 1, 2))
        assert np.array_equal(rewards, expected[1]) and np.array_equal(done, expected[2])
        for env, frames, info, wanted in zip(ours.envs, labels, infos, expected[3], strict=True):
            if "episode" in wanted:
                assert np.array_equal(info["terminal_observation"], wanted["terminal_observation"].transpose(2, 0, 1))
                assert env.record.finished[-1] == (wanted["episode"]["r"], wanted["TimeLimit.truncated"])
                assert info["TimeLimit.truncated"] == wanted["TimeLimit.truncated"]
                ends.append(info["TimeLimit.truncated"])
            else:
                for masks, frame in zip((snapshot() for snapshot in env.record.snapshots), frames[-2:], strict=True):
                    assert all(np.array_equal(masks[o], frame == i + 1) for i, o in enumerate(settings.objects))
            frames.clear()
    assert set(ends) == {bool(seed)}


@pytest.mark.parametrize("game", ["Breakout", "Pong", "SpaceInvaders", "MsPacman"])
def test_atari_games_equal_sb3s(game):
    name = f"{game}NoFrameskip-v4"
    ours, theirs = vectorised(parse_environment(name), 2), VecFrameStack(make_atari_env(name, 2, seed=1), 4)
    ours.seed(1)
    assert np.array_equal(ours.reset(), theirs.reset().transpose(0, 3, 1, 2))
    games = 0
    for actions in np.random.default_rng(0).integers(ours.action_space.n, size=(250 if game == "Breakout" else 60, 2)):
        (observations, rewards, done, infos), expected = ours.step(actions), theirs.step(actions)
        assert np.array_equal(observations, expected[0].transpose(0, 3, 1, 2))
        assert np.array_equal(rewards, expected[1]) and np.array_equal(done, expected[2])
        for i in np.flatnonzero(done):
            wanted = expected[3][i]
            assert np.array_equal(infos[i]["terminal_observation"], wanted["terminal_observation"].transpose(2, 0, 1))
            assert infos[i]["TimeLimit.truncated"] == wanted["TimeLimit.truncated"]
            games += "episode" in wanted
    assert games or game != "Breakout"  # past lost lives, and into a new game


def test_any_other_environment_is_stepped_as_it_is():
    assert vectorised(parse_environment("CartPole-v1"), 2).reset().shape == (2, 4)


def test_tiles_shrink_as_the_whole_frame_does():
    rng = np.random.default_rng(0)
    for _ in range(5):
        settings = Pong(id=IDS[0], **random_options(rng))
        screens, colours = TileResizer(8, greys(settings)), np.array(scene.palette(settings), np.uint8)
        images = rng.integers(8, size=(2, 8, 210, 160), dtype=np.uint8)
        for _ in range(3):
            for frame, rgb in zip(screens.draw(images[0] * 16 + images[1]), colours[images].max(axis=0), strict=True):
                grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
                assert np.array_equal(frame, cv2.resize(grey, (84, 84), interpolation=cv2.INTER_AREA))
            images.flat[rng.integers(images.size, size=300)] = rng.integers(8, size=300)
