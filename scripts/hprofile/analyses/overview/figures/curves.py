"""Curves along training."""

from collections.abc import Mapping, Sequence

import pandas as pd
import xarray as xr

from hprofile.plots import style
from hprofile.sentences import metric_name
from hprofile.shares import by_group
from hprofile.stats.background import attention
from hprofile.stats.results import Results, tidy, tidy_profiles


def _behavior_over_attention(results: Results, data: xr.Dataset, colours: Mapping[str, str]) -> style.Drawn:
    groups, behavior = style.group_names(results), results.metrics(results.trajectories)
    shares = tidy_profiles(data.assign(shown=attention(results, data)), "shown", "share", "h")
    scores = tidy(data, *dict.fromkeys(["score", *behavior]))
    shown = style.largest_objects(shares, colours)
    ratios = [0.7] * len(behavior) + [1] * len(results.methods)
    figure, axes = style.grid(len(ratios), len(groups), height=1.7, sharex="col", sharey="row", height_ratios=ratios)
    for column, group in zip(axes.T, groups, strict=True):
        mine = shares[shares["group"] == group]
        column[0].set(title=f"{style.group_label(results, group)} (n = {(data['group'] == group).sum().item()})")
        for panel, name in zip(column, behavior, strict=False):
            style.mean_curves(panel, scores[scores["group"] == group], name, "group", {group: style.INK})
            panel.set(ylabel=metric_name(name).capitalize())
        for panel, method in zip(column[len(behavior) :], results.methods, strict=True):
            style.mean_curves(panel, mine[mine["method"] == method], "shown", "object", shown)
            panel.set(ylabel=style.method_label(results, method))
        steps = pd.concat([scores.loc[scores["group"] == group, "step"], mine["step"]])
        style.step_axis(column[-1], steps, results)
    for panel in axes[len(behavior) :, 0]:
        style.fit_y(panel)
    style.legend(figure, shown, title=f"The largest {len(shown)} of {len(colours)}" if shown != colours else None)
    return figure, shares.drop(columns="shown").merge(scores, how="outer")


def trajectories(results: Results) -> style.Drawn:
    """Draw the return and each object's share along training (Fig. 2b, 3a, 14, 20 and 21)."""
    return _behavior_over_attention(results, results.trajectories, style.object_colours(results))


def groups(results: Results) -> style.Drawn:
    """Draw the return and the share of each group of objects along training (Fig. 4c and d)."""
    return _behavior_over_attention(results, by_group(results.trajectories), style.group_colours(results))


def scores(results: Results, metrics: Sequence[str] = ()) -> style.Drawn:
    """Draw the learning curves (Fig. 2d and 4g). With one algorithm, environments that look alike share a panel."""
    study, behavior = results.study, metrics or results.metrics(results.trajectories) or ["score"]
    table = tidy(results.trajectories, *behavior, "cut_off")
    panels = {name: [name] for name in results.environments}
    hue = "algorithm"
    names = study.algorithms
    shared = ([name for name in names if name in panels] for names in results.config.datasets(study).values())
    alike = {names[0]: names for names in shared if names}
    if len(names) == 1 and len(alike) < len(panels):
        panels = alike
        hue = "environment"
        names = results.environments
    shown = [(measure, name) for measure in behavior for name in panels]
    colours, (figure, axes) = style.category_colours(names), style.wrapped_grid(len(shown))
    for panel, (measure, name) in zip(axes, shown, strict=True):
        rows = table[table["environment"].isin(panels[name])]
        style.mean_curves(panel, rows, measure, hue, colours)
        style.step_axis(panel, rows["step"], results)
        panel.set(title=", ".join(panels[name]), ylabel=metric_name(measure).capitalize())
    style.legend(figure, colours)
    return figure, table
