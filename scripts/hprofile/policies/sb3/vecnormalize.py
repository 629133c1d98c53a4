"""The VecNormalize file that belongs to an SB3 zip. An agent that was trained with one is wrong without it."""

import re
import warnings
from contextlib import suppress
from pathlib import Path

from hprofile.errors import HProfileError, HProfileWarning
from hprofile.importing.zips import check_file
from hprofile.policies.sb3.inputs import Normalization, normalization_of
from hprofile.policies.sb3.plain_pickle import PlainUnpickler

_CHECKPOINT = re.compile(r"(.*)_(\d+)_steps\.zip")
_STATISTICS = re.compile(r"(.*)_vecnormalize_(\d+)_steps\.pkl")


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
            " its own. Name the file with load_agent(path, allow_pickle=True, vecnormalize=file), or move it to"
            f" {zoo}. If the agent was trained without them, pass vecnormalize=False."
        )
    return None


def _holds_statistics(file: Path) -> bool:
    if re.search(r"vec[\W_]?norm", file.name, re.IGNORECASE):
        return True
    with suppress(OSError), file.open("rb") as content:
        return b"VecNormalize" in content.read(200)  # a pickle starts with its class
    return False


def read(file: Path, path: Path, steps: int | None) -> Normalization | None:
    """Read the statistics in `file`, and warn if they are from another step than the zip at `path`."""
    check_file(file)
    try:
        with file.open("rb") as content:
            normalization = normalization_of(PlainUnpickler(content).load())
        seen = max(float(statistics.count) for statistics in normalization.statistics.values()) if normalization else 0
    except Exception as error:  # a damaged pickle can raise anything
        raise HProfileError(f"{file} is damaged, or not a VecNormalize file ({error}). Save it again.") from error
    if normalization and isinstance(steps, int) and abs(seen - steps) > 0.1 * steps + 1000:
        message = (
            f"the statistics in {file} are of about step {seen:,.0f}, but {path.name} is of step {steps:,}, so it gets"
            " other inputs than it did then. CheckpointCallback(save_vecnormalize=True) saves each checkpoint's own."
        )
        warnings.warn(message, HProfileWarning, stacklevel=4)
    return normalization


def warn_of_missing(agent: object) -> None:
    """Warn that an agent was trained under VecNormalize, and that its statistics were not found."""
    message = (
        f"{agent} was trained under VecNormalize, and its statistics are not to be found. Unless it normalised only"
        " rewards, every result is wrong. Pass them with load_agent(path, allow_pickle=True, vecnormalize=file), or"
        " pass a model that has its environment. For rewards only, pass vecnormalize=False."
    )
    warnings.warn(message, HProfileWarning, stacklevel=4)
