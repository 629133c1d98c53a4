import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import hprofile
from hprofile.config.pong import PongOptions
from hprofile.environments.pong import game as rules
from hprofile.environments.pong.game import Ball, Game

IDS = ["hprofile/BaselinePong-v0", "hprofile/DistractorPong-v0", "hprofile/DualPong-v0"]


def new_game(version, seed=0, **options):
    game = Game(version, PongOptions(**options), np.random.default_rng(seed))
    game.frame = rules.OPENING_PAUSE
    return game


def follow(game):
    """Go to where B1 will arrive, or back to the middle while it moves away."""
    ball = Ball(game.b1.x, game.b1.y, game.b1.dx, game.b1.dy)
    while ball.dx > 0 and ball.x < rules.PADDLE_X - rules.BALL_WIDTH:
        ball.move()
    gap = (ball.y + 2 if ball.dx > 0 else rules.CENTRE_Y) - (game.paddle + 8)
    return 0 if abs(gap) < 2 else 1 if gap < 0 else 2


@pytest.mark.parametrize("name", IDS)
def test_it_is_a_gymnasium_environment(name):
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


def test_a_match_is_cut_off():
    env = gym.make(IDS[0], max_frames=100)
    env.reset(seed=0)
    assert [env.step(0)[2:4] for _ in range(100)] == [(False, False)] * 99 + [(False, True)]


def test_bad_options():
    with pytest.raises(hprofile.HProfileError, match="Did you mean 'background'"):
        gym.make(IDS[0], backround="black")
