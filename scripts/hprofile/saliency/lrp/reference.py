"""The same propagation by zennit, which the paper used. It also has rules for pooling."""

import torch
from torch import Tensor, nn
from zennit import rules
from zennit.core import Composite, Hook

from hprofile.arrays import NamedInputs
from hprofile.errors import HProfileError
from hprofile.saliency import layers
from hprofile.saliency.lrp.rules import STABILIZER, Backward
from hprofile.saliency.network import Network, Node


def _rule(node: Node, alpha: float, squared: dict[Node, Tensor]) -> Hook | None:
    if node in squared:
        if not squared[node].all():
            raise HProfileError(
                f"zennit's ω² rule ignores the mask or padding before {node.name}. Use first_layer='zplus'."
            )
        return rules.WSquare(STABILIZER, zero_params="bias")
    if isinstance(node.layer, layers.Affine):
        return rules.ZPlus(STABILIZER) if alpha == 1 else rules.AlphaBeta(alpha, alpha - 1, STABILIZER)
    if isinstance(node.layer, layers.Pointwise):
        return rules.Pass()
    if isinstance(node.layer, layers.SumPool):
        return rules.Norm(STABILIZER)
    return None  # the gradient routes relevance, and gives it to the winner of a max


def propagate(network: Network, x: NamedInputs, alpha: float, squared: dict[Node, Tensor]) -> tuple[Tensor, Backward]:
    """Return the network's output and its backward pass, as `rules.propagate` does."""

    def backward(relevance: Tensor) -> NamedInputs:
        hooks = {node.layer: _rule(node, alpha, squared) for node in network.nodes}
        composite = Composite(module_map=lambda _, __, module: hooks.get(module))
        inputs = {name: part.detach().requires_grad_() for name, part in x.items()}
        with torch.enable_grad(), composite.context(nn.ModuleList(hooks)):
            output = network.run(inputs)[network.output]
            found = torch.autograd.grad(output, list(inputs.values()), relevance, materialize_grads=True)
        return dict(zip(inputs, found, strict=True))

    return network.run(x)[network.output], backward
