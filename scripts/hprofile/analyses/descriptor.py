"""How an analysis describes itself to the workflow.

A descriptor names its functions as `module:function`, so that reading it imports neither torch nor pandas.
A user's own descriptor may hold the functions themselves.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from hprofile.config.base import Settings
from hprofile.config.root import Config
from hprofile.config.sampling import DatasetSettings
from hprofile.config.study import AgentName, Study

Function = str | Callable[..., Any]
Options = dict[str, Any]  # JSON data


class Work(NamedTuple):
    """The most that one job does. Its time limit and the estimates of `hprofile plan` follow from this."""

    steps: float = 0  # played in the environment
    profiles: float = 0  # of the whole dataset, by each of the study's methods


class DatasetUse(NamedTuple):
    """A dataset that a measurement reads. It is collected from the study's sources into `<study>/<folder>/`."""

    folder: str
    settings: Callable[[Study], DatasetSettings]


CONSTANT_DATASET = DatasetUse("datasets", lambda study: study.dataset)


@dataclass(frozen=True)
class Measurement:
    """The jobs of an analysis that load an agent. Each writes one netCDF file.

    Attributes:
        name: The kind of its files, as a table's or a figure's `needs` names it.
        function: Takes a `Subject` and one job's options, and returns an `xarray.Dataset`.
        jobs: Returns the options of each of an agent's jobs, by the name of its part. It has none for an agent that
            is left out. The part `""` is written to `<study>/checks/<name>/<agent>.nc`, and any other to
            `<study>/<name>/<agent>/<part>.nc`. A job runs again when its options change, so they should hold only
            what decides its numbers.
        work: Returns the most that a job does, from its options and the agent's number of checkpoints.
        dataset: The dataset that the `Subject` brings, if any.
        plays: Whether the agent has to play, which a ready dataset does not allow.
        version: Raise it with any change of the code that changes the numbers. Stored results are then made again.
        methods: Returns the settings of the saliency methods that a job runs, from its options. A new version of one
            of them runs the job again too.
    """

    name: str
    function: Function
    jobs: Callable[[Config, Study, AgentName], Mapping[str, Options]] = lambda config, study, agent: {"": {}}
    work: Callable[[Options, int], Work] = lambda options, checkpoints: Work(profiles=20)
    dataset: DatasetUse | None = None
    plays: bool = False
    version: int = 1
    methods: Callable[[Options], Iterable[Options]] = lambda options: ()


@dataclass(frozen=True)
class Table:
    """A table under `<study>/stats/`.

    Attributes:
        function: Takes the study's `Results`, and returns a `pandas.DataFrame`.
        needs: The kinds of file that it reads: those of `Layout.files`, or a measurement's name.
        applies: Whether a study that has the analysis also has this table.
    """

    function: Function
    needs: tuple[str, ...] = ("trajectories",)
    applies: Callable[[Study], bool] = lambda study: True


@dataclass(frozen=True)
class Figure:
    """A figure under `<study>/figures/`.

    Attributes:
        function: Takes the study's `Results`. It returns a Matplotlib figure and a table of what that shows.
        title: Its heading in the report.
        caption: How to read it.
        needs: As for a table, with `<name>.csv` for a table. A study that lacks such a table has no such figure.
        one_per: Whether a study has one in all, one for each sheet (an environment's algorithms, or an algorithm's
            matching environments), or one for each constant dataset.
        shows: Whether it has anything to show for one of the study's environments.
    """

    function: Function
    title: str
    caption: str
    needs: tuple[str, ...] = ("trajectories",)
    one_per: Literal["study", "sheet", "dataset"] = "sheet"
    shows: Callable[[Config, Study, str], bool] = lambda config, study, environment: True


@dataclass(frozen=True)
class Analysis:
    """All that the workflow knows about one analysis.

    Attributes:
        settings: The model of what a user can set.
        measurement: The jobs that load agents, if the trajectories alone are not enough.
        tables: Its tables, by file name.
        figures: Its figures, by file name.
        findings: Takes the study's `Results`, and yields the report's sentences about what was found.
        limits: The same, for sentences about what the study cannot show.
        problems: Yields what is wrong with a study's use of it, before any job starts. Each problem follows the
            analysis's key in the message, so it starts with `: ` or with `.option: `.
    """

    settings: type[Settings] = Settings
    measurement: Measurement | None = None
    tables: Mapping[str, Table] = field(default_factory=dict)
    figures: Mapping[str, Figure] = field(default_factory=dict)
    findings: Function | None = None
    limits: Function | None = None
    problems: Callable[[Config, Study], Iterable[str]] = lambda config, study: ()


def has_images(config: Config, study: Study, environment: str) -> bool:
    """Return whether the agents of an environment see pictures. This is the `shows` of a figure of maps."""
    return config.environments[environment].has_images


def steps_played(evaluation: Options, checkpoints: int) -> int:
    """Count the steps of an evaluation in which every episode lasts as long as it may."""
    evaluated = min(evaluation["checkpoints"] or checkpoints, checkpoints)
    return evaluated * evaluation["episodes"] * evaluation["max_steps"]
