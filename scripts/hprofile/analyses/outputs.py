"""Making a table or a figure that an analysis describes."""

import pandas as pd

from hprofile.analyses import catalog
from hprofile.plots import save_figure
from hprofile.plots.style import theme
from hprofile.stats.results import Results, write_table
from hprofile.storage.files import PathLike
from hprofile.user_code import resolve


def compute_table(name: str, results: Results) -> pd.DataFrame:
    """Compute one of the study's tables."""
    return resolve(catalog.tables(results.study)[name].function)(results)


def make_table(name: str, results: Results, path: PathLike) -> None:
    """Compute one of the study's tables, and write it as CSV."""
    write_table(compute_table(name, results), path)


def make_figure(kind: str, results: Results, png: PathLike, pdf: PathLike, csv: PathLike) -> None:
    """Draw one of the study's figures, and write it beside the numbers that it shows."""
    function = resolve(catalog.figure_kinds(results.study)[kind].function)
    with theme(str(results.config.plain())):
        figure, table = function(results)
        panels_name_the_environment = len(results.study.algorithms) == 1 and kind != "labels"
        if len(results.environments) == 1 < len(results.study.environments) and not panels_name_the_environment:
            figure.suptitle(results.environments[0], fontweight="bold")
        save_figure(figure, table, png, pdf, csv)
