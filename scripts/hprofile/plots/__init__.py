"""Figures and the report, from result files alone.

A figure is a function of a study's `Results`. It returns the figure, and the table of what it plots.
"""

import pandas as pd
from matplotlib.figure import Figure

from hprofile.stats.results import write_table
from hprofile.storage.files import PathLike, atomic


def save_figure(figure: Figure, table: pd.DataFrame, png: PathLike, pdf: PathLike, csv: PathLike) -> None:
    """Write a figure in both formats, beside the table of what it shows."""
    with atomic(png) as temporary:
        figure.savefig(temporary, dpi=170)
    with atomic(pdf) as temporary:
        figure.savefig(temporary, metadata={"CreationDate": None})
    write_table(table, csv)
