"""The description of a result file that a job receives."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hprofile.config.study import AgentName


class ResultFile(NamedTuple):
    """One file of a study, and whose results it holds. What does not apply to its kind is left empty."""

    path: str
    agent: AgentName | None = None
    method: str = ""
    part: str = ""  # of a measurement
    environment: str = ""  # of a screenshot
    dataset: str = ""


Files = Mapping[str, Sequence[ResultFile]]  # by their kind


def paths_in(files: Files) -> list[str]:
    """List the paths of the files of all kinds."""
    return [file.path for listed in files.values() for file in listed]
