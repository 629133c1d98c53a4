from collections import Counter

import numpy as np
import pytest

from environments.atari_games.mask_checks import Console, area, box, labelled, within
from hprofile.environments.atari.games.breakout import masks

NOOP, FIRE, RIGHT, LEFT = range(4)
LIVES, PADDLE_X, BALL_X, BALL_Y = 57, 72, 99, 101
SIDE_WALLS = box(0, 32, 8, 164) | box(152, 32, 8, 163)
POINTS = np.array([7, 7, 4, 4, 1, 1])


def follow(ram):
    if ram[BALL_Y] == 0:
        return FIRE if ram[90] % 2 else NOOP
    gap = ram[BALL_X] - ram[PADDLE_X] - 7
    return RIGHT if gap > 4 else LEFT if gap < -4 else NOOP


def check(console, frame, seen):
    """Check one frame, and return the points that its bricks are worth."""
    found, ram = masks(frame), frame.ram.tolist()
    lit = console.picture() != 0
    assert np.array_equal(labelled(found), lit & ~SIDE_WALLS)

    ball = box(ram[BALL_X] - 49, ram[BALL_Y] + 8, 2, 5)
    assert within(found["ball"], ball)
    if 0 < ram[BALL_Y] < 190 and within(ball, box(8, 32, 144, 163) & ~found["bricks"] & ~found["paddle"]):
        assert area(found["ball"]) in (8, 10)
    assert within(found["paddle"], box(8, 189, 144, 4))
    assert area(found["paddle"]) in (48, 64) or found["paddle"][189, 151]
    assert within(found["score"], box(36, 5, 44, 10))
    assert not found["top_wall"][:17, :96].any()

    cells = found["bricks"][57:93, 8:152].reshape(6, 6, 18, 8).sum(axis=(1, 3))
    assert set(cells.flat) <= {0, 48} and cells.sum() == area(found["bricks"])

    seen["above"] += found["ball"][:57].any()
    seen["inside"] += found["ball"][57:93].any()
    seen["left"] += found["ball"][:, 8].any()
    seen["right"] += found["ball"][:, 151].any()
    seen["level with paddle"] += found["ball"][189:193].any()
    seen["narrow"] += area(found["paddle"]) == 48 and not found["paddle"][189, 151]
    return POINTS @ (cells > 0).sum(axis=1)


def test_keys_and_first_frame():
    console = Console("breakout")
    assert list(masks(console.still())) == ["ball", "paddle", "bricks", "score", "top_wall"]
    assert check(console, console.still(), Counter()) == 432


def test_random_play_to_the_end():
    console = Console("breakout")
    while not console.ale.game_over():
        assert check(console, console.step(), Counter()) == 432 - console.score


def test_ball_in_and_above_the_bricks():
    console, seen = Console("breakout"), Counter()
    for t in range(3500):
        console.write({LIVES: 5})
        if t % 500 == 499 and console.ram[BALL_Y]:
            console.write({BALL_Y: 35})
        assert check(console, console.step(follow(console.ram)), seen) == 432 - console.score
    assert min(seen.values()) > 0, seen


def test_second_wall():
    console = Console("breakout")
    while not console.score:  # until then the game keeps rebuilding the wall
        console.step(follow(console.ram))
    # Leave two bricks of the bottom row, with the score that goes with that.
    console.write(dict.fromkeys(range(36), 0) | {12: 0xF0, 76: 0x04, 77: 0x30})
    walls = 1
    for _ in range(3000):
        ram = console.ram
        console.write({LIVES: 5})
        if walls == 1 and 90 < ram[BALL_Y] < 95:
            console.write({BALL_X: 49 + (82 if ram[12] & 0x30 else 90)})
        left = check(console, console.step(follow(ram)), Counter())
        if left == 432:
            walls = 2
        assert left == 432 * walls - console.score
        if console.score > 435:
            break
    assert console.score > 435


@pytest.mark.parametrize("colour", [6, 14])
def test_recoloured_bricks(colour):
    console = Console("breakout")
    for _ in range(400):
        console.write(dict.fromkeys(range(64, 70), colour))
        assert check(console, console.step(follow(console.ram)), Counter()) == 432 - console.score
