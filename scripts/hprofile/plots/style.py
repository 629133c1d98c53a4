"""What makes the figures one family: colours, sizes, axes and legends."""

import io
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, cast

import matplotlib as mpl
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.text import Text
from matplotlib.ticker import EngFormatter, MaxNLocator
from numpy.typing import ArrayLike

from hprofile.plots.fonts import families_for, warn_of_missing_glyphs
from hprofile.sentences import exact_percent
from hprofile.stats.results import Results

Drawn = tuple[Figure, pd.DataFrame]

# Okabe and Ito's colours. An object has one colour everywhere, and no two objects of an environment share one.
_OBJECTS = {
    "#0072B2": ("opponent", "bricks", "aliens", "ghosts", "enemies", "gamepad"),
    "#D55E00": ("ball", "B1", "shots", "fruit", "buttons", "car"),
    "#009E73": ("paddle", "agent", "arm"),
    "#CC79A7": ("score",),
    "#E69F00": ("B2", "shields", "screen", "target"),
    "#56B4E9": ("opponent_score", "lives", "scene"),
}
# Paul Tol's muted colours, for what is not an object.
_OTHERS = ("#332288", "#CC6677", "#44AA99", "#999933", "#882255", "#88CCEE", "#DDCC77", "#117733", "#AA4499")
MOST_LINES = 10  # of objects in one panel
INK, GREY = "#222222", "#BBBBBB"
COMPACT: dict[str, Any] = {"handlelength": 0.8, "handletextpad": 0.4, "columnspacing": 0.8}  # of a panel's legend
_PLACE: ContextVar[SubFigure | None] = ContextVar("place", default=None)


@contextmanager
def theme(names: str = "") -> Iterator[None]:
    """Draw and save in the project's style, with fonts for the characters of the user's `names`."""
    rc = {**sns.axes_style("ticks"), **sns.plotting_context("paper"), "font.family": families_for(names)}
    rc |= {"axes.spines.top": False, "axes.spines.right": False, "legend.frameon": False}
    rc |= {"pdf.fonttype": 42, "text.parse_math": False, "savefig.bbox": "tight"}
    with mpl.rc_context(rc), warn_of_missing_glyphs():
        yield


def _distinct(count: int, preferred: Sequence[str]) -> Sequence[str]:
    """Return so many colours, of which no two are the same: the preferred ones, if there are enough."""
    if count <= len(preferred):
        return preferred[:count]
    # So many colours cannot all be told apart. Steps of the golden angle keep neighbours apart at least.
    hues = sns.husl_palette(360, l=0.55).as_hex()
    return [hues[137 * i % 360] for i in range(count)]


def colours_of(everything: Sequence[str]) -> dict[str, str]:
    """Map each object to its colour. One that hprofile does not know takes a colour that the others leave free."""
    known = {name: colour for colour, names in _OBJECTS.items() for name in names}
    taken = {known.get(name) for name in everything}
    spare = [colour for colour in (*_OBJECTS, *_OTHERS) if colour not in taken]
    free = iter(_distinct(sum(name not in known for name in everything), spare))
    return {name: known.get(name) or next(free) for name in everything}


def object_colours(results: Results) -> dict[str, str]:
    """Return the colours of the objects shown, which are the same in all of a study's figures."""
    colours = colours_of(results.objects(results.study.environments))
    return {name: colours[name] for name in results.objects()}


def group_colours(results: Results) -> dict[str, str]:
    """Return the colours of the groups of objects shown. An object that is alone in its group keeps its own."""
    group_of, objects = results.config.object_groups(results.study), object_colours(results)
    palette = category_colours(dict.fromkeys(group for name, group in group_of.items() if name != group))
    return {group_of[name]: palette.get(group_of[name], colour) for name, colour in objects.items()}


def largest_objects(shares: pd.DataFrame, colours: Mapping[str, str]) -> dict[str, str]:
    """Return the colours of as many objects as one panel can hold: those with the largest mean shares.

    They are coloured anew, since some of any ten among dozens of hues look alike.
    """
    if len(colours) <= MOST_LINES:
        return dict(colours)
    largest = shares.groupby("object")["share"].mean().nlargest(MOST_LINES).index
    return colours_of([name for name in colours if name in largest])


def category_colours(names: Iterable[str], preferred: Sequence[str] = _OTHERS) -> dict[str, str]:
    """Assign colours to things other than objects, such as algorithms or methods."""
    names = list(names)
    return dict(zip(names, _distinct(len(names), preferred), strict=True))


def method_colours(names: Iterable[str]) -> dict[str, str]:
    """Assign colours to saliency methods, in a figure that stands near one in which the first colours are groups."""
    return category_colours(names, _OTHERS[2:] + _OTHERS[:2])


def group_names(results: Results) -> list[str]:
    """Name the groups of agents that are shown."""
    return list(dict.fromkeys(results.study.group(agent) for agent in results.study.agents(results.environments)))


def group_label(results: Results, group: str) -> str:
    """Return a group's name without its environment, if the figure shows only that environment."""
    return group.rpartition("/")[2] if len(results.environments) == 1 else group


def method_label(results: Results, method: str) -> str:
    """Return the axis label of a method: its h if that has a scale, and otherwise its share."""
    return f"{'Effect on the policy, h' if results.methods[method].has_scale else 'Share of attention'}\n{method}"


def agent_label(results: Results, agent: Mapping[str, Any]) -> str:
    """Name an agent by its group and seed."""
    return f"{group_label(results, agent['group'])}, seed {agent['seed']}"


@contextmanager
def drawing_on(place: SubFigure) -> Iterator[None]:
    """Make a figure that is drawn in this block a panel of a larger one."""
    token = _PLACE.set(place)
    try:
        yield
    finally:
        _PLACE.reset(token)


class _Page(Figure):
    """A figure that a notebook shows, though pyplot does not know of it."""

    def _repr_png_(self) -> bytes:
        return as_png(self)


def as_png(figure: Figure) -> bytes:
    """Render a figure for a screen."""
    content = io.BytesIO()
    with theme(" ".join(text.get_text() for text in figure.findobj(Text))):
        figure.savefig(content, format="png", dpi=110)
    return content.getvalue()


def canvas(width: float, height: float) -> Figure:
    """Create a figure of that size in inches, or return the panel that `drawing_on` has set aside."""
    return cast(Figure, _PLACE.get() or _Page(figsize=(width, height), layout="constrained"))


def grid(rows: int, columns: int, width: float = 2.7, height: float = 1.9, **shared: Any) -> tuple[Figure, np.ndarray]:
    """Create a figure with a 2-D array of panels, each of that size in inches."""
    figure = canvas(width * columns + 0.6, height * rows + 0.5)
    return figure, figure.subplots(rows, columns, squeeze=False, **shared)


def wrapped_grid(count: int, **options: Any) -> tuple[Figure, list[Axes]]:
    """Create a figure with `count` panels, in rows of at most four."""
    rows = math.ceil(count / 4)
    figure, axes = grid(rows, math.ceil(count / rows), **options)
    for unused in axes.flat[count:]:
        unused.remove()
    return figure, list(axes.flat[:count])


def patches(colours: Mapping[str, str]) -> list[Patch]:
    """Make a legend entry for each colour."""
    return [Patch(color=colour, label=name) for name, colour in colours.items()]


def legend(figure: Figure, colours: Mapping[str, str], *extra: Line2D | Patch, title: str | None = None) -> None:
    """Put a legend under the figure, in as many columns as fit."""
    handles = [*patches(colours), *extra]
    if not handles:
        return
    labels = [str(handle.get_label()) for handle in handles]
    fitting = max(int(figure.bbox.width / figure.dpi / (0.45 + 0.065 * np.mean([len(label) for label in labels]))), 1)
    columns = math.ceil(len(handles) / math.ceil(len(handles) / fitting))
    spacing: dict[str, Any] = {"handlelength": 1.4, "columnspacing": 1.2}
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, title=title, **spacing)


def legend_entry(label: str, **style: Any) -> Line2D:
    """Make a legend entry for a mark or a line style."""
    style.setdefault("linestyle", "" if "marker" in style else "-")
    return Line2D([], [], color=INK, label=label, **style)


def steps_text(step: float) -> str:
    """Write a number of steps as 150k or 2.5M."""
    return EngFormatter(sep="")(float(f"{step:.3g}"))


def step_axis(axes: Axes, steps: Sequence[int] | pd.Series, results: Results) -> None:
    """Make the x axis one of environment steps, logarithmic if the checkpoints are spaced geometrically."""
    later = [step for step in steps if step > 0]
    if results.config.is_geometric(results.study) and later:
        axes.set_xscale("symlog", linthresh=min(later), linscale=0.3)
        powers = [10**power for power in range(13) if min(later) <= 10**power <= max(later)]
        axes.set_xticks([0, *(powers or [max(later)])])
    else:
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set(xlabel="Environment steps", xlim=(0, max(later, default=1) * 1.02))


def percent_axis(axis: Axis) -> None:
    """Label an axis of fractions in percent, with as many decimals as each tick has."""
    axis.set_major_formatter(lambda value, _: exact_percent(value))


def fit_y(*panels: Axes, low: float = 0, high: float = 0) -> None:
    """Give panels one y axis from `low` to `high`, and as much further as it takes to cut nothing that is drawn."""
    sharing = [other for panel in panels for other in panel.get_shared_y_axes().get_siblings(panel)]
    bottom = min(low, *(panel.dataLim.y0 for panel in sharing))
    top = max(high, *(panel.dataLim.y1 for panel in sharing))
    margin = 0.04 * (top - bottom) or 1
    for panel in panels:
        panel.set_ylim(bottom - margin if bottom else 0, top + margin)


def mark_cuts(axis: Axis, places: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str) -> None:
    """Put an arrow where an interval leaves an axis whose limits are set. `places` are along the other axis."""
    is_horizontal = axis is axis.axes.xaxis
    start, end = axis.get_view_interval()
    cuts = np.less(low, start), np.greater(high, end)
    for edge, arrow, is_cut in zip((start, end), "<>" if is_horizontal else "v^", cuts, strict=True):
        for place in np.asarray(places)[is_cut]:
            tip = (edge, place) if is_horizontal else (place, edge)
            axis.axes.plot(*tip, arrow, color=colour, markersize=4, clip_on=False)


def _on_common_steps(rows: pd.DataFrame, y: str) -> pd.DataFrame:
    """Return steps down and agents across. Each is interpolated to the steps of all, or their mean would zigzag.

    A value that is undefined at one of the agent's own steps stays so.
    """
    values = rows.groupby(["step", "agent"])[y].mean()
    return values.unstack().interpolate("index", limit_area="inside").mask(values.isna().unstack(fill_value=False))


def mean_curves(
    axes: Axes, rows: pd.DataFrame, y: str, hue: str, colours: Mapping[str, str], band: float = 0.2, **style: Any
) -> None:
    """Draw the mean over seeds along training, with a gap where no agent's value is defined.

    `band` is the opacity of the band of ±1 standard deviation, or 0 for none.
    """
    rows = rows[rows[hue].isin(list(colours))]
    axes.yaxis.label.set_visible(bool(axes.get_yticklabels()))  # of panels that share the axis, the first has it
    if rows[y].isna().all():
        mark_undefined(axes)
        return
    is_sparse = rows.dropna(subset=y)["step"].nunique() <= 2  # a solid line would show a course that was not measured
    for name, own in rows.groupby(hue, sort=False):
        values = _on_common_steps(own, y)
        mean = values.mean(axis=1)
        sd = values.std(axis=1)
        colour = colours[str(name)]
        line: dict[str, Any] = {"color": colour, "linewidth": 1.4} | style
        is_alone = mean.notna() & mean.shift(1).isna() & mean.shift(-1).isna()  # no line would show such a point
        if is_sparse:
            line |= {"marker": "o", "linestyle": ":"}
        elif "marker" not in line:
            line |= {"marker": "o", "markersize": 3, "markevery": is_alone.to_numpy()}
        axes.plot(mean.index, mean, **line)
        if band and not is_sparse:
            axes.fill_between(mean.index, mean - sd, mean + sd, color=colour, alpha=band, linewidth=0)
        if band and len(with_bar := mean.index[sd.notna() & (is_alone | is_sparse)]):
            axes.vlines(with_bar, (mean - sd)[with_bar], (mean + sd)[with_bar], colour, linewidth=1.2)


def mark_undefined(axes: Axes, text: str = "undefined") -> None:
    """Mark a panel that has nothing to show."""
    axes.text(0.5, 0.5, text, transform=axes.transAxes, ha="center", color="grey")


def name_axis(axes: Axes, names: Sequence[str]) -> None:
    """Put names along the x axis, slanted or upright so that they fit."""
    angle, align = (35, "top") if len(names) <= MOST_LINES else (90, "center")
    axes.set_xticks(range(len(names)), names, rotation=angle, ha="right", va=align, rotation_mode="anchor")
    axes.set(xlabel="", xlim=(-0.6, len(names) - 0.4))
