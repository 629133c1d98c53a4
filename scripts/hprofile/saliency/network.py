"""A network as an explicit graph of layers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

from hprofile.arrays import NamedInputs
from hprofile.errors import HProfileError


@dataclass(frozen=True, eq=False)
class Node:
    """One tensor of a forward pass: an input, or a layer's output."""

    name: str
    layer: Any = None
    parents: tuple["Node", ...] = ()
    problem: str = ""  # why no layer describes it


class Network:
    """The nodes between `inputs` and `output`, in an order in which they can be computed."""

    def __init__(self, inputs: NamedInputs[Node], output: Node) -> None:
        self.inputs = inputs
        self.output = output
        self.nodes = list(self._visit(output, set(inputs.values())))

    def _visit(self, node: Node, seen: set[Node]) -> Iterator[Node]:
        if node in seen:
            return
        seen.add(node)
        if not isinstance(node.layer, nn.Module):
            raise HProfileError(node.problem or "part of the input bypasses the layer chosen as F_c.")
        for parent in node.parents:
            yield from self._visit(parent, seen)
        yield node

    def run(self, x: NamedInputs[Tensor]) -> dict[Node, Tensor]:
        """Compute every node's value."""
        values = {node: x[name] for name, node in self.inputs.items()}
        for node in self.nodes:
            values[node] = node.layer(*(values[parent] for parent in node.parents))
        return values
