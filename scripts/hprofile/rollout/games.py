"""Full games, stepped together so that the network sees one batch."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hprofile import environments
from hprofile.arrays import stacked
from hprofile.config.environments import Environment
from hprofile.environments.labeled import LabeledEnv
from hprofile.environments.repaint import Repaint
from hprofile.errors import HProfileError
from hprofile.policies.policy import Policy


class SeededGame:
    """One environment, with the random stream of the agent that plays it."""

    def __init__(self, env: LabeledEnv) -> None:
        self.env = env

    def start(self, *seed: int) -> None:
        """Begin a new game. The same seed gives the same game and the same draws, whatever came before."""
        self.rng = np.random.default_rng(seed)
        self.observation, _ = self.env.reset(seed=int(self.rng.integers(2**31)))
        self.env.record.finished.clear()
        self.state: Any = None  # of the agent's memory
        self.elapsed = 0  # steps of the episode

    def step(self, action: Any) -> None:
        """Play one action, and go on after a lost life."""
        self.observation, _, terminated, truncated, _ = self.env.step(action)
        self.elapsed += 1
        if terminated or truncated:  # after a lost life this goes on with the game, as in training
            self.observation, _ = self.env.reset()
            self.state, self.elapsed = None, 0

    def allowed(self) -> np.ndarray:
        """Ask the environment which choices it allows now."""
        if not self.env.has_wrapper_attr("action_masks"):
            raise HProfileError(
                "this agent was trained with action masks, but its environment has no `action_masks()`."
            )
        return np.hstack(self.env.get_wrapper_attr("action_masks")()).astype(bool)


def ready_for(agent: Policy, game: SeededGame) -> Policy:
    """Give a frozen copy of the agent that takes the observations of a game that has been started."""
    return agent.for_env(game.env.action_space, stacked([game.observation]), game.env.record.codes)


def advance(agent: Policy, games: Sequence[SeededGame]) -> None:
    """Let the agent make one step in each of the games."""
    states = agent.initial_state
    if states is not None:
        states = np.stack([states if game.state is None else game.state for game in games])
    masks = np.array([game.allowed() for game in games]) if agent.masked else None
    distribution, states = agent.distribution(stacked([game.observation for game in games]), states, masks)
    for row, (game, action) in enumerate(zip(games, distribution.sample([game.rng for game in games]), strict=True)):
        game.state = None if states is None else states[row]
        game.step(action)


def play_out(
    agent: Policy, games: Sequence[SeededGame], seed: int, max_steps: int, first: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Start each game anew and play it. Give its unclipped score over all lives, and whether it was cut off.

    The games are the episodes from number `first` on.
    """
    for episode, game in enumerate(games, first):
        game.start(seed, episode)
    agent = ready_for(agent, games[0])
    for _ in range(max_steps):
        playing = [game for game in games if not game.env.record.finished]
        if not playing:
            break
        advance(agent, playing)
    scores, cut_off, _ = zip(*(game.env.record.outcome() for game in games), strict=True)
    return np.array(scores), np.array(cut_off)


class Games:
    """A fixed set of seeded games that any number of agents can play."""

    def __init__(
        self, environment: Environment, episodes: int, max_steps: int, seed: int = 0, repaint: Sequence[Repaint] = ()
    ) -> None:
        self._games = [SeededGame(environments.make(environment, repaint)) for _ in range(episodes)]
        self._max_steps, self._seed = max_steps, seed

    def play(self, agent: Policy) -> tuple[np.ndarray, np.ndarray]:
        """Give the agent's score in each game, and whether the game was cut off."""
        return play_out(agent, self._games, self._seed, self._max_steps)

    def metrics(self) -> dict[str, np.ndarray]:
        """Give the task's own metrics at the end of each game that was last played."""
        found = [game.env.record.outcome().metrics for game in self._games]
        return {name: np.array([game[name] for game in found]) for name in found[0]}
