"""Where a saliency method's shares clearly contradict the verdicts."""

import pandas as pd

from hprofile.analyses.reliance.verdicts import NEEDED, NOT_NEEDED
from hprofile.config.methods import Method

IDLE = "attended, not needed"
OVERLOOKED = "needed, not attended"
CHANCE = ["even_share", "area_share", "untrained_share"]  # what a share would be if it meant nothing
CLEAR_GAP = 0.15  # between two shares
NEAR = 0.05  # of a small share to chance
MOVES_POLICY = 0.05  # the change in actions, or swap's h, from which a method is right to credit an object


def flags(rows: pd.DataFrame, method: Method) -> pd.Series:
    """Return the flag of each object of one checkpoint by one method, or "".

    A method contradicts the verdicts if it puts an object that the agent ignores clearly above one that it needs. Of
    such a pair, only a share that is far from every level of chance is flagged. An object that moves the policy is
    not ignored, even if the return does not depend on it.
    """
    share = rows["share"]
    is_needed = rows["verdict"] == NEEDED
    # Swap measures the effect on the policy itself, so whatever it credits does move the policy.
    is_ignored = (rows["verdict"] == NOT_NEEDED) & (rows["action_change"] < MOVES_POLICY) & (not method.has_scale)

    is_high = share > rows[CHANCE].max(axis=1) + CLEAR_GAP
    above_needed = share > share[is_needed].min() + CLEAR_GAP

    lowest_chance = rows[CHANCE].min(axis=1)
    is_low = (share < lowest_chance / 2) & (share < lowest_chance - NEAR)
    below_ignored = share < share[is_ignored].max() - CLEAR_GAP
    has_no_effect = method.has_scale & (rows["h"] < getattr(method, "floor", 0))

    found = pd.Series("", rows.index)
    found[is_ignored & is_high & above_needed] = IDLE
    found[is_needed & is_low & (below_ignored | has_no_effect)] = OVERLOOKED
    return found
