"""Gradient saliency (Eq. 7): ∂(Σ_k F_c,k)/∂x."""

from collections.abc import Iterator

from hprofile.config.methods import Gradient
from hprofile.datasets import LabeledDataset
from hprofile.policies.agent import Agent, Tensors
from hprofile.saliency.backprop import differentiable_chunks, input_gradients
from hprofile.saliency.common import activations, normalized


def explain(agent: Agent, data: LabeledDataset, settings: Gradient) -> Iterator[Tensors]:
    """Yield the absolute gradients of the sum of the layer's activations, scaled to sum to 1 in each sample."""
    for x in differentiable_chunks(agent, data):
        (gradient,) = input_gradients(agent, x, lambda received: [activations(agent, received, settings.layer)])
        yield normalized(gradient)
