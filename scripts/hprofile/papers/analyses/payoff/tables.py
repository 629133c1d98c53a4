"""What scripted players earn in each of a study's Pong games, and what the picture gives away."""

import warnings

import numpy as np
import pandas as pd

from hprofile.errors import HProfileWarning
from hprofile.papers.analyses.payoff.players import PLAYERS, play
from hprofile.papers.analyses.payoff.settings import Payoff
from hprofile.papers.pong.settings import Pong
from hprofile.stats.results import Results

GIVEN_AWAY = 0.5  # the r² above which one object's height counts as telling another's


def _row(game: Pong, player: str, settings: Payoff) -> dict[str, object]:
    seeds = [[settings.seed, episode] for episode in range(settings.episodes)]
    episodes = [play(game, PLAYERS[player], settings.max_steps, np.random.default_rng(seed)) for seed in seeds]
    rewards = pd.Series([played.reward for played in episodes])
    heights = pd.DataFrame([row for played in episodes for row in played.heights], columns=["B1", "B2", "opponent"])
    r_squared = heights.corr()["B1"] ** 2
    row: dict[str, object] = {"player": player, "reward": rewards.mean(), "reward_error": rewards.sem()}
    row |= pd.DataFrame([played.returned for played in episodes]).mean().to_dict()
    return row | {"b2_from_b1": r_squared["B2"], "b1_from_opponent": r_squared["opponent"]}


def better_ball(rows: pd.DataFrame) -> str:
    """Name the ball whose follower earns over two standard errors more than the other's, or else `neither`."""
    reward, error = (rows.set_index("player")[column] for column in ("reward", "reward_error"))
    rival = "B2" if "B2" in reward else "neither"
    lead, margin = reward["B1"] - reward[rival], 2 * np.hypot(error["B1"], error[rival])
    return "B1" if lead > margin else rival if lead < -margin else "neither"


def idle(rows: pd.DataFrame) -> pd.Series:
    """Pick the player that follows neither ball. The others keep in play the balls that happen to fly together."""
    return rows.set_index("player").loc["neither"]


def table(results: Results) -> pd.DataFrame:
    """Return a row for each Pong game and player. Warn of a game that cannot show what the paper's study is about."""
    settings, found = results.study.options(Payoff), []
    for name in results.environments:
        game = results.config.environments[name]
        if not isinstance(game, Pong):
            continue
        players = [player for player, balls in PLAYERS.items() if game.version or "b2" not in balls]
        rows = pd.DataFrame([{"environment": name} | _row(game, player, settings) for player in players])
        found.append(rows.assign(pays=better_ball(rows)))
        if game.version == 2 and better_ball(rows) != "B2":
            message = f"in {name}, following B2 earns no more than following B1, so agents have no reason to prefer it."
            warnings.warn(message, HProfileWarning, stacklevel=1)
        if idle(rows)["b2_from_b1"] > GIVEN_AWAY:
            message = f"in {name}, B1's height gives B2's away, so an agent can return B2 without attending to it."
            warnings.warn(f"{message} Set `independent_serves: true`.", HProfileWarning, stacklevel=1)
    return pd.concat(found)
