"""Ms. Pac-Man. Walls, pellets, pills and the level's icon are unlabeled.

Colour tells everything apart but for two cases, where a sprite is found by its shape: the pear has the
colour of the fourth maze, and flashing ghosts have that of the walls that flash when a level is cleared.
"""

import numpy as np
from ale_py import ALEInterface

from . import ConsoleFrame, decimal, region

AGENT, LIVES, SCORE, WHITE, GREEN = 42, 24, 40, 12, 214
GHOST_COLOURS = (38, 70, 88, 184, 150, WHITE)  # their own four, which their eyes keep, and two for fright
FRUIT_COLOURS = (68, 68, 54, 22, 68, GREEN, 40)  # cherry, strawberry, orange, pretzel, apple, pear, banana

# RAM addresses. A sprite's y is six bytes after its x, and the fruit's x is 0 while there is none.
MAZE, GHOST_X, AGENT_X, FRUIT_X, AGENT_Y, FRUIT_Y = 0, range(6, 10), 10, 11, 16, 17
CLOCK, PAUSE = 30, 39
FRUIT_TUNNEL, FRUIT_ROUTE, FRUIT_BOUNCE = 5, 31, 118  # each shares its byte with other state
FRUIT_KIND = 123  # the high nibble; the low one is the spare lives
_PLAYING, _EATING_FRUIT = 255, 51  # values of PAUSE

# Rows 170-172 belong to neither: a fruit in the lowest corridor makes the game smear a few pixels there.
_MAZE = region(0, 0, 160, 170)
_LIVES = region(0, 173, 160, 11)
_SCOREBOARD = region(0, 184, 160, 26)


def _bitmap(rows: str) -> np.ndarray:
    return np.unpackbits(np.frombuffer(bytes.fromhex(rows), np.uint8)).reshape(10, 8).astype(bool)


_PEAR = _bitmap("0608183c3c3c5e5e6e3c")
_FRIGHTENED = (_bitmap("3c7edbc9ffffdba5ffaa"), _bitmap("3c7edb93ffffdba5ff55"))


def _find(lit: np.ndarray, bitmap: np.ndarray, x: int, y: int) -> np.ndarray:
    """Return the mask of the sprite at a RAM position, if it is drawn. Sprites flicker, so RAM alone does not say."""
    mask = np.zeros_like(lit)
    box = np.s_[y + 1 : y + 11, np.arange(x - 12, x - 4) % 160]  # the tunnels wrap around
    # At some heights the game leaves out the first or the last row.
    if (lit[box] >= bitmap)[1:-1].all():
        mask[box] = bitmap
    return mask


def _fruit(screen: np.ndarray, ram: list[int], wall: int) -> np.ndarray:
    colour = FRUIT_COLOURS[ram[FRUIT_KIND] >> 4]
    lit = (screen == colour) & _MAZE
    if colour != wall:
        return lit
    if ram[FRUIT_X] or ram[PAUSE] == _EATING_FRUIT:
        # An eaten fruit may be drawn once more with its x already cleared, which puts it where 29 would.
        return lit & _find(lit, _PEAR, ram[FRUIT_X] or 29, ram[FRUIT_Y])
    return np.zeros_like(lit)


def _ghosts(screen: np.ndarray, ram: list[int], wall: int, in_front: np.ndarray) -> np.ndarray:
    ghosts = np.zeros(screen.shape, bool)
    for colour in GHOST_COLOURS:
        lit = screen == colour
        if colour != wall:
            ghosts |= lit
            continue
        for address in GHOST_X:
            for bitmap in _FRIGHTENED:
                ghosts |= lit & _find(lit | in_front, bitmap, ram[address], ram[address + 6])
    return ghosts


def masks(frame: ConsoleFrame) -> dict[str, np.ndarray]:
    """Label the agent, the ghosts in every state, the spare lives, the fruit in the maze, and the score."""
    screen, ram = frame.screen, frame.previous_ram.tolist()
    wall = int(screen[1, 80])
    agent = screen == AGENT
    fruit = _fruit(screen, ram, wall)
    return {
        "agent": agent,
        "ghosts": _ghosts(screen, ram, wall, agent | fruit),
        "lives": (screen == LIVES) & _LIVES,
        "fruit": fruit,
        "score": (screen == SCORE) & _SCOREBOARD,
    }


STAGING = (
    "Whenever play is under way and the maze has no fruit, one is sent in through a tunnel by writing RAM; "
    "it then moves, scores and leaves as the game's own fruit does."
)

# By maze, the heights of the four tunnel mouths: upper left, upper right, lower right, lower left.
_TUNNEL_Y = ((49, 49, 97, 97), (61, 61, 157, 157), (97, 97, 97, 97), (71, 71, 97, 97))


def stage(ale: ALEInterface) -> None:
    """Keep a fruit in the maze, by writing what the game writes when it sends one. Call before each frame."""
    ram = ale.getRAM().tolist()
    if ram[FRUIT_X] or ram[PAUSE] != _PLAYING:
        return
    tunnel = (ram[CLOCK] // 4 + ram[AGENT_X] + ram[AGENT_Y]) % 4  # varied, yet the same in a replay
    x, bounce = (163, 1) if tunnel in (1, 2) else (12, 2)
    ale.setRAM(FRUIT_X, x)
    ale.setRAM(FRUIT_Y, _TUNNEL_Y[ram[MAZE]][tunnel])
    ale.setRAM(FRUIT_TUNNEL, ram[FRUIT_TUNNEL] & ~0x0C | tunnel << 2)
    ale.setRAM(FRUIT_BOUNCE, ram[FRUIT_BOUNCE] & ~0x38 | bounce << 3)
    # Inbound, at the first step. The bit kept says which of the level's own two fruits comes next.
    ale.setRAM(FRUIT_ROUTE, ram[FRUIT_ROUTE] & 0x20 | 0x40)


def score(ram: np.ndarray) -> int:
    """Read the displayed score."""
    return decimal(ram, 120, 121, 122)
