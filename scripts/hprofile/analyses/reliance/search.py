"""Spending a budget of steps where verdicts are open: on the skill, on single objects, and on sets of them."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hprofile.analyses.reliance import verdicts
from hprofile.analyses.reliance.ablations import BLIND, UNTREATED, Ablations, Shuffled, Treatment, is_clearly_positive
from hprofile.analyses.reliance.intervals import Interval
from hprofile.analyses.reliance.settings import BLANK, IN_STEP, RESAMPLE

KINDS = (RESAMPLE, BLANK)
MOST_SINGLES = 32  # with more objects, they start in groups
GROUPS = 8
MOST_PAIRS = 6  # of objects that seem to be read, which are resampled together
# The parts of the budget after which each stage stops. What one leaves goes to the next.
SKILL_SHARE, SINGLES_SHARE = 0.4, 0.75

Unit = tuple[str, ...]  # objects that are tested as one


class Skill(NamedTuple):
    """Whether an agent beats random and untrained play, and whether it does no better than its blind self."""

    has_learned: bool
    is_habit: bool = False


class Finding(NamedTuple):
    """The verdict on one object, and the treatments that it rests on."""

    verdict: str
    unit: Unit
    joint: Interval = Interval()
    tied: Unit = ()  # itself and another object, if a false value harms only by contradicting that one


def establish_skill(ablations: Ablations) -> Skill:
    """Play the agent against its baselines until it is clear which it beats, and keep those that decide its skill."""
    unskilled = [one for one in ablations.baselines if one != BLIND]
    ablations.play({UNTREATED: ablations.first})
    while ablations.skill(ablations.baselines).low <= 0:
        gain = ablations.skill(unskilled)
        if gain.low > 0 and ablations.loss(BLIND, unskilled).high < ablations.settings.smallest_loss:
            ablations.baselines = unskilled
            return Skill(has_learned=True, is_habit=True)
        is_hopeless = ablations.count(UNTREATED) > ablations.first and gain.value <= (gain.high - gain.value) / 4
        if gain.high < 0 or is_hopeless or not ablations.grow([UNTREATED], SKILL_SHARE * ablations.budget):
            is_habit = gain.low > 0 and ablations.skill(ablations.baselines).value <= 0
            ablations.baselines = unskilled if is_habit else ablations.baselines
            return Skill(gain.low > 0, is_habit)
    ablations.drop_weak_baselines()
    return Skill(has_learned=True)


def judge_objects(ablations: Ablations) -> dict[str, Finding]:
    """Return the finding on each object of an agent that has learned."""
    names = tuple(ablations.objects)
    units = _split(names, GROUPS if len(names) > MOST_SINGLES else len(names))
    left = SINGLES_SHARE * ablations.budget - ablations.steps_played
    affordable = int(left / len(units) / len(KINDS) / ablations.length(UNTREATED))
    start = int(np.clip(affordable, ablations.first, ablations.count(UNTREATED)))  # with fewer, no skill is clear
    units = _test_units(ablations, units, start)
    if late := _cues_in_step(ablations, units):
        ablations.play({Treatment(IN_STEP, unit): start for unit in late})
        units = _test_units(ablations, units, start)
    alone = {unit: _verdict_alone(ablations, unit) for unit in units}
    findings = {name: Finding(verdict, unit) for unit, verdict in alone.items() for name in unit}
    harmless = [unit for unit in units if alone[unit] == verdicts.NOT_NEEDED]
    if harmless:
        for name, (verdict, joint) in _test_together(ablations, harmless).items():
            findings[name] = findings[name]._replace(verdict=verdict, joint=joint)
    for name, finding in findings.items():
        if len(finding.unit) > 1 and ablations.is_constant(name):
            findings[name] = Finding(verdicts.UNTESTED, finding.unit)
        elif len(finding.unit) > 1 and alone[finding.unit] != verdicts.NOT_NEEDED:
            findings[name] = Finding(verdicts.INCONCLUSIVE, finding.unit)  # nothing says which member it is
    read = [name for name, finding in findings.items() if finding.verdict in (verdicts.NEEDED, verdicts.FOLLOWED)]
    for pair in _harmless_pairs(ablations, read, start):
        for name in pair:
            if ablations.loss(Treatment(BLANK, (name,))).low > ablations.settings.smallest_loss:
                findings[name] = Finding(verdicts.EXPECTED, (name,), tied=pair)
    return findings


def _harmless_pairs(ablations: Ablations, names: Sequence[str], start: int) -> list[Unit]:
    """Find the pairs that can come from a donor together. Alone, each has harmed only by making an impossible state."""
    smallest = ablations.settings.smallest_loss
    closest = sorted(itertools.combinations(names, 2), key=ablations.correlation, reverse=True)[:MOST_PAIRS]
    kinds = {name: ablations.resampling((name,)).kind for name in names}
    closest = [pair for pair in closest if kinds[pair[0]] == kinds[pair[1]]]
    pairs = [Treatment(kinds[pair[0]], pair) for pair in closest]
    ablations.play(dict.fromkeys(pairs, start))
    while True:
        losses = {one: ablations.loss(one) for one in pairs}
        promising = [one for one in pairs if losses[one].value < smallest <= losses[one].high]
        if not ablations.grow(promising, ablations.budget):
            return [pair for pair, one in zip(closest, pairs, strict=True) if losses[one].high < smallest]


def _cues_in_step(ablations: Ablations, units: Sequence[Unit]) -> list[Unit]:
    """List the units whose false values seem harmless, unless they still are when they all come at the usual time.

    A cue that shows at one time of an episode is seldom in a donor that starts at a random step. That only blanks it.
    """
    smallest = ablations.settings.smallest_loss
    quiet = [unit for unit in units if ablations.loss(Treatment(RESAMPLE, unit)).high < smallest]
    if not quiet:
        return []
    together = Treatment(IN_STEP, tuple(itertools.chain(*quiet)))
    ablations.play({together: min(ablations.count(Treatment(RESAMPLE, unit)) for unit in quiet)})
    return [] if ablations.loss(together).high < smallest else quiet


def _test_units(ablations: Ablations, units: list[Unit], start: int) -> list[Unit]:
    """Test each unit alone, and split a group of objects only if it seems to matter."""
    limit = SINGLES_SHARE * ablations.budget
    while True:
        ablations.play({Treatment(kind, unit): start for unit in units for kind in KINDS})
        suspects = [unit for unit in units if len(unit) > 1 and _seems_to_matter(ablations, unit)]
        if suspects and ablations.steps_played < limit:
            timed = [unit for unit in suspects if ablations.resampling(unit).kind == IN_STEP]
            ablations.play({Treatment(IN_STEP, part): start for unit in timed for part in _split(unit, 2)})
            units = [part for unit in units for part in (_split(unit, 2) if unit in suspects else [unit])]
        elif not ablations.grow([one for unit in units for one in _open(ablations, unit)], limit):
            return units


def _split(unit: Unit, parts: int) -> list[Unit]:
    return [tuple(part.tolist()) for part in np.array_split(np.array(unit, object), parts) if len(part)]


def _treatments(ablations: Ablations, unit: Unit) -> list[Treatment]:
    """Return the resampling and the blanking on which a unit's verdict rests."""
    return [ablations.resampling(unit), Treatment(BLANK, unit)]


def _seems_to_matter(ablations: Ablations, unit: Unit) -> bool:
    smallest = ablations.settings.smallest_loss
    losses = map(ablations.loss, _treatments(ablations, unit))
    return any(abs(loss.value) > smallest / 2 and not -smallest < loss.low <= loss.high < smallest for loss in losses)


def _has_changed(ablations: Ablations, unit: Unit) -> bool:
    """Return whether resampling has ever changed what the agent sees."""
    return not ablations.is_cropped(unit) and bool(ablations.played[Treatment(RESAMPLE, unit)]["has_changed"].any())


def _verdict_alone(ablations: Ablations, unit: Unit) -> str:
    if not _has_changed(ablations, unit):
        return verdicts.UNTESTED
    resampled, blank = map(ablations.loss, _treatments(ablations, unit))
    return verdicts.verdict_of(resampled, blank, ablations.settings.smallest_loss)


def _open(ablations: Ablations, unit: Unit) -> list[Treatment]:
    """List the treatments of a unit in which more episodes could change its verdict."""
    verdict = _verdict_alone(ablations, unit)
    if verdict == verdicts.HARMFUL or ablations.is_cropped(unit):
        return []
    # What has not varied so far may be a rare event.
    treatments = [Treatment(RESAMPLE, unit)] if verdict == verdicts.UNTESTED else _treatments(ablations, unit)
    return [one for one in treatments if verdicts.is_open(ablations.loss(one), ablations.settings.smallest_loss)]


def _test_together(ablations: Ablations, units: Sequence[Unit]) -> dict[str, tuple[str, Interval]]:
    """Of units that are harmless alone, find those that add to a joint loss, and confirm that the rest can all go."""
    smallest = ablations.settings.smallest_loss
    count = max(ablations.count(Treatment(kind, unit)) for unit in units for kind in KINDS)
    kind, whole = _joint_loss(ablations, units, count)
    found = {name: (verdicts.INCONCLUSIVE, whole) for unit in units for name in unit}
    rest, loss = list(units), whole
    while rest and not loss.high < smallest:
        contributors, others = _contributors(ablations, rest, kind, min(count, 4 * ablations.first))
        if not contributors:
            return found
        if whole.low > smallest:
            found |= dict.fromkeys(contributors, (verdicts.NEEDED_JOINTLY, whole))
        rest = others
        if rest:
            kind, loss = _joint_loss(ablations, rest, count)
    return found | {name: (verdicts.NOT_NEEDED, loss) for unit in rest for name in unit}


def _joint_loss(ablations: Ablations, units: Sequence[Unit], count: int) -> tuple[str, Interval]:
    """Return the kind of intervention under which a set does worse, and its loss under that."""
    smallest = ablations.settings.smallest_loss
    kinds = (*KINDS, IN_STEP) if any(ablations.count(Treatment(IN_STEP, unit)) for unit in units) else KINDS
    treatments = [Treatment(kind, tuple(itertools.chain(*units))) for kind in kinds]
    ablations.play(dict.fromkeys(treatments, min(count, max(4 * ablations.first, ablations.count(BLIND) // 2))))
    while True:
        losses = {one: ablations.loss(one) for one in treatments}
        if harming := [one for one in treatments if losses[one].low > smallest]:
            worst = max(harming, key=lambda one: losses[one].value)
            return worst.kind, losses[worst]
        if not ablations.grow([one for one in treatments if losses[one].high >= smallest], ablations.budget):
            worst = max(treatments, key=lambda one: losses[one].high)
            return worst.kind, losses[worst]


def _contributors(ablations: Ablations, units: Sequence[Unit], kind: str, count: int) -> tuple[list[str], list[Unit]]:
    """Return the objects that clearly add to a set's loss, and the units of the others.

    Each episode takes the units away one after another, in an order of its own (Shapley sampling). So objects that play
    the same part are treated alike, which a greedy search would not do. A group that adds to the loss is split.
    """
    units = list(units)
    while True:
        steps = [Treatment(kind, Shuffled(tuple(units), taken)) for taken in range(1, len(units) + 1)]
        affordable = max(ablations.budget - ablations.steps_played, 0) / len(steps) / ablations.length(UNTREATED)
        episodes = min(count, int(affordable / 2))
        if episodes < ablations.first and affordable < ablations.first:
            return [], units
        ablations.play(dict.fromkeys(steps, max(episodes, ablations.first)))
        while not (adding := _adding(ablations, units, steps)):
            if not ablations.grow(steps, ablations.budget):
                return [], units
        if all(len(unit) == 1 for unit in adding):
            return [name for (name,) in adding], [unit for unit in units if unit not in adding]
        units = [part for unit in units for part in (_split(unit, 2) if unit in adding else [unit])]


def _adding(ablations: Ablations, units: Sequence[Unit], steps: Sequence[Treatment]) -> list[Unit]:
    count = min(map(ablations.count, steps))
    drops = -np.diff([ablations.returns(one, count) for one in (UNTREATED, *steps)], axis=0)  # (position, episode)
    positions = np.array([np.argsort(ablations.order_in(number, len(units))) for number in range(count)]).T
    marginals = np.take_along_axis(drops, positions, axis=0)  # (unit, episode)
    alpha = (1 - ablations.settings.confidence) / len(units)
    return [unit for unit, own in zip(units, marginals, strict=True) if is_clearly_positive(own, alpha)]
