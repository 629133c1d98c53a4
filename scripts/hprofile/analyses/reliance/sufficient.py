"""A smallest set of objects that keeps the skill while all others are blank."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from hprofile.analyses.reliance.ablations import UNTREATED, Ablations, Treatment
from hprofile.analyses.reliance.intervals import Interval
from hprofile.analyses.reliance.search import MOST_SINGLES
from hprofile.analyses.reliance.settings import BLANK

FEWEST_EPISODES = 16  # on which a set is judged
MOST_GROWTH = 4  # times those, where it is close
CONFIRMING = 4  # times those


class SufficientSet(NamedTuple):
    """The objects that are kept, and the part of the skill that they keep in episodes that did not choose them."""

    kept: list[str]
    skill: Interval


def steps_to_find(ablations: Ablations) -> float:
    """Estimate what the search takes."""
    tests = 2 * min(len(ablations.objects), 2 * MOST_SINGLES) + 4 * CONFIRMING
    return tests * _episodes(ablations) * ablations.length(UNTREATED)


def find_sufficient_set(ablations: Ablations, keep: float) -> SufficientSet:
    """Blank objects for as long as the skill stays, the most harmless first, until none of the others can go.

    The search flatters the set that it picks, so that is measured again on new episodes. While it falls short there,
    the objects that were dropped last come back.
    """
    names = list(ablations.objects)
    if len(names) <= MOST_SINGLES:
        singles = {name: Treatment(BLANK, (name,)) for name in names}
        ablations.play(dict.fromkeys(singles.values(), _episodes(ablations)))
        names.sort(key=lambda name: ablations.loss(singles[name]).value)
    dropped: list[str] = []
    _drop(ablations, dropped, names, keep)
    # Without one object, another may have become useless, or even misleading.
    count = 0
    while len(dropped) > count:
        count = len(dropped)
        for name in [name for name in names if name not in dropped]:
            _drop(ablations, dropped, [name], keep)

    for attempt in itertools.count():
        fresh, treatment = ablations.on_new_episodes(attempt), _blanking(ablations, dropped)
        fresh.play({treatment: CONFIRMING * _episodes(ablations)})
        loss = fresh.loss(treatment) if dropped else Interval(0, 0, 0)
        if loss.value <= 1 - keep:
            break
        del dropped[-(2**attempt) :]
    kept = [name for name in ablations.objects if name not in dropped]
    return SufficientSet(kept, Interval(1 - loss.value, 1 - loss.high, 1 - loss.low))


def _episodes(ablations: Ablations) -> int:
    return min(max(ablations.first, FEWEST_EPISODES), ablations.most)


def _blanking(ablations: Ablations, objects: Sequence[str]) -> Treatment:
    return Treatment(BLANK, tuple(name for name in ablations.objects if name in objects))


def _drop(ablations: Ablations, dropped: list[str], block: Sequence[str], keep: float) -> None:
    """Add a block of objects to those that are dropped if the skill stays, and otherwise try each half of it."""
    if _keeps_skill(ablations, _blanking(ablations, [*dropped, *block]), keep):
        dropped += block
    elif len(block) > 1:
        _drop(ablations, dropped, block[: len(block) // 2], keep)
        _drop(ablations, dropped, block[len(block) // 2 :], keep)


def _keeps_skill(ablations: Ablations, treatment: Treatment, keep: float) -> bool:
    """Play until the loss is two standard errors from what is allowed. A set that stays close needs a margin of one."""
    count = max(_episodes(ablations), ablations.count(treatment))
    while True:
        ablations.play({treatment: count})
        skill = ablations.skill(ablations.baselines).value
        if skill <= 0:
            return False
        losses = (ablations.returns(UNTREATED, count) - ablations.returns(treatment, count)) / skill
        margin, error = 1 - keep - losses.mean(), losses.std(ddof=1) / math.sqrt(count)
        if abs(margin) >= 2 * error or count >= min(MOST_GROWTH * _episodes(ablations), ablations.most):
            return bool(margin >= error)
        count = min(2 * count, ablations.most)
