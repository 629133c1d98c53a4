"""The labels over the frames, to be checked by eye."""

import math

import pandas as pd

from hprofile.datasets import LabeledDataset
from hprofile.plots import images, style
from hprofile.stats.results import Results
from hprofile.storage.netcdf import read_netcdf

COLUMNS, MOST = 10, 100


def contact_sheet(results: Results) -> style.Drawn:
    data, colours = LabeledDataset.load(results.files["datasets"][0].path), style.object_colours(results)
    count, depth = min(len(data), MOST), data.observations.shape[1]
    figure, axes = style.grid(1 + math.ceil(count / COLUMNS), COLUMNS, width=1.0, height=1.12)
    for panel in axes.flat:
        panel.set_axis_off()
    for index, (frame, labels) in enumerate(zip(data.observations[0], data.labels[0], strict=True)):
        title = f"0, frame {index + 1}"
        images.show(axes[0, index], images.grey(frame), title)
        images.show(axes[0, index - depth], images.labeled(images.grey(frame), labels, colours), title)
    for sample, panel in enumerate(axes[1:].flat[:count]):
        picture = images.labeled(images.grey(data.observations[sample, -1]), data.labels[sample, -1], colours)
        images.show(panel, picture, str(sample))
    style.legend(figure, colours)
    areas = pd.DataFrame(data.areas, columns=["background", *data.objects]).add_suffix("_pixels")
    return figure, areas.assign(source=data.settings["sources"]).reset_index(names="sample")


def objects(results: Results) -> style.Drawn:
    """Fig. 2a and 7."""
    files, colours, rows = results.files["screenshots"], style.object_colours(results), []
    figure, axes = style.grid(2, len(files), width=2.1, height=2.85)
    for (above, below), file in zip(axes.T, files, strict=True):
        shot = read_netcdf(file.path, "screenshot")
        mine = {name: colours[name] for name in shot["object"].values.tolist()}
        masks, picture = shot["masks"].values, shot["picture"].values
        labels = (masks.argmax(axis=0) + 1) * masks.any(axis=0)
        images.show(above, picture, file.environment)
        images.show(below, images.labeled(0.6 * images.grey(picture.mean(axis=2)), labels, mine))
        below.legend(style.patches(mine), mine, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2, **style.COMPACT)
        rows += [(file.environment, name, mask.sum()) for name, mask in zip(mine, masks, strict=True)]
    return figure, pd.DataFrame(rows, columns=["environment", "object", "pixels"])
