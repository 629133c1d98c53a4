import importlib

import numpy as np
import pytest

from environments.atari_games.mask_checks import Console, area, box, labelled, within
from hprofile.environments.atari.games import amidar

TRACK = (0x000000, 0xA26221, 0x527E2D, 0x6848C6)  # black, both levels' tracks, and paint
JUMP_TIME = 94


def check(console, frame):
    found, ram = amidar.masks(frame), frame.previous_ram.tolist()
    assert np.array_equal(labelled(found), ~np.isin(console.picture(), TRACK))
    boxes = [box(ram[66 + slot] + 9, ram[59 + slot] + 7, 7, 7) for slot in range(7)]
    assert within(found["agent"], boxes.pop(ram[87]))
    assert within(found["enemies"], np.any(boxes, axis=0))
    assert area(found["score"]) > 0 and within(found["lives"], box(104, 172, 56, 12))
    return found


def test_random_play_to_the_end():
    console, areas = Console("amidar"), []
    console.step()  # black
    while not console.ale.game_over():
        areas.append([area(mask) for mask in check(console, console.step()).values()])
    agent, enemies, _, lives = np.transpose(areas)
    assert np.median(agent) == 35 and enemies.max() == 6 * 31 and len(set(lives)) >= 3
    assert 0 < np.mean(enemies == 0) < 0.7  # jumps


def test_the_second_level_has_other_sprites():
    console = Console("amidar")
    for _ in range(300):
        console.step(0)
    console.write(dict.fromkeys(range(6, 50), 255))  # all is painted
    console.step(0), console.step(0)
    for _ in range(400):
        found = check(console, console.step(0))
    assert 0x527E2D in console.picture() and area(found["agent"]) > 20 and area(found["enemies"]) > 100


def test_chickens_have_the_agents_colour_and_are_still_enemies():
    console = Console("amidar")
    for _ in range(300):
        console.step(0)
    ram = console.ram
    console.write({73 + slot: ram[73 + slot] & 0x8F | 0x70 for slot in range(7) if slot != ram[87]})
    found = check(console, console.step(0))
    assert area(found["agent"]) == 35 and area(found["enemies"]) > 60


def test_enemies_keep_their_numbers_as_they_change_slots():
    console, tracked, paths = Console("amidar"), None, []
    console.step(0)
    while console.ale.lives() == 11:
        tracked = amidar.track(tracked, console.ale.getRAM())
        paths.append(tracked[1:])
        if 300 < len(paths) < 1500:  # one long jump keeps the agent alive
            console.write({JUMP_TIME: 40})
        console.step(int(len(paths) == 298))
    y, x, _, slot = np.transpose(paths)
    assert len(paths) > 1500 and all(len(set(slots)) > 2 for slots in slot)
    assert abs(np.diff(x)).max() == abs(np.diff(y)).max() == 1
    # No enemy ever turns back, and the first only ever patrols the rim.
    for steps in (np.diff(x), np.diff(y)):
        assert (steps[:, 1:] * steps[:, :-1] >= 0).all()
    assert (np.isin(x[0], (6, 130)) | np.isin(y[0], (7, 153))).all()
    assert amidar.track(tracked, console.ale.getRAM())[1:] == paths[0]  # the next life


@pytest.mark.parametrize("game", ["amidar", "breakout", "pong", "space_invaders", "ms_pacman"])
def test_the_score_in_ram_is_ales(game):
    rules, console = importlib.import_module(f"hprofile.environments.atari.games.{game}"), Console(game)
    for _ in range(1200):
        frame = console.step()
    assert rules.score(frame.ram) == console.score != 0
