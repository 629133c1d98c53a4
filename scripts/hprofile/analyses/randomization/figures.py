"""How a profile moves as the network's weights are drawn afresh."""

from collections.abc import Iterator

import pandas as pd

from hprofile.analyses.randomization.tables import moved
from hprofile.plots import style
from hprofile.stats.results import Results


def randomization(results: Results) -> style.Drawn:
    """Draw how far each method's profile moves as more layers are drawn afresh."""
    files, verdicts = list(results.per_agent("randomization")), results.table("randomization")
    colours = style.category_colours(files[0][1]["method"].values.tolist())
    figure, axes = style.wrapped_grid(len(files), height=2.7, sharey=True)
    tables = []
    for panel, (agent, found) in zip(axes, files, strict=True):
        distance = moved(found["cascade"], found["trained"]).rename("moved")
        own = verdicts.loc[verdicts["agent"] == agent["agent"], ["method", "flagged"]]
        tables.append(distance.to_dataframe().reset_index().merge(own, how="left").assign(**agent))
        flagged = own[own["flagged"].astype(str).eq("True")]
        for method, colour in colours.items():
            values = [0, *distance.sel({"method": method}).values]
            panel.plot(values, color=colour, marker="o", markersize=3)
            if method in flagged["method"].to_numpy():
                panel.plot(len(values) - 0.7, values[-1], color=colour, marker="x", markeredgewidth=1.5)
        style.name_axis(panel, ["none", *found["layer"].values])
        panel.set(title=style.agent_label(results, agent), xlabel="Randomized down to", ylabel="Attention moved")
    axes[0].set_ylim(bottom=0)
    style.legend(figure, colours, style.legend_entry("flagged", marker="x"))
    return figure, pd.concat(tables)


def limits(results: Results) -> Iterator[str]:
    """Say which methods' profiles could not be told from those of random networks."""
    for method, rows in results.table("randomization").groupby("method", sort=False):
        if flagged := rows["flagged"].astype(str).eq("True").sum():
            yield f"{method}'s profile is like a random network's for {flagged} of {len(rows)} agents checked."
