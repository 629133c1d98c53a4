"""Where a concept is in a frame. Each is looked for again after an intervention, so its box goes where it went."""

import functools

import numpy as np

from hprofile.config import interventions as settings
from hprofile.environments.atari.games import amidar, breakout
from hprofile.environments.atari.stacks import Box, Region, Shot

WIDEST_TUNNEL = 3  # columns
_CLEAR_OF_WALL = 100  # the ball's y, a few frames' flight under the lowest bricks


def _bricks(row: int, column: int, rows: int = 1, columns: int = 1) -> Box:
    (x, y), (width, height) = breakout.WALL_CORNER, breakout.BRICK
    return Box(x + width * column, y + height * row, width * columns, height * rows)


@functools.lru_cache(maxsize=64)
def _tunnel_in(wall_ram: bytes, depth: int) -> dict[str, Region]:
    wall = breakout.wall(np.frombuffer(wall_ram, np.uint8))
    depths = np.cumprod(~wall[::-1], axis=0).sum(axis=0)
    columns = np.flatnonzero(depths == depths.max()).tolist()
    narrow = len(columns) == columns[-1] - columns[0] + 1 <= WIDEST_TUNNEL
    if not narrow or depths.max() < max(depth, 2 * np.median(depths)):
        return {}
    span = range(max(columns[0] - 1, 0), min(columns[-1] + 2, wall.shape[1]))
    cells = [(row, column) for row in range(len(wall)) for column in span if wall[row, column]]
    return {"tunnel": Region(_bricks(0, span.start, len(wall), len(span)), {cell: _bricks(*cell) for cell in cells})}


def tunnel(shot: Shot, options: settings.Tunnel) -> dict[str, Region]:
    """Find the one deepest gap in the wall, with a brick to either side. The ball must be in play below it."""
    ram = shot.frame.ram
    below = _CLEAR_OF_WALL <= int(ram[breakout.BALL_Y]) + 8 < 200
    return _tunnel_in(ram[: breakout.WALL_BYTES].tobytes(), options.depth) if below else {}


def score_field(shot: Shot, options: settings.Region) -> dict[str, Region]:
    """Return the places of all six digits, so that the box is the same whatever the score."""
    return {"score": Region(Box(*amidar.SCORE_FIELD))}


def enemies(shot: Shot, options: settings.Region) -> dict[str, Region]:
    """Find each enemy that is drawn, with its Manhattan distance from the agent."""
    screen, (agent, *others) = shot.frame.screen, shot.sprites
    found = {}
    for number, enemy in enumerate(others, start=1):
        x, y, width, height = box = Box(*enemy.box)
        if amidar.in_sprite_colours(screen[y : y + height, x : x + width], amidar.background(screen)).mean() > 0.4:
            found[f"enemy_{number}"] = Region(box, distance=enemy.distance(agent))
    return found


def labeled(shot: Shot, options: settings.LabeledObject) -> dict[str, Region]:
    """Find the box around all of a labeled object."""
    mask = shot.masks[options.name]
    xs, ys = (np.flatnonzero(mask.any(axis=axis)).tolist() for axis in (0, 1))
    return {options.name: Region(Box(xs[0], ys[0], xs[-1] - xs[0] + 1, ys[-1] - ys[0] + 1))} if xs else {}
