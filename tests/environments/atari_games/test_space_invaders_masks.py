from collections import Counter

import numpy as np

from environments.atari_games.mask_checks import Console, area, box, labelled, within
from hprofile.environments.atari.games.space_invaders import masks

ALIEN_COUNT, ALIEN_ROWS, ALIENS_X, AGENT_X, STATE, LIVES = 17, range(18, 24), 26, 28, 42, 73


def check(console, frame, seen):
    found, picture, ram = masks(frame), console.picture(), frame.ram.tolist()
    sprites = picture != 0
    ground = np.argmax(sprites.sum(axis=1) > 140)
    sprites[ground:] = False
    # The second player's zeros never change, and a shot is the only thing that crosses them.
    idle_score = box(84, 10, 60, 10) & (picture == 0xA28638)
    assert np.array_equal(labelled(found), sprites & ~idle_score)

    assert within(found["agent"], box(ram[AGENT_X] - 2, 185, 10, 10))
    assert within(found["shields"], box(42, 157, 8, 18) | box(74, 157, 8, 18) | box(106, 157, 8, 18))
    assert within(found["score"], box(4, 10, 60, 10))
    assert within(found["saucer"], box(0, 10, 160, 11)) and area(found["saucer"]) <= 50
    assert within(found["lives"], box(84, 185, 12, 10))
    assert found["score"].any() != found["saucer"].any() or not idle_score.any()
    # Shots are lines one pixel wide, two at most in a frame.
    assert area(found["shots"].any(axis=0)) <= 2 and area(found["shots"]) <= 24
    # The aliens stand in six columns.
    columns = np.logical_or.reduce([box(ram[ALIENS_X] - 2 + 16 * i, 31, 10, 165) for i in range(6)])
    assert within(found["aliens"], columns)

    seen.update(name for name, mask in found.items() if mask.any())
    seen["dying"] += bool(ram[STATE] & 4)
    seen["no agent"] += not found["agent"].any()
    seen["low aliens"] += found["aliens"][157:].any()
    return found


def test_keys_and_first_frame():
    console = Console("space_invaders")
    found = check(console, console.still(), Counter())
    assert list(found) == ["agent", "shields", "shots", "aliens", "score", "saucer", "lives"]


def test_play_until_the_aliens_land():
    console, seen = Console("space_invaders"), Counter()
    while not console.ale.game_over():
        console.write({LIVES: 3})
        found = check(console, console.step(), seen)
    assert found["aliens"][185:].any()
    assert len(+seen) == 10, seen


def test_later_waves_and_last_life():
    console, seen, heights = Console("space_invaders", seed=1), Counter(), set()
    for _ in range(5):
        # Leave one alien and hold it above the agent's gun.
        console.write({ALIEN_COUNT: 1} | dict.fromkeys(ALIEN_ROWS, 0) | {ALIEN_ROWS[0]: 1})
        for t in range(600):
            if console.ram[ALIEN_COUNT] > 1:
                break
            console.write({LIVES: 2, ALIENS_X: 60, AGENT_X: 60})
            check(console, console.step(t // 4 % 2), seen)
        for _ in range(200):
            found = check(console, console.step(), seen)
        heights.add(np.argmax(found["aliens"].any(axis=1)))
    assert len(heights) >= 3, heights  # later waves start lower
    console.write({LIVES: 1})
    while not console.ale.game_over():
        check(console, console.step(), seen)
