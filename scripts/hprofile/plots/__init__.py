"""Figures and the report, from result files alone.

A figure is a function of a study's `Results`. It returns the figure, and the table of what it plots.
"""

import pandas as pd
from matplotlib.figure import Figure

from hprofile.config.catalog import FIGURES
from hprofile.plots.style import theme
from hprofile.registry import resolve
from hprofile.stats.results import Results, write_table
from hprofile.storage.files import PathLike, atomic


def save_figure(figure: Figure, table: pd.DataFrame, png: PathLike, pdf: PathLike, csv: PathLike) -> None:
    with atomic(png) as temporary:
        figure.savefig(temporary, dpi=170)
    with atomic(pdf) as temporary:
        figure.savefig(temporary, metadata={"CreationDate": None})
    write_table(table, csv)


def make_figure(kind: str, results: Results, png: PathLike, pdf: PathLike, csv: PathLike) -> None:
    with theme():
        figure, table = resolve(f"hprofile.plots.{FIGURES[kind].function}")(results)
        named = len(results.study.algorithms) == 1 and kind != "labels"  # by its panels, whose groups are environments
        if len(results.environments) == 1 < len(results.study.environments) and not named:
            figure.suptitle(results.environments[0], fontweight="bold")
        save_figure(figure, table, png, pdf, csv)
