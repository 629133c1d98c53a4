"""One checkpoint in a shifted environment: its drop in return, and what it does about each object that has changed."""

import warnings
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from hprofile.analyses.descriptor import Options
from hprofile.analyses.reliance.ablations import DONORS, UNTREATED, Ablations
from hprofile.analyses.reliance.flags import MOVES_POLICY
from hprofile.analyses.reliance.intervals import Interval, as_columns, loss_interval, skill_interval
from hprofile.analyses.reliance.objects import Members
from hprofile.analyses.reliance.search import establish_skill
from hprofile.analyses.reliance.settings import Reliance
from hprofile.analyses.shift import FOLLOWS, IGNORES, ITSELF, REACTS, RELATION
from hprofile.analyses.shift.changes import find_changes
from hprofile.analyses.subject import Subject
from hprofile.config.environments import Environment, parse_environment
from hprofile.config.methods import Swap
from hprofile.config.sampling import Sampling
from hprofile.errors import HProfileError, HProfileWarning
from hprofile.policies.agent import AnyAgent
from hprofile.policies.policy import Policy, RandomPolicy
from hprofile.rollout.collection import Source, collect_from
from hprofile.rollout.engine import Condition, rollout
from hprofile.rollout.pool import EnvPool
from hprofile.saliency.profiles import profile_of

BUDGET_SHARE = 0.25  # for the episodes that give the drop and the gains
MOST_EPISODES = 1000  # of a condition


def measure_shift(
    agent: AnyAgent,
    environment: Environment,
    shifted: Environment,
    objects: Members,
    settings: Reliance,
    seed: int = 0,
    load_untrained: Callable[[], Policy] | None = None,
    name: str = "the agent",
) -> pd.DataFrame:
    """Return a row for each object, with the columns of shift.csv. Skill is that in `environment`."""
    with EnvPool(environment) as envs, EnvPool(shifted) as shifted_envs:
        if envs.action_space != shifted_envs.action_space:
            raise HProfileError(
                f"the shifted environment's actions are {shifted_envs.action_space}, and not {envs.action_space}."
            )
        home = Ablations(envs, lambda: agent, load_untrained, objects, settings, seed, name)
        has_learned = establish_skill(home).has_learned
        changes = find_changes(envs, shifted_envs, home.objects, agent.masked, seed)
        changed = [key for key, change in changes.items() if change in (ITSELF, RELATION)]
        there, random, *restored = _returns_under_shift(home, shifted_envs, changed)

    here = home.returns(UNTREATED, len(there))
    baselines = [home.returns(one, len(there)) for one in home.baselines]
    loss = loss_interval(here, there, baselines, settings.confidence) if has_learned else Interval()
    whole = {
        "return": here.mean(),
        "shifted_return": there.mean(),
        "shifted_random": random.mean(),
        **as_columns("drop", skill_interval(here, [there], settings.confidence)),
        **as_columns("loss", loss),
        "learned": has_learned,
        "episodes": len(there),
    }
    gains = {key: skill_interval(there, [one], settings.confidence) for key, one in zip(changed, restored, strict=True)}
    large_gain = settings.smallest_loss * home.skill(home.baselines).value if has_learned else np.inf
    effects = _swap_effects(agent, environment, shifted, home.objects, seed)
    rows = [
        {
            "object": key,
            "changed": key in changed,
            "change": change,
            "response": _response(effects.loc[key, "shifted_h"], gains[key], large_gain) if key in changed else "",
            **effects.loc[key],
            **as_columns("gain", gains.get(key, Interval())),
            **whole,
        }
        for key, change in changes.items()
    ]
    return pd.DataFrame(rows)


def _returns_under_shift(home: Ablations, shifted: EnvPool, changed: Sequence[str]) -> list[np.ndarray]:
    """Return those of the agent, of random play, and of the agent with each changed object shown as in training."""
    conditions = 3 + len(home.baselines) + len(changed)
    affordable = BUDGET_SHARE * home.budget / conditions / home.length(DONORS)
    count = max(int(min(affordable, MOST_EPISODES, home.most)), home.count(UNTREATED))
    home.play({UNTREATED: count})
    home.play_donors(count if changed else 0)
    unaltered = [home.episode(number) for number in range(count)]
    random = RandomPolicy(home.load_policy().masked)
    wanted = [Condition(home.load_policy, unaltered), Condition(lambda: random, unaltered)]
    wanted += [Condition(home.load_policy, [home.episode(i, [name]) for i in range(count)]) for name in changed]
    return [played["score"].values for played in rollout(shifted, wanted, "playing the shifted environment")]


def _swap_effects(
    agent: AnyAgent, environment: Environment, shifted: Environment, objects: Members, seed: int
) -> pd.DataFrame:
    """Return swap's h in the agent's own observations from training, with donors from there and from the shift."""
    sampling = Sampling(seed=seed).brief(environment)
    data, donors = (collect_from([Source("the agent", one, agent)], sampling) for one in (environment, shifted))
    effects = {}
    for column, reference in (("h", data), ("shifted_h", donors)):
        data.reference = reference
        with warnings.catch_warnings(action="ignore", category=HProfileWarning):  # of objects that never vary
            profile = profile_of(agent, data, Swap(type="swap", seed=seed))
        h = profile["h"].to_series()
        background = profile["background"].item()
        effects[column] = {name: max(h.get(one, background) for one in members) for name, members in objects.items()}
    return pd.DataFrame(effects)


def _response(shifted_h: float, gain: Interval, large_gain: float) -> str:
    moves_policy = shifted_h >= MOVES_POLICY
    if gain.low > (0 if moves_policy else large_gain):  # small changes of a continuous action can add up
        return FOLLOWS
    return REACTS if moves_policy else IGNORES


def measure(subject: Subject, options: Options) -> xr.Dataset:
    """Do the workflow's job."""
    shifted = (subject.shifted or parse_environment(options["shifted"])).for_seed(options["agent_seed"])
    table = measure_shift(
        subject.agent().acting(options["act"]),
        subject.environment,
        shifted,
        options["objects"],
        Reliance(**options["reliance"]),
        options["seed"],
        (lambda: subject.agent(0).acting(options["act"])) if 0 in subject.steps else None,
        subject.name,
    )
    table.insert(0, "step", subject.steps[-1])
    return xr.Dataset({name: ("row", np.array(column.tolist())) for name, column in table.items()})
