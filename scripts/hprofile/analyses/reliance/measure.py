"""What an agent needs: its verdicts at its last checkpoints, and at earlier ones since when."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from hprofile.analyses.descriptor import Options
from hprofile.analyses.reliance import verdicts
from hprofile.analyses.reliance.ablations import BLIND, RANDOM, UNTRAINED, UNTREATED, Ablations, Treatment
from hprofile.analyses.reliance.examples import record_examples
from hprofile.analyses.reliance.intervals import Interval, as_columns
from hprofile.analyses.reliance.objects import Members
from hprofile.analyses.reliance.replays import compare_choices
from hprofile.analyses.reliance.search import Finding, Skill, Unit, establish_skill, judge_objects
from hprofile.analyses.reliance.settings import BLANK, IN_STEP, RESAMPLE, VARY, Reliance
from hprofile.analyses.reliance.sufficient import find_sufficient_set, steps_to_find
from hprofile.analyses.subject import Subject
from hprofile.config.environments import Environment
from hprofile.policies.policy import Policy
from hprofile.rollout.pool import EnvPool
from hprofile.stats.results import note
from hprofile.storage.store import evenly_spaced

EARLIER_SHARE = 1 / 16  # of the budget, for each checkpoint that only dates a need
CHEAP_SHARE = 0.5  # of the budget: a sufficient set is sought unasked if it takes no more
IN_STEP_NOTE = "The loss is that of a donor which starts with the episode."

Row = dict[str, object]


def measure_reliance(
    load_policy: Callable[[int], Policy],
    steps: Sequence[int],
    environment: Environment,
    objects: Members,
    settings: Reliance,
    seed: int = 0,
    name: str = "the agent",
    examples: bool = False,
) -> xr.Dataset:
    """Judge each object at a run's last checkpoints, and those that it ends up needing at a few earlier ones.

    Args:
        load_policy: Returns the checkpoint of a step.
        steps: All of the run's. Step 0 is a baseline, if it is among them.
        environment: Where it plays.
        objects: What is tested, as `objects.chosen_objects` lists it.
        settings: The budget, the thresholds and the checkpoints.
        seed: Of the episodes.
        name: The agent's, for the progress bar.
        examples: Whether to keep what the last checkpoint was shown, for the report.

    Returns:
        What `verdicts.rows_of` and `verdicts.conditions_of` read, and each condition's `returns` along `episode`.
    """
    load_untrained = functools.partial(load_policy, 0) if 0 in steps else None
    rows: list[Row] = []
    conditions: list[Row] = []
    with EnvPool(environment) as envs:

        def test(step: int, tested: Members, own: Reliance) -> Ablations:
            ablations = Ablations(envs, functools.partial(load_policy, step), load_untrained, tested, own, seed, name)
            rows.extend({"step": step} | row for row in _verdict_rows(ablations))
            conditions.extend({"step": step} | row for row in _condition_rows(ablations))
            return ablations

        *others, last = chosen = evenly_spaced(list(steps), settings.checkpoints)
        ablations = test(last, objects, settings)
        shown = record_examples(ablations, pd.DataFrame(rows)) if examples else xr.Dataset()
        del ablations  # and its donors
        used = {row["object"] for row in rows if row["verdict"] in (verdicts.NEEDED, verdicts.FOLLOWED)}
        for step in others:
            test(step, objects, settings.model_copy(update={"sufficient": False}))
        budget = round(EARLIER_SHARE * settings.budget_in(environment))
        dating = settings.model_copy(update={"sufficient": False, "replays": 0, "interventions": [], "budget": budget})
        for step in _earlier(steps, settings.earlier_checkpoints) if used else ():
            if step not in chosen:
                test(step, {name: members for name, members in objects.items() if name in used}, dating)
    return _as_dataset(rows, conditions).merge(shown)


def _earlier(steps: Sequence[int], count: int) -> list[int]:
    """Choose trained checkpoints before the last, at even distances among all."""
    trained = [step for step in steps[:-1] if step]
    places = np.linspace(-1, len(trained), count + 2)[1:-1].round().clip(0, len(trained) - 1)
    return sorted({trained[int(place)] for place in places}) if trained else []


def _verdict_rows(ablations: Ablations) -> list[Row]:
    """Do all tests of one checkpoint."""
    settings = ablations.settings
    skill = establish_skill(ablations)
    if not skill.has_learned:
        return [_row(ablations, name, Finding(verdicts.NOT_LEARNED, (name,)), skill) for name in ablations.objects]
    findings = judge_objects(ablations)
    units = list(dict.fromkeys(finding.unit for finding in findings.values()))
    extras = {unit: ablations.count(Treatment(BLANK, unit)) for unit in units}
    ablations.play(
        {Treatment(kind, unit): count for unit, count in extras.items() for kind in _extras(ablations, unit)}
    )
    changes = compare_choices(ablations, units)
    changes |= compare_choices(ablations, _movable(ablations, findings), VARY)
    rows = [_row(ablations, name, finding, skill) | changes.get(finding.unit, {}) for name, finding in findings.items()]
    is_cheap = steps_to_find(ablations) <= CHEAP_SHARE * ablations.budget
    if settings.sufficient or (settings.sufficient is None and is_cheap and not skill.is_habit):
        found = find_sufficient_set(ablations, settings.keep)
        for row in rows:
            row["kept"] = float(row["object"] in found.kept)
            row |= {"kept_skill": found.skill.value, "kept_skill_low": found.skill.low}
    return rows


def _movable(ablations: Ablations, findings: Mapping[str, Finding]) -> list[Unit]:
    """List the objects that never vary, and that the agent would see if they did."""
    untested = [name for name, finding in findings.items() if finding.verdict == verdicts.UNTESTED]
    return [(name,) for name in untested if findings[name].unit == (name,) and not ablations.is_cropped([name])]


def _extras(ablations: Ablations, unit: Unit) -> list[str]:
    """List the further interventions that suit a unit."""
    environment = ablations.envs.settings
    is_painted = any(member in environment.paintable for name in unit for member in ablations.objects[name])
    suits = {"freeze": is_painted, "recolour": is_painted and environment.has_colours}
    return [kind for kind in ablations.settings.extras if suits.get(kind, True)]


def _row(ablations: Ablations, name: str, finding: Finding, skill: Skill) -> Row:
    def loss(kind: str) -> Interval:
        treatment = resampled if kind == RESAMPLE else Treatment(kind, finding.unit)
        return ablations.loss(treatment) if ablations.count(treatment) else Interval()

    def mean(treatment: Treatment) -> float:
        return float(ablations.returns(treatment).mean()) if ablations.count(treatment) else np.nan

    resampled = ablations.resampling(finding.tied or finding.unit)
    is_untested = finding.verdict == verdicts.UNTESTED
    is_cropped = ablations.is_cropped([name])
    cut_off = float(ablations.played[UNTREATED]["cut_off"].mean())
    notes = {
        "The agent does not clearly beat random and untrained play.": not skill.has_learned,
        "It plays about as well blind, so losses are parts of its gain over random play.": skill.is_habit,
        "The agent's preprocessing crops it away.": is_untested and is_cropped,
        "It did not vary in these episodes.": is_untested and not is_cropped,
        f"The losses are those of a group of {len(finding.unit)}.": len(finding.unit) > 1,
        f"{' and '.join(finding.tied)} have to agree, so the loss is that of resampling both.": finding.tied,
        IN_STEP_NOTE: resampled.kind == IN_STEP,
        f"{cut_off:.0%} of the unaltered episodes were truncated.": cut_off,
    }
    return {
        "object": name,
        "verdict": finding.verdict,
        **as_columns("loss", Interval(0.0, 0.0, 0.0) if is_untested and is_cropped else loss(RESAMPLE)),
        **as_columns("blank_loss", loss(BLANK)),
        **as_columns("joint_loss", finding.joint),
        "episodes": ablations.count(resampled) or ablations.count(UNTREATED),
        "tested_with": len(finding.unit) - 1,
        "tied": bool(finding.tied),
        "unaltered": mean(UNTREATED),
        "altered": mean(resampled),
        "unskilled": max(map(mean, ablations.baselines)),
        **{baseline.kind: mean(baseline) for baseline in (RANDOM, UNTRAINED, BLIND)},
        "habit": skill.is_habit,
        "cut_off": cut_off,
        "sensitive_to_look": bool(loss("recolour").low > ablations.settings.smallest_loss),
        **dict.fromkeys(("action_change", "input_change", "kept", "kept_skill", "kept_skill_low"), np.nan),
        "note": note(notes),
    }


def _condition_rows(ablations: Ablations) -> Iterator[Row]:
    """Yield the baselines, and each fixed set of objects that was ablated."""
    for treatment in ablations.played:
        kind, objects = treatment
        is_baseline = treatment in (UNTREATED, RANDOM, UNTRAINED, BLIND)
        if is_baseline or (objects and all(isinstance(name, str) for name in objects)):
            returns = ablations.returns(treatment)
            yield {
                "object": " + ".join(map(str, objects)),
                "intervention": kind,
                "episodes": len(returns),
                "unaltered": float(ablations.returns(UNTREATED, len(returns)).mean()),
                "altered": float(returns.mean()),
                **as_columns("loss", Interval() if is_baseline else ablations.loss(treatment)),
                "returns": returns,
            }


def _as_dataset(rows: list[Row], conditions: list[Row]) -> xr.Dataset:
    table, played = (pd.DataFrame(part).sort_values("step", kind="stable") for part in (rows, conditions))
    returns = pd.DataFrame(map(pd.Series, played.pop("returns"))).to_numpy()  # NaN where an episode was not played
    variables = {name: ("row", np.array(column.tolist())) for name, column in table.items()}
    variables |= {f"{verdicts.CONDITION}{name}": ("condition", np.array(one.tolist())) for name, one in played.items()}
    return xr.Dataset({**variables, "returns": (("condition", "episode"), returns)})


def measure(subject: Subject, options: Options) -> xr.Dataset:
    """Do the workflow's job."""
    return measure_reliance(
        lambda step: subject.agent(step).acting(options["act"]),
        subject.steps,
        subject.environment,
        options["objects"],
        Reliance(**options["reliance"]),
        options["seed"],
        subject.name,
        options["examples"],
    )
