"""The rules (Table 3), one frame at a time, in Atari's 160×210 pixels."""

from dataclasses import dataclass

import numpy as np

from hprofile.papers.pong.settings import PongOptions

WIDTH, HEIGHT = 160, 210
TOP, BOTTOM = 34, 194  # of the court
PADDLE_X, OPPONENT_X, PADDLE_WIDTH = 140, 16, 4
CENTRE_X, CENTRE_Y, FAR_SIDE_X = 78, (TOP + BOTTOM) // 2, 30
WINNING_SCORE = 21
OPENING_PAUSE = 30  # frames; covers the no-ops that Atari preprocessing plays after a reset
ACTIONS = ("NOOP", "UP", "DOWN")


@dataclass(slots=True)
class Ball:
    """The top left corner of a ball, and its velocity."""

    x: int
    y: int
    dx: int
    dy: int


class Game:
    """One match. `version` is the paper's: 0 has one ball, 1 adds a distractor, and 2 rewards returning it."""

    def __init__(self, version: int, options: PongOptions, rng: np.random.Generator) -> None:
        self.version, self.options, self.rng = version, options, rng
        self.ball_width, self.ball_height = options.ball_size
        self.paddle_height, self.paddle_speed = options.paddle_height, options.paddle_speed
        self.midway = CENTRE_Y - self.paddle_height // 2  # where a paddle is in the middle of the court
        self.meeting_x = PADDLE_X - self.ball_width  # where a ball meets the agent's paddle
        self.frame = self.score = self.opponent_score = 0
        self.arrivals, self.returns = [0, 0], [0, 0]  # of B1 and of B2, at the agent's paddle
        self.paddle = self.midway
        self.serve()

    def serve(self) -> None:
        """Put the balls into play."""
        x_sign = 1 if self.options.serve_from == "far_side" or self.rng.random() < 0.5 else -1
        self.b1, self.b2 = self._served(x_sign), None
        if self.version and self.options.independent_serves:
            self.b2 = self._served(x_sign)
        elif self.version:
            self.b2 = Ball(self.b1.x, self.b1.y, self.b1.dx, -self.b1.dy)
        # The opponent starts level with the ball, or it would give points away. The agent's paddle stays put:
        # it moves as fast as the ball rises, so from there, holding one key would return every other serve.
        self.opponent = self._in_court(self._opponents_aim())

    def _served(self, x_sign: int) -> Ball:
        dx, dy = self.options.ball_speed
        y_sign = 1 if self.rng.random() < 0.5 else -1
        heights = min(self.options.serve_spread, (BOTTOM - TOP - self.ball_height) // 2 - 1) // dy
        y = CENTRE_Y - self.ball_height // 2 + dy * int(self.rng.integers(-heights, heights + 1))
        return Ball(FAR_SIDE_X if self.options.serve_from == "far_side" else CENTRE_X, y, x_sign * dx, y_sign * dy)

    def level_with(self, ball: Ball) -> int:
        """Return the height of a paddle whose middle is level with the ball's."""
        return ball.y + (self.ball_height - self.paddle_height) // 2

    def _opponents_aim(self) -> int:
        return self.midway if self.b1.dx > 0 and self.options.opponent_waits else self.level_with(self.b1)

    def _in_court(self, paddle: int) -> int:
        lowest = BOTTOM - self.paddle_height
        return TOP if paddle < TOP else lowest if paddle > lowest else paddle

    @property
    def over(self) -> bool:
        """Whether one side has won."""
        return self.score == WINNING_SCORE or self.opponent_score == WINNING_SCORE

    @property
    def out_of_time(self) -> bool:
        """Whether the match has reached its last frame without a winner."""
        return self.frame >= self.options.max_frames and not self.over

    def tick(self, action: int) -> int:
        """Play one frame, and return its reward."""
        self.frame += 1
        if self.frame <= OPENING_PAUSE:
            return 0
        if action:
            self.paddle = self._in_court(self.paddle + (self.paddle_speed if action == 2 else -self.paddle_speed))
        if not self.options.opponent_misses:
            self.opponent = self._in_court(self._opponents_aim())
        elif self.rng.random() < self.options.opponent_speed:
            gap = self._opponents_aim() - self.opponent
            self.opponent = self._in_court(self.opponent + min(max(gap, -self.paddle_speed), self.paddle_speed))
        # B2 goes first: a point with B1 serves both again.
        return (self._play_b2(self.b2) if self.b2 else 0) + self._play_b1(self.b1)

    def move(self, ball: Ball) -> None:
        """Move a ball by one frame. It bounces off the top and the bottom of the court."""
        ball.x += ball.dx
        ball.y += ball.dy
        if not TOP < ball.y < BOTTOM - self.ball_height:
            ball.dy = -ball.dy

    def _is_level(self, ball: Ball, paddle: int) -> bool:
        return paddle - self.ball_height < ball.y < paddle + self.paddle_height

    def _meet_paddle(self, ball: Ball, index: int) -> bool:
        """Turn a ball round if it has just reached the agent's paddle, and tell whether it has."""
        if not 0 <= ball.x - self.meeting_x < ball.dx:
            return False
        self.arrivals[index] += 1
        if returned := self._is_level(ball, self.paddle):
            self.returns[index] += 1
            ball.x, ball.dx = self.meeting_x, -ball.dx
        return returned

    def _meet_opponent(self, ball: Ball, surely: bool = False) -> None:
        if 0 <= OPPONENT_X + PADDLE_WIDTH - ball.x < -ball.dx and (surely or self._is_level(ball, self.opponent)):
            ball.x, ball.dx = OPPONENT_X + PADDLE_WIDTH, -ball.dx

    def _play_b1(self, ball: Ball) -> int:
        """Apply the paper's dynamics D1 and reward R1."""
        self.move(ball)
        if ball.dx > 0:
            self._meet_paddle(ball, 0)
        else:
            self._meet_opponent(ball, surely=not self.options.opponent_misses)
        if -self.ball_width < ball.x < WIDTH:
            return 0
        won = ball.x < 0
        self.score += won
        self.opponent_score += not won
        self.serve()
        return 1 if won else -1

    def _play_b2(self, ball: Ball) -> int:
        """Apply D1 without reward in version 1, and D2 and R2 in version 2."""
        self.move(ball)
        reward = 0
        if ball.x >= WIDTH:
            self.b2, reward = None, -1  # until the next serve
        elif ball.dx > 0:
            reward = int(self._meet_paddle(ball, 1))
        elif ball.x <= 0:  # the back wall returns it
            ball.x, ball.dx = 0, -ball.dx
        elif self.version == 1:
            self._meet_opponent(ball)
        return reward if self.version == 2 else 0

    def metrics(self) -> dict[str, float]:
        """Return the part of each ball's arrivals so far that the paddle has hit back."""
        names = ("b1_returned", "b2_returned")[: 1 + bool(self.version)]
        return {name: self.returns[i] / max(self.arrivals[i], 1) for i, name in enumerate(names)}
