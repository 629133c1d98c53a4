"""Figures and the report, from result files alone.

A figure is a function of a study's `Results`. It returns the figure, and the table of what it plots.
"""

import pandas as pd
from matplotlib.figure import Figure

from hprofile.stats.results import write_table
from hprofile.storage.files import PathLike, atomic


def save_figure(figure: Figure, table: pd.DataFrame, png: PathLike, pdf: PathLike, csv: PathLike) -> None:
    """Write a figure in both formats, beside the table of what it shows."""
    # Laying a figure out takes longer than drawing it, and each save would do that anew.
    figure.set_dpi(170)
    figure.draw_without_rendering()
    figure.set_layout_engine(None)
    box = figure.get_tightbbox().padded(0.1)
    write_table(table, csv)  # first, since after a kill it shows that the pictures are hprofile's
    with atomic(png) as temporary:
        figure.savefig(temporary, dpi=170, bbox_inches=box)
    with atomic(pdf) as temporary:
        figure.savefig(temporary, bbox_inches=box, metadata={"CreationDate": None})
