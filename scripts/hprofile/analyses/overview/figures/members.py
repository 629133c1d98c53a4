"""Every object's attention along training, a group at a time."""

import itertools

import pandas as pd
from matplotlib.axes import Axes

from hprofile.plots import style
from hprofile.stats.results import Results, tidy_profiles


def _rows(results: Results) -> dict[str, list[str]]:
    """List the objects of each group. Those that are in none go together."""
    group_of, rows = results.config.object_groups(results.study), dict[str, list[str]]()
    for name in results.objects():
        rows.setdefault("" if group_of[name] == name else group_of[name], []).append(name)
    return rows


def _heat_map(panel: Axes, shares: pd.DataFrame, objects: list[str], most: float) -> object:
    means = shares.pivot_table("share", "object", "step", dropna=False).reindex(objects)
    steps = means.columns.tolist()
    edges = [0, *((a + b) / 2 for a, b in itertools.pairwise(steps)), max(steps[-1], 1) * 1.02]
    mesh = panel.pcolormesh(edges, range(len(objects) + 1), means, cmap="cividis", vmin=0, vmax=most, rasterized=True)
    panel.set_yticks([row + 0.5 for row in range(len(objects))], objects, fontsize="x-small")
    panel.set_ylim(len(objects), 0)
    return mesh


def members(results: Results) -> style.Drawn:
    """Draw a row for each group of objects, as lines or, if they are many, as a heat map (Fig. 16)."""
    method = results.first_method
    groups = style.group_names(results)
    rows = _rows(results)
    table = tidy_profiles(results.trajectories.sel({"method": [method]}), "share")
    colours = style.object_colours(results)
    heights = [1.6 if len(objects) <= style.MOST_LINES else 0.11 * len(objects) for objects in rows.values()]
    height = sum(heights) / len(rows)
    figure, axes = style.grid(len(rows), len(groups), 3.4, height, sharex="col", sharey="row", height_ratios=heights)
    lines: dict[str, str] = {}
    for panels, (name, objects) in zip(axes, rows.items(), strict=True):
        shares, mesh = table[table["object"].isin(objects)], None
        for panel, group in zip(panels, groups, strict=True):
            mine = shares[shares["group"] == group]
            if len(objects) <= style.MOST_LINES or mine["share"].isna().all():
                lines |= {member: colours[member] for member in objects}
                style.mean_curves(panel, mine, "share", "object", lines)
                panel.set(ylabel=f"Share of attention\n{name}".strip())
            else:
                mesh = _heat_map(
                    panel, mine, objects, shares.groupby(["group", "object", "step"])["share"].mean().max()
                )
        if mesh is None:
            style.fit_y(*panels)
        else:
            figure.colorbar(mesh, ax=panels, label=f"Share of attention\n{name}".strip(), aspect=40)  # type: ignore[arg-type]
    for column, group in zip(axes.T, groups, strict=True):
        column[0].set(title=f"{style.group_label(results, group)}, {method}")
        style.step_axis(column[-1], table.loc[table["group"] == group, "step"], results)
    if lines:
        style.legend(figure, lines)
    return figure, table
