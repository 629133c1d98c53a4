"""The experiments, tables and figures that a study can have, as data. The rules that make them are generic."""

from typing import NamedTuple

from hprofile.config.catalog import ball_test, core, counterfactuals, perturbations, reliance
from hprofile.config.catalog.kinds import Figure
from hprofile.config.study import Study
from hprofile.config.workflow import Config

_TOPICS = (core, perturbations, ball_test, counterfactuals, reliance)

MEASUREMENTS = core.MEASUREMENTS
EXPERIMENTS = {name: entry for topic in _TOPICS for name, entry in topic.EXPERIMENTS.items()}
TABLES = {name: entry for topic in _TOPICS for name, entry in topic.TABLES.items()}
FIGURES = {name: entry for topic in _TOPICS for name, entry in topic.FIGURES.items()}


def tables(study: Study) -> list[str]:
    return [name for name, table in TABLES.items() if (table.requires or name) in study.turned_on()]


class Drawing(NamedTuple):
    kind: str
    figure: Figure
    environments: list[str]  # that it shows
    subtitle: str


def figures(config: Config, study: Study) -> dict[str, Drawing]:
    """The study's figures by file name. A sheet is one game's algorithms, or one algorithm's matching games."""
    datasets = config.datasets(study)
    sheets = {name: [name] for name in study.environments} if len(study.algorithms) > 1 else datasets
    divisions = {"study": {"": study.environments}, "sheet": sheets, "dataset": datasets}
    found = {}
    for name, figure in FIGURES.items():
        if not figure.requires or figure.requires in study.turned_on():
            parts = divisions[figure.one_per]
            for part, environments in parts.items():
                subtitle = part if len(parts) > 1 else ""
                if shown := [each for each in environments if figure.shows(config, study, each)]:
                    found[f"{name}_{subtitle}" if subtitle else name] = Drawing(name, figure, shown, subtitle)
    return found
