"""How a table, a figure or an experiment is described.

`needs` names the files that it reads: see `Layout.files` in config/layout.py. `requires` is the test, check or key
of a study that turns it on.
"""

from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple

from hprofile.config.study import AgentName, Study
from hprofile.config.workflow import Config

OVERHEAD, SLOWEST_PLAY = 10, 300  # what time limits allow for: minutes for each job, and steps a second


class Table(NamedTuple):
    function: str  # in hprofile.stats
    needs: tuple[str, ...] = ("trajectories",)
    requires: str = ""  # by default its own name
    findings: str = ""  # in hprofile.plots: from `Results` to the report's sentences about it


class Figure(NamedTuple):
    function: str  # in hprofile.plots
    title: str
    caption: str
    needs: tuple[str, ...] = ("trajectories",)
    one_per: Literal["study", "sheet", "dataset"] = "sheet"
    requires: str = ""  # by default nothing
    shows: Callable[[Config, Study, str], bool] = lambda config, study, environment: True


class Experiment(NamedTuple):
    """Jobs that load one agent each, and write `<study>/<experiment>/<agent>/<part>.nc`."""

    # In hprofile.experiments: `function(run, options, name)`, and `dataset` if it needs that, to a stamped Dataset.
    function: str
    requires: str
    jobs: Callable[[Config, Study, AgentName], dict[str, dict[str, Any]]]  # each part's options, as JSON data
    problems: Callable[[Config, Study], Iterable[str]]  # of the config, each starting with its key in the study
    minutes: Callable[[dict[str, Any], int], float]  # at most, from the options and the run's number of checkpoints
    needs_dataset: bool = False  # the study's constant one


def playing_minutes(evaluation: dict[str, Any], checkpoints: int) -> float:
    """If every game lasts as long as it may."""
    games = min(evaluation["checkpoints"] or checkpoints, checkpoints) * evaluation["episodes"]
    return OVERHEAD + games * evaluation["max_steps"] / SLOWEST_PLAY / 60
