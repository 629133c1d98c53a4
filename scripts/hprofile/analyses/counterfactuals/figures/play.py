"""Reward and saliency along play (Fig. 4), and saliency against distance (Fig. 5)."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure

from hprofile.analyses.counterfactuals.figures import blocks
from hprofile.analyses.counterfactuals.regressions import fit
from hprofile.analyses.counterfactuals.settings import CONTROL
from hprofile.analyses.counterfactuals.trials import Trials, all_trials
from hprofile.plots import style
from hprofile.stats.results import Results

MOST_POINTS = 1000  # drawn of one series; its line is fitted to all


def _scatter(panel: Axes, x: np.ndarray, y: np.ndarray, colour: str) -> None:
    every = len(x) // MOST_POINTS + 1
    panel.scatter(x[::every], y[::every], s=5, color=colour, alpha=0.4, linewidths=0, rasterized=True)
    if np.isfinite((line := fit(x, y))["slope"]):
        ends = np.array([np.nanmin(x), np.nanmax(x)])
        panel.plot(ends, line["intercept"] + line["slope"] * ends, color=colour, linewidth=1.3)


def _finish(block: SubFigure, axes: np.ndarray, colours: dict[str, str]) -> None:
    for panel in axes.flat:
        panel.locator_params(axis="x", nbins=4)
        panel.ticklabel_format(axis="y", scilimits=(-2, 4))
        if panel.axison and not panel.has_data():
            style.mark_undefined(panel)
    block.legend(handles=style.patches(colours), loc="outside lower center", ncols=min(len(colours), 6))


def _over_time(block: SubFigure, trials: Trials) -> pd.DataFrame:
    methods, colours = list(trials.hypothesis.saliency), style.category_colours(trials.hypothesis.interventions)
    axes, tables = block.subplots(2, 1 + len(methods)), []
    colours |= {CONTROL: style.INK}
    for name, colour in colours.items():
        control, treated = trials.means_over_time(name)
        line = {"color": colour, "linewidth": 1, "linestyle": "--" if name == CONTROL else "-"}
        axes[0, 0].plot(treated["time"], treated["reward"], **line)
        change = treated - control
        for index, (above, below) in enumerate(axes.T[1:]):
            above.plot(treated["time"], treated["saliency"][:, index], **line)
            if name != CONTROL:
                _scatter(below, change["reward"].values, change["saliency"].values[:, index], colour)
        if name != CONTROL:
            axes[1, 0].plot(change["time"], change["reward"], **line)
        both = treated.assign(reward_change=change["reward"], saliency_change=change["saliency"])
        tables.append(both.to_dataframe().reset_index().assign(intervention=name))
    axes[0, 0].set(xlabel="Step", ylabel="Reward")
    axes[1, 0].set(xlabel="Step", ylabel="Difference in reward")
    for method, (above, below) in zip(methods, axes.T[1:], strict=True):
        above.set(xlabel="Step", ylabel="Saliency")
        above.set_title(method, y=1.1)  # clear of the axis's exponent
        below.set(xlabel="Difference in reward", ylabel="Difference in saliency")
    _finish(block, axes, colours)
    return pd.concat(tables).rename(columns={"method": "saliency_method"})


def over_time(results: Results) -> style.Drawn:
    """Draw reward and saliency along the play that follows each intervention (Fig. 4)."""
    found = list(all_trials(results, lambda hypothesis: hypothesis.steps, first_only=True))
    return blocks(results, found, lambda trials: (2.5 * max(1 + len(trials.hypothesis.saliency), 3), 4.8), _over_time)


def _distance(block: SubFigure, trials: Trials) -> pd.DataFrame:
    points = pd.concat(trials.by_distance(name).assign(saliency_method=name) for name in trials.hypothesis.saliency)
    colours, methods = style.category_colours(sorted(points["instance"].unique())), list(trials.hypothesis.saliency)
    axes = block.subplots(3, len(methods), squeeze=False)
    for method, (along, observed, changed) in zip(methods, axes.T, strict=True):
        own = points[points["saliency_method"] == method]
        first = own[(own["design"] == "observational") & (own["episode"] == 0)]
        for name, some in first.groupby("instance"):
            some = some.set_index("step").reindex(range(0, some["step"].max() + 1, trials.hypothesis.every))
            half = 12 * some["saliency"] / (first["saliency"].max() or 1)
            along.plot(some.index, some["distance"], color=colours[name], linewidth=0.7)
            along.fill_between(
                some.index,
                some["distance"] - half,
                some["distance"] + half,
                color=colours[name],
                alpha=0.3,
                linewidth=0,
            )
        for (design, name), some in own.groupby(["design", "instance"]):
            panel = observed if design == "observational" else changed
            _scatter(panel, some["distance"].to_numpy(), some["saliency"].to_numpy(), colours[name])
        along.set(title=method, xlabel="Step", ylabel="Distance (pixels)")
        observed.set(xlabel="Observed distance (pixels)", ylabel="Saliency")
        changed.set(xlabel="Change in distance (pixels)", ylabel="Change in saliency")
    _finish(block, axes, colours or {"nothing was read": style.GREY})
    return points


def distance(results: Results) -> style.Drawn:
    """Draw saliency against distance, as observed and under intervention (Fig. 5)."""
    found = list(all_trials(results, lambda hypothesis: hypothesis.region.has_distance, first_only=True))
    return blocks(results, found, lambda trials: (2.6 * max(len(trials.hypothesis.saliency), 3), 6.6), _distance)
