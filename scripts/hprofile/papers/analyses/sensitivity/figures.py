"""The sensitivity of h to q and N (Fig. 8–11)."""

import numpy as np
import pandas as pd

from hprofile.plots import style
from hprofile.stats.results import Results


def sensitivity(results: Results) -> style.Drawn:
    """Draw h and its cost over the draws of q and N, and their Sobol indices."""
    files, colours = list(results.per_agent("sensitivity")), style.object_colours(results)
    parameters = style.category_colours(["q", "N"])
    sizes = pd.concat(abs(found["h"]).to_dataframe("share").reset_index() for _, found in files)
    tables, drawn = [], style.largest_objects(sizes, colours)
    longer = max(max(map(len, drawn)) - 10, 0)  # the arm's names would leave no room for the bars above them
    figure, axes = style.grid(len(files), 4, width=2.7 + 0.03 * longer, height=2.3 + 0.08 * longer)
    for (by_size, by_q, cost, indices), (agent, found) in zip(axes, files, strict=True):
        shown = {name: colour for name, colour in drawn.items() if name in found["object"]}
        dots = {"s": 1.5, "linewidth": 0, "rasterized": True}
        for panel, parameter, label in ((by_size, "N", "Samples, N"), (by_q, "q", "Relevance kept, q")):
            for name, colour in shown.items():
                panel.scatter(found[parameter], found["h"].sel(object=name), color=colour, **dots)
            panel.set(xlabel=label, ylabel="h")
        by_size.set_title(style.agent_label(results, agent), loc="left")
        shaded = cost.scatter(found["N"], found["cost"], c=found["q"], cmap="cividis", **dots)
        cost.set(xlabel="Samples, N", ylabel="Backward passes")
        figure.colorbar(shaded, ax=cost, label="q")
        outputs = [*(f"h({name})" for name in shown), "cost"]
        for offset, (parameter, colour) in zip((-0.2, 0.2), parameters.items(), strict=True):
            mine = found.sel(parameter=parameter, output=outputs)
            x = np.arange(mine.sizes["output"]) + offset
            indices.bar(x, mine["ST"], 0.4, yerr=mine["ST_conf"], color=colour, error_kw={"linewidth": 0.8})
        style.name_axis(indices, outputs)
        indices.set(ylabel="Total Sobol index")
        style.fit_y(indices)
        indices.legend(style.patches(parameters), parameters, loc="lower center", bbox_to_anchor=(0.5, 0.95), ncols=2)
        draws = found["h"].to_pandas().add_prefix("h_").assign(**{key: found[key] for key in ("q", "N", "cost")})
        sobol = found[["ST", "ST_conf"]].to_dataframe().reset_index()
        tables.append(pd.concat([draws, sobol]).assign(agent=agent["agent"]))
    style.legend(figure, drawn)
    return figure, pd.concat(tables)
