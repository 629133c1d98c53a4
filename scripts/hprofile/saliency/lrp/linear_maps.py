"""The αβ rule (Eq. 4) for linear operations whose weights are never written out: sums, norms and attention."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from hprofile.saliency.lrp.rules import STABILIZER


class LinearMap(NamedTuple):
    """y = positive(inputs) + negative(inputs) + bias, where each function has only the weights of that sign."""

    positive: Callable[..., Tensor]
    negative: Callable[..., Tensor] | None = None
    bias: Tensor | None = None


def alpha_beta(linear: LinearMap, inputs: Sequence[Tensor], relevance: Tensor, alpha: float) -> list[Tensor]:
    """Share the relevance of each output among its terms a·w, the positive and the negative ones apart."""

    def contributions(sign: int) -> list[Tensor]:
        with torch.enable_grad():
            a = [x.detach().requires_grad_() for x in inputs]
            z = linear.positive(*(sign * (sign * x).relu() for x in a))
            if linear.negative:
                z = z + linear.negative(*(-sign * (-sign * x).relu() for x in a))
        bias = 0 if linear.bias is None else sign * (sign * linear.bias).relu()
        # An output without such terms passes nothing. Its huge quotient would swamp the others' in a norm's sum.
        quotients = relevance * (z.detach() != 0) / (z.detach() + bias + sign * STABILIZER)
        slopes = torch.autograd.grad(z, a, quotients, materialize_grads=True)
        return [x * slope for x, slope in zip(inputs, slopes, strict=True)]

    if alpha == 1:
        return contributions(1)
    return [alpha * up - (alpha - 1) * down for up, down in zip(contributions(1), contributions(-1), strict=True)]


def signed_sum(second_weight: float) -> LinearMap:
    """Describe a + w·b, which is an affine layer with fixed weights (Bach et al. 2015)."""
    if second_weight >= 0:
        return LinearMap(lambda a, b: a + second_weight * b)
    return LinearMap(lambda a, b: a + 0 * b, lambda a, b: 0 * a + second_weight * b)


def normalisation(x: Tensor, groups: Sequence[int], gain: Tensor | None, bias: Tensor | None, eps: float) -> LinearMap:
    """Describe layer or group norm with its standard deviation held constant (Ali et al. 2022).

    `groups` is a shape for x whose last axis holds the features that are normalised together. The weight from feature
    i to feature j is then gain_j (δ_ij − 1/n) / σ.
    """
    grouped = x.reshape(*groups)
    sigma = (grouped.var(-1, correction=0, keepdim=True) + eps).sqrt().expand_as(grouped).reshape(x.shape)
    count, scale = grouped.shape[-1], (1 if gain is None else gain) / sigma

    def own(a: Tensor) -> Tensor:
        return a * (1 - 1 / count)

    def others(a: Tensor) -> Tensor:
        return (a.reshape(*groups).sum(-1, keepdim=True).expand_as(grouped).reshape(x.shape) - a) / count

    up, down = scale.relu(), (-scale).relu()
    return LinearMap(lambda a: up * own(a) + down * others(a), lambda a: -down * own(a) - up * others(a), bias)
