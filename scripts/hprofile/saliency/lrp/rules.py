"""The propagation rules of Appendix A in plain torch."""

from collections.abc import Callable

import torch
from torch import Tensor

from hprofile.arrays import NamedInputs
from hprofile.saliency import layers
from hprofile.saliency.network import Network, Node

STABILIZER = 1e-6

# From the relevance of a network's output to the relevance of its inputs. It is linear.
Backward = Callable[[Tensor], NamedInputs]


def alpha_beta(layer: layers.Affine, a: Tensor, relevance: Tensor, alpha: float) -> Tensor:
    """Apply the αβ rule (Eq. 4), with β = α − 1 and the bias in the denominator.

    (aw)⁺ = a⁺w⁺ + a⁻w⁻ and (aw)⁻ = a⁺w⁻ + a⁻w⁺. After a ReLU a⁻ is 0, and α = 1 needs no (aw)⁻: the
    layer then costs one forward and one transposed pass.
    """
    if layer.weight.ndim == relevance.ndim == 2 and not (used := (relevance != 0).any(dim=0)).all():
        # Many units of F_c are kept in no sample.
        layer = layers.Affine(layer.operation, layer.weight[used], None if layer.bias is None else layer.bias[used])
        relevance = relevance[:, used]
    inputs = [(a, 1)] if a.min() >= 0 else [(a.clamp(min=0), 1), (a.clamp(max=0), -1)]

    def contributions(sign: int) -> Tensor:
        """Share the relevance among the terms a·w of this sign."""
        terms = [(part, _part(layer.weight, sign * part_sign)) for part, part_sign in inputs]
        z = layer.with_weights(*terms[0], None if layer.bias is None else _part(layer.bias, sign))
        for term in terms[1:]:
            z += layer.with_weights(*term)
        ratio = z.add_(sign * STABILIZER).reciprocal_().mul_(relevance)
        shares = [layer.transposed(ratio, weight, a).mul_(part) for part, weight in terms]
        return sum(shares[1:], shares[0])

    return contributions(1) if alpha == 1 else alpha * contributions(1) - (alpha - 1) * contributions(-1)


def _part(values: Tensor, sign: int) -> Tensor:
    return values.clamp(min=0) if sign > 0 else values.clamp(max=0)


def w_square(layer: layers.Affine, a: Tensor, relevance: Tensor, connected: Tensor) -> Tensor:
    """Apply the ω² rule (Eq. 5), over the features of `a` that are `connected` (1 or 0) to the input."""
    squares = layer.weight.square()
    spread = layer.transposed(relevance / (layer.with_weights(connected, squares) + STABILIZER), squares, a)
    return spread if connected.all() else spread * connected


def in_proportion(function: Callable[[Tensor], Tensor], a: Tensor, relevance: Tensor) -> Tensor:
    """Share the relevance of a sum or a mean among its terms by their signed values, as zennit's `Norm` does."""
    z = function(a)
    return a * layers.pull_back(function, a, relevance / (z + STABILIZER * (z.sign() + (z == 0))))


def first_layers(network: Network, x: NamedInputs[Tensor]) -> dict[Node, Tensor]:
    """Find the first affine layer of each input branch, and which of its inputs no padding or mask has fixed."""
    connected = {node: torch.ones_like(x[name][:1]) for name, node in network.inputs.items()}
    found = {}
    for node in network.nodes:
        if not all(parent in connected for parent in node.parents):
            continue
        inputs = [connected[parent] for parent in node.parents]
        if isinstance(node.layer, layers.Affine):
            found[node] = inputs[0]
        elif isinstance(node.layer, layers.Pointwise):
            connected[node] = inputs[0]
        else:
            connected[node] = (node.layer(*inputs) != node.layer(*map(torch.zeros_like, inputs))).float()
    return found


def supports(network: Network) -> bool:
    """Return whether these rules cover the network. Pooling is left to zennit."""
    return not any(isinstance(node.layer, layers.MaxPool | layers.SumPool) for node in network.nodes)


def propagate(
    network: Network, x: NamedInputs[Tensor], alpha: float, squared: dict[Node, Tensor]
) -> tuple[Tensor, Backward]:
    """Return the network's output, and its backward pass: ω² in the layers of `squared`, and αβ in the others."""
    values = network.run(x)

    def through(node: Node, relevance: Tensor) -> list[Tensor]:
        layer, a = node.layer, values[node.parents[0]]
        if node in squared:
            return [w_square(layer, a, relevance, squared[node])]
        if isinstance(layer, layers.Affine):
            return [alpha_beta(layer, a, relevance, alpha)]
        if isinstance(layer, layers.Concatenate):
            return list(relevance.split([values[parent].shape[layer.dim] for parent in node.parents], layer.dim))
        if isinstance(layer, layers.Reshape):
            return [relevance.reshape(a.shape)]
        if isinstance(layer, layers.Route):
            return [layers.pull_back(layer, a, relevance)]
        return [relevance.to(a.dtype)]

    def backward(relevance: Tensor) -> NamedInputs:
        arrived = {network.output: relevance}
        for node in reversed(network.nodes):
            for parent, part in zip(node.parents, through(node, arrived.pop(node)), strict=True):
                arrived[parent] = arrived[parent] + part if parent in arrived else part
        return {
            name: arrived[node] if node in arrived else torch.zeros_like(x[name])
            for name, node in network.inputs.items()
        }

    return values[network.output], backward
