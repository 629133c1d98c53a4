"""`hprofile objects`: proposed objects, as a picture and as YAML to rename and edit."""

import json
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from hprofile.config.arguments import as_environment
from hprofile.config.custom import CustomEnvironment
from hprofile.environments.custom.making import make_unwrapped
from hprofile.environments.custom.proposing import masks_in, random_play
from hprofile.environments.labels import labels_of
from hprofile.errors import HProfileError
from hprofile.plots import images, style
from hprofile.storage.files import atomic
from hprofile.storage.ownership import check_replaceable, mark_as_ours

SHOWN = 4  # pictures
PALETTE = "#e6194b #3cb44b #ffe119 #4363d8 #f58231 #911eb4 #42d4f4 #f032e6 #bfef45 #fabed4 #469990 #9a6324"


def propose_objects(entry: Mapping[str, Any], out: str) -> str:
    """Write the picture, and return the environment's entry with the proposed objects as YAML."""
    path = Path(out).expanduser()
    if path.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise HProfileError(f"--out names a picture, which ends in .png, .pdf or .svg, not {out}.")
    check_replaceable([path], "choose another --out")
    settings = as_environment(entry, "auto")
    assert isinstance(settings, CustomEnvironment)
    with style.theme(settings.title), atomic(path) as temporary:
        draw(settings).savefig(temporary, dpi=130)
    mark_as_ours(path)
    implied = {key: True for key in ("atari", "on_screen") if getattr(settings, key)}
    keys = {key: value for key, value in entry.items() if key != "objects"} | implied | {"strict": False}
    lines = [f"# Found automatically, by colour and place. Check them in {out}, then rename, join or delete them."]
    lines += [*(f"{key}: {json.dumps(value)}" for key, value in keys.items()), "objects:"]
    for name, selection in settings.selections.items():
        colours = json.dumps([f"#{bytes(colour).hex()}" for colour in selection.colour or ()])
        lines.append(f"  {name}: {{colour: {colours}, y: {json.dumps(selection.y)}}}")
    return "\n".join(lines)


def draw(settings: CustomEnvironment) -> Figure:
    """Draw pictures of play that the proposal has not seen, above the same with their labels."""
    with closing(make_unwrapped(settings)) as env:
        pictures = random_play(env, settings.title, seed=1)[10::12]
    labels = np.array([labels_of(masks_in(picture, settings)) for picture in pictures])
    fullest = np.argsort([-len(np.unique(one)) for one in labels], kind="stable")[:SHOWN]
    colours = dict(zip(settings.selections, PALETTE.split(), strict=False))
    figure, axes = style.grid(2, SHOWN, width=1.9, height=1.9 * labels.shape[1] / labels.shape[2])
    for (above, below), index in zip(axes.T, fullest, strict=True):
        images.show(above, pictures[index])
        images.show(below, images.labeled(0.5 * images.grey(pictures[index].mean(axis=2)), labels[index], colours))
    style.legend(figure, colours)
    return figure
