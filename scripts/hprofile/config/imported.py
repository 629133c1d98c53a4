"""An entry under `imported`: agents that were trained elsewhere. See docs/reference/checkpoints.md."""

import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, model_validator

from hprofile.config.base import Natural, Settings, Several, omit_if_default
from hprofile.config.environments import AnyEnvironment
from hprofile.user_code import Function
from hprofile.user_sources import source_files


class Loading(Settings):
    """How a user's files are turned into agents.

    Attributes:
        loader: A function from a checkpoint's path to an `Agent`, for files other than SB3's, ONNX and hprofile's own.
        allow_pickle: Whether a zip's custom classes are read, which can run any code.
        vecnormalize: A zip's VecNormalize file, or `false` for none. By default it is looked for beside each zip.
        outputs: What an ONNX file gives, if it does not say: `actions`, `logits`, `probabilities` or `q_values`, or
            one output's name with one of those.
        inputs: For each input of an ONNX file that it does not explain, a key of the observation or a state's output.
        divide_by_255: Whether an ONNX file that takes floats has to get uint8 images divided by 255.
    """

    loader: Function | None = None
    allow_pickle: bool = False
    vecnormalize: Literal[False] | str | None = None
    outputs: str | dict[str, str] | None = omit_if_default(None)
    inputs: dict[str, str] | None = omit_if_default(None)
    divide_by_255: bool | None = omit_if_default(None)

    @model_validator(mode="after")
    def _statistics_are_used(self) -> Self:
        if self.vecnormalize and self.loader:
            raise ValueError("'vecnormalize' is for SB3 zips. A loader gives its agent a `preprocess` itself.")
        if self.vecnormalize and not Path(self.vecnormalize).is_file():
            raise ValueError(f"vecnormalize: there is no file {self.vecnormalize}.")
        return self

    @property
    def loading(self) -> dict[str, Any]:
        """These settings alone, without those that a subclass adds."""
        return {key: getattr(self, key) for key in Loading.model_fields}


class CheckpointFiles(Settings):
    """One run, in the order of its steps."""

    environment: str
    seed: Natural
    steps: list[Natural]
    paths: list[str]


class Import(Loading):
    """An entry as the user writes it. `find_groups` turns it into one for each group, which has only `runs`.

    Attributes:
        checkpoints: Files, folders, globs or `hf://` addresses. A glob can hold {group}, {seed}, {step} and
            {environment}.
        sheet: A sample sheet, in place of `checkpoints`.
        environment: The name of the environment that they act in. It is required when the config has several.
        seed: The seed of files whose path or sheet gives none.
        step: The step of a file whose path or sheet gives none.
    """

    derived = ("runs",)

    checkpoints: Several[str] | None = None
    sheet: str | None = None
    environment: str | None = None
    seed: Natural | None = None
    step: Natural | None = None
    runs: list[CheckpointFiles] = []  # noqa: RUF012

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(map(bool, (self.checkpoints, self.sheet, self.runs))) != 1:
            raise ValueError("give either 'checkpoints' or a 'sheet'.")
        return self


def as_name(text: str) -> str:
    """Make a group's name fit for a folder, so that `PPO (tuned)` becomes `PPO_tuned`."""
    return re.sub(r"[^\w-]+", "_", unicodedata.normalize("NFKC", text)).strip("_-")[:64]


def is_sheet(path: object) -> bool:
    """Return whether a path has the suffix of a sample sheet."""
    return isinstance(path, str) and path.lower().endswith((".csv", ".tsv", ".txt", ".xlsx"))


def is_onnx(path: object) -> bool:
    """Return whether a path has the suffix of an ONNX file."""
    return str(path).lower().endswith(".onnx")


def _shorthand(value: object) -> object:
    if isinstance(value, Mapping | Import):
        return value
    return {"sheet" if is_sheet(value) else "checkpoints": value}


AnyImport = Annotated[Import, BeforeValidator(_shorthand)]


class Imported(Loading):
    """Everything that decides an imported agent: the counterpart of `Training`."""

    environment: AnyEnvironment
    seed: Natural
    steps: list[Natural]
    paths: list[str]

    @property
    def last_file(self) -> Path:
        """The resolved path of its last checkpoint."""
        return Path(self.paths[-1]).resolve()

    @property
    def files(self) -> list[Path]:
        """Its checkpoints, the statistics or weights that may lie beside them, and a loader's sources."""
        paths = [Path(path) for path in self.paths]
        for folder in dict.fromkeys(path.parent for path in paths if path.suffix == ".zip"):
            paths += sorted([*folder.glob("*.pkl"), *folder.glob("*/vecnormalize.pkl")])
        paths += [data for path in self.paths if (data := Path(f"{path}.data")).is_file()]  # as torch exports ONNX
        paths = [path for path in paths if path.suffix != ".pkl" or "replay_buffer" not in path.name]
        return [*paths, *([Path(self.vecnormalize)] if self.vecnormalize else []), *source_files([self.loader])]
