"""`score`, `reliance` and `sufficient_objects`: one agent in an environment."""

import functools
from collections.abc import Callable, Sequence
from typing import Literal

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from hprofile.analyses.reliance import verdicts
from hprofile.analyses.reliance.ablations import UNTREATED, Ablations
from hprofile.analyses.reliance.figures import losses_figure
from hprofile.analyses.reliance.measure import measure_reliance
from hprofile.analyses.reliance.objects import Members, chosen_objects
from hprofile.analyses.reliance.search import establish_skill
from hprofile.analyses.reliance.settings import Reliance
from hprofile.analyses.reliance.sufficient import find_sufficient_set
from hprofile.arrays import from_dict
from hprofile.config.arguments import EnvLike, Objects, as_environment
from hprofile.config.base import validate
from hprofile.config.environments import Environment
from hprofile.config.sampling import Evaluation
from hprofile.environments.custom.making import NEEDS_OBJECTS
from hprofile.errors import HProfileError
from hprofile.interventions.ablations import Transformation
from hprofile.parallel import using_cores
from hprofile.plots import style
from hprofile.policies.loading import AgentLike, load_agent
from hprofile.rollout.engine import Condition, rollout
from hprofile.rollout.episode import ALE_STEP_LIMIT
from hprofile.rollout.pool import EnvPool
from hprofile.rollout.scores import compare_with_training, seeded_episodes


class DrawableFrame(pd.DataFrame):
    """A DataFrame that can also draw itself. What is derived from it is a plain one."""

    _metadata = ["_draw"]  # noqa: RUF012

    def figure(self) -> Figure:
        """Draw hprofile's figure of this table."""
        return self._draw()


def _drawable(rows: pd.DataFrame, draw: Callable[[], Figure]) -> DrawableFrame:
    table = DrawableFrame(rows)
    table._draw = draw
    return table


def _playable(env: EnvLike, objects: Objects | None, **env_options: object) -> Environment:
    settings = as_environment(env, objects, **env_options)
    if not settings.playable:
        raise HProfileError("a ready dataset cannot be played. Name the environment that it came from.")
    return settings.for_seed(0)


def score(
    agent: AgentLike,
    env: EnvLike,
    episodes: int = 10,
    seed: int = 0,
    act: Literal["greedy", "sample"] | None = None,
    max_steps: int = ALE_STEP_LIMIT,
    *,
    cores: int | None = None,
    objects: Objects | None = None,
    **env_options: object,
) -> pd.DataFrame:
    """Let an agent play whole episodes, which are the same ones that the workflow scores it in.

    Args:
        agent: An `Agent`, or anything that `load_agent` takes.
        env: A Gymnasium id, a vector environment, a function that makes either kind, or an entry as in a config.
        episodes: The number of episodes.
        seed: The seed of the episodes and of the agent's actions.
        act: "greedy" or "sample", in place of the way in which the agent acted in training.
        max_steps: The step at which an episode is cut off.
        cores: How many cores play. The default is all.
        objects: As for `collect`. Pixels need none here.
        **env_options: As for `collect`.

    Returns:
        A DataFrame with a row for each episode. `score` is its return: the sum of its unclipped rewards over all
        lives. `cut_off` says whether it reached `max_steps`. Its method `figure()` draws the returns.

    Raises:
        HProfileError: If the agent cannot play the environment.

    Example:
        >>> from torch import nn
        >>> import hprofile
        >>> returns = hprofile.score(hprofile.Agent(nn.Identity(), nn.Linear(4, 2)), "CartPole-v1", episodes=3)
        >>> list(returns.columns), len(returns)
        (['score', 'cut_off'], 3)
    """
    # A study needs two episodes for an error, and this function does not.
    arguments = {"episodes": 2 if episodes == 1 else episodes, "max_steps": max_steps, "seed": seed, "act": act}
    evaluation = validate(Evaluation, arguments, "arguments")
    try:
        environment = _playable(env, objects, **env_options)
    except HProfileError as error:
        if NEEDS_OBJECTS not in str(error):
            raise
        environment = _playable(env, {"picture": {"y": [0, 1]}}, **env_options)
    policy = load_agent(agent).acting(act)
    numbers = range(1 if episodes == 1 else evaluation.episodes)
    condition = Condition(lambda: policy, seeded_episodes(evaluation.seed, numbers, evaluation.max_steps))
    with using_cores(cores), EnvPool(environment) as envs:
        (played,) = rollout(envs, [condition], "scoring")
    compare_with_training(policy.training_returns, played, environment, evaluation, "the agent")
    rows = played.drop_vars(["steps", "recording"]).to_dataframe()

    def draw() -> Figure:
        with style.theme():
            page, ((panel,),) = style.grid(1, 1, 3.4, 2.4)
            panel.bar(rows.index, rows["score"], color=style.GREY)
            panel.axhline(rows["score"].mean(), color=style.INK, linewidth=1)
            panel.set(xlabel="Episode", ylabel="Return")
        return page

    return _drawable(rows, draw)


def reliance(
    agent: AgentLike,
    env: EnvLike,
    seed: int = 0,
    act: Literal["greedy", "sample"] | None = None,
    cores: int | None = None,
    *,
    objects: Objects | None = None,
    budget: int | None = None,
    episodes: int | None = None,
    max_episodes: int | None = None,
    max_steps: int = ALE_STEP_LIMIT,
    interventions: str | Transformation | Sequence[str | Transformation] = (),
    smallest_loss: float = 0.2,
    confidence: float = 0.95,
    **env_options: object,
) -> pd.DataFrame:
    """Find out what an agent does with each object, by playing the same whole episodes with its view of that changed.

    An object is *resampled*, so that it comes from another episode and tells nothing about this one. And it is *blank*:
    hidden in a picture, or held at its mean in a vector. Episodes are added where a verdict is open.

    Args:
        agent: An `Agent`, or anything that `load_agent` takes.
        env: A Gymnasium id, a vector environment, a function that makes either kind, or an entry as in a config.
        seed: The seed of the episodes and of the agent's actions.
        act: "greedy" or "sample", in place of the way in which the agent acted in training.
        cores: How many cores play. The default is all.
        objects: As for `collect`. Unlabeled features are the object "background".
        budget: The steps after which no further rounds are played. The default is 400,000 with images, and 2 million
            without.
        episodes: Those of a condition's first round. The default is what fits a 400th of the budget, from 8 to 500.
        max_episodes: The most of a condition. The default is 32 times the first round.
        max_steps: The step at which an episode is truncated.
        interventions: Further ones, which decide no verdict: "freeze", "recolour", "zero", "noise", or a function
            `(values, mask, rng) -> values` of a picture or a vector. Each adds `<name>_loss` with its bounds.
        smallest_loss: The least that matters, as a part of the skill.
        confidence: The level of the intervals.
        **env_options: As for `collect`.

    Returns:
        A DataFrame with a row for each object. `verdict` is "needed", "followed", "expected", "needed jointly", "not
        needed", "harmful", "untested", "inconclusive" or "not learned". `loss` is the part of the skill that resampling
        costs, between `loss_low` and `loss_high`, and `blank_loss` is that of blanking. The skill is the mean return
        over the better of random play and the agent's own blind play. Its method `figure()` draws the losses.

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
    lengths = {"budget": budget, "episodes": episodes, "max_episodes": max_episodes, "max_steps": max_steps}
    thresholds = {"smallest_loss": smallest_loss, "confidence": confidence}
    settings = validate(
        Reliance, {**lengths, **thresholds, "interventions": interventions, "sufficient": False}, "arguments"
    )
    evaluation = validate(Evaluation, {"seed": seed, "act": act, "max_steps": max_steps}, "arguments")
    environment = _playable(env, objects, **env_options)
    policy = load_agent(agent).acting(act)
    with using_cores(cores):
        measured = measure_reliance(
            lambda step: policy, [1], environment, all_objects(environment), settings, evaluation.seed
        )
    conditions = verdicts.conditions_of(measured)
    returns = measured["returns"][list(conditions["intervention"]).index(UNTREATED.kind)].dropna("episode")
    played = xr.Dataset({"score": returns, "cut_off": measured["cut_off"].max()})
    compare_with_training(policy.training_returns, played, environment, evaluation, "the agent")
    rows = verdicts.rows_of(measured).drop(columns=["step", "untrained", "kept", "kept_skill", "kept_skill_low"])
    table = rows.set_index("object")
    for kind in settings.extras:
        own = conditions[conditions["intervention"] == kind].set_index("object")
        for column in ("loss", "loss_low", "loss_high"):
            table[f"{kind.rpartition(':')[2]}_{column}"] = own[column]
    return _drawable(table, functools.partial(losses_figure, rows, settings.smallest_loss))


def sufficient_objects(
    agent: AgentLike,
    env: EnvLike,
    *,
    objects: Objects | None = None,
    keep: float = 0.9,
    seed: int = 0,
    act: Literal["greedy", "sample"] | None = None,
    cores: int | None = None,
    episodes: int | None = None,
    max_steps: int = ALE_STEP_LIMIT,
    confidence: float = 0.95,
    **env_options: object,
) -> pd.DataFrame:
    """Find a smallest set of objects that keeps an agent's skill while all others are blank. There may be several.

    Args:
        agent: An `Agent`, or anything that `load_agent` takes.
        env: A Gymnasium id, a vector environment, a function that makes either kind, or an entry as in a config.
        objects: As for `reliance`.
        keep: The part of the skill that the set has to keep.
        seed: The seed of the episodes and of the agent's actions.
        act: "greedy" or "sample", in place of the way in which the agent acted in training.
        cores: How many cores play. The default is all.
        episodes: As for `reliance`. A set is judged on at least 16.
        max_steps: The step at which an episode is truncated.
        confidence: The level of the interval.
        **env_options: As for `collect`.

    Returns:
        A DataFrame with a row for each object, whose `kept` says whether it is in the set. Its `attrs` hold the `skill`
        that the set keeps in episodes that did not choose it, between `skill_low` and `skill_high`, and as `blanks` the
        values at which a vector's features are held.

    Raises:
        HProfileError: If the agent cannot play the environment, or does not clearly beat random play.

    Example:
        >>> import torch
        >>> from torch import nn
        >>> import hprofile
        >>> head = nn.Linear(4, 2, bias=False)
        >>> head.weight.data = torch.tensor([[0.0, 0, 0, 0], [0, 0, 900, 200]])  # it pushes where the pole falls
        >>> objects = {"cart": [0, 1], "pole": [2, 3]}
        >>> found = hprofile.sufficient_objects(hprofile.Agent(nn.Identity(), head), "CartPole-v1", objects=objects)
        >>> found["kept"].to_dict()
        {'cart': False, 'pole': True}
    """
    arguments = {"keep": keep, "episodes": episodes, "max_steps": max_steps, "confidence": confidence}
    settings = validate(Reliance, arguments, "arguments")
    evaluation = validate(Evaluation, {"seed": seed, "act": act}, "arguments")
    environment = _playable(env, objects, **env_options)
    policy = load_agent(agent).acting(act)
    with using_cores(cores), EnvPool(environment) as envs:
        tested = all_objects(environment)
        ablations = Ablations(envs, lambda: policy, None, tested, settings, evaluation.seed, "the agent")
        if not establish_skill(ablations).has_learned:
            raise HProfileError("the agent does not clearly beat random play, so it has no skill for a set to keep.")
        found = find_sufficient_set(ablations, settings.keep)
    index = pd.Index(ablations.objects, name="object")
    table = pd.DataFrame({"kept": index.isin(found.kept)}, index)
    blanks = from_dict({name: values.tolist() for name, values in ablations.blanks.items()})
    table.attrs = dict(zip(("skill", "skill_low", "skill_high"), found.skill, strict=True)) | {"blanks": blanks}
    return table


def all_objects(environment: Environment) -> Members:
    """Return the objects and groups that `reliance` tests."""
    group_of = {name: group for group, members in environment.default_groups.items() for name in members}
    return chosen_objects(environment, group_of, None)
