"""The group tests."""

import itertools
import textwrap

import numpy as np
import pandas as pd
import seaborn as sns
import xarray as xr
from scipy.spatial.distance import pdist

from hprofile.config.comparisons import Contrast
from hprofile.errors import HProfileError
from hprofile.plots import style
from hprofile.stats import permutation
from hprofile.stats.contrasts import ALPHA, agents_of, compared, group_sizes, smallest_p
from hprofile.stats.results import Results, tidy, tidy_profiles

_WHEN = {"final": "final", "matched": "matched returns"}


def _is_shown(results: Results, contrast: Contrast) -> bool:
    environments = contrast.groups if contrast.settings.by == "environment" else [contrast.within]
    return (
        contrast.role != "control" and contrast.method in results.methods and {*environments} <= {*results.environments}
    )


def _contrasts(results: Results, test: str, at: str | None = None) -> list[tuple[Contrast, int]]:
    """List the tests of a kind other than the controls, each with its row in that kind's table."""
    contrasts = results.study.contrasts_of(test)
    shown = [(one, row) for row, one in enumerate(contrasts) if _is_shown(results, one) and at in (None, one.at)]
    if not shown:
        raise HProfileError(f"the study has no {test} of {', '.join(results.environments)} by {results.first_method}.")
    return shown


def _id_columns(contrast: Contrast) -> dict[str, str]:
    columns = {key: getattr(contrast, key) for key in ("comparison", "within", "method", "at")}
    return columns | {"groups": " vs ".join(contrast.groups)}


def _title(contrast: Contrast, groups: bool = False) -> str:
    first = " vs ".join(contrast.groups) + "\n" if groups else ""
    level = "\nover groups of objects" * (contrast.settings.level == "groups")
    name = textwrap.fill(f"{contrast.within}, {contrast.method}", 24, break_long_words=False)
    return f"{first}{name}{level}" + "\nat matched returns" * (contrast.at == "matched")


def _p_text(p: float) -> str:
    return "could not be tested" if np.isnan(p) else "p < 0.001" if p < 0.001 else f"p = {p:#.2g}"


def _distances(data: xr.Dataset) -> pd.DataFrame:
    agents = zip(data["agent"].values, data["label"].values, strict=True)
    pairs = pd.DataFrame(
        [(*a, *b) for a, b in itertools.combinations(agents, 2)],
        columns=["agent", "group", "other_agent", "other_group"],
    )
    pairs["pair"] = np.where(pairs["group"] == pairs["other_group"], "within", "between")
    return pairs.assign(distance=pdist(data["share"].transpose("agent", "object")))


def _whole_comparisons(results: Results, at: str | None) -> list[Contrast]:
    """List each of ANOSIM's comparisons once, with all of its groups."""
    found: dict[tuple[object, ...], Contrast] = {}
    for contrast, _ in _contrasts(results, "anosim", at):
        groups = tuple(contrast.settings.groups or results.study.axes(contrast.settings)[0])
        key = contrast.within, contrast.method, contrast.at, contrast.settings.level, groups
        found.setdefault(key, contrast._replace(groups=groups))
    return sorted(found.values(), key=lambda contrast: contrast.at)


def dissimilarity(results: Results, at: str | None = None) -> style.Drawn:
    """Draw the distances within and between groups (Fig. 2e and 3d).

    Pairwise tests are drawn only if there is no other, since `pairs` shows them better.
    """
    tests, everything = results.table("anosim"), _contrasts(results, "anosim", at)
    shown = [item for item in everything if not item[0].settings.pairwise] or everything
    figure, axes = style.wrapped_grid(len(shown), width=2.1, height=2.5)
    tables, order = [], ["within", "between"]
    for panel, (contrast, row) in zip(axes, sorted(shown, key=lambda item: item[0].at), strict=True):
        pairs, test = _distances(compared(results.trajectories, contrast)), tests.iloc[row]
        tables.append(pairs.assign(**_id_columns(contrast), **test[["effect_size", "p", "n"]]))
        if len(pairs):
            box = {"color": "#E8E8E8", "linecolor": style.INK, "width": 0.6, "showfliers": len(pairs) > 200}
            sns.boxplot(pairs, x="pair", y="distance", order=order, ax=panel, **box)
        for position, kind in enumerate(order if len(pairs) <= 200 else ()):
            values = pairs.loc[pairs["pair"] == kind, "distance"]
            panel.scatter(position + np.linspace(-0.2, 0.2, len(values)), values, s=6, color=style.INK, zorder=3)
        verdict = f"R = {test['statistic']:.2f}, " * bool(np.isfinite(test["statistic"])) + _p_text(test["p"])
        panel.set(title=_title(contrast, contrast.settings.pairwise), ylabel="Distance between profiles")
        panel.set(xlabel=f"{verdict}, n = {test['n']}", ylim=(0, None))
    return figure, pd.concat(tables)


def pairs(results: Results, at: str | None = None) -> style.Drawn:
    """Draw the mean distance between each two groups as a heat map (Fig. 13)."""
    contrasts = _whole_comparisons(results, at)
    side = 1.5 + 0.3 * max(len(contrast.groups) for contrast in contrasts)
    figure, axes = style.wrapped_grid(len(contrasts), width=side, height=side)
    tables = []
    for panel, contrast in zip(axes, contrasts, strict=True):
        rows, groups = _distances(compared(results.trajectories, contrast)), list(contrast.groups)
        mirrored = pd.concat([rows, rows.rename(columns={"group": "other_group", "other_group": "group"})])
        means = mirrored.groupby(["group", "other_group"])["distance"].mean()
        square = means.reindex(pd.MultiIndex.from_product([groups, groups])).to_numpy(float).reshape(len(groups), -1)
        above_diagonal = np.triu(np.ones_like(square, bool), 1)
        shades = {"cmap": "Greys", "vmin": 0, "vmax": 1.3 * means.max(), "cbar": False}
        sns.heatmap(square, mask=above_diagonal, annot=True, fmt=".3f", square=True, linewidths=1, ax=panel, **shades)
        centres = np.arange(len(groups)) + 0.5
        panel.set_xticks(centres, groups, rotation=35, ha="right", rotation_mode="anchor")
        panel.set_yticks(centres, groups, rotation=0)
        panel.set(title=_title(contrast))
        tables.append(means.reset_index().assign(**_id_columns(contrast)))
    figure.supxlabel("Mean distance between profiles", fontsize="medium")
    return figure, pd.concat(tables)


def ttest(results: Results) -> style.Drawn:
    """Draw one object's share along training, and as it is tested (Fig. 4e, 4f, 17 and 23)."""
    tests, contrasts = results.table("ttest"), _contrasts(results, "ttest")
    figure, axes = style.grid(len(contrasts), 2, width=2.5, height=2.2, sharey="row", width_ratios=[3, 2])
    colours = style.category_colours(dict.fromkeys(group for contrast, _ in contrasts for group in contrast.groups))
    tables = []
    for (curves, panel), (contrast, row) in zip(axes, contrasts, strict=True):
        name, by = str(contrast.settings.object), contrast.settings.by
        test = tests.iloc[row]
        along = tidy_profiles(agents_of(results.trajectories, contrast).sel(object=[name]), "share")
        rows = tidy(compared(results.trajectories, contrast).sel(object=[name]), "share")
        tested = along["step"] == along["agent"].map(rows.set_index("agent")["step"])
        tables.append(along.assign(tested=tested, **_id_columns(contrast), **test[["effect_size", "p", "n"]]))
        style.mean_curves(curves, along, "share", by, colours)
        style.step_axis(curves, along["step"], results)
        curves.set(title=_title(contrast), ylabel=f"Share of attention to {name}")
        for position, group in enumerate(contrast.groups):
            values = rows.loc[rows[by] == group, "share"]
            x = position + np.linspace(-0.25, 0, len(values))
            panel.scatter(x, values, s=16, color=colours[group], clip_on=False)
            panel.errorbar(position + 0.17, values.mean(), values.std(), color=style.INK, marker="s", markersize=4)
        verdict = f"d = {test['effect_size']:.2f}, " * bool(np.isfinite(test["p"])) + _p_text(test["p"])
        panel.set_xticks([0, 1], contrast.groups)
        panel.set(title=_WHEN[contrast.at], xlabel=f"{verdict}, n = {test['n']}")
        panel.set_xlim(-0.6, 1.6)
        style.fit_y(panel)
    return figure, pd.concat(tables)


def divergence(results: Results) -> style.Drawn:
    """Draw the trajectory test's R² at each step, with its threshold."""
    contrasts = _contrasts(results, "trajectory")
    figure, axes = style.wrapped_grid(len(contrasts), height=2.3, sharey=True)
    tables = [pd.DataFrame(columns=["step", "r_squared", "p", "threshold"])]
    for panel, (contrast, _) in zip(axes, contrasts, strict=True):
        data = compared(results.trajectories, contrast)
        sizes = group_sizes(data, contrast)
        panel.set(ylabel="Variance explained, R²", ylim=(0, 1.05), title=_title(contrast, groups=True))
        steps, found = permutation.divergence(data, contrast) if min(sizes) > 1 else (np.zeros(0), None)
        if found is None:
            style.mark_undefined(panel, _p_text(np.nan))
            continue
        tables.append(pd.DataFrame({"step": steps, **found._asdict(), **_id_columns(contrast)}))
        fill = np.where(found.p <= ALPHA, style.INK, "white")
        panel.plot(steps, found.r_squared, color=style.INK, linewidth=1)
        panel.scatter(steps, found.r_squared, s=14, c=fill, edgecolor=style.INK, linewidth=0.7, zorder=3, clip_on=False)
        if smallest_p(sizes, contrast.settings.permutations) <= ALPHA:
            panel.axhline(found.threshold, color="grey", linestyle="--", linewidth=0.9)
        style.step_axis(panel, steps.tolist(), results)
        panel.set(title=f"{panel.get_title()}: {_p_text(found.p.min())}")
    return figure, pd.concat(tables[1:] or tables)
