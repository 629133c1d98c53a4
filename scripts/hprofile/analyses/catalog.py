"""Which measurements, tables and figures a study has, gathered from the descriptors of its analyses."""

from typing import NamedTuple

from hprofile.analyses.descriptor import CONSTANT_DATASET, Analysis, DatasetUse, Figure, Measurement, Table
from hprofile.config.root import SWAPPED, Config
from hprofile.config.sampling import DatasetSettings
from hprofile.config.study import Study
from hprofile.registry import ALWAYS_ON, ANALYSES, load_analysis


class Drawing(NamedTuple):
    """One figure of a study: which kind it is, and which environments it shows."""

    kind: str
    figure: Figure
    environments: list[str]
    subtitle: str


def analyses(study: Study) -> dict[str, Analysis]:
    """Load the study's analyses, by name: the built-in ones in the registry's order, and then the user's own."""
    names = dict.fromkeys([*ANALYSES, *study.analyses])
    return {name: load_analysis(name) for name in names if name in ALWAYS_ON or name in study.analyses}


def measurements(study: Study) -> dict[str, Measurement]:
    """List the study's measurements, by the kind of their files."""
    found = (analysis.measurement for analysis in analyses(study).values())
    return {measurement.name: measurement for measurement in found if measurement}


def dataset_uses(study: Study) -> dict[str, DatasetUse]:
    """List the constant dataset and those that the study's measurements ask for, by folder."""
    uses = [CONSTANT_DATASET, *(measurement.dataset for measurement in measurements(study).values())]
    return {use.folder: use for use in uses if use}


def sampling(study: Study, folder: str) -> DatasetSettings:
    """Return the settings of the datasets in one of the study's folders."""
    return dataset_uses(study)[folder.removesuffix(SWAPPED)].settings(study)


def tables(study: Study) -> dict[str, Table]:
    """List the study's tables, by file name."""
    described = (item for analysis in analyses(study).values() for item in analysis.tables.items())
    return {name: table for name, table in described if table.applies(study)}


def figure_kinds(study: Study) -> dict[str, Figure]:
    """List the kinds of figure for which the study has the tables."""
    made = {f"{name}.csv" for name in tables(study)}
    described = (item for analysis in analyses(study).values() for item in analysis.figures.items())
    return {
        kind: figure
        for kind, figure in described
        if all(need in made for need in figure.needs if need.endswith(".csv"))
    }


def figures(config: Config, study: Study) -> dict[str, Drawing]:
    """List the study's figures, by file name. A kind of figure may be drawn once for each sheet or dataset."""
    datasets = config.datasets(study)
    sheets = {name: [name] for name in study.environments} if len(study.algorithms) > 1 else datasets
    divisions = {"study": {"": study.environments}, "sheet": sheets, "dataset": datasets}
    drawings = {}
    for kind, figure in figure_kinds(study).items():
        division = divisions[figure.one_per]
        for title, environments in division.items():
            subtitle = title if len(division) > 1 else ""
            if shown := [name for name in environments if figure.shows(config, study, name)]:
                drawings[f"{kind}_{subtitle}" if subtitle else kind] = Drawing(kind, figure, shown, subtitle)
    return drawings


def built_in_figure(kind: str) -> Figure:
    """Find a built-in kind of figure, whether or not any study has it."""
    return next(analysis.figures[kind] for analysis in map(load_analysis, ANALYSES) if kind in analysis.figures)


def missing_key(study: Study, kind: str) -> str | None:
    """Name what a study has to turn on to get a built-in measurement, `<table>.csv` or `<figure>.png`, if anything."""
    for name in ANALYSES:
        analysis = load_analysis(name)
        products = [*(f"{table}.csv" for table in analysis.tables), *(f"{figure}.png" for figure in analysis.figures)]
        if analysis.measurement:
            products.append(analysis.measurement.name)
        if kind in products and name not in analyses(study):
            return name
    table = kind.removesuffix(".csv")
    return table if kind.endswith(".csv") and table not in tables(study) else None
