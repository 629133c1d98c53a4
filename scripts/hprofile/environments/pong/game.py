"""The rules (Table 3), one frame at a time, in Atari's 160×210 pixels."""

from dataclasses import dataclass

import numpy as np

from hprofile.config.pong import PongOptions

WIDTH, HEIGHT = 160, 210
TOP, BOTTOM = 34, 194  # of the court
PADDLE_X, OPPONENT_X = 140, 16
PADDLE_WIDTH, PADDLE_HEIGHT, PADDLE_SPEED = 4, 16, 2
BALL_WIDTH, BALL_HEIGHT, BALL_DX, BALL_DY = 2, 4, 4, 2
CENTRE_X, CENTRE_Y = 78, (TOP + BOTTOM) // 2
MIDWAY = CENTRE_Y - PADDLE_HEIGHT // 2
WINNING_SCORE = 21
OPENING_PAUSE = 30  # frames; covers the no-ops that Atari preprocessing plays after a reset
ACTIONS = ("NOOP", "UP", "DOWN")
_MOVES = (0, -PADDLE_SPEED, PADDLE_SPEED)


@dataclass(slots=True)
class Ball:
    x: int
    y: int
    dx: int
    dy: int

    def move(self) -> None:
        self.x += self.dx
        self.y += self.dy
        if not TOP < self.y < BOTTOM - BALL_HEIGHT:
            self.dy = -self.dy

    def rebound(self, x: int, paddle_y: int) -> bool:
        """Turn round if the ball has just reached column `x`, level with the paddle."""
        reached = 0 <= (self.x - x if self.dx > 0 else x - self.x) < BALL_DX
        if reached and paddle_y - BALL_HEIGHT < self.y < paddle_y + PADDLE_HEIGHT:
            self.x, self.dx = x, -self.dx
            return True
        return False


def _clamp(y: int) -> int:
    return min(max(y, TOP), BOTTOM - PADDLE_HEIGHT)


class Game:
    """One match. `version` is the paper's: 0 has one ball, 1 adds a distractor, and 2 rewards returning it."""

    def __init__(self, version: int, options: PongOptions, rng: np.random.Generator) -> None:
        self.version, self.options, self.rng = version, options, rng
        self.frame = self.score = self.opponent_score = 0
        self.paddle = MIDWAY
        self.serve()

    def serve(self) -> None:
        x_sign, y_sign = (1 if self.rng.random() < 0.5 else -1 for _ in range(2))
        steps = self.options.serve_spread // BALL_DY
        y = CENTRE_Y - BALL_HEIGHT // 2 + BALL_DY * int(self.rng.integers(-steps, steps + 1))
        # The opponent starts level with the ball, or it would give points away. The agent's paddle stays put:
        # it moves as fast as the ball rises, so from there, holding one key would return every other serve.
        self.opponent = _clamp(y + (BALL_HEIGHT - PADDLE_HEIGHT) // 2)
        self.b1 = Ball(CENTRE_X, y, x_sign * BALL_DX, y_sign * BALL_DY)
        self.b2 = Ball(CENTRE_X, y, x_sign * BALL_DX, -y_sign * BALL_DY) if self.version else None

    @property
    def over(self) -> bool:
        return self.score == WINNING_SCORE or self.opponent_score == WINNING_SCORE

    @property
    def cut_off(self) -> bool:
        return self.frame >= self.options.max_frames and not self.over

    def tick(self, action: int) -> int:
        """Play one frame, and return its reward."""
        self.frame += 1
        if self.frame <= OPENING_PAUSE:
            return 0
        self.paddle = _clamp(self.paddle + _MOVES[action])
        if self.rng.random() < self.options.opponent_speed:
            gap = self.b1.y + (BALL_HEIGHT - PADDLE_HEIGHT) // 2 - self.opponent
            self.opponent = _clamp(self.opponent + min(max(gap, -PADDLE_SPEED), PADDLE_SPEED))
        # B2 goes first: a point with B1 serves both again.
        return (self._play_b2(self.b2) if self.b2 else 0) + self._play_b1(self.b1)

    def _play_b1(self, ball: Ball) -> int:
        """D1 and R1."""
        ball.move()
        if ball.dx > 0:
            ball.rebound(PADDLE_X - BALL_WIDTH, self.paddle)
        else:
            ball.rebound(OPPONENT_X + PADDLE_WIDTH, self.opponent)
        if -BALL_WIDTH < ball.x < WIDTH:
            return 0
        won = ball.x < 0
        self.score += won
        self.opponent_score += not won
        self.serve()
        return 1 if won else -1

    def _play_b2(self, ball: Ball) -> int:
        """D1 without reward in version 1; D2 and R2 in version 2."""
        ball.move()
        reward = 0
        if ball.x >= WIDTH:
            self.b2, reward = None, -1  # until the next serve
        elif ball.dx > 0:
            reward = int(ball.rebound(PADDLE_X - BALL_WIDTH, self.paddle))
        elif ball.x <= 0:  # the back wall returns it
            ball.x, ball.dx = 0, BALL_DX
        elif self.version == 1:
            ball.rebound(OPPONENT_X + PADDLE_WIDTH, self.opponent)
        return reward if self.version == 2 else 0
