from collections import Counter

import numpy as np
import pytest

from environments.atari_games.mask_checks import Console, area, box, labelled, within
from hprofile.environments.atari.games.ms_pacman import masks, stage

MAZE, AGENT_X, FRUIT_X, AGENT_Y, FRUIT_Y, CLOCK, ROUTE, PAUSE = 0, 10, 11, 16, 17, 30, 31, 39
FRIGHT, DOTS, SCORE, LEVEL = 116, 119, range(120, 123), 123
PLAYING, PEAR = 255, 5
RIGHT, LEFT = 2, 3
DOTS_IN_MAZE = (154, 150, 158, 154)
ICON = box(126, 171, 8, 13)
CORRIDOR = 0x001C88


def sprite(ram, address):
    return box(ram[address] - 12, ram[address + 6] + 1, 8, 10)


def check(console, frame, seen):
    """Sprites are what is neither corridor, wall nor black; RAM says whose they are."""
    found, picture, ram = masks(frame), console.picture(), frame.previous_ram.tolist()
    sprites = (picture != 0) & (picture != CORRIDOR) & (picture != picture[1, 80]) & ~ICON
    if ram[FRUIT_X] and ram[FRUIT_Y] == 159:
        # The one known residue: the game repeats the fruit's last row above each spare life.
        seen["smear"] += sprites[170:173].any()
        assert within(sprites[170:173], box(12, 0, 40, 3)[:3])
        sprites[170:173] = False
    assert np.array_equal(labelled(found), sprites)

    assert within(found["agent"], sprite(ram, AGENT_X))
    assert within(found["ghosts"], np.logical_or.reduce([sprite(ram, i) for i in range(6, 10)]))
    if ram[FRUIT_X]:
        assert within(found["fruit"], sprite(ram, FRUIT_X))
    elif found["fruit"].any():
        assert within(found["fruit"], box(17, ram[FRUIT_Y] + 1, 8, 10))
        seen["eaten fruit"] += 1
    assert within(found["lives"], box(12, 173, 40, 10))
    assert within(found["score"], box(55, 187, 48, 7)) and found["score"].any()

    seen.update(name for name, mask in found.items() if mask.any())
    seen.update(np.unique(picture[found["ghosts"]]).tolist())
    seen["wrapped"] += any(found[name][:, 0].any() and found[name][:, -1].any() for name in found)
    seen["flicker"] += bool(ram[FRUIT_X]) and not found["fruit"].any()
    seen["eyes"] += 0 < area(found["ghosts"]) < 25
    return found


def wait_for_play(console):
    while console.ram[PAUSE] != PLAYING:
        console.step(0)


def enter(level):
    """A console at the start of a level that it reached by clearing the one before."""
    console = Console("ms_pacman", seed=level)
    if level:
        wait_for_play(console)
        maze = (0, 0, 1, 1, 2, 2)[level - 1]
        console.write({MAZE: maze, LEVEL: (level - 1) << 4 | 2, DOTS: DOTS_IN_MAZE[maze]})
        for _ in range(200):
            console.step(0)
    assert console.ram[LEVEL] >> 4 == level
    return console


def frighten(console, time):
    ram = console.ram
    console.write({i: ram[i] | 0x80 for i in range(1, 5) if not ram[i] & 0x40} | {FRIGHT: time})


def test_a_whole_game_unstaged():
    console, seen = Console("ms_pacman"), Counter()
    assert list(check(console, console.still(), seen)) == ["agent", "ghosts", "lives", "fruit", "score"]
    while not console.ale.game_over():
        found = check(console, console.step(), seen)
    assert not found["lives"].any()


def test_every_maze_and_fruit():
    seen, walls = Counter(), set()
    for level in range(7):
        console, fruit = enter(level), seen["fruit"]
        walls.add(console.picture()[1, 80])
        console.write({SCORE[-1]: 0x12})  # six digits, which earn a third spare life
        wait_for_play(console)
        for t in range(1000):
            if t % 250 == 200 and console.ram[PAUSE] == PLAYING:
                frighten(console, 40)
            stage(console.ale)
            check(console, console.step(), seen)
        assert seen["fruit"] > fruit + 100
    assert len(walls) == 4
    assert sum(isinstance(key, int) for key in seen) == 6  # the ghosts' colours
    assert seen["flicker"] and seen["smear"], seen


def test_tunnel():
    console, seen = Console("ms_pacman"), Counter()
    wait_for_play(console)
    for action, x in ((LEFT, 18), (RIGHT, 158)):
        console.write({AGENT_X: x, AGENT_Y: 50})
        console.step(action)  # a write shows one frame late
        seen["wrapped"] = 0
        for _ in range(60):
            check(console, console.step(action), seen)
        assert seen["wrapped"]


def test_eaten_ghosts_eyes():
    console, seen = Console("ms_pacman"), Counter()
    wait_for_play(console)
    frighten(console, 120)
    ram = console.ram
    console.write({AGENT_X: ram[9], AGENT_Y: ram[15]})
    console.step(0)
    for _ in range(400):
        check(console, console.step(), seen)
    assert console.score >= 200 and seen["eyes"]


def test_pear_in_the_maze_of_its_own_colour():
    """The walls' colour is not in RAM, so a twin with the same RAM shows the same scene in pink."""
    green, pink, seen = enter(6), Console("ms_pacman"), Counter()
    green.write({LEVEL: PEAR << 4 | 2})
    wait_for_play(green)
    for t in range(2500):
        green.write({LEVEL: PEAR << 4 | 2})
        stage(green.ale)
        ram = green.ram
        if t % 500 > 250 and ram[PAUSE] == PLAYING and 30 < ram[FRUIT_X] < 140 and ram[FRUIT_Y] % 12 == 1:
            green.write({AGENT_X: ram[FRUIT_X], AGENT_Y: ram[FRUIT_Y] + 1})
        pink.write(dict(enumerate(green.ram)))
        found = masks(green.step())
        frame = pink.step(green.action)
        assert green.picture()[1, 80] != pink.picture()[1, 80]
        expected = pink.picture() == green.picture()[1, 80]
        assert np.array_equal(found["fruit"], expected & ~ICON), t
        seen["pear"] += found["fruit"].any()
        seen["eaten"] += found["fruit"].any() and not frame.previous_ram[FRUIT_X]
    assert seen["pear"] > 1000 and seen["eaten"], seen


def test_white_ghosts_among_white_walls():
    console = Console("ms_pacman")
    wait_for_play(console)
    for _ in range(200):
        console.step(0)
    frighten(console, 12)
    console.step(0)
    console.write({DOTS: DOTS_IN_MAZE[0]})
    fresh, walls = Console("ms_pacman"), np.zeros((210, 160), bool)
    for _ in range(32):  # the pills blink
        fresh.step(0)
        walls |= fresh.picture() == fresh.picture()[1, 80]
    white, hits = 0xD6D6D6, 0
    for _ in range(100):
        found, picture = masks(console.step(0)), console.picture()
        if picture[1, 80] != white:
            continue
        ghosts = found["ghosts"] & (picture == white)
        assert np.array_equal(ghosts & ~walls, (picture == white) & ~walls)
        assert area(ghosts) <= 4 * 58
        hits += ghosts.any()
    assert hits > 10


@pytest.mark.parametrize("maze", range(4))
def test_staged_fruit_enters_as_the_games_own(maze):
    console = Console("ms_pacman")
    console.write({MAZE: maze})
    wait_for_play(console)
    start = console.ale.cloneState()

    def routes(send):
        found = set()
        for clock in range(0, 16, 4):  # which picks the tunnel
            console.ale.restoreState(start)
            console.write({CLOCK: clock + 3})
            send()
            route = dict.fromkeys(tuple(console.step(0).ram[[FRUIT_X, FRUIT_Y]]) for _ in range(90))
            found.add(tuple(place for place in route if 14 < place[0] < 161)[:11])
        return found

    own = routes(lambda: console.write({DOTS: 100, ROUTE: 0x20}))
    assert len(own) > 1 and routes(lambda: stage(console.ale)) == own


def test_staging_leaves_agent_ghosts_and_lives_alone():
    staged, plain = Console("ms_pacman"), Console("ms_pacman")
    watched = [*range(6, 11), *range(12, 17), DOTS, *SCORE, LEVEL]
    complete = 0
    for _ in range(500):
        stage(staged.ale)
        frame = staged.step()
        assert np.array_equal(frame.ram[watched], plain.step().ram[watched])
        complete += all(mask.any() for mask in masks(frame).values())
    assert complete > 100
