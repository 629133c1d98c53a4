"""The labels over the frames, to be checked by eye."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from hprofile.pictures import first_image, picture
from hprofile.plots import images, style
from hprofile.stats.results import Results
from hprofile.storage.netcdf import read_netcdf

COLUMNS, MOST = 10, 100


def contact_sheet(results: Results) -> style.Drawn:
    """Draw the samples of a constant dataset with their labels."""
    data = results.dataset(results.files["datasets"][0])
    palette = style.object_colours(results)
    palette = {name: palette[name] for name in data.objects}
    observations, labels = first_image(data.observations), first_image(data.labels)
    channels = results.config.environments[results.environments[0]].shown_channels
    # The top row: the frames of one stack, or else the first pictures, without and with their labels.
    top: list[tuple[int, tuple[int, ...]]]
    top = [(0, (frame,)) for frame in range(observations.shape[1])[-COLUMNS // 2 :]]
    top = [(sample, channels) for sample in range(min(len(data), COLUMNS // 2))] if channels else top
    count, aspect = min(len(data), MOST), observations.shape[2] / observations.shape[3]
    figure, axes = style.grid(1 + math.ceil(count / COLUMNS), COLUMNS, width=1.0, height=aspect + 0.14)
    for panel in axes.flat:
        panel.set_axis_off()

    def draw(panel: Axes, sample: int, shown: tuple[int, ...], title: str, with_labels: bool = True) -> None:
        image = picture(observations[sample], shown) / 255
        images.show(panel, images.labeled(image, labels[sample, shown[0]], palette) if with_labels else image, title)

    for index, (sample, shown) in enumerate(top):
        title = str(sample) if channels else f"0, frame {shown[0] + 1}"
        draw(axes[0, index], sample, shown, title, with_labels=False)
        draw(axes[0, index - len(top)], sample, shown, title)
    for sample, panel in enumerate(axes[1:].flat[:count]):
        draw(panel, sample, channels or (observations.shape[1] - 1,), str(sample))
    style.legend(
        figure, {data.objects[label - 1]: palette[data.objects[label - 1]] for label in np.unique(labels) if label}
    )
    areas = pd.DataFrame(data.areas, columns=["background", *data.objects]).add_suffix("_pixels")
    return figure, areas.assign(source=data.settings["sources"]).reset_index(names="sample")


def objects(results: Results) -> style.Drawn:
    """Draw a full-size frame of each environment above its objects' masks (Fig. 2a and 7)."""
    files = results.files["screenshots"]
    colours = style.object_colours(results)
    rows = []
    shots = [read_netcdf(file.path, "screenshot") for file in files]
    aspect = max(shot.sizes["y"] / shot.sizes["x"] for shot in shots)
    figure, axes = style.grid(2, len(files), width=2.1, height=2.1 * aspect + 0.1)
    for (above, below), file, shot in zip(axes.T, files, shots, strict=True):
        mine = {name: colours[name] for name in shot["object"].values.tolist()}
        masks, frame = shot["masks"].values, shot["picture"].values
        labels = (masks.argmax(axis=0) + 1) * masks.any(axis=0)
        images.show(above, frame, file.environment)
        images.show(below, images.labeled(0.6 * images.grey(frame.mean(axis=2)), labels, mine))
        below.legend(style.patches(mine), mine, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2, **style.COMPACT)
        rows += [(file.environment, name, mask.sum()) for name, mask in zip(mine, masks, strict=True)]
    return figure, pd.DataFrame(rows, columns=["environment", "object", "pixels"])
