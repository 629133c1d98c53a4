"""`repair`: a copy of an agent that does without some objects, and the evidence on whether it does."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import pandas as pd
from torch import nn

from hprofile.analyses.reliance import verdicts
from hprofile.analyses.reliance.ablations import UNTREATED, Ablations
from hprofile.analyses.reliance.intervals import Interval, loss_interval
from hprofile.analyses.reliance.measure import IN_STEP_NOTE
from hprofile.analyses.reliance.search import establish_skill
from hprofile.analyses.reliance.settings import Reliance
from hprofile.config.arguments import EnvLike, Objects, as_environment
from hprofile.config.base import Count, Fraction, Natural, Positive, Settings, Several, validate
from hprofile.cure import saving
from hprofile.cure.distillation import distil
from hprofile.cure.fine_tuning import fine_tune
from hprofile.cure.practice import Practice
from hprofile.cure.student import Student, check_repairable
from hprofile.cure.summary import Outcome
from hprofile.diagnosis.playing import all_objects, reliance
from hprofile.errors import HProfileError, unknown
from hprofile.parallel import single_threaded, using_cores
from hprofile.policies.agent import Agent, torch_agent
from hprofile.policies.loading import AgentLike, Predictor, Statistics, load_agent
from hprofile.policies.policy import Policy
from hprofile.rollout.engine import Condition, rollout
from hprofile.rollout.episode import ALE_STEP_LIMIT
from hprofile.rollout.pool import EnvPool
from hprofile.sentences import listed
from hprofile.storage.files import PathLike

Method = Literal["distillation", "reward"]


class _Recipe(Settings):
    ablated: Several[str]
    method: Method | None
    steps: Count
    learning_rate: Positive
    gamma: Fraction
    seed: Natural


class Repair:
    """A repaired agent with the evidence on it. `repair` describes the attributes."""

    def __init__(self, source: AgentLike, original: Agent, agent: Agent, outcome: Outcome, allow_pickle: bool) -> None:
        self.agent = agent
        self.before = outcome.before
        self.after = outcome.after
        self.cost = outcome.cost
        self.method = outcome.method
        self.cured = outcome.is_cured
        self.summary = outcome.summary()
        self._form = saving.form_of(source)
        self._changes = saving.changes_between(original, agent)
        self._allow_pickle = allow_pickle

    def save(self, path: PathLike, like: PathLike | nn.Module | Predictor | None = None) -> Path:
        """Write the agent in the form of the original, or of the file, SB3 model or module `like`. Return the path."""
        if isinstance(self._form, Path):
            saving.check_target(path, self._form)
        form = self._form if like is None else saving.form_of(like)
        return saving.save(self._changes, form, path, self._allow_pickle)

    def __repr__(self) -> str:
        return self.summary


def repair(
    agent: AgentLike,
    env: EnvLike,
    ablated: str | Sequence[str],
    *,
    objects: Objects | None = None,
    method: Method | None = None,
    steps: int = 100_000,
    learning_rate: float = 3e-4,
    gamma: float = 0.99,
    seed: int = 0,
    act: Literal["greedy", "sample"] | None = None,
    cores: int | None = None,
    budget: int | None = None,
    max_steps: int = ALE_STEP_LIMIT,
    smallest_loss: float = 0.2,
    allow_pickle: bool = False,
    vecnormalize: Statistics = None,
    **env_options: object,
) -> Repair:
    """Train a copy of an agent to do without some objects, and test both agents on episodes that it did not train on.

    Args:
        agent: An `Agent` of torch modules, or anything that `load_agent` makes one of. It is never changed.
        env: A Gymnasium id, a vector environment, a function that makes either kind, or an entry as in a config.
        ablated: The names of the objects to do without, as `reliance` lists them.
        objects: As for `reliance`.
        method: "distillation" teaches the copy the original's own actions, and "reward" fine-tunes it by PPO. The
            default is distillation if each object is "expected" or "not needed", and else reward.
        steps: The environment steps of the training.
        learning_rate: Adam's at the start. It falls to a tenth.
        gamma: The discount of the rewards.
        seed: The seed of the training and of the tests.
        act: As for `reliance`, in both tests.
        cores: How many cores play. The default is all.
        budget: As for `reliance`, in each test.
        max_steps: The step at which an episode is truncated. In training that is at most 1,000.
        smallest_loss: The least that matters, as a part of the skill. A cure has to show that the loss is below it.
        allow_pickle: As for `load_agent`.
        vecnormalize: As for `load_agent`.
        **env_options: As for `collect`.

    Returns:
        An object with the new `agent`, the `reliance` tables `before` and `after`, the `method` that was used, and a
        `summary` in words. `cured` says whether the objects are now shown to be "not needed". `cost` is the part of the
        skill that was lost in unaltered episodes, with its `value`, `low` and `high`. `save(path)` writes a zip for a
        Stable-Baselines3 agent, and `save(path, like=module)` the state dict of your own module.

    Raises:
        HProfileError: If the agent is no torch network, has memory, action masks or MultiBinary actions, or has not
            learned; or if an object never varies.

    Example:
        >>> import torch
        >>> from torch import nn
        >>> import hprofile
        >>> head = nn.Linear(4, 2, bias=False)
        >>> head.weight.data = torch.tensor([[0.0, 0, 0, 0], [0, 0, 900, 200]])  # it pushes where the pole falls
        >>> agent, objects = hprofile.Agent(nn.Identity(), head), {"cart": [0, 1], "pole": [2, 3]}
        >>> short = {"steps": 2000, "budget": 40_000, "max_steps": 100}
        >>> fixed = hprofile.repair(agent, "CartPole-v1", "pole", objects=objects, **short)
        >>> fixed.cured, fixed.summary.partition(".")[0]
        (False, 'The repair failed: the agent still depends on pole')
    """
    training = {"method": method, "steps": steps, "learning_rate": learning_rate, "gamma": gamma}
    recipe = validate(_Recipe, {"ablated": ablated, "seed": seed, **training}, "arguments")
    test = validate(Reliance, {"budget": budget, "max_steps": max_steps, "smallest_loss": smallest_loss}, "arguments")
    original = torch_agent(load_agent(agent, allow_pickle, vecnormalize), "repair")
    environment = as_environment(env, objects, **env_options).for_seed(0)
    known = all_objects(environment)
    for name in recipe.ablated:
        if name not in known:
            raise HProfileError(f"cannot ablate the {unknown('object', name, known)}")
    members = {name: known[name] for name in recipe.ablated}

    def judge(one: Agent) -> pd.DataFrame:
        limits = {"budget": budget, "max_steps": max_steps, "smallest_loss": smallest_loss}
        return reliance(one, env, seed, act, cores, objects=objects, **limits, **env_options)  # type: ignore[arg-type]

    with using_cores(cores), EnvPool(environment) as envs:
        check_repairable(original, envs.action_space)
        before = judge(original)
        rows = _rows_to_repair(before, recipe.ablated)
        is_unread = rows["verdict"].isin([verdicts.EXPECTED, verdicts.NOT_NEEDED]).all()
        method = recipe.method or ("distillation" if is_unread else "reward")
        in_step = bool(rows["note"].str.contains(IN_STEP_NOTE, regex=False).any())
        practice = Practice(envs, original.acting(act), members, in_step, recipe.steps, test.step_limit, recipe.seed)
        with single_threaded():  # so that the weights do not depend on the cores
            student = Student(original, envs.interface, practice.examples(), recipe.learning_rate)
            if method == "distillation":
                distil(student, practice)
            else:
                fine_tune(student, practice, recipe.gamma)
        repaired = student.as_agent()
        after = judge(repaired)
        episodes = int(max(before["episodes"].max(), after["episodes"].max()))
        paired = Ablations(envs, functools.partial(original.acting, act), None, members, test, seed, "the original")
        cost, returns = _cost(paired, repaired.acting(act), episodes)
    outcome = Outcome(recipe.ablated, before, after, cost, returns, method, practice.steps_played, test.smallest_loss)
    return Repair(agent, original, repaired, outcome, allow_pickle)


def _rows_to_repair(before: pd.DataFrame, ablated: Sequence[str]) -> pd.DataFrame:
    """Return the objects' verdicts, unless they show that no training in this environment can help."""
    if not set(ablated) <= set(before.index):
        raise HProfileError("there is no background to ablate, since every feature belongs to an object.")
    rows = before.loc[list(ablated)]
    if (rows["verdict"] == verdicts.NOT_LEARNED).any():
        raise HProfileError("the agent does not clearly beat random play, so it has no skill to repair.")
    if constant := list(rows.index[rows["verdict"] == verdicts.UNTESTED]):
        raise HProfileError(
            f"the agent never sees {listed(constant)} vary, so resampling can neither teach it anything nor show a"
            " cure. The environment needs the variety: let that change from episode to episode, and train there."
        )
    return rows


def _cost(original: Ablations, repaired: Policy, episodes: int) -> tuple[Interval, tuple[float, float]]:
    """Return the part of the original's skill that the repaired agent lacks, and their returns in the same episodes."""
    establish_skill(original)
    episodes = max(episodes, original.count(UNTREATED))
    original.play({UNTREATED: episodes})
    condition = Condition(lambda: repaired, [original.episode(number) for number in range(episodes)])
    (played,) = rollout(original.envs, [condition], "scoring the repaired agent")
    before, after = original.returns(UNTREATED), played["score"].values
    baselines = [original.returns(one) for one in original.baselines]
    cost = loss_interval(before, after, baselines, original.settings.confidence)
    return cost, (float(before.mean()), float(after.mean()))
