"""The environments of training against pygame's and the emulator's frames under SB3's wrappers."""

import numpy as np
import pytest
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.vec_env import VecFrameStack

import toys
from hprofile import environments
from hprofile.config.environments import parse_environment
from hprofile.interventions import Hide
from hprofile.papers.pong.settings import Pong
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


def easy_options(rng):
    return random_options(rng) | {
        "serve_from": "far_side" if rng.integers(2) else "centre",
        "independent_serves": bool(rng.integers(2)),
        "opponent_misses": bool(rng.integers(2)),
        "opponent_waits": bool(rng.integers(2)),
        "show_scores": bool(rng.integers(2)),
        "ball_size": rng.integers(1, [9, 17]).tolist(),
        "ball_speed": rng.integers(1, 9, 2).tolist(),
        "paddle_height": int(rng.integers(1, 49)),
        "paddle_speed": int(rng.integers(1, 9)),
    }


@pytest.mark.parametrize("seed", range(10))
def test_it_equals_the_pygame_environment(seed):
    rng, name = np.random.default_rng(seed), IDS[2 - seed % 3]
    options, steps, count = (random_options(rng), 100, 3) if seed else ({}, 650, 2)  # seed 0 plays to 21 points
    options = easy_options(rng) if seed > 6 else options
    ours = vectorised(Pong(id=name, **options), count)
    theirs = VecFrameStack(make_atari_env(name, count, seed, env_kwargs=options), 4)
    ours.seed(seed)
    assert np.array_equal(ours.reset(), theirs.reset().transpose(0, 3, 1, 2))
    ends = []
    for actions in rng.integers(3, size=(steps, count)):
        (observations, rewards, done, infos), expected = ours.step(actions), theirs.step(actions)
        assert np.array_equal(observations, expected[0].transpose(0, 3, 1, 2))
        assert np.array_equal(rewards, expected[1]) and np.array_equal(done, expected[2])
        for info, wanted in zip(infos, expected[3], strict=True):
            if "episode" in wanted:
                assert np.array_equal(info["terminal_observation"], wanted["terminal_observation"].transpose(2, 0, 1))
                assert info["TimeLimit.truncated"] == wanted["TimeLimit.truncated"]
                ends.append(info["TimeLimit.truncated"])
    assert set(ends) == {bool(seed)}


@pytest.mark.parametrize(("seed", "size"), list(enumerate([42, 42, 84, 64, 36, 20, 50, 160, 70, 105])))
def test_the_batch_the_single_env_and_rgb_frames_give_the_same(seed, size):
    rng = np.random.default_rng(seed)
    view = {"colour": bool(seed % 3), "frame_size": size, "frames": int(rng.integers(1, 6))}
    settings = Pong(id=IDS[2 - seed % 3], **easy_options(rng), **view)
    batch, single = vectorised(settings, 1), environments.make(settings)
    plain = toys.altered(settings, [Hide([])])  # which pools, greys and resizes RGB frames
    batch.seed(seed)
    observations, seen = batch.reset(), [env.reset(seed=seed)[0] for env in (single, plain)]
    for action in rng.integers(3, size=40).repeat(3):
        assert np.array_equal(observations[0], seen[0]) and np.array_equal(seen[0], seen[1])
        assert single.labels().shape == seen[0].shape and np.array_equal(single.labels(), plain.labels())
        observations, rewards, done, _ = batch.step(np.array([action]))
        steps = [env.step(action) for env in (single, plain)]
        assert rewards[0] == steps[0][1] == steps[1][1] and done[0] == any(steps[0][2:4]) == any(steps[1][2:4])
        seen = [env.reset()[0] if done[0] else step[0] for env, step in zip((single, plain), steps, strict=True)]
    assert single.raw.finished and single.raw.finished == plain.raw.finished


@pytest.mark.parametrize("game", ["Breakout", "Pong", "SpaceInvaders", "MsPacman"])
def test_atari_games_equal_sb3s(game):
    name = f"{game}NoFrameskip-v4"
    ours, theirs = vectorised(parse_environment(name), 2), VecFrameStack(make_atari_env(name, 2, seed=1), 4)
    ours.seed(1)
    assert np.array_equal(ours.reset(), theirs.reset().transpose(0, 3, 1, 2))
    episodes = 0
    for actions in np.random.default_rng(0).integers(ours.action_space.n, size=(250 if game == "Breakout" else 60, 2)):
        (observations, rewards, done, infos), expected = ours.step(actions), theirs.step(actions)
        assert np.array_equal(observations, expected[0].transpose(0, 3, 1, 2))
        assert np.array_equal(rewards, expected[1]) and np.array_equal(done, expected[2])
        for i in np.flatnonzero(done):
            wanted = expected[3][i]
            assert np.array_equal(infos[i]["terminal_observation"], wanted["terminal_observation"].transpose(2, 0, 1))
            assert infos[i]["TimeLimit.truncated"] == wanted["TimeLimit.truncated"]
            episodes += "episode" in wanted
    assert episodes or game != "Breakout"  # past lost lives, and into a new episode


def test_any_other_environment_is_stepped_as_it_is():
    assert vectorised(parse_environment("CartPole-v1"), 2).reset().shape == (2, 4)
