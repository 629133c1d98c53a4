"""The dual-ball discrimination test (section 3.2.2): which ball an agent returns when it cannot return both."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass

import numpy as np
import xarray as xr

from hprofile.analyses.descriptor import Options
from hprofile.analyses.subject import Subject
from hprofile.config.base import validate
from hprofile.config.environments import Environment
from hprofile.environments.frames import SKIP
from hprofile.environments.object_env import ObjectEnv
from hprofile.environments.skipping import NOOP
from hprofile.errors import HProfileError
from hprofile.interventions import Intervention
from hprofile.papers.analyses.ball_test.settings import COLOURS, BallTest
from hprofile.papers.pong import game as rules
from hprofile.papers.pong.settings import Pong, PongOptions
from hprofile.policies.policy import Policy
from hprofile.rollout.engine import Condition, rollout
from hprofile.rollout.episode import Episode, Recorder, Recording, RunningEpisode
from hprofile.rollout.pool import EnvPool
from hprofile.storage.store import evenly_spaced

NEITHER, B1, B2 = range(3)
CLEAR_OF_THE_PADDLE = 15  # pixels, by which a ball at least misses a paddle that stays in the middle


@dataclass
class Serve(Intervention):
    """How B1 arrives at the paddle's column. B2 is its mirror image about the middle of the court."""

    above: bool
    rising: bool
    offset: int  # pixels from the middle
    flight: int  # frames

    def ball(self, game: rules.Game, mirrored: bool) -> rules.Ball:
        """Return the ball at the trial's start, found by playing its flight backwards."""
        dx, dy = game.options.ball_speed
        side, direction = (1 if up == mirrored else -1 for up in (self.above, self.rising))
        y = rules.CENTRE_Y - game.ball_height // 2 + side * self.offset
        ball = rules.Ball(game.meeting_x, y, -dx, -direction * dy)
        for _ in range(self.flight):
            y = ball.y
            game.move(ball)
        return rules.Ball(ball.x, ball.y, dx, y - ball.y)

    def on_state(self, env: ObjectEnv) -> None:
        game = env.get_wrapper_attr("game")
        game.b1, game.b2 = self.ball(game, mirrored=False), self.ball(game, mirrored=True)
        game.opponent = game.midway
        # As at a match's start, the scene stands still while it fills the stack. One step then shows the motion.
        depth = env.get_wrapper_attr("stacking").depth
        game.frame = rules.OPENING_PAUSE - depth * SKIP
        for _ in range(depth + 1):
            env.step(NOOP)


def flights(options: PongOptions) -> range:
    """Return the possible lengths of a flight, in frames. The longest starts just clear of the opponent."""
    court = rules.PADDLE_X - options.ball_size[0] - rules.OPPONENT_X - rules.PADDLE_WIDTH
    longest = court // options.ball_speed[0]
    return range(longest - 5, longest + 1)


def design(count: int, seed: int, options: PongOptions) -> list[Serve]:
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
        trials += [Serve(above, above == apart, offset, flight) for apart in (True, False) for above in (True, False)]
    return trials


class _ReturnedBall(Recorder):
    def __init__(self, run: RunningEpisode) -> None:
        super().__init__(run)
        game = run.env.get_wrapper_attr("game")
        self._b1, self._b2 = game.b1, game.b2  # a ball that is missed gives way to a new one

    def result(self) -> Recording:
        return {"returned": np.array(B1 if self._b1.dx < 0 else B2 if self._b2.dx < 0 else NEITHER, np.int8)}


def ball_test(
    policies: Sequence[Callable[[], Policy]],
    environment: Environment,
    trials: int = 100,
    seed: int = 0,
    swap_colours: bool = False,
) -> np.ndarray:
    """Return (policy, trial): the ball that was returned, as NEITHER, B1 or B2.

    Args:
        policies: The functions that load them.
        environment: The Custom Pong that they trained in, whose look the trials have.
        trials: A multiple of 4.
        seed: Of the trials and of the actions.
        swap_colours: Whether the balls exchange their colours.
    """
    if not isinstance(environment, Pong):
        raise HProfileError(f"the dual-ball test is for Custom Pong, not {environment.id}.")
    validate(BallTest, {"trials": trials, "seed": seed}, "dual-ball test")
    # The opponent is parked: it follows B1, and would give it away.
    changes = {"id": "hprofile/DualPong-v0", "opponent_speed": 0, "opponent_misses": True}
    changes["swap_colours"] = environment.swap_colours != swap_colours
    steps = len(range(SKIP, max(flights(environment)), SKIP))
    # With the same draws, a pair differs only if the colours matter.
    episodes = [Episode((seed, i // 2), serve, steps) for i, serve in enumerate(design(trials, seed, environment))]
    with EnvPool(environment.model_copy(update=changes)) as envs:
        played = rollout(envs, [Condition(load, episodes, _ReturnedBall) for load in policies], "dual-ball test")
    return np.array([[recording["returned"] for recording in found["recording"].values] for found in played])


def measure(subject: Subject, options: Options) -> xr.Dataset:
    """Return `returned` along step, colours and trial. It is 0 for neither ball, 1 for B1 and 2 for B2."""
    test, environment = BallTest(**options["ball_test"]), subject.environment
    steps = evenly_spaced(subject.steps, test.checkpoints)
    policies = [functools.partial(subject.agent, step) for step in steps]
    returned = [ball_test(policies, environment, test.trials, test.seed, look == "swapped") for look in COLOURS]
    assert isinstance(environment, Pong)
    serves = [asdict(serve) for serve in design(test.trials, test.seed, environment)]
    coords = {key: ("trial", [serve[key] for serve in serves]) for key in serves[0]}
    variables = {"returned": (("step", "colours", "trial"), np.stack(returned, axis=1))}
    return xr.Dataset(variables, {"step": steps, "colours": list(COLOURS), **coords})
