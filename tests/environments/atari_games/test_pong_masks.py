import numpy as np
import pytest

from environments.atari_games.mask_checks import Console, area, box, labelled, within
from hprofile.environments.atari.games.pong import masks

OPPONENT_SCORE, SCORE, BALL_X, BALL_Y = 13, 14, 49, 54
CORNER = box(0, 0, 8, 1)  # always black


def check(console, frame):
    found, picture = masks(frame), console.picture()
    # Every row is one colour but for the sprites, which never fill half of it.
    background = np.sort(picture, axis=1)[:, 80:81]
    assert np.array_equal(labelled(found), (picture != background) & ~CORNER)

    assert within(found["paddle"], box(140, 34, 4, 160)) and area(found["paddle"]) <= 64
    assert within(found["opponent"], box(16, 34, 4, 160)) and area(found["opponent"]) <= 64
    assert area(found["ball"]) <= 10
    assert within(found["score"], box(96, 1, 64, 20)) and found["score"].any()
    assert within(found["opponent_score"], box(0, 1, 64, 20)) and found["opponent_score"].any()
    return found


def test_opening_palette():
    console = Console("pong")
    first = console.picture()
    found = check(console, console.still())
    assert list(found) == ["ball", "paddle", "opponent", "score", "opponent_score"]
    assert area(found["paddle"]) == 64
    for _ in range(3):
        check(console, console.step(0))
    assert console.picture()[100, 80] != first[100, 80]


@pytest.mark.parametrize("start", [0, 18])
def test_play_to_the_end(start):
    console = Console("pong", seed=start)
    console.write({SCORE: start, OPPONENT_SCORE: start // 2})
    balls = 0
    while not console.ale.game_over():
        frame = console.step()
        found, ram = check(console, frame), frame.ram.tolist()
        assert within(found["ball"], box(ram[BALL_X] - 49, ram[BALL_Y] - 15, 2, 6))
        balls += found["ball"].any()
    assert balls > 500
    assert found["opponent_score"][:, :32].any()  # a tens digit
    assert found["score"][:, :112].any() == (start > 9)
    console.ale.reset_game()
    check(console, console.still())
