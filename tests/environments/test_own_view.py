"""An agent's own preprocessing: it gets what it would get without hprofile, and labels and edits follow."""

import functools

import cv2
import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common import atari_wrappers
from torch import nn

import hprofile
import own_games
import toys
from hprofile import HProfileError
from hprofile.config.custom import without_labels
from hprofile.config.environments import parse_environment
from hprofile.interventions import Hide
from hprofile.rollout.independence import Reuse
from hprofile.rollout.pool import EnvPool

PONG, BREAKOUT = "ALE/Pong-v5", "ALE/Breakout-v5"
GYMNASIUMS = [{gym.wrappers.AtariPreprocessing: {}}, {"gymnasium.wrappers:FrameStackObservation": {"stack_size": 2}}]
CATCH = {"factory": own_games.Catch, "objects": {"ball": "#ff0000", "paddle": "#00ff00"}}


def played(entry, steps=30, repaint=(), seed=1):
    env = toys.altered(parse_environment(entry), repaint) if isinstance(entry, dict) else entry
    observation, _ = env.reset(seed=seed)
    for step in range(steps):
        observation, *_ = env.step(step // 4 % 3)
    return env, observation


def idle(shape, actions):
    return hprofile.Agent(nn.Flatten(), nn.Linear(int(np.prod(shape)), actions))


def scrambled(screen):
    return screen[20:, ::-1, 1].reshape(160, 190)


def stretched(screen):
    grey = cv2.resize(screen[34:194].mean(axis=2), (80, 80), interpolation=cv2.INTER_AREA)
    return (grey - grey.min()) / np.ptp(grey)


def cleanrl_env(name="PongNoFrameskip-v4"):
    env = atari_wrappers.MaxAndSkipEnv(atari_wrappers.NoopResetEnv(gym.make(name)))
    env = atari_wrappers.ClipRewardEnv(atari_wrappers.FireResetEnv(atari_wrappers.EpisodicLifeEnv(env)))
    env = gym.wrappers.GrayscaleObservation(gym.wrappers.ResizeObservation(env, (84, 84)))
    return gym.wrappers.FrameStackObservation(env, 4)


@pytest.mark.parametrize(("max_pool", "order"), [(True, "oldest_first"), (False, "newest_first")])
def test_the_pipeline_against_the_bare_emulator(max_pool, order):
    _, found = played(hprofile.atari(PONG, scrambled, 3, max_pool, 2, order, noops=0))
    bare = gym.make(PONG, frameskip=1, repeat_action_probability=0)
    bare.reset(seed=1)
    screens = [bare.step(frame // 12 % 3)[0] for frame in range(90)]
    frames = [scrambled(np.maximum(screens[i], screens[i - 1]) if max_pool else screens[i]) for i in (-4, -1)]
    np.testing.assert_array_equal(found, frames[:: 1 if order == "oldest_first" else -1])


def test_a_range_of_skips_leaves_its_end_out_and_the_ids_own_skip_is_gone():
    env, _ = played(hprofile.atari(PONG, skip=(2, 5), sticky=0.25, full_actions=True), 0)
    frames = [env.step(0)[4]["episode_frame_number"] for _ in range(60)]
    assert set(np.diff(frames)) == {2, 3, 4} and env.action_space.n == 18
    assert env.unwrapped.ale.getFloat("repeat_action_probability") == 0.25


def test_labels_follow_a_crop_a_flip_and_a_reshape_exactly():
    env, _ = played(hprofile.atari(PONG, scrambled, max_pool=False, stack=1))
    on_screen = env.raw.screens[-1].masks
    for label, name in enumerate(env.objects, 1):
        np.testing.assert_array_equal(env.labels()[0] == label, scrambled(np.dstack([on_screen[name]] * 3)))
    assert on_screen["ball"].any()


def test_a_frame_that_is_stretched_to_its_extremes_and_loses_the_scores():
    entry = hprofile.atari(PONG, stretched, stack=1)
    assert parse_environment(entry).found.cropped == ("score", "opponent_score")
    data = hprofile.collect(entry, idle((80, 80), 6), samples=3, span=80, strict=True)
    assert data.observations.dtype == np.float32
    assert (data.areas[:, 1:4] > 0).all() and (data.areas[:, 1:4] < 80).all()


ENTRIES = {
    "frame": hprofile.atari(PONG, lambda screen: cv2.resize(screen, (60, 70), interpolation=cv2.INTER_AREA), stack=2),
    "gymnasium": {"id": PONG, "options": {"frameskip": 1}, "wrappers": GYMNASIUMS},
    "factory": {"factory": cleanrl_env},
    "sticky, 18 actions": {"id": PONG, "options": {"frameskip": 1, "full_action_space": True}},
}


@pytest.mark.parametrize("entry", ENTRIES.values(), ids=ENTRIES)
def test_hiding_changes_what_is_labeled_and_nothing_else(entry):
    env, whole = played(entry)
    labels = env.labels()
    assert labels.shape == whole.shape
    for name in ("ball", "paddle"):
        changed, own = played(entry, repaint=[Hide([name])])[1] != whole, labels == env.objects.index(name) + 1
        assert changed.any() and not (changed & (labels == 0)).any()
        assert own.sum() < 3 * changed.sum()


def test_wrappers_give_what_they_give_without_hprofile():
    bare = gym.wrappers.FrameStackObservation(gym.wrappers.AtariPreprocessing(gym.make(PONG, frameskip=1)), 2)
    np.testing.assert_array_equal(played(ENTRIES["gymnasium"])[1], played(bare)[1])
    np.testing.assert_array_equal(played(ENTRIES["factory"])[1], played(cleanrl_env())[1])


def test_a_score_is_that_of_the_whole_game_under_clipping_and_lost_lives():
    name, agent = "SpaceInvadersNoFrameskip-v4", idle((4, 84, 84), 6)
    settings = parse_environment({"factory": functools.partial(cleanrl_env, name)})
    (score,), (cut_off,) = toys.played(agent, settings, 1, 3000)
    assert score % 5 == 0 and score >= 20 and not cut_off
    assert EnvPool(settings).reuse is Reuse.FREELY  # a seeded reset starts anew, whatever lives are left


def test_labels_are_carried_through_the_wrappers_of_any_game():
    turned = functools.partial(gym.wrappers.TransformObservation, func=lambda x: x[::-1, :, 0], observation_space=None)
    entry = CATCH | {"wrappers": [{gym.wrappers.DtypeObservation: {"dtype": np.uint8}}], "frame_stack": 2}
    env, observation = played(entry, 5)
    assert observation.shape == (6, 40, 48) and parse_environment(entry).shown_channels == (3, 4, 5)
    space = gym.spaces.Box(0, 255, (40, 48), np.uint8)
    env, observation = played(CATCH | {"wrappers": [{turned: {"observation_space": space}}]}, 5)
    np.testing.assert_array_equal(env.labels()[0] == 1, env.unwrapped.masks()["ball"][::-1])


def test_wrappers_of_vectors_come_before_the_objects():
    entry = {"id": "CartPole-v1", "wrappers": ["gymnasium.wrappers.TimeAwareObservation"]}
    assert len(parse_environment(entry).objects) == 5


def test_settings_are_recorded_and_read_back():
    for entry in (hprofile.atari(PONG, skip=(2, 5)), {"id": "PongNoFrameskip-v4", "wrappers": GYMNASIUMS}):
        settings = parse_environment(entry)
        assert parse_environment(settings.plain()).plain() == settings.plain()
        assert without_labels(settings.plain()) != {"id": settings.id}
    one, other = (without_labels(parse_environment(hprofile.atari(PONG, skip=skip)).plain()) for skip in (3, 4))
    assert one != other


def test_a_bare_v5_id_gets_the_labels_and_is_not_skipped_twice():
    env, observation = played({"id": BREAKOUT}, 1)
    assert env.objects == ("ball", "paddle", "bricks", "score") and observation.shape == (4, 84, 84)
    assert np.diff([env.step(0)[4]["episode_frame_number"] for _ in range(2)]) == 4


class UpOrDown(gym.ActionWrapper):
    def __init__(self, env):
        super().__init__(env)
        self.action_space = gym.spaces.Discrete(2)

    def action(self, action):
        return action + 2


def test_wrappers_under_a_frame_function_change_the_actions_and_nothing_else():
    def returns(action, actions, **keys):
        entry = hprofile.atari(PONG, lambda screen: screen[::10, ::10, 0], stack=1, **keys)
        return hprofile.score(toys.always(action, actions), entry, 2, max_steps=150, cores=1)["score"].tolist()

    scaled = functools.partial(gym.wrappers.TransformReward, func=lambda reward: reward / 10)
    assert returns(1, 2, wrappers=[UpOrDown, scaled]) == returns(3, 6) != [0, 0]
    limited = hprofile.atari(PONG, wrappers=[{"gymnasium.wrappers.TimeLimit": {"max_episode_steps": 150}}])
    short = hprofile.score(toys.always(3, 6), limited, 2, cores=1)
    assert short["score"].tolist() == returns(3, 6) and short["cut_off"].all()


class Shaky(gym.ActionWrapper):
    def action(self, action):
        return np.random.default_rng().integers(3)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (hprofile.atari(PONG, lambda screen: screen.ravel()), "must give an image"),
        (hprofile.atari(PONG, lambda screen: screen[..., 0] - screen.mean()), "changes nearly all"),
        (hprofile.atari(PONG, lambda screen: np.random.default_rng().random((8, 8))), "two frames for one screen"),
        (hprofile.atari(PONG, lambda screen: screen.missing), "failed.*missing"),
        (hprofile.atari(PONG, wrappers=[gym.wrappers.FlattenObservation]), "the work of `frame`"),
        (hprofile.atari(PONG, frame_stack=2), "'frame_stack' does not go with"),
        (hprofile.atari(PONG, options={"frameskip": 4}), "write 'skip'"),
        (hprofile.atari(PONG, options={"mode": 1}), "change the game"),
        (hprofile.atari("ALE/Boxing-v5"), "needs 'objects': `auto`"),
        (CATCH | {"wrappers": [Shaky]}, "another episode"),
        (CATCH | {"wrappers": [lambda env: None]}, "must return a gymnasium.Env"),
        (CATCH | {"wrappers": [Shaky], "grey": True}, "list all of the preprocessing"),
    ],
)
def test_bad_input(entry, message):
    with pytest.raises(HProfileError, match=message):
        hprofile.collect(entry, idle((1,), 3), samples=2)


@pytest.mark.parametrize("where", ["forward", "preprocess"])
def test_a_second_division_by_255_is_refused(where):
    class Dividing(nn.Module):
        def forward(self, x):
            return x.flatten(1) / 255

    head = nn.Linear(3 * 40 * 48, 3)
    parts = (Dividing(), head) if where == "forward" else (nn.Flatten(), head, None, lambda x: x / 255 - 0.5)
    with pytest.raises(HProfileError, match=r"a second time.*divide_by_255=False"):
        hprofile.score(hprofile.Agent(*parts), own_games.Catch, episodes=1)
    received = []
    head.register_forward_pre_hook(lambda _, x: received.append(float(x[0].max() - x[0].min())))
    hprofile.score(hprofile.Agent(*parts, divide_by_255=False), own_games.Catch, episodes=1, cores=1)
    assert received[-1] == pytest.approx(1)


def shrunk_catch():
    return gym.wrappers.GrayscaleObservation(gym.wrappers.ResizeObservation(own_games.Catch(), (20, 24)))


def test_a_factory_with_its_wrappers_inside_is_the_same_as_a_list_of_them():
    listed = [{"gymnasium.wrappers.ResizeObservation": {"shape": [20, 24]}}, gym.wrappers.GrayscaleObservation]
    labels = played(CATCH | {"wrappers": listed}, 5)[0].labels()
    np.testing.assert_array_equal(played(CATCH | {"factory": shrunk_catch, "on_screen": True}, 5)[0].labels(), labels)
    assert (played({"factory": shrunk_catch, "objects": "auto"}, 5)[0].labels()[labels > 0] > 0).all()
    for strict in (True, False):
        with pytest.raises(HProfileError, match="on_screen: true"):
            hprofile.collect(shrunk_catch, idle((20, 24), 3), 3, objects={"ball": "#ff00ff"}, strict=strict, budget=500)


def test_a_function_can_stand_as_the_id():
    assert parse_environment({"id": "own_games:Catch", "objects": CATCH["objects"]}).factory == "own_games:Catch"
