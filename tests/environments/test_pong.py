import gymnasium as gym
import numpy as np
import pygame
import pytest
from gymnasium.utils.env_checker import check_env

import hprofile
from hprofile import environments
from hprofile.papers.pong import game as rules
from hprofile.papers.pong.game import Ball, Game
from hprofile.papers.pong.settings import Pong, PongOptions

IDS = ["hprofile/BaselinePong-v0", "hprofile/DistractorPong-v0", "hprofile/DualPong-v0"]


def new_game(version, seed=0, **options):
    game = Game(version, PongOptions(**options), np.random.default_rng(seed))
    game.frame = rules.OPENING_PAUSE
    return game


def follow(game):
    """Go to where B1 will arrive, or back to the middle while it moves away."""
    ball = Ball(game.b1.x, game.b1.y, game.b1.dx, game.b1.dy)
    while ball.dx > 0 and ball.x < game.meeting_x:
        game.move(ball)
    gap = (ball.y + 2 if ball.dx > 0 else rules.CENTRE_Y) - (game.paddle + 8)
    return 0 if abs(gap) < 2 else 1 if gap < 0 else 2


@pytest.mark.parametrize("name", IDS)
def test_it_is_a_gymnasium_environment(name, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    env = gym.make(f"hprofile:{name}", render_mode="rgb_array")
    check_env(env.unwrapped)
    assert env.unwrapped.objects == hprofile.registry.ENVIRONMENTS[name].objects


@pytest.mark.parametrize("name", IDS)
def test_labels_are_exactly_the_objects_pixels(name):
    env = gym.make(name, labels=True)
    green, orange = (92, 186, 92), (213, 130, 74)
    colours = {"B1": (236, 236, 236), "B2": (255, 255, 0), "paddle": green, "score": green}
    palette = np.array([(144, 72, 17), *(colours.get(each, orange) for each in env.unwrapped.objects)])
    env.reset(seed=0), env.action_space.seed(0)
    rows = np.r_[0:24, 34:194]  # all but the walls
    for _ in range(1000):
        frame, _, over, _, info = env.step(env.action_space.sample())
        assert (frame[rows] == palette[info["labels"][rows]]).all()
        if over:
            env.reset()


@pytest.mark.parametrize("version", range(3))
def test_a_perfect_player_wins_and_an_idle_one_loses(version):
    for player, wins in ((follow, True), (lambda game: 0, False)):
        game = new_game(version)
        while not game.over:
            game.tick(player(game))
        assert (game.score == 21) == wins


def test_serves():
    games = [new_game(2, seed) for seed in range(30)]
    assert all((g.b1.x, g.b1.y, g.b1.dx, g.b1.dy) == (g.b2.x, g.b2.y, g.b2.dx, -g.b2.dy) for g in games)
    assert {(g.b1.x, g.b1.y, g.b1.dx, g.b1.dy) for g in games} == {
        (78, 112, dx, dy) for dx in (-4, 4) for dy in (-2, 2)
    }
    assert {new_game(2, seed, serve_spread=4).b1.y for seed in range(60)} == {108, 110, 112, 114, 116}
    assert new_game(0).b2 is None


@pytest.mark.parametrize("version", range(3))
@pytest.mark.parametrize(
    ("x", "dx", "level", "reward", "returned"),
    [(134, 4, True, 0, True), (134, 4, False, -1, False), (24, -4, True, 0, True), (24, -4, False, 1, False)],
)
def test_b1_in_table_3(version, x, dx, level, reward, returned):
    game = new_game(version, opponent_speed=0)
    game.b1 = ball = Ball(x, game.paddle + (4 if level else 40), dx, 2)
    game.b2 = None
    assert sum(game.tick(0) for _ in range(8)) == reward
    assert (ball.dx == -dx, game.b1 is ball, game.score - game.opponent_score) == (returned, returned, reward)


@pytest.mark.parametrize(
    ("version", "x", "dx", "level", "reward", "turns_at"),
    [
        (1, 134, 4, True, 0, 138),
        (1, 134, 4, False, 0, None),
        (1, 24, -4, True, 0, 20),
        (1, 24, -4, False, 0, 0),
        (2, 134, 4, True, 1, 138),
        (2, 134, 4, False, -1, None),
        (2, 24, -4, True, 0, 0),  # through the opponent, to the back wall
    ],
)
def test_b2_in_table_3(version, x, dx, level, reward, turns_at):
    game = new_game(version, opponent_speed=0)
    b1, game.b2 = game.b1, Ball(x, game.paddle + (4 if level else 40), dx, 2)
    total, turned = 0, None
    for _ in range(8):
        total += game.tick(0)
        if turned is None and game.b2 and game.b2.dx == -dx:
            turned = game.b2.x
    assert (total, turned, game.b2 is None) == (reward, turns_at, turns_at is None)
    assert game.b1 is b1 and game.score == game.opponent_score == 0  # B2 neither scores nor serves


@pytest.mark.parametrize(("version", "name"), [(0, "b1"), (1, "b1"), (2, "b1"), (1, "b2"), (2, "b2")])
@pytest.mark.parametrize(("y", "dy", "path"), [(38, -2, [36, 34, 36, 38]), (186, 2, [188, 190, 188, 186])])
def test_walls_in_table_3(version, name, y, dy, path):
    game, ball = new_game(version), Ball(62, y, 4, dy)
    setattr(game, name, ball)
    assert [(game.tick(0), ball.x, ball.y) for _ in path] == [(0, 66 + 4 * i, y) for i, y in enumerate(path)]


@pytest.mark.parametrize("version", range(3))
def test_a_whole_matchs_rewards_are_table_3s(version):
    """R1 is the points with B1. R2 is B2's returns less its misses, and only version 2 has it."""
    game, total, returns, misses = new_game(version), 0, 0, 0
    for action in np.random.default_rng(0).integers(3, size=2000).repeat(8):
        ball = game.b2
        coming = ball and ball.dx > 0
        total += game.tick(action)
        if coming:
            returns, misses = returns + (ball.dx < 0), misses + (ball.x >= rules.WIDTH)
        if game.over:
            break
    assert game.over and (min(returns, misses) > 0 and returns != misses) == (version > 0)
    assert total == game.score - game.opponent_score + (returns - misses) * (version == 2)


def test_paddles_move_2_pixels_and_the_opponent_follows_b1():
    game = new_game(2, opponent_speed=1)
    for action, move in ((0, 0), (1, -2), (1, -2), (2, 2)):
        before = game.paddle
        game.tick(action)
        assert game.paddle - before == move
    assert game.opponent - game.midway == 3 * game.b1.dy == -3 * game.b2.dy  # a frame behind it


def test_swapped_colours_change_the_balls_and_nothing_else():
    plain, swapped = (gym.make(IDS[2], labels=True, swap_colours=swap) for swap in (False, True))
    plain.reset(seed=0), swapped.reset(seed=0)
    for _ in range(100):
        (frame, *outcome, info), (other, *other_outcome, _) = plain.step(1), swapped.step(1)
        frame[info["labels"] == 1], frame[info["labels"] == 2] = (255, 255, 0), (236, 236, 236)
        assert np.array_equal(frame, other) and outcome == other_outcome
    by_hand = Pong(id=IDS[1], ball_colours=((255, 255, 0), (236, 236, 236)))
    assert Pong(id=IDS[2]).appearance != Pong(id=IDS[2], swap_colours=True).appearance == by_hand.appearance


def test_the_window_shows_each_frame(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    env = gym.make(IDS[2], render_mode="human")
    env.reset(seed=0)
    for _ in range(35):
        frame = env.step(1)[0]
    assert np.array_equal(pygame.surfarray.array3d(pygame.display.get_surface())[::4, ::4].swapaxes(0, 1), frame)
    assert env.render() is None
    env.close()
    assert not pygame.display.get_init()
    monkeypatch.setenv("SDL_VIDEODRIVER", "none such")
    with pytest.raises(hprofile.HProfileError, match="cannot open a window"):
        env.reset()


def test_a_match_is_cut_off():
    env = gym.make(IDS[0], max_frames=100)
    env.reset(seed=0)
    assert [env.step(0)[2:4] for _ in range(100)] == [(False, False)] * 99 + [(False, True)]


def test_bad_options():
    with pytest.raises(hprofile.HProfileError, match="Did you mean 'background'"):
        gym.make(IDS[0], backround="black")


def test_a_ball_that_agents_cannot_see_is_pointed_out():
    with pytest.warns(hprofile.HProfileWarning, match=r"cannot see a moving ball of colour \[0, 0, 0\]"):
        env = environments.make(Pong(id=IDS[1], ball_colours=["white", "black"]))
    env.reset(seed=0)
    for _ in range(10):
        observation, *_ = env.step(0)
    assert set(observation[-1][env.labels()[-1] == env.objects.index("B2") + 1]) == {87}  # the background's grey
