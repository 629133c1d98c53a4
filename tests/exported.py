"""Writing torch modules as ONNX files, with the batch size of 1 that real ones have."""

import warnings

import torch
from torch import nn


class Calling(nn.Module):
    def __init__(self, function, *modules):
        super().__init__()
        self.function, self.parts = function, nn.ModuleList(modules)

    def forward(self, *inputs):
        return self.function(*inputs)


def export(path, function, modules, inputs, outputs):
    """`inputs` gives each one's shape or example by its name, and `outputs` are names."""
    examples = tuple(one if isinstance(one, torch.Tensor) else torch.zeros(one) for one in inputs.values())
    names = {"input_names": list(inputs), "output_names": list(outputs)}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(Calling(function, *modules).eval(), examples, path, dynamo=False, **names)
    return path
