"""What a repair has achieved, in words. Bad news comes first."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from hprofile.analyses.reliance import verdicts
from hprofile.analyses.reliance.intervals import Interval
from hprofile.sentences import counted, listed, mean_return

DEPENDS = (verdicts.NEEDED, verdicts.FOLLOWED, verdicts.EXPECTED, verdicts.NEEDED_JOINTLY, verdicts.HARMFUL)
METHODS = {"distillation": "distilled", "reward": "fine-tuned with reward"}


@dataclass(frozen=True)
class Outcome:
    """The evidence on a repair.

    Attributes:
        ablated: The objects that the agent was to do without.
        before: The original's reliance table.
        after: The repaired agent's.
        cost: The part of the original's skill that the repair has cost in unaltered episodes.
        returns: The mean returns of the original and of the repaired agent, in those episodes.
        method: "distillation" or "reward".
        steps: Those of the training.
        smallest_loss: The least that matters, as a part of the skill.
    """

    ablated: Sequence[str]
    before: pd.DataFrame
    after: pd.DataFrame
    cost: Interval
    returns: tuple[float, float]
    method: str
    steps: int
    smallest_loss: float

    @property
    def is_cured(self) -> bool:
        """Whether it depended on the objects or may have, is now shown to need none, and still has a skill."""
        is_free = self._with(self.after, verdicts.NOT_NEEDED) == list(self.ablated)
        return is_free and not self._was_free and not self._failure()

    def summary(self) -> str:
        """Return the verdict on the repair, each object's losses before and after, and what the agent uses now."""
        cost = self._cost()
        is_costly = not (self.cost.low <= 0 and self.cost.high < self.smallest_loss)
        opening = [cost, self._result()] if self.is_cured and is_costly else [self._result(), cost]
        closing = f"The agent was {METHODS[self.method]} for {counted(self.steps, 'step')}."
        closing += " All figures are from episodes that it did not train on, with 95% intervals."
        paragraphs = [" ".join(opening), *map(self._change, self.ablated), f"{self._others()} {closing}".strip()]
        return "\n\n".join(paragraphs)

    def _with(self, table: pd.DataFrame, *wanted: str) -> list[str]:
        return [name for name in self.ablated if table.loc[name, "verdict"] in wanted]

    @property
    def _was_free(self) -> bool:
        return self._with(self.before, verdicts.NOT_NEEDED) == list(self.ablated)

    def _failure(self) -> str:
        if self._with(self.after, verdicts.NOT_LEARNED):
            return "the agent no longer clearly beats random play"
        if self.after["habit"].any() and not self.before["habit"].any():
            return "the agent now plays about as well blind"
        still = self._with(self.after, *DEPENDS)
        return f"the agent still depends on {listed(still)}" if still else ""

    def _result(self) -> str:
        names = listed(self.ablated, "or")
        if failure := self._failure():
            return f"The repair failed: {failure}. It may take more steps, or nothing else may tell what that does."
        if self._was_free:
            return f"The repair cured nothing: the agent did not need {names} in the first place."
        if not self.is_cured:
            unsettled = listed(self._with(self.after, verdicts.INCONCLUSIVE, verdicts.UNTESTED), "or")
            return (
                f"The repair is not shown to have worked: the agent may still depend on {unsettled}. A larger budget"
                " may settle it."
            )
        return f"The agent is cured: ablating {names} now costs less than {self.smallest_loss:.0%} of its skill."

    def _cost(self) -> str:
        before, after = map(mean_return, self.returns)
        change = f"its return with nothing ablated went from {before} to {after}"
        if self.cost.low > 0:
            return f"The repair cost {_percent(self.cost)} of the agent's skill: {change}."
        most = max(math.ceil(100 * self.cost.high), 0)
        if self.cost.high < self.smallest_loss:
            return f"The repair cost at most {most}% of the agent's skill: {change}."
        return f"The repair is not shown to have cost skill, but may have cost up to {most}%: {change}."

    def _change(self, name: str) -> str:
        before, after = self.before.loc[name], self.after.loc[name]
        text = f"The verdict on {name} was `{before['verdict']}`, and is now `{after['verdict']}`."
        if after["verdict"] == verdicts.NOT_LEARNED:
            return text
        for ablation, column in (("Resampling", "loss"), ("Blanking", "blank_loss")):
            old, new = (Interval(row[column], row[f"{column}_low"], row[f"{column}_high"]) for row in (before, after))
            text += f" {ablation} it cost {_percent(old)} of the skill, and now costs {_percent(new)}."
        old_return, new_return = mean_return(before["altered"]), mean_return(after["altered"])
        return f"{text} With it resampled, the return went from {old_return} to {new_return}."

    def _others(self) -> str:
        others = self.after.drop(list(self.ablated))
        used = others.index[others["verdict"].isin(DEPENDS)]
        return f"Of the other objects, it depends on {listed(used)}." if len(used) else ""


def _percent(part: Interval) -> str:
    if not all(map(math.isfinite, part)):
        return "an unknown part"
    value, low, high = (f"{round(100 * one)}%".replace("-", "−") for one in part)
    return f"{value} ({low} to {high})"
