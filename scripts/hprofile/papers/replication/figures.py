"""One of the papers' figures: the catalog's figures as its panels, over a line that says at what scale."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure, SubFigure

from hprofile.analyses import catalog
from hprofile.papers.replication.matching import Match
from hprofile.plots import save_figure, style
from hprofile.sentences import listed, three_digits
from hprofile.stats.results import Results
from hprofile.storage.files import PathLike
from hprofile.user_code import resolve

MatchedPanel = tuple[Mapping[str, Any], Match]
LINE_HEIGHT, LETTER_WIDTH = 0.17, 0.066  # inches, in the footer
MARGIN = 0.2  # inches, around a panel


class SizedPanel(NamedTuple):
    """A panel with the size that it has alone, in inches."""

    panel: Mapping[str, Any]
    match: Match
    width: float
    height: float


def regression_table(
    results: Results, name: str, down: str, across: str, numbers: list[str], saliency: Sequence[str] = ()
) -> style.Drawn:
    """Draw the first agent's regressions as a table, pooled over its steps as in Atrey et al. 2020."""
    rows = results.table(name)
    rows = rows[rows["agent"].isin(rows["agent"].head(1)) & (rows["saliency_method"].isin(saliency) | (not saliency))]
    wide = rows.pivot(index=down, columns=across, values=[f"pooled_{number}" for number in numbers])
    columns = [(f"pooled_{number}", part) for part in rows[across].unique() for number in numbers]
    heads = [down, *(f"{part.replace('_', ' ', 1)}\n{number.removeprefix('pooled_')}" for number, part in columns)]
    cells = [
        [str(key), *("" if pd.isna(value) else three_digits(value) for value in wide.loc[key, columns])]
        for key in rows[down].unique()
    ]
    figure, ((panel,),) = style.grid(1, 1, width=1.25 * max(len(heads), 5), height=0.3 * (len(cells) + 1))
    panel.set(title=", ".join(saliency))
    panel.set_axis_off()
    if cells:
        drawn = panel.table(cells, colLabels=heads, edges="B", cellLoc="center", bbox=(0, 0, 1, 1))
        drawn.auto_set_font_size(False)
        drawn.set_fontsize(8)
    else:
        style.mark_undefined(panel)
    return figure, rows


def _draw(panel: Mapping[str, Any], match: Match) -> style.Drawn:
    results = Results(*match[:4], hypothesis=panel["hypothesis"], agents=match.agents)
    if panel["table"]:
        return regression_table(results, panel["table"], **panel["options"])
    return resolve(catalog.built_in_figure(panel["figure"]).function)(results, **panel["options"])


def _footer(configs: Sequence[str], panels: Sequence[MatchedPanel]) -> list[str]:
    labels: dict[str, list[str]] = {}
    for panel, match in panels:
        if panel["figure"] != "objects":  # it shows no agent
            text = match.scale + f", with {match.departures}" * bool(match.departures)
            labels.setdefault(text, []).extend(filter(None, [panel["label"]]))
        elif len(panels) == 1 and match.departures:
            labels[f"with {match.departures}"] = []
    named = (f"{', '.join(which)}: " * bool(which and len(labels) > 1) + f"{text}." for text, which in labels.items())
    origin = f"Made from the config{'s' * (len(configs) > 1)} {listed(configs)}"
    return [origin + (":" if len(labels) == 1 else "."), *named]


def _sized(panel: Mapping[str, Any], match: Match) -> SizedPanel:
    width, height = _draw(panel, match)[0].get_size_inches()
    return SizedPanel(panel, match, width + MARGIN, height + MARGIN)


def _width(row: Sequence[SizedPanel]) -> float:
    return sum(each.width for each in row)


def _places(page: SubFigure, row: Sequence[SizedPanel], width: float) -> list[SubFigure]:
    """Return a place for each panel of a row, of the size that it has alone."""
    widths, height = [each.width for each in row], max(each.height for each in row)
    spare = [width - sum(widths)] * int(sum(widths) < 0.6 * width)
    columns = page.subfigures(1, len(widths + spare), squeeze=False, width_ratios=widths + spare)[0]
    return [
        column if own > 0.6 * height else column.subfigures(2, 1, height_ratios=[own, height - own])[0]
        for column, (*_, own) in zip(columns, row, strict=False)
    ]


def _packed(rows: Sequence[list[SizedPanel]], width: float) -> list[list[SizedPanel]]:
    """Join rows that fit side by side, as they do when a config has fewer environments than the paper."""
    packed = [rows[0]]
    for row in rows[1:]:
        if _width(packed[-1] + row) <= width:
            packed[-1] = packed[-1] + row
        else:
            packed.append(row)
    return packed


def compose(title: str, configs: Sequence[str], rows: Sequence[Sequence[MatchedPanel]]) -> style.Drawn:
    """Draw the panels row by row, under a title and over the line that gives their scale."""
    sized = [[_sized(*panel) for panel in row] for row in rows]
    width = max(6, *map(_width, sized))
    packed = _packed(sized, width)
    sentences = _footer(configs, [panel for row in rows for panel in row])
    footer = textwrap.wrap(" ".join(sentences), int(width / LETTER_WIDTH))
    heights = [0.35, *(max(each.height for each in row) for row in packed), LINE_HEIGHT * (len(footer) + 0.5)]
    page = Figure(figsize=(width, sum(heights)), layout="constrained")
    top, *strips, bottom = page.subfigures(len(heights), squeeze=False, height_ratios=heights).flat
    top.text(0, 0.5, title, va="center", fontweight="bold", wrap=True)
    bottom.text(0, 0.9, "\n".join(footer), va="top", fontsize=8)
    tables = []
    for strip, row in zip(strips, packed, strict=True):
        for place, (panel, match, *_) in zip(_places(strip, row, width), row, strict=True):
            with style.drawing_on(place):
                tables.append(
                    _draw(panel, match)[1].assign(panel=panel["label"], shows=panel["figure"] or panel["table"])
                )
            if not panel["hypothesis"]:  # those have titles of their own
                unnamed = len(match.algorithms) > 1 and panel["figure"] in ("trajectories", "sensitivity")
                place.suptitle(match.environments[0] if unnamed else " ")
            place.text(0, 1, panel["label"], va="top", fontsize=12, fontweight="bold")
    return page, pd.concat(tables)


def make_target(title: str, configs: Sequence[str], rows: Sequence[Sequence[MatchedPanel]], *paths: PathLike) -> None:
    """Draw one of the papers' figures, and write it as PNG, PDF and CSV."""
    with style.theme(str(rows)):
        save_figure(*compose(title, configs, rows), *paths)
