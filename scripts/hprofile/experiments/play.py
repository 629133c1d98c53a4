"""Full games, stepped together so that the network sees one batch."""

from collections.abc import Sequence

import numpy as np

from hprofile import environments
from hprofile.agents.agent import Agent
from hprofile.config.environments import Environment
from hprofile.environments.frames import FrameStack
from hprofile.environments.repaint import Repaint
from hprofile.errors import HProfileError


class Seat:
    """One environment, with the random stream of the agent that plays it."""

    def __init__(self, env: FrameStack) -> None:
        self.env = env

    def start(self, *seed: int) -> None:
        """Begin a new game. The same seed gives the same game and the same draws, whatever came before."""
        self.rng = np.random.default_rng(seed)
        self.observation, _ = self.env.reset(seed=int(self.rng.integers(2**31)))
        self.env.record.finished.clear()

    def step(self, agent: Agent, outputs: np.ndarray) -> None:
        actions = self.env.action_space.n  # type: ignore[attr-defined]
        if len(outputs) != actions:
            raise HProfileError(f"the agent has {len(outputs)} outputs, but the game has {actions} actions.")
        self.observation, _, terminated, truncated, _ = self.env.step(agent.choose(outputs, self.rng))
        if terminated or truncated:  # after a lost life this goes on with the game, as in training
            self.observation, _ = self.env.reset()


def advance(agent: Agent, seats: Sequence[Seat]) -> None:
    outputs = agent.outputs(np.stack([seat.observation for seat in seats]))
    for seat, row in zip(seats, outputs, strict=True):
        seat.step(agent, row)


class Games:
    """A fixed set of seeded games that any number of agents can play."""

    def __init__(
        self, environment: Environment, episodes: int, max_steps: int, seed: int = 0, repaint: Sequence[Repaint] = ()
    ) -> None:
        self._seats = [Seat(environments.make(environment, repaint)) for _ in range(episodes)]
        self._max_steps, self._seed = max_steps, seed

    def play(self, agent: Agent) -> tuple[np.ndarray, np.ndarray]:
        """Each game's unclipped score over all its lives, and whether it was cut off."""
        agent = agent.frozen()
        for episode, seat in enumerate(self._seats):
            seat.start(self._seed, episode)
        for _ in range(self._max_steps):
            playing = [seat for seat in self._seats if not seat.env.record.finished]
            if not playing:
                break
            advance(agent, playing)
        records = [seat.env.record for seat in self._seats]
        scores, cut_off = zip(*(r.finished[0] if r.finished else (r.score, True) for r in records), strict=True)
        return np.array(scores), np.array(cut_off)
