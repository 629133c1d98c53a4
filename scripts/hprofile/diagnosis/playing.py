"""`score` and `reliance`: one agent in an environment."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from hprofile.analyses import catalog
from hprofile.analyses.reliance import verdicts
from hprofile.analyses.reliance.figures import draw_losses
from hprofile.analyses.reliance.measure import play_without_objects
from hprofile.analyses.reliance.settings import Reliance
from hprofile.config.base import validate
from hprofile.config.environments import Environment
from hprofile.config.sampling import Collection, Evaluation
from hprofile.diagnosis.groups import groups_of
from hprofile.diagnosis.study import STUDY
from hprofile.diagnosis.study import without_none as given
from hprofile.environments.custom import NEEDS_OBJECTS
from hprofile.errors import HProfileError
from hprofile.parallel import using_cores
from hprofile.plots import style
from hprofile.policies.loading import load_agent
from hprofile.policies.runs import LiveRun
from hprofile.rollout.collection import constant_dataset, entry_of
from hprofile.rollout.scores import play_checkpoints
from hprofile.studies.loading import load_config

RELIANCE_KEYS = ("episodes", "max_episodes", "max_steps", "interventions", "smallest_loss", "confidence")
_COLUMNS = "verdict loss loss_low loss_high sensitive_to_look intervention episodes unaltered altered unskilled"


class Table(pd.DataFrame):
    """A DataFrame that can also draw itself. What is derived from it is a plain one."""

    _metadata = ["_draw"]  # noqa: RUF012

    def figure(self) -> Figure:
        """Draw hprofile's figure of this table."""
        with style.theme(str(list(self.index))):
            page, ((panel,),) = style.grid(1, 1, 3.4, max(0.42 * min(len(self), 12), 1.6))
            self._draw(panel)
        return page


def _drawable(rows: pd.DataFrame, draw: Callable[..., None]) -> Table:
    table = Table(rows)
    table._draw = draw
    return table


def playable(environment: Any, options: dict[str, Any], labeled: bool = True) -> Environment:
    """Validate the environment of a library call in which an agent has to play."""
    entry = entry_of(environment, options)
    try:
        settings = validate(Collection, {"environment": entry}, "arguments").environment
    except HProfileError as error:
        if labeled or NEEDS_OBJECTS not in str(error):
            raise
        return playable(entry, {"objects": {"picture": {"y": [0, 1]}}})
    if not settings.playable:
        raise HProfileError("a ready dataset cannot be played. Name the environment that it came from.")
    return settings


def score(
    agent: Any,
    env: Any,
    episodes: int = 10,
    seed: int = 0,
    act: str | None = None,
    max_steps: int = 27_000,
    **options: Any,
) -> pd.DataFrame:
    """Let an agent play whole games, which are the same ones that the workflow scores it in.

    Args:
        agent: An `Agent`, or anything that `load_agent` takes.
        env: A Gymnasium id, a function that makes the environment, or an entry as in a config.
        episodes: The number of games.
        seed: The seed of the games and of the agent's actions.
        act: "greedy" or "sample", in place of the way in which the agent acted in training.
        max_steps: The step at which a game is cut off.
        **options: The environment's keys, as for `collect`. Pixels need no `objects` here.

    Returns:
        A DataFrame with a row for each episode. `score` is the sum of its unclipped rewards over all lives, and
        `cut_off` says whether it reached `max_steps`. Its method `figure()` draws the scores.

    Raises:
        HProfileError: If the agent cannot play the environment.

    Example:
        >>> from torch import nn
        >>> import hprofile
        >>> games = hprofile.score(hprofile.Agent(nn.Identity(), nn.Linear(4, 2)), "CartPole-v1", episodes=3)
        >>> list(games.columns), len(games)
        (['score', 'cut_off'], 3)
    """
    arguments = {"episodes": 2 if episodes == 1 else episodes, "max_steps": max_steps}
    evaluation = validate(Evaluation, arguments | {"seed": seed, "act": act}, "arguments")
    environment, loaded = playable(env, options, labeled=False).for_seed(0), load_agent(agent)
    run = LiveRun(Path(), [1], {}, environment, lambda _: loaded)
    games = play_checkpoints(run, evaluation.model_copy(update={"episodes": episodes}), (), "scoring")
    rows = games.isel(step=0, drop=True).to_dataframe()

    def draw(panel: Any) -> None:
        panel.bar(rows.index, rows["score"], color=style.GREY)
        panel.axhline(rows["score"].mean(), color=style.INK, linewidth=1)
        panel.set(xlabel="Episode", ylabel="Score")

    return _drawable(rows, draw)


def reliance(
    agent: Any, env: Any, seed: int = 0, act: str | None = None, cores: int | None = None, **options: Any
) -> pd.DataFrame:
    """Find out which objects an agent needs, by playing the same games with each one taken away in turn.

    An object in a picture is hidden, frozen and recoloured. The features of a vector are held at their means. Games
    are added, from 10 up to 80, until each verdict is clear.

    Args:
        agent: An `Agent`, or anything that `load_agent` takes.
        env: A Gymnasium id, a function that makes the environment, or an entry as in a config.
        seed: The seed of the games and of the agent's actions.
        act: "greedy" or "sample", in place of the way in which the agent acted in training.
        cores: How many cores play. The default is all.
        **options: The environment's keys, as for `collect`, such as `objects`. Also `episodes` (the first round's),
            `max_episodes`, `max_steps`, `interventions`, `smallest_loss` and `confidence`, as for a study's `reliance`.

    Returns:
        A DataFrame with a row for each object. `verdict` is "needed", "not needed", "inconclusive" or "not learned".
        `loss` is the part of the agent's gain over random play that it loses without the object, between `loss_low`
        and `loss_high`. `sensitive_to_look` says whether recolouring it costs as much as counts for needed. Its method
        `figure()` draws the losses.

    Raises:
        HProfileError: If the agent cannot play the environment.

    Example:
        >>> import torch
        >>> from torch import nn
        >>> import hprofile
        >>> head = nn.Linear(4, 2, bias=False)
        >>> head.weight.data = torch.tensor([[0.0, 0, 0, 0], [0, 0, 900, 200]])  # it pushes where the pole falls
        >>> objects = {"cart": [0, 1], "pole": [2, 3]}
        >>> table = hprofile.reliance(hprofile.Agent(nn.Identity(), head), "CartPole-v1", objects=objects)
        >>> table["verdict"].to_dict()
        {'cart': 'not needed', 'pole': 'needed'}
    """
    asked = given(**{key: options.pop(key, None) for key in RELIANCE_KEYS})
    first_round = given(episodes=asked.pop("episodes", None))
    environment, groups = playable(env, options), groups_of({"agent": [{1: agent}]}, "game", {})
    study = {"environments": "game", "algorithms": "agent", "dataset": {"seed": seed}, "reliance": asked}
    values = {"name": "agent", "environments": {"game": environment}, "imported": groups.entries}
    config = load_config(values | {"evaluation": given(seed=seed, act=act) | first_round, "studies": {STUDY: study}})
    study_settings, loaded = config.studies[STUDY], next(iter(groups.in_memory.values()))[1]
    (job,) = (
        catalog.measurements(study_settings)["reliance"].jobs(config, study_settings, *study_settings.agents()).values()
    )

    run = LiveRun(Path(), [1], {}, environment.for_seed(0), lambda _: loaded)
    data = constant_dataset({"agent": run}, study_settings.dataset, run.environment)
    with using_cores(cores):
        games = play_without_objects(run.load, run.steps, run.environment, data, job, "the agent")
    settings = study_settings.options(Reliance)
    by_object = verdicts.of_conditions(games, settings).groupby("object", sort=False)
    rows = pd.DataFrame([verdicts.of_object(conditions) for _, conditions in by_object])
    rows["sensitive_to_look"] = rows.get("sensitive_to_look", pd.Series(False, rows.index)).eq(True)
    draw = functools.partial(draw_losses, rows=rows, smallest=settings.smallest_loss)
    return _drawable(rows.set_index("object")[[*_COLUMNS.split(), "action_change", "note"]], draw)
