"""Reading an ONNX file, and freeing its batch size."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from hprofile.errors import HProfileError

try:
    import onnx
    import onnxruntime
except ImportError:
    raise HProfileError(
        "an ONNX file needs the packages onnx and onnxruntime. They come with hprofile's extra `onnx`: run"
        " `pip install '.[onnx]'` in hprofile's folder."
    ) from None

_MOVING = {"Cast", "Transpose", "Reshape", "Identity", "Flatten", "Squeeze", "Unsqueeze"}


class Port(NamedTuple):
    """An input or an output. A size that the file leaves open is None."""

    shape: tuple[int | None, ...]
    dtype: np.dtype

    @property
    def single_shape(self) -> tuple[int, ...]:
        """Its shape for one episode."""
        return tuple(size or 1 for size in self.shape)


class Graph(NamedTuple):
    """A model with all of its weights, and its inputs and outputs by name."""

    name: str
    content: bytes
    inputs: Mapping[str, Port]
    outputs: Mapping[str, Port]

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a file, with the weights that it keeps in another beside it."""
        try:
            model = onnx.load(path, format="protobuf")
            content = model.SerializeToString()
            session_of(content)
        except Exception as error:  # neither library has a class for its errors
            raise HProfileError(f"cannot read {path} as an ONNX model ({error}). Export or copy it again.") from error
        weights = {tensor.name for tensor in model.graph.initializer}
        inputs = {value.name: _port(value) for value in model.graph.input if value.name not in weights}
        return cls(str(path), content, inputs, {value.name: _port(value) for value in model.graph.output})

    def divides_by_255(self, name: str) -> bool:
        """Return whether the first thing that is computed from an input is its division by 255."""
        graph = onnx.load_from_string(self.content).graph
        constants = _constants(graph)
        same = {name}
        for node in graph.node:
            if not same.intersection(node.input) or node.op_type == "Shape":
                continue
            if node.op_type in _MOVING:
                same.update(node.output)
                continue
            factors = [onnx.numpy_helper.to_array(constants[one]) for one in node.input if one in constants]
            wanted = {"Div": 255, "Mul": 1 / 255}.get(node.op_type)
            return bool(wanted and factors and np.allclose(factors[0], wanted, 1e-3))
        return False

    def with_free_batch(self, axes: Mapping[str, int], in_reshapes: bool) -> Self:
        """Return the graph with any size along these inputs' axes, and perhaps in each reshape that begins with 1."""
        return self._replace(content=_with_free_batch(self.content, tuple(axes.items()), in_reshapes))


def _port(value: Any) -> Port:
    tensor = value.type.tensor_type
    dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type) if tensor.elem_type else np.dtype(object)
    return Port(tuple(size.dim_value if size.dim_value > 0 else None for size in tensor.shape.dim), dtype)


def _constants(graph: Any) -> dict[str, Any]:
    nodes = [node for node in graph.node if node.op_type == "Constant" and node.attribute[0].name == "value"]
    return {tensor.name: tensor for tensor in graph.initializer} | {one.output[0]: one.attribute[0].t for one in nodes}


@functools.lru_cache(4)
def _with_free_batch(content: bytes, axes: tuple[tuple[str, int], ...], in_reshapes: bool) -> bytes:
    model = onnx.load_from_string(content)
    graph = model.graph
    inputs = {value.name: value for value in graph.input}
    for name, axis in axes:
        inputs[name].type.tensor_type.shape.dim[axis].dim_param = "batch"
    for value in graph.output:
        value.type.tensor_type.ClearField("shape")
    graph.ClearField("value_info")
    constants = _constants(graph)
    for node in graph.node if in_reshapes else ():
        if node.op_type == "Reshape" and node.input[1] in constants:
            shape = onnx.numpy_helper.to_array(constants[node.input[1]])
            if shape[:1].tolist() == [1]:
                node.input[1] = f"{node.output[0]}_batched_shape"
                node.ClearField("attribute")  # without `allowzero`, a 0 stands for the input's own size
                graph.initializer.append(onnx.numpy_helper.from_array(np.r_[0, shape[1:]], node.input[1]))
    return model.SerializeToString()


@functools.lru_cache(4)
def session_of(content: bytes) -> Any:
    """Return a session on one thread, since episodes are spread over the cores."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # its errors are raised too
    return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
