"""Training a linear layer as if its inputs were standardised, without a change to the network that is saved."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import nn


@contextmanager
def standardised(
    layer: nn.Linear, centre: Callable[[], torch.Tensor], scale: torch.Tensor | float, is_untrained: bool = False
) -> Iterator[None]:
    """Feed the layer `(x − centre()) / scale` within the block, rescaling its weights to keep its function.

    Gradient descent is slow on inputs that vary little around a large mean. At the end of the block the centre and the
    scale are folded into the weights. An untrained layer keeps its initial weights, which were drawn for such inputs.
    """
    if not is_untrained:
        with torch.no_grad():
            layer.bias.add_(layer.weight @ centre())
            layer.weight.mul_(scale)
    hook = layer.register_forward_pre_hook(lambda _, inputs: (inputs[0] - centre()) / scale)
    try:
        yield
    finally:
        hook.remove()
        with torch.no_grad():
            layer.weight.div_(scale)
            layer.bias.sub_(layer.weight @ centre())
