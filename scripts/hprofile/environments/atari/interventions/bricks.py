"""Breakout's wall shifted or reflected, alone or with the ball and the paddle (Fig. 1 and 3)."""

from collections.abc import Callable

import numpy as np
from ale_py import ALEState

from hprofile.config.interventions import MoveBricks
from hprofile.environments.atari.branching import Edit, EditableGame
from hprofile.environments.atari.games import breakout
from hprofile.environments.atari.games.breakout import BALL_X, BALL_Y, PADDLE_HALF_WIDTH, PADDLE_X
from hprofile.environments.atari.interventions import EditContext

RIGHT, LEFT = 2, 3
COLUMNS, COURT_RIGHT = 18, 152

# The ball's x and its speed take two bytes each, of which the second is a fraction.
BALL_SPEED, _VELOCITY = 105, slice(103, 107)
_BALL_IN_THE_OPEN = range(61, 196)  # of BALL_X: out of reach of the side walls
# Each frame reads the knob, and the paddle goes halfway to 235 − knob.
KNOB, _KNOB_ZERO, _KNOB_MOST = 70, 235, 184
_OHMS_AT_ZERO, _OHMS_A_UNIT = 48_000, 4074
_PADDLE_RANGE = range(55, 192)  # of PADDLE_X


def _write_wall(game: EditableGame, wall: np.ndarray) -> None:
    ram, bits = game.ram, np.broadcast_to(np.uint8(1) << breakout.BRICK_BIT, breakout.BRICK_ADDRESS.shape)
    np.bitwise_and.at(ram, breakout.BRICK_ADDRESS, ~bits)
    np.bitwise_or.at(ram, breakout.BRICK_ADDRESS, bits * wall.repeat(2, axis=1))
    game.write({address: ram[address] for address in np.unique(breakout.BRICK_ADDRESS)})


def _word(game: EditableGame, address: int, change: Callable[[int], int]) -> None:
    value = change(int.from_bytes(game.ram[address : address + 2].tobytes())) % 2**16
    game.write({address: value >> 8, address + 1: value & 255})


def _move_paddle(game: EditableGame, move: Callable[[int], int]) -> None:
    """Move the paddle in RAM, and also its knob, without which it would stay there for only one frame.

    The knob's resistance is the start of the emulator's state. Turning it by actions would take frames, and the ball's
    last collision would be lost in them.
    """
    ram = game.ram.tolist()
    goal = _KNOB_ZERO - ram[KNOB]
    drawn = move(int(np.clip((ram[PADDLE_X] + goal) // 2, _PADDLE_RANGE[0], _PADDLE_RANGE[-1])))
    knob = int(np.clip(_KNOB_ZERO - move(goal), 0, _KNOB_MOST))
    resistance = (_OHMS_AT_ZERO + _OHMS_A_UNIT * knob).to_bytes(4, "little")
    game.ale.restoreState(ALEState(resistance + game.ale.cloneState().__getstate__()[4:]))
    game.write({KNOB: knob, PADDLE_X: 2 * drawn - (_KNOB_ZERO - knob)})


def _fit(trial: EditContext, paddle: Callable[[int], int], ball_shift: int = 0) -> bool:
    """Return whether ball and paddle stay in the court throughout the stack, and no frame of it decides a rebound."""
    for frame in (shot.frame for shot in trial.stack.shots):
        ram = frame.ram.tolist()
        if ram[_VELOCITY] != frame.previous_ram[_VELOCITY].tolist():
            return False
        before, after = ram[PADDLE_X], paddle(ram[PADDLE_X])
        rightmost = max(before, after) - 47 + 2 * ram[PADDLE_HALF_WIDTH]
        if after not in _PADDLE_RANGE or rightmost > COURT_RIGHT or not ram[BALL_Y]:
            return False
        if ram[BALL_X] not in _BALL_IN_THE_OPEN or ram[BALL_X] + ball_shift not in _BALL_IN_THE_OPEN:
            return False
    return True


def shift(settings: MoveBricks, trial: EditContext) -> Edit | None:
    """Shift the wall `dose` columns to the right, cyclically. Ball and paddle go as far as the region does."""
    width, box = breakout.BRICK[0], trial.stack.region(trial.instance).box
    pixels = trial.dose % COLUMNS * width
    if box.x + box.width / 2 + pixels >= COURT_RIGHT:
        pixels -= COLUMNS * width
    if settings.ball_and_paddle and not _fit(trial, lambda x: x + pixels, pixels):
        return None

    def edit(game: EditableGame, step: int) -> None:
        _write_wall(game, np.roll(breakout.wall(game.ram), trial.dose, axis=1))
        if settings.ball_and_paddle:
            _word(game, BALL_X, lambda x: x + 256 * pixels)
            _move_paddle(game, lambda x: x + pixels)

    return edit


def reflect(settings: MoveBricks, trial: EditContext) -> Edit | None:
    """Reflect the wall about the middle of the court, and the ball and the paddle with it if that is asked for."""
    mirror = 254 - 2 * int(trial.stack.shots[-1].frame.ram[PADDLE_HALF_WIDTH])
    if settings.ball_and_paddle and not _fit(trial, lambda x: mirror - x):
        return None

    def edit(game: EditableGame, step: int) -> None:
        _write_wall(game, breakout.wall(game.ram)[:, ::-1])
        if settings.ball_and_paddle:
            _word(game, BALL_X, lambda x: 257 * 256 - 1 - x)
            _word(game, BALL_SPEED, lambda speed: -speed)
            _move_paddle(game, lambda x: mirror - x)
            game.action = {LEFT: RIGHT, RIGHT: LEFT}.get(game.action, game.action)

    return edit
