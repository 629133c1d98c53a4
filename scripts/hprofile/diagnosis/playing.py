"""`score` and `reliance`: one agent in an environment."""

import functools
from collections.abc import Callable, Sequence
from typing import Literal

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hprofile.analyses.reliance import verdicts
from hprofile.analyses.reliance.figures import draw_losses
from hprofile.analyses.reliance.measure import play_ablations
from hprofile.analyses.reliance.objects import ablations_of, chosen_objects
from hprofile.analyses.reliance.settings import Reliance
from hprofile.config.arguments import EnvLike, Objects, as_environment
from hprofile.config.base import validate
from hprofile.config.environments import Environment
from hprofile.config.sampling import Evaluation, Sampling
from hprofile.environments.custom.making import NEEDS_OBJECTS
from hprofile.errors import HProfileError
from hprofile.parallel import using_cores
from hprofile.plots import style
from hprofile.policies.loading import AgentLike, load_agent
from hprofile.rollout.collection import Source, collect_from
from hprofile.rollout.engine import Condition, rollout
from hprofile.rollout.episode import ALE_STEP_LIMIT
from hprofile.rollout.pool import EnvPool
from hprofile.rollout.scores import seeded_episodes

_COLUMNS = "verdict loss loss_low loss_high sensitive_to_look intervention episodes unaltered altered unskilled"


class DrawableFrame(pd.DataFrame):
    """A DataFrame that can also draw itself. What is derived from it is a plain one."""

    _metadata = ["_draw"]  # noqa: RUF012

    def figure(self) -> Figure:
        """Draw hprofile's figure of this table."""
        with style.theme(str(list(self.index))):
            page, ((panel,),) = style.grid(1, 1, 3.4, max(0.42 * min(len(self), 12), 1.6))
            self._draw(panel)
        return page


def _drawable(rows: pd.DataFrame, draw: Callable[[Axes], None]) -> DrawableFrame:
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
        env: A Gymnasium id, a function that makes the environment, or an entry as in a config.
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
    rows = played.drop_vars(["steps", "recording"]).to_dataframe()

    def draw(panel: Axes) -> None:
        panel.bar(rows.index, rows["score"], color=style.GREY)
        panel.axhline(rows["score"].mean(), color=style.INK, linewidth=1)
        panel.set(xlabel="Episode", ylabel="Return")

    return _drawable(rows, draw)


def reliance(
    agent: AgentLike,
    env: EnvLike,
    seed: int = 0,
    act: Literal["greedy", "sample"] | None = None,
    cores: int | None = None,
    *,
    objects: Objects | None = None,
    episodes: int = 10,
    max_episodes: int | None = None,
    max_steps: int = ALE_STEP_LIMIT,
    interventions: str | Sequence[str] = ("hide", "recolour", "freeze"),
    smallest_loss: float = 0.2,
    confidence: float = 0.95,
    **env_options: object,
) -> pd.DataFrame:
    """Find out which objects an agent needs, by playing the same episodes with each one ablated in turn.

    An object in a picture is hidden, frozen and recoloured. The features of a vector are held at their means.
    Episodes are added, from 10 up to 80, until each verdict is clear.

    Args:
        agent: An `Agent`, or anything that `load_agent` takes.
        env: A Gymnasium id, a function that makes the environment, or an entry as in a config.
        seed: The seed of the episodes and of the agent's actions.
        act: "greedy" or "sample", in place of the way in which the agent acted in training.
        cores: How many cores play. The default is all.
        objects: As for `collect`.
        episodes: Those of the first round.
        max_episodes: Episodes are doubled up to this while a verdict is unclear. The default is eight times `episodes`.
        max_steps: The step at which an episode is cut off.
        interventions: What is done to an object in a picture.
        smallest_loss: The least that matters, as a part of what the agent gains over random play.
        confidence: The level of the intervals.
        **env_options: As for `collect`.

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
    thresholds = {"smallest_loss": smallest_loss, "confidence": confidence}
    settings = validate(
        Reliance, {"max_episodes": max_episodes, "interventions": interventions, **thresholds}, "arguments"
    )
    playing = {"episodes": episodes, "max_steps": max_steps, "seed": seed, "act": act}
    evaluation = validate(Evaluation, playing, "arguments")
    environment = _playable(env, objects, **env_options)
    loaded = load_agent(agent)
    group_of = {name: group for group, members in environment.default_groups.items() for name in members}
    ablations = ablations_of(environment, chosen_objects(environment, group_of, None), settings.interventions)
    data = functools.cache(lambda: collect_from([Source("agent", environment, loaded)], Sampling(seed=seed)))
    with using_cores(cores):
        played = play_ablations(lambda step: loaded, [1], environment, ablations, data, evaluation, settings)
    by_object = verdicts.of_conditions(played, settings).groupby("object", sort=False)
    rows = pd.DataFrame([verdicts.of_object(conditions) for _, conditions in by_object])
    rows["sensitive_to_look"] = rows.get("sensitive_to_look", pd.Series(False, rows.index)).eq(True)
    draw = functools.partial(draw_losses, rows=rows, smallest=settings.smallest_loss)
    return _drawable(rows.set_index("object")[[*_COLUMNS.split(), "action_change", "note"]], draw)
