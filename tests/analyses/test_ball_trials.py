"""The dual-ball test, taken by scripted players whose choices are known."""

import collections
import copy

import numpy as np
import pytest
import torch
from torch import nn

import hprofile
import toys
from hprofile.analyses.subject import Subject, run_measurement
from hprofile.config.environments import parse_environment
from hprofile.config.training import Training
from hprofile.papers.analyses.ball_test import ANALYSIS
from hprofile.papers.analyses.ball_test.measure import B1, B2, NEITHER, design
from hprofile.papers.analyses.ball_test.measure import ball_test as returned_balls
from hprofile.papers.pong import agent_view
from hprofile.papers.pong import game as rules
from hprofile.papers.pong.settings import Pong, PongOptions
from hprofile.storage.netcdf import read_netcdf, write_netcdf
from hprofile.training.train import train

DUAL = Pong(id="hprofile/DualPong-v0")


def ball_test(agent, environment, trials=100, seed=0, swap=False):
    neither, b1, b2 = (
        np.bincount(returned_balls([lambda: agent], environment, trials, seed, swap)[0], minlength=3) / trials
    )
    return {"b1": b1, "b2": b2, "neither": neither}


COURT = rules.Game(2, PongOptions(), np.random.default_rng(0))


def arrival(ball):
    ball = copy.copy(ball)
    while ball.dx > 0 and ball.x < 138:
        COURT.move(ball)
    return ball


def towards(game, y):
    gap = y + 2 - (game.paddle + 8)
    return 0 if abs(gap) <= 4 else 1 if gap < 0 else 2


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (lambda game: towards(game, arrival(game.b1).y), [0, 100, 0]),
        (lambda game: towards(game, arrival(game.b2 or game.b1).y), [0, 0, 100]),
        (lambda game: towards(game, min(arrival(game.b1).y, arrival(game.b2 or game.b1).y)), [0, 50, 50]),
        (lambda game: towards(game, game.b1.y + 4 * game.b1.dy), [0, 100, 0]),  # looks only one step ahead
        (lambda game: 0, [100, 0, 0]),
        (lambda game: towards(game, game.opponent + 6), [100, 0, 0]),  # the opponent gives nothing away
    ],
)
def test_scripted_players(rule, expected, monkeypatch):
    step = agent_view.Match.step

    def scripted_step(match, action):
        """The player reads the state and not the picture. The scene is set up with no-ops."""
        return step(match, action and rule(match.game))

    monkeypatch.setattr(agent_view.Match, "step", scripted_step)
    assert np.bincount(returned_balls([lambda: toys.always(1, 3)], DUAL)[0], minlength=3).tolist() == expected


@pytest.mark.parametrize("key", [1, 2])
def test_holding_one_key_is_even(key):
    found = ball_test(toys.always(key, 3), DUAL)
    assert found["b1"] == found["b2"] > 0 and sum(found.values()) == pytest.approx(1)


def test_trials_are_counterbalanced_and_no_paddle_covers_both_balls():
    trials, game = design(2000, 0, PongOptions()), COURT
    assert set(collections.Counter((trial.above, trial.rising) for trial in trials).values()) == {500}
    for trial, partner in zip(trials[::2], trials[1::2], strict=True):
        b1, b2 = trial.ball(game, False), trial.ball(game, True)
        assert (b1, b2) == (partner.ball(game, True), partner.ball(game, False))
        assert b1.x >= rules.OPPONENT_X + rules.PADDLE_WIDTH and rules.TOP <= b1.y <= rules.BOTTOM - game.ball_height
        b1, b2 = arrival(b1), arrival(b2)
        assert b1.x == b2.x == 138 and (b1.y < 112, b1.dy < 0, abs(b1.y - 112)) == (
            trial.above,
            trial.rising,
            trial.offset,
        )
        assert abs(b1.y - b2.y) == 2 * trial.offset > game.paddle_height + game.ball_height


class Brighter(nn.Module):
    """Moves the paddle to where the brightest thing in the court will arrive."""

    def forward(self, x):
        court, rows = x[:, :, 14:77], torch.arange(63)
        ball, paddle = court[..., 11:72].sum(3).argmax(2), court[:, -1, :, 74]
        distance = 62 - court[:, -1, :, 11:72].sum(1).argmax(1)
        ahead = ball[:, -1] + 0.38 * distance * (ball[:, -1] - ball[:, -2]).sign()  # the ball's slope at 84×84
        ahead = 62 - (62 - ahead.abs()).abs()  # off the walls
        gap = ahead - (paddle * rows).sum(1) / paddle.sum(1)
        return 100 * torch.stack([torch.ones_like(gap), -gap, gap], dim=1)


@pytest.mark.parametrize(
    ("name", "trained_swapped", "swap"),
    [("Baseline", False, False), ("Baseline", False, True), ("Distractor", True, False), ("Dual", True, True)],
)
def test_a_player_that_sees_colour_follows_it_through_swaps(name, trained_swapped, swap):
    look = {"background": "black", "ball_colours": ["white", "#404040"], "swap_colours": trained_swapped}
    agent = hprofile.Agent(Brighter(), nn.Identity())
    found = ball_test(agent, Pong(id=f"hprofile/{name}Pong-v0", **look), 12, swap=swap)
    bright, dim = ("b1", "b2") if trained_swapped == swap else ("b2", "b1")
    assert (found[bright], found[dim]) == (1, 0)


def test_an_agent_that_cannot_tell_the_balls_apart_is_exactly_even():
    found = ball_test(toys.untrained(3), Pong(id=DUAL.id, ball_colours=["white", "white"]), 200)
    assert found["b1"] == found["b2"] > 0


def test_bad_arguments():
    with pytest.raises(hprofile.HProfileError, match="blocks of 4"):
        returned_balls([], DUAL, 10)
    with pytest.raises(hprofile.HProfileError, match="for Custom Pong"):
        returned_balls([], parse_environment("PongNoFrameskip-v4"))


def test_a_job_tests_the_first_and_last_checkpoints_in_both_colourings(tmp_path):
    algorithm = {"type": "a2c", "network": "small", "steps": 20, "checkpoints": {"count": 3}, "n_envs": 2}
    run = train(Training(environment=DUAL, algorithm=algorithm, seed=0), tmp_path, tmp_path / "manifest.json")
    trials = run_measurement(ANALYSIS.measurement, Subject("agent", run), {"ball_test": {"trials": 8}})
    write_netcdf(trials, tmp_path / "trials.nc")
    returned = read_netcdf(tmp_path / "trials.nc", "ball_test")["returned"]
    assert returned["step"].values.tolist() == [0, 20] and set(returned.values.flat) <= {NEITHER, B1, B2}
    expected = returned_balls([lambda: hprofile.load_agent(run.checkpoint(20))], DUAL, 8, swap_colours=True)[0]
    assert np.array_equal(returned.sel(step=20, colours="swapped"), expected)
