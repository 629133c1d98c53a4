"""The two papers' figures and claims. They are data, in the YAML files here; these are their models."""

import functools
from pathlib import Path
from typing import Any, Literal

import yaml

from hprofile.config.base import Count, Settings, Several


class PaperEnvironment(Settings):
    """One of the papers' environments, and what an agent has to exceed in it to have learned."""

    name: str  # in a title
    maker: str = ""  # the words before that name, where another game can stand in
    settings: dict[str, Any]
    learned: float
    measure: str = "score"
    miniature: str = ""  # how the ids start of the MinAtar game that can stand in for it


class Scale(Settings):
    """The size and the training of one of the papers' studies, and the studies that can stand in for it."""

    agents: Count  # in a group
    steps: Count
    algorithm: str | None = None
    recipes: dict[str, dict[str, Any]] = {}  # noqa: RUF012  # by algorithm, the hyperparameters that the paper states
    also: Several[str] = []  # noqa: RUF012
    any_games: bool = False  # whether its games repeat one experiment, so that some of them are a scaled-down study
    by_look: bool = False  # whether it is about how a game looks, so that only the seeds that see it so take part


class Setups(Settings):
    """The environments, methods and studies of the papers."""

    environments: dict[str, PaperEnvironment]
    learned_in_miniature: float
    methods: dict[str, dict[str, Any]]
    studies: dict[str, Scale]


class StudyPart(Settings):
    """A part of one of the papers' studies, in the names of setups.yaml."""

    study: str
    environments: Several[str]
    algorithms: Several[str] | None = None  # by type
    methods: Several[str] = ["lrp"]  # noqa: RUF012
    hypothesis: str | None = None


class Panel(StudyPart):
    """One panel of a figure: a part of a study, and the figure or table that shows it."""

    label: str = ""
    figure: str | None = None
    table: str | None = None
    options: dict[str, Any] = {}  # noqa: RUF012


class Target(Settings):
    """One of the papers' figures, as rows of panels."""

    title: str  # in which `{games}` stands for the environments that were run
    rows: list[list[Panel]]


class Claim(StudyPart):
    """One of the papers' claims, how it is measured, and the range that counts as reproducing it."""

    source: str
    claim: str
    published: str
    kind: Literal["size", "significance", "assumptions"] = "size"  # which rule of verdicts.py judges it
    between: tuple[float | None, float | None]
    agents: Count = 3  # that have learned, in each group
    measure: dict[str, Any]  # `type` is a function in quantities.py, and the rest are its arguments
    effect: dict[str, Any] | None = None  # the measure of the effect's size, for a claim of significance
    smallest_effect: float | None = None  # that would be the paper's: the nearer end of the range of its size
    figure: str  # the target that shows it
    of_the_game_itself: bool = False  # whether no other game can stand in, as for a return
    minus: dict[str, Several[str]] = {}  # noqa: RUF012


def _read(name: str) -> Any:
    return yaml.safe_load(Path(__file__).with_name(f"{name}.yaml").read_text(encoding="utf-8"))


@functools.cache
def setups() -> Setups:
    """Read the papers' setups."""
    return Setups(**_read("setups"))


@functools.cache
def targets() -> dict[str, Target]:
    """Read the papers' figures, by the name of their target."""
    return {name: Target(**target) for name, target in _read("figures").items()}


@functools.cache
def claims() -> dict[str, Claim]:
    """Read the papers' claims, by name."""
    return {name: Claim(**claim) for name, claim in _read("claims").items()}
