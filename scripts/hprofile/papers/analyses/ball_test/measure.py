"""The dual-ball discrimination test (section 3.2.2): which ball an agent returns when it cannot return both."""

from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from hprofile import environments
from hprofile.analyses.descriptor import Options
from hprofile.analyses.subject import Subject
from hprofile.config.base import validate
from hprofile.config.environments import Environment
from hprofile.environments.frames import SKIP
from hprofile.errors import HProfileError
from hprofile.papers.analyses.ball_test.settings import COLOURS, BallTest
from hprofile.papers.pong import game as rules
from hprofile.papers.pong.settings import Pong, PongOptions
from hprofile.policies.agent import Agent
from hprofile.progress import progress
from hprofile.rollout.games import SeededGame, advance
from hprofile.storage.store import evenly_spaced

NEITHER, B1, B2 = range(3)
CLEAR_OF_THE_PADDLE = 15  # pixels, by which a ball at least misses a paddle that stays in the middle


class Trial(NamedTuple):
    """How B1 arrives at the paddle's column. B2 is its mirror image about the middle of the court."""

    above: bool
    rising: bool
    offset: int  # pixels from the middle
    flight: int  # frames

    def ball(self, game: rules.Game, mirrored: bool) -> rules.Ball:
        """Give the ball at the trial's start, found by playing its flight backwards."""
        dx, dy = game.options.ball_speed
        side, direction = (1 if up == mirrored else -1 for up in (self.above, self.rising))
        y = rules.CENTRE_Y - game.ball_height // 2 + side * self.offset
        ball = rules.Ball(game.meeting_x, y, -dx, -direction * dy)
        for _ in range(self.flight):
            y = ball.y
            game.move(ball)
        return rules.Ball(ball.x, ball.y, dx, y - ball.y)


def flights(options: PongOptions) -> range:
    """Give the possible lengths of a flight, in frames. The longest starts just clear of the opponent."""
    court = rules.PADDLE_X - options.ball_size[0] - rules.OPPONENT_X - rules.PADDLE_WIDTH
    longest = court // options.ball_speed[0]
    return range(longest - 5, longest + 1)


def design(count: int, seed: int, options: PongOptions) -> list[Trial]:
    """Draw blocks of B1's two positions and two directions. Trials 2i and 2i + 1 differ only in which ball is B1."""
    rng, trials = np.random.default_rng(seed), []
    (_, height), (_, dy) = options.ball_size, options.ball_speed
    nearest = (options.paddle_height + height) // 2 - 1 + CLEAR_OF_THE_PADDLE
    for _ in range(count // 4):
        flight = int(rng.choice(flights(options)))
        reach = options.paddle_speed * (flight - SKIP)  # the paddle is held for one step
        offsets = range(nearest, min(reach, (rules.BOTTOM - rules.TOP - height) // 2 - dy), dy)
        if not offsets:
            raise HProfileError("the dual-ball test needs a paddle that can reach either ball. Make it faster.")
        offset = int(rng.choice(offsets))
        trials += [Trial(above, above == apart, offset, flight) for apart in (True, False) for above in (True, False)]
    return trials


class Trials:
    """A fixed set of trials that any number of agents can take, in the look of the game that they trained in."""

    def __init__(self, environment: Environment, count: int = 100, seed: int = 0, swap: bool = False) -> None:
        if not isinstance(environment, Pong):
            raise HProfileError(f"the dual-ball test is for Custom Pong, not {environment.id}.")
        validate(BallTest, {"trials": count, "seed": seed}, "dual-ball test")
        # The opponent is parked: it follows B1, and would give it away.
        changes = {"id": "hprofile/DualPong-v0", "opponent_speed": 0, "opponent_misses": True}
        changes["swap_colours"] = environment.swap_colours != swap
        self.trials, self._seed, self._settings = design(count, seed, environment), seed, environment
        self.games = [SeededGame(environments.make(environment.model_copy(update=changes))) for _ in self.trials]

    def play(self, agent: Agent) -> np.ndarray:
        """Play every trial, and give the ball that was returned in each: NEITHER, B1 or B2."""
        agent, balls = agent.frozen(), []
        for index, (seeded, trial) in enumerate(zip(self.games, self.trials, strict=True)):
            seeded.start(self._seed, index // 2)  # with the same draws, a pair differs only if the colours matter
            game = seeded.env.get_wrapper_attr("game")
            game.b1, game.b2, game.opponent = trial.ball(game, False), trial.ball(game, True), game.midway
            balls.append((game.b1, game.b2))
            # As at a match's start, the scene stands still while it fills the stack. One step then shows the motion.
            game.frame = rules.OPENING_PAUSE - self._settings.frames * SKIP
            for _ in range(self._settings.frames + 1):
                seeded.step(0)
        for _ in range(SKIP, max(flights(self._settings)), SKIP):
            advance(agent, self.games)
        return np.array([B1 if b1.dx < 0 else B2 if b2.dx < 0 else NEITHER for b1, b2 in balls], np.int8)


def measure(subject: Subject, options: Options) -> xr.Dataset:
    """Give `returned` along step, colours and trial. It is 0 for neither ball, 1 for B1 and 2 for B2."""
    test = BallTest(**options["ball_test"])
    tests = [Trials(subject.environment, test.trials, test.seed, colours == "swapped") for colours in COLOURS]
    steps, returned = evenly_spaced(subject.steps, test.checkpoints), []
    for step in progress(steps, description=f"{subject.name}, dual-ball test", unit="checkpoints"):
        agent = subject.agent(step)
        returned.append([trials.play(agent) for trials in tests])
    coords: dict[str, Any] = {"step": steps, "colours": list(COLOURS)}
    coords |= {field: ("trial", [getattr(trial, field) for trial in tests[0].trials]) for field in Trial._fields}
    return xr.Dataset({"returned": (("step", "colours", "trial"), np.array(returned))}, coords)
