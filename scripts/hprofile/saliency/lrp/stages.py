"""An agent's network on either side of F_c, with the rules that carry relevance through it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import torch
from torch import Tensor

from hprofile.arrays import (
    take,
)
from hprofile.config.methods import LRP
from hprofile.errors import HProfileError
from hprofile.policies.agent import Agent, Tensors
from hprofile.policies.recurrence import STATE
from hprofile.saliency import layers
from hprofile.saliency.common import find_layer, forward
from hprofile.saliency.lrp import rules
from hprofile.saliency.lrp.deferred import DeferredMaps, entry_convolution
from hprofile.saliency.lrp.graph import Relevance
from hprofile.saliency.network import Network, Node
from hprofile.saliency.tracing import running_modules, trace, verify


class Stages(ABC):
    """The two stages of LRP for one agent: from the outputs back to F_c, and from F_c back to the input."""

    alpha: float
    engine: str
    rules_used: Sequence[str] = ()  # beyond the paper's
    hidden: Tensor  # F_c in the last call, (n, neurons)
    outputs: Tensor

    def __init__(self, agent: Agent, settings: LRP) -> None:
        self.agent = agent
        self.settings = settings
        self.last_layer = _last_layer(settings)

    @abstractmethod
    def __call__(self, x: Tensors, deferred: bool = False) -> tuple[Tensor, rules.Backward]:
        """Run stage 1, and return its R_k^(output) as (n, neurons) with the function that runs stage 2.

        That function takes a weight for each of those neurons, and returns the relevance of the inputs.
        """

    def _choose_alpha(self, x: Tensors, is_rectified: bool) -> None:
        are_images = all(part.ndim == 4 for part in x.values())
        self.alpha = self.settings.alpha or (1.0 if are_images and is_rectified else 2.0)

    def _start(self, hidden: Tensor, outputs: Tensor) -> Tensor:
        """Keep the activations, and return the relevance of the outputs."""
        self.hidden, self.outputs = hidden.detach().flatten(1), outputs.detach()
        if self.settings.target == "action":
            return self.outputs * sum(self.agent.best_action_masks(self.outputs))
        return self.outputs


def _last_layer(settings: LRP) -> str:
    return "value" if settings.target == "value" else "outputs"


def stages_of(agent: Agent, x: Tensors, settings: LRP) -> Stages:
    """Take the traced layers if the network is a plain stack of them, and otherwise follow its graph."""
    last_layer = _last_layer(settings)
    if settings.layer != "features" and find_layer(agent, settings.layer) is find_layer(agent, last_layer):
        raise HProfileError(f"LRP needs an F_c before the outputs, which layer={settings.layer!r} is not.")
    if settings.engine != "graph":
        try:
            networks = trace(agent, x, settings.layer, last_layer)
        except HProfileError as error:
            if settings.engine != "auto":
                raise HProfileError(f"{error} Use engine='auto'.") from error
        else:
            return _Traced(agent, x, settings, *networks)
    return _OnGraph(agent, x, settings)


class _Traced(Stages):
    def __init__(self, agent: Agent, x: Tensors, settings: LRP, features: Network, head: Network) -> None:
        super().__init__(agent, settings)
        self.features = features
        self.head = head
        if not head.nodes and settings.layer != "features":
            raise HProfileError(f"LRP needs an F_c before the outputs, which layer={settings.layer!r} is not.")
        first = rules.first_layers(features, x)
        self.squared = first if settings.first_layer == "wsquare" else {}
        nodes = features.nodes + head.nodes
        hidden = nodes[next((i for i, node in enumerate(nodes) if node in first), 0) :]  # past preprocessing
        self._choose_alpha(x, not any(isinstance(node.layer, layers.Activation) for node in hidden))
        supported = rules.supports(features) and rules.supports(head)
        if settings.engine == "torch" and not supported:
            raise HProfileError("the torch engine has no rule for this network's pooling. Use engine='auto'.")
        self.engine = "torch" if supported and settings.engine != "zennit" else "zennit"
        self.propagate = rules.propagate
        if self.engine == "zennit":
            from hprofile.saliency.lrp import reference  # zennit takes seconds to import

            self.propagate = reference.propagate

    def __call__(self, x: Tensors, deferred: bool = False) -> tuple[Tensor, rules.Backward]:
        if deferred and self.engine == "torch" and (entry := entry_convolution(self.features, self.squared)):
            hidden, to_input = self._deferring(entry, x[None])
        else:
            hidden, to_input = self.propagate(self.features, x, self.alpha, self.squared)
        outputs, to_hidden = self.propagate(self.head, {None: hidden}, self.alpha, {})
        verify(self.agent, x, self.last_layer, outputs)
        relevance = to_hidden(self._start(hidden, outputs))[None].flatten(1)
        return relevance, lambda weights: to_input(weights.reshape(hidden.shape))

    def _deferring(self, entry: Node, x: Tensor) -> tuple[Tensor, rules.Backward]:
        """Run the network such that the backward pass stops at the first convolution, and returns `DeferredMaps`."""
        convolved = Network(self.features.inputs, entry).run({None: x})[entry]
        rest = Network({None: entry}, self.features.output)
        hidden, to_entry = self.propagate(rest, {None: convolved}, self.alpha, {})
        return hidden, lambda relevance: {None: DeferredMaps(entry.layer, x, to_entry(relevance)[None])}


class _OnGraph(Stages):
    engine = "graph"

    def __init__(self, agent: Agent, x: Tensors, settings: LRP) -> None:
        super().__init__(agent, settings)
        self._forward(take(x, slice(2)))

    def __call__(self, x: Tensors, deferred: bool = False) -> tuple[Tensor, rules.Backward]:
        inputs, hidden, outputs = self._forward(x)
        if _bypasses(outputs, hidden):
            raise HProfileError("part of the input bypasses the layer chosen as F_c. Choose one that all of it passes.")
        (relevance,) = torch.autograd.grad(outputs, hidden, self._start(hidden, outputs), retain_graph=True)

        def to_input(weights: Tensor) -> Tensors:
            start, leaves = weights.reshape(hidden.shape), list(inputs.values())
            found = torch.autograd.grad(hidden, leaves, start, retain_graph=True, materialize_grads=True)
            return dict(zip(inputs, found, strict=True))

        return relevance.flatten(1), to_input

    def _forward(self, x: Tensors) -> tuple[Tensors, Tensor, Tensor]:
        inputs = {name: part.detach().requires_grad_() for name, part in x.items()}
        with torch.enable_grad(), running_modules(self.agent) as running:
            copies = {name: part.clone() for name, part in inputs.items()}  # a network may work in place
            squared = [
                part for name, part in copies.items() if name != STATE and self.settings.first_layer == "wsquare"
            ]
            with Relevance(squared, lambda: running[-1]) as mode:
                cuts = self.settings.layer, self.last_layer
                hidden, outputs = forward(self.agent, self.agent.prepare(copies), cuts, lambda same: same)
        if not (hidden.requires_grad and outputs.requires_grad):
            raise HProfileError("the network's output does not follow from its input by torch operations.")
        self._choose_alpha(x, mode.is_rectified)
        mode.alpha, self.rules_used = self.alpha, sorted(mode.used)
        return inputs, hidden, outputs


def _bypasses(outputs: Tensor, hidden: Tensor) -> bool:
    """Return whether relevance can get from the outputs to the input without passing F_c."""
    waiting, seen = [outputs.grad_fn], {hidden.grad_fn, None}
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            if hasattr(node, "variable"):
                return True
            waiting += [earlier for earlier, _ in node.next_functions]  # type: ignore[union-attr]
    return False
