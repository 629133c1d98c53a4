"""One moment's saliency maps, before and after each intervention (Fig. 1 and 3)."""

import textwrap
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import SubFigure
from matplotlib.patches import Rectangle

from hprofile.analyses.counterfactuals.figures import blocks, nothing
from hprofile.analyses.counterfactuals.settings import CONTROL
from hprofile.analyses.counterfactuals.trials import Trials, all_trials
from hprofile.plots import images, style
from hprofile.stats.results import Results

MOST_DOSES = 3


def _shown(trials: Trials, interventions: Sequence[str] | None) -> list[int]:
    """Choose among the example's trials a few of each intervention's doses, at even intervals."""
    examples = trials.data["example"].values if "example" in trials.data.coords else np.zeros(0, int)
    names, shown = trials.data["intervention"].values[examples], []
    for name in dict.fromkeys(names if interventions is None else names[np.isin(names, [CONTROL, *interventions])]):
        own = examples[names == name]
        shown += [part[len(part) // 2] for part in np.array_split(own, min(len(own), MOST_DOSES))]
    return shown


def _draw(block: SubFigure, trials: Trials, shown: list[int], methods: list[str]) -> pd.DataFrame:
    if not shown:
        return nothing(block)
    data = trials.data.sel({"example": shown, "method": methods}).isel(trial=shown, time=0)
    axes = block.subplots(1 + len(methods), len(shown), squeeze=False, gridspec_kw={"wspace": 0, "hspace": 0})
    height, width = data["picture"].shape[1:3]
    for column, panels in enumerate(axes.T):
        picture, (x, y, *size) = data["picture"].values[column], data["box"].values[column]
        name, dose = data["intervention"].values[column].replace("_", " "), data["dose"].values[column]
        images.show(
            panels[0], picture, textwrap.fill(name + f" {dose:+g}".replace("-", "−") * bool(np.isfinite(dose)), 15)
        )
        panels[0].title.set_fontsize("small")
        for index, panel in enumerate(panels[1:]):
            images.show(panel, images.DIMMED * images.grey(picture.mean(axis=-1)))
            heat = images.heat_colours(images.scaled(data["map"].values[:, index])[column])
            panel.imshow(heat, extent=(-0.5, width - 0.5, height - 0.5, -0.5), interpolation="nearest")
            control, treated = data["saliency"].values[[0, column], index]
            if control > 0:
                panel.set_xlabel(f"{treated / control:.0%}", labelpad=1)
        for panel in panels:
            panel.add_patch(
                Rectangle((x - 1.5, y - 1.5), size[0] + 2, size[1] + 2, fill=False, color="cyan", linewidth=0.6)
            )
    for panel, method in zip(axes[1:, 0], methods, strict=True):
        panel.set_ylabel(method.replace("_", "\n"))
    rows = data["saliency"].to_dataframe().reset_index().rename(columns={"method": "saliency_method"})
    return rows[["episode", "step", "instance", "intervention", "dose", "saliency_method", "saliency"]]


def maps(results: Results, interventions: Sequence[str] | None = None, saliency: Sequence[str] = ()) -> style.Drawn:
    """Draw the maps of the control and of these interventions by these methods. The default is all of them."""

    def methods(trials: Trials) -> list[str]:
        return [name for name in saliency if name in trials.hypothesis.saliency] or list(trials.hypothesis.saliency)

    def draw(block: SubFigure, trials: Trials) -> pd.DataFrame:
        return _draw(block, trials, _shown(trials, interventions), methods(trials))

    def size(trials: Trials) -> tuple[float, float]:
        count = len(_shown(trials, interventions))
        return max(0.6 + 1.05 * count, 6), 0.8 + 1.5 * (1 + len(methods(trials))) * bool(count)

    return blocks(
        results, list(all_trials(results, lambda hypothesis: not hypothesis.steps, first_only=True)), size, draw
    )
