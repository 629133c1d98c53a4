"""The VecNormalize statistics that belong to an SB3 agent. One that was trained with them is wrong without them.

A model keeps the last observation that its policy saw, and one from under VecNormalize. Those show whether it had any
statistics, and often whether a file's are its own.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from hprofile.arrays import as_dict
from hprofile.errors import HProfileError
from hprofile.importing.zips import check_file
from hprofile.policies.sb3.inputs import Normalization, normalization_of
from hprofile.policies.sb3.plain_pickle import PlainUnpickler, plain_field

_CHECKPOINT = re.compile(r"(.*)_(\d+)_steps\.zip")
_STATISTICS = re.compile(r"(.*)_vecnormalize_(\d+)_steps\.pkl")
CLOSE = 0.1  # standard deviations. The statistics may have been saved one step after the observation
LEAP = 4  # times the usual change of a feature in one step
FOREIGN_PART = 0.25  # of the features, which have to make such a leap
_HOW = "load_agent(..., vecnormalize={}), --vecnormalize, or `vecnormalize` in a config"


class LastObservations(NamedTuple):
    """What a model records of its training. A field is None where it records nothing.

    Attributes:
        seen: The last observations that the policy got.
        raw: Off-policy, the same ones from under VecNormalize, or without it those of the step before. On-policy, the
            first ones from under VecNormalize.
        bounds: Those of a Box of observations, as the environment declares them.
    """

    steps: int
    total_steps: int | None
    is_on_policy: bool
    seen: Any
    raw: Any
    records_raw: bool
    bounds: tuple[Any, Any]

    @classmethod
    def of(cls, fields: Mapping[str, Any], is_on_policy: bool) -> Self:
        """Read a zip's description, or a live model's attributes."""
        seen, raw, space = (
            plain_field(fields.get(key)) for key in ("_last_obs", "_last_original_obs", "observation_space")
        )
        steps = fields.get("num_timesteps")
        # Evolution strategies step their environments without noting any observation.
        records_raw = "_last_original_obs" in fields and (seen is not None or is_on_policy)
        bounds = getattr(space, "low", -np.inf), getattr(space, "high", np.inf)
        total = fields.get("_total_timesteps")
        return cls(steps if isinstance(steps, int) else 0, total, is_on_policy, seen, raw, records_raw, bounds)

    def were_normalised(self) -> bool | None:
        """Return whether its observations were normalised in training, or None if it does not show."""
        if not self.steps or not self.records_raw:
            return None
        if self.raw is None:
            return False
        if self.seen is None:
            return self.is_on_policy or None
        pairs = [(seen, as_dict(self.raw)[name]) for name, seen in as_dict(self.seen).items()]
        if all(seen.dtype.kind != "f" or np.array_equal(seen, raw) for seen, raw in pairs):
            return False
        if self.is_on_policy or any(seen.dtype != raw.dtype for seen, raw in pairs):
            return True
        return (self._is_inside(self.raw) and not self._is_inside(self.seen)) or None

    def check_against(self, steps: np.ndarray) -> None:
        """Refuse a model that was loaded without statistics, if its last observation is none of this environment's.

        That is for an off-policy model, whose two observations are one step apart if it had no VecNormalize.
        """
        if not isinstance(self.seen, np.ndarray) or self.seen.shape[1:] != steps.shape[1:] or len(steps) < 20:
            return
        usual_step = np.quantile(np.abs(np.diff(steps, axis=0)), 0.9, axis=0)
        is_outside = (self.seen < steps.min(axis=0)) | (self.seen > steps.max(axis=0))
        is_foreign = is_outside & (np.abs(self.seen - self.raw) > LEAP * usual_step)
        if usual_step.any() and is_foreign[:, usual_step > 0].mean() >= FOREIGN_PART:
            raise _missing("the agent, whose last observation is unlike any here,")

    def _is_inside(self, observations: Any) -> bool:
        low, high = self.bounds
        with suppress(ValueError, TypeError):  # a dict, or a stack that was made after the normalisation
            return bool(np.all((low <= observations) & (observations <= high)))
        return True


def _missing(agent: object) -> HProfileError:
    return HProfileError(
        f"{agent} was trained under VecNormalize, and its statistics are not to be found. Name their file with"
        f" {_HOW.format('file')}. If it normalised only rewards or nothing, give vecnormalize=False."
    )


def normalization_for(
    agent: object, last: LastObservations, said: Any, path: Path | None = None
) -> Normalization | None:
    """Return the statistics that the user has `said`, or else those beside the zip, if they are its own.

    Raises:
        HProfileError: If they are missing, another agent's, or from another time of its training.
    """
    were_normalised = last.were_normalised()
    if said is False or (not said and were_normalised is False):
        return None
    file = Path(said).expanduser() if said else path and beside(path, last.steps)
    if not file:
        if were_normalised:
            raise _missing(agent)
        return None
    wrapper, normalization = read(file)
    if normalization and were_normalised is False:
        raise HProfileError(f"{agent} was not trained on normalised observations. Leave out vecnormalize={file}.")
    if normalization and path and not said and (fault := _why_not_its_own(wrapper, normalization, last, file)):
        raise HProfileError(
            f"the statistics in {file} {fault}, so {path.name} would get other inputs than it did in training."
            f" CheckpointCallback(save_vecnormalize=True) saves each checkpoint's own. Name the file to use, even this"
            f" one, with {_HOW.format('file')}. If it was trained without any, give vecnormalize=False."
        )
    return normalization


def _why_not_its_own(wrapper: Any, normalization: Normalization, last: LastObservations, file: Path) -> str:
    if not last.steps:  # an untrained network is as good a baseline under any statistics
        return ""
    fits = _explains(normalization, vars(wrapper).get("old_obs") if last.is_on_policy else last.raw, last.seen)
    count = max(float(statistics.count) for statistics in normalization.statistics.values())
    if fits or _STATISTICS.fullmatch(file.name):
        return ""
    if abs(count - last.steps) > 0.1 * last.steps + 1000:
        return f"are of about step {count:,.0f} and not {last.steps:,}"
    # An on-policy zip and its statistics share an observation only if both were saved at the end of training.
    is_final = last.steps >= (last.total_steps or np.inf) and vars(wrapper).get("training", False)
    is_untouched = count - last.steps < 2 * len(next(iter(as_dict(last.seen).values()))) if fits is False else False
    if fits is False and (not last.is_on_policy or (is_final and is_untouched)):
        return "do not give the last observation that it saw"
    return ""


def _explains(normalization: Normalization, raw: Any, seen: Any) -> bool | None:
    """Return whether normalising some raw observations gives those that were seen, or None if that cannot be tried."""
    with suppress(LookupError, ValueError, TypeError, AttributeError):
        errors = []
        for name, statistics in normalization.statistics.items():
            values = (as_dict(raw)[name] - statistics.mean) / np.sqrt(statistics.var + normalization.epsilon)
            newest = as_dict(seen)[name][..., -values.shape[-1] :]  # of a stack that was made afterwards
            errors.append(np.abs(values.clip(-normalization.clip, normalization.clip) - newest).mean())
        return bool(max(errors) < CLOSE)
    return None


def read(file: Path) -> tuple[Any, Normalization | None]:
    """Read the attributes of a pickled VecNormalize, without running any code, and what it does to observations."""
    check_file(file)
    try:
        with file.open("rb") as content:
            wrapper = PlainUnpickler(content).load()
        return wrapper, normalization_of(wrapper)
    except Exception as error:  # a damaged pickle can raise anything
        raise HProfileError(f"{file} is damaged, or not a VecNormalize file ({error}). Save it again.") from error


def beside(path: Path, steps: int | None) -> Path | None:
    """Find the statistics of this zip, where CheckpointCallback, RL Zoo or a script of one's own leaves them."""
    checkpoint = _CHECKPOINT.fullmatch(path.name)
    if checkpoint and (own := path.with_name("{}_vecnormalize_{}_steps.pkl".format(*checkpoint.groups()))).exists():
        return own
    if (zoo := path.with_suffix("") / "vecnormalize.pkl").exists():
        return zoo
    found = [file for file in sorted(path.parent.glob("*.pkl")) if _holds_statistics(file)]
    stepped = {file: match for file in found if (match := _STATISTICS.fullmatch(file.name))}
    series = [file for file, match in stepped.items() if not checkpoint or match[1] == checkpoint[1]]
    general = [file for file in found if file not in stepped]
    for file in sorted(path.parent.glob("*/vecnormalize.pkl")):
        # RL Zoo's are for its final zip, and failing better for that run's earlier ones.
        if checkpoint or path.stem == "best_model" or not Path(f"{file.parent}.zip").exists():
            general.append(file)
    named = [file for file in general if re.search(rf"(^|[\W_]){re.escape(path.stem)}($|[\W_])", file.stem)]
    candidates = named or general or [file for file in series if stepped[file][2] == str(steps)]
    if len(candidates) == 1:
        return candidates[0]
    if candidates or series:
        raise HProfileError(
            f"VecNormalize statistics lie beside {path}, such as {(candidates or series)[-1].name}, but none is clearly"
            f" its own. Name the file with {_HOW.format('file')}, or move it to {zoo}. If the agent was trained"
            " without them, give vecnormalize=False."
        )
    return None


def _holds_statistics(file: Path) -> bool:
    if re.search(r"vec[\W_]?norm", file.name, re.IGNORECASE):
        return True
    with suppress(OSError), file.open("rb") as content:
        return b"VecNormalize" in content.read(200)  # a pickle starts with its class
    return False
