"""What the agent sees: SB3's observations, exact labels on them, and repainting."""

import numpy as np
import pytest
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack

import toys
from hprofile import environments
from hprofile.config.environments import parse_environment
from hprofile.environments.frames import resized_masks
from hprofile.interventions import Hide, Recolour
from hprofile.interventions.background import surrounding_colour
from hprofile.registry import ENVIRONMENTS

IDS = [name for name in ENVIRONMENTS.entries if "Pong" in name or "NoFrameskip" in name]
MAGENTA = (255, 0, 255)


def play(steps, *envs, seed=0):
    """Give the environments the same seed and actions, and yield their observations and rewards."""
    rng = np.random.default_rng(seed)
    for env in envs:
        env.reset(seed=seed)
    for _ in range(steps):
        action = rng.integers(envs[0].action_space.n)
        observations, rewards, terminated, truncated, _ = zip(*(env.step(action) for env in envs), strict=True)
        assert len(set(terminated)) == 1
        yield observations, rewards
        if terminated[0] or truncated[0]:
            for env in envs:
                env.reset()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in IDS),
        ("hprofile/DualPong-v0", {"background": "#2050c0", "serve_spread": 70, "max_frames": 333}),
    ],
)
def test_observations_equal_sb3s_bit_for_bit(name, options):
    ours = DummyVecEnv([lambda: environments.make(parse_environment({"id": name, **options}))])
    ours.seed(5)
    theirs = VecFrameStack(make_atari_env(name, seed=5, env_kwargs=options), 4)
    assert np.array_equal(ours.reset(), theirs.reset().transpose(0, 3, 1, 2))
    scores = []
    for action in np.random.default_rng(0).integers(ours.action_space.n, size=(1100, 1)):
        (observation, reward, done, info), expected = ours.step(action), theirs.step(action)
        assert np.array_equal(observation, expected[0].transpose(0, 3, 1, 2))
        assert (reward, done) == expected[1:3]
        if done[0]:
            assert np.array_equal(
                info[0]["terminal_observation"], expected[3][0]["terminal_observation"].transpose(2, 0, 1)
            )
        if "episode" in expected[3][0]:
            scores.append(expected[3][0]["episode"]["r"])
    assert scores and scores == [outcome.episode_return for outcome in ours.envs[0].raw.finished]


@pytest.mark.parametrize("size", [84, 50, 37])
def test_a_resized_pixel_belongs_to_each_object_that_overlaps_it(size):
    rng = np.random.default_rng(0)
    masks = {name: rng.random((210, 160)) < 0.03 for name in "ab"}
    # Whether source pixel j overlaps resized pixel i, in whole numbers.
    i = np.arange(size)[:, None]
    rows, columns = ((np.arange(n) * size < (i + 1) * n) & ((np.arange(n) + 1) * size > i * n) for n in (210, 160))
    expected = [rows @ mask @ columns.T for mask in masks.values()]
    assert np.array_equal(resized_masks(masks, "ab", (size, size)), expected)


@pytest.mark.parametrize("name", IDS)
def test_labels_are_where_an_object_shows_in_the_stack(name):
    """Painted black and then white, an object changes exactly the pixels that it contributes to."""
    settings = parse_environment(name)
    plain = environments.make(settings, staged=True)
    painted = [
        toys.altered(settings, [Recolour(settings.paintable, (0, 0, 0)), Recolour(objects, (255, 255, 255))], True)
        for objects in ([], *([each] for each in settings.objects))
    ]
    shown = np.zeros(len(settings.objects), bool)
    for (_, black, *white), rewards in play(170, plain, *painted):
        masks, changed = plain.masks(), np.array(white) != black
        assert len(set(rewards)) == 1
        assert not (changed & ~masks).any()
        # A corner that covers 1/200 of a pixel can round away.
        assert (masks & ~changed).sum() <= 0.02 * masks.sum()
        shown |= changed.any(axis=(1, 2, 3))
    assert shown.all()


def test_repainting_changes_the_named_pixels_and_not_the_game():
    settings = parse_environment("BreakoutNoFrameskip-v4")
    plain = environments.make(settings)
    edited = toys.altered(settings, [Recolour(["score", "top_wall"], MAGENTA), Hide(["bricks"])])
    for _ in play(200, plain, edited):
        assert np.array_equal(plain.unwrapped.ale.getRAM(), edited.unwrapped.ale.getRAM())
        masks, expected = plain.raw.screens[-1].masks, plain.raw.screens[-1].picture()
        expected[masks["score"] | masks["top_wall"]], expected[masks["bricks"]] = MAGENTA, 0
        assert np.array_equal(edited.raw.screens[-1].picture(), expected)


def test_a_hidden_object_gives_way_to_its_own_background():
    settings = parse_environment("MsPacmanNoFrameskip-v4")
    env = toys.altered(settings, [Hide(["agent", "score"])])
    for _ in play(120, env):
        masks, picture = env.raw.screens[-1].masks, env.raw.screens[-1].picture()
        assert (picture[masks["score"]] == 0).all()
        assert (picture[masks["agent"]] == (0, 28, 136)).all()


def test_a_ball_in_a_corner_gives_way_to_the_court_and_not_the_wall():
    image, ball = np.zeros((40, 40)), np.zeros((40, 40), bool)
    image[:5], image[:, :5], ball[5:7, 5:7] = 0.5, 0.5, True
    assert surrounding_colour(image, ball, ball) == 0


def test_surrounding_colour_when_all_is_labeled():
    everything = np.ones((4, 4), bool)
    assert surrounding_colour(np.full((4, 4), 0.5), everything, everything) == 0


def test_only_collection_stages_a_game():
    settings = parse_environment("MsPacmanNoFrameskip-v4")
    normal, staged = environments.make(settings), environments.make(settings, staged=True)
    for env, expected in ((normal, False), (staged, True)):
        assert any(env.masks()[settings.objects.index("fruit")].any() for _ in play(110, env)) == expected
        assert bool(env.staging) == expected
