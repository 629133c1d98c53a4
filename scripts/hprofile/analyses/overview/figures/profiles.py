"""The profiles at the end of training."""

from hprofile.plots import style
from hprofile.plots.profiles import bars, panels_by_method
from hprofile.stats import trajectories
from hprofile.stats.results import Results, tidy


def final(results: Results) -> style.Drawn:
    """Draw each group's final shares as bars (Fig. 3c and 22)."""
    table = tidy(trajectories.final(results.trajectories), "share", "h")
    colours = style.object_colours(results)
    return panels_by_method(results, table, lambda panel, rows: bars(panel, rows, "object", "share", colours)), table
