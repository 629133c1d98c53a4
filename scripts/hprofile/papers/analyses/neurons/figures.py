"""The two stages of LRP on one sample (Fig. 5)."""

import numpy as np
import pandas as pd
import xarray as xr

from hprofile.pictures import picture
from hprofile.plots import images, style
from hprofile.plots.maps import SIDE, colour_bar, draw_map
from hprofile.stats.results import Results


def neurons(results: Results) -> style.Drawn:
    """Draw the relevance of F_c's neurons, and the input maps of the most relevant."""
    files = list(results.per_agent("neurons"))
    count = files[0][1].sizes["top"]
    figure, axes = style.grid(len(files), 2 + count, SIDE, SIDE + 0.1, width_ratios=[1, 1.2] + [1] * count)
    tables = []
    for row, (agent, found) in zip(axes, files, strict=True):
        shown = picture(found["observations"].values, results.config.environments[agent["environment"]].shown_channels)
        maps = xr.Dataset({"saliency": abs(found["saliency"]).sum("frame"), "picture": (("y", "x", "channel"), shown)})
        images.show(row[0], shown, "observation")
        row[0].set_ylabel(style.agent_label(results, agent))
        relevance, kept = found["relevance"].values, found["weight"].values != 0
        order = np.argsort(-np.abs(relevance), kind="stable")[: max(np.count_nonzero(relevance), 1)]
        row[1].bar(
            range(len(order)),
            relevance[order],
            width=1,
            linewidth=0,
            color=np.where(kept[order], style.INK, style.GREY),
        )
        row[1].set(title=f"{kept.sum()} of {len(kept)} kept", xlabel="Neuron, by rank", ylabel="Relevance")
        ranked = {"agent": agent["agent"], "neuron": order, "relevance": relevance[order], "kept": kept[order]}
        tables.append(pd.DataFrame(ranked))
        for panel, neuron in zip(row[2:], found["top"].values, strict=True):
            title = f"neuron {neuron}\nR = {relevance[neuron]:.2g}"
            tables.append(draw_map(panel, maps.sel(top=neuron), title, {"agent": agent["agent"], "neuron": neuron}))
            panel.title.set_fontsize("small")
    colour_bar(figure, axes)
    return figure, pd.concat(tables)
