"""Finding out that a network divides its pixels by 255 itself, after hprofile has done so."""

import warnings
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numpy as np
from torch import nn

from hprofile.arrays import as_dict
from hprofile.errors import HProfileWarning

BRIGHT = 32  # a byte above this shows that an image is not simply dark


def check_for_second_division(network: nn.Module, sample: Any, run: Callable[[], Any]) -> None:
    """Warn if a bright image reaches the first layer at no more than 1/255, as it does in CleanRL's networks."""
    parts = list(as_dict(sample).values())
    if not all(isinstance(part, np.ndarray) and part.dtype == np.uint8 and part.max() > BRIGHT for part in parts):
        return
    largest: list[float] = []
    with ExitStack() as hooks:
        for layer in network.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear):
                hooks.enter_context(
                    layer.register_forward_pre_hook(lambda _, x: largest.append(float(x[0].abs().max())))
                )
        run()
    if largest and 0 < largest[0] <= 1.001 / 255:
        message = (
            "the network seems to divide its pixels by 255, which hprofile has done already, so it sees a black"
            " picture. Give the Agent preprocess=lambda x: x * 255."
        )
        warnings.warn(message, HProfileWarning, stacklevel=2)
