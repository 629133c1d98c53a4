"""LRP through any graph of torch calls: residual and dueling streams, norms, gates, attention and embeddings.

The network runs as it is, while each call on the input's path is given its rule in place of its gradient. Relevance
then flows back through autograd. Every rule is linear in the relevance, so one pass still does for all neurons of F_c.
Plain stacks do not come here, since the traced engine is several times faster on them.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakTensorKeyDictionary

from hprofile.errors import HProfileError
from hprofile.saliency import calls, layers
from hprofile.saliency.calls import Call
from hprofile.saliency.lrp import linear_maps, rules
from hprofile.saliency.lrp.attention import multi_head_attention
from hprofile.saliency.lrp.linear_maps import LinearMap

Rule = Callable[[Tensor], Sequence[Tensor]]  # from the relevance of a call's result to that of its inputs

_ROUTES = calls.UNCHANGED | calls.RESHAPES | calls.FUNCTIONS[layers.Route] | calls.FUNCTIONS[layers.MaxPool]
_ROUTES |= calls.names("cat concat concatenate stack hstack expand expand_as repeat t swapaxes unfold im2col max")
_ROUTES |= calls.names("select index_select gather roll reshape_as get")
_GATES = calls.names("sigmoid hardsigmoid softmax log_softmax rsqrt reciprocal")
_CASTS = calls.names("long int to type")
_PRODUCTS, _QUOTIENTS = calls.names("mul imul multiply"), calls.names("div idiv truediv itruediv true_divide")
_MATRIX_PRODUCTS = calls.names("matmul bmm mm einsum")


class _WithRule(torch.autograd.Function):
    """A result that has been computed, whose backward pass is a rule."""

    @staticmethod
    def forward(context: Any, rule: Rule, result: list[Tensor], *inputs: Tensor) -> Tensor:
        context.rule = rule
        return result[0].detach().clone()

    @staticmethod
    def backward(context: Any, *relevance: Tensor) -> Any:
        return None, None, *context.rule(relevance[0])


class Relevance(TorchFunctionMode):
    """A mode under which a tensor's gradient is its relevance.

    Attributes:
        alpha: That of the αβ rule. It is read only in the backward pass, so it may be set from `used`.
        used: The names of the rules that the network has needed.
        is_rectified: Whether ReLU has been its only non-linearity.
    """

    def __init__(self, squared: Sequence[Tensor], where: Callable[[], str]) -> None:
        """The first affine layers after the `squared` inputs get the ω² rule. `where` names the running module."""
        super().__init__()
        self.alpha = 1.0
        self.used = set[str]()
        self.is_rectified = True
        self._where = where
        self._raw, self._gates, self._affine, self._symbols = (WeakTensorKeyDictionary() for _ in range(4))
        self._raw.update(dict.fromkeys(squared, True))

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, full_name = kwargs or {}, getattr(function, "__name__", "")
        name, given = full_name.strip("_"), _tensors([*args, *kwargs.values()])
        live = [tensor for tensor in given if tensor.requires_grad]
        if not live or name.endswith("_like") or name.startswith("new_") or name in _ROUTES | _CASTS:
            return self._routed(name, function, args, kwargs, given, live)
        if name == "multi_head_attention_forward":
            with self:
                if attended := multi_head_attention(*args, **kwargs):
                    return attended
        in_place = full_name in (f"{name}_", f"__i{name[1:]}__") or kwargs.get("inplace")
        if in_place:  # the rule needs the input as it was
            target, args = args[0], (args[0].clone(), *args[1:])
            self._inherit(args[0], [target])
            live = [args[0] if tensor is target else tensor for tensor in live]
        with torch.no_grad():
            result = function(*((args[0].clone(), *args[1:]) if in_place else args), **kwargs)
        if isinstance(result, tuple):
            return type(result)([self._refused(name, part, live) if _is_real(part) else part for part in result])
        if not _is_real(result):
            return result
        result = self._with_rule(Call(name, function, args, kwargs, live[0], live[0].shape, result, None), live)
        if in_place:
            for marks in (self._raw, self._gates, self._affine):
                marks.pop(target, None)
            self._inherit(target.copy_(result), [result])
        return target if in_place else result

    def _routed(self, name: str, function: Any, args: Any, kwargs: Any, given: list[Tensor], live: list[Tensor]) -> Any:
        """Make a call that only moves features, whose own gradient is its rule. Symbols remember their origin."""
        result = function(*args, **kwargs)
        if live and name in _CASTS and not result.is_floating_point():
            self._symbols[result] = live[0]
        elif given and given[0] in self._symbols and isinstance(result, Tensor):
            origin = self._symbols[given[0]]
            if name in ("embedding", "one_hot"):
                self.used.add("embedding")
                return _WithRule.apply(lambda relevance: [relevance.sum(-1)], [result.float()], origin)
            if name in _ROUTES - calls.UNCHANGED:
                self._symbols[result] = function(origin, *args[1:], **kwargs)
        for part in _tensors([result]) if live else ():
            self._inherit(part, live)
        return result

    def _inherit(self, result: Tensor, inputs: Sequence[Tensor]) -> None:
        """Mark a result as still the raw input, or as still a gate, if all of its inputs are."""
        for marks in (self._raw, self._gates):
            if all(tensor in marks for tensor in inputs):
                marks[result] = True

    def _with_rule(self, call: Call, live: list[Tensor]) -> Tensor:
        """Return a call's result with its rule attached."""
        if call.name in ("layer_norm", "group_norm") and len(live) == 1:
            self.is_rectified = False
            return self._linear("constant standard deviation", _normalisation(call), call.result, live)
        if call.name == "scaled_dot_product_attention":
            queries, keys, _, *rest = (x.detach() if isinstance(x, Tensor) else x for x in call.args)
            attend = LinearMap(lambda values: call.function(queries, keys, values, *rest, **call.kwargs))
            return self._linear("constant attention", attend, call.result, [call.args[2]])
        return self._of_one(call) if len(live) == 1 else self._of_several(call, live)

    def _of_one(self, call: Call) -> Tensor:
        x, result = call.x, call.result
        if x in self._affine and (merged := calls.folded(self._affine[x][0], call)):
            self.used |= {"folded batch norm"} if call.name == "batch_norm" else set()
            return self._through(merged, self._affine[x][1], result)
        is_pointwise = call.name in calls.ARITHMETIC | _GATES | {"exp", "rms_norm"}
        found = [layers.Pointwise(call, False)] if is_pointwise else calls.layers_of(call)
        mixes_constants = x in self._gates and call.name in _MATRIX_PRODUCTS
        if mixes_constants or (found and isinstance(found[0], layers.SumPool)):
            self.used.add("proportional")
            return _WithRule.apply(lambda relevance: [rules.in_proportion(call, x.detach(), relevance)], [result], x)
        if not found:
            return self._refused(call.name, result, [x])
        if isinstance(found[0], layers.Affine):
            return self._through(found[0], x, result)
        if x not in self._raw and (isinstance(found[0], layers.Activation) or call.name in _GATES - {"softmax"}):
            self.is_rectified = False
        passed = _WithRule.apply(lambda relevance: [relevance.sum_to_size(x.shape)], [result], x)
        self._inherit(passed, [x])
        if call.name in _GATES:
            self.used |= {"softmax"} if "softmax" in call.name else set()
            self._gates[passed] = True
        return passed

    def _through(self, layer: layers.Affine, x: Tensor, result: Tensor) -> Tensor:
        is_first, a = x in self._raw, x.detach()

        def rule(relevance: Tensor) -> list[Tensor]:
            if is_first:
                return [rules.w_square(layer, a, relevance, torch.ones_like(a[:1]))]
            return [rules.alpha_beta(layer, a, relevance, self.alpha)]

        output = _WithRule.apply(rule, [result], x)
        self._affine[output] = layer, x
        return output

    def _of_several(self, call: Call, live: list[Tensor]) -> Tensor:
        if len(live) == 2 and call.name in ("add", "iadd", "sub", "isub"):
            weight = call.kwargs.get("alpha", 1) * (-1 if call.name.endswith("sub") else 1)
            return self._linear("sum", linear_maps.signed_sum(weight), call.result, live)
        signals = live[:1] if call.name in _QUOTIENTS else [tensor for tensor in live if tensor not in self._gates]
        if len(live) == 2 and len(signals) == 1 and call.name in _MATRIX_PRODUCTS:
            mix = LinearMap(lambda values: call.function(*_replaced(call.args, signals[0], values)))
            return self._linear("constant attention", mix, call.result, signals)
        if len(live) != 2 or call.name not in _PRODUCTS | _QUOTIENTS:
            return self._refused(call.name, call.result, live)
        signals = signals or live
        self.used.add("gate" if len(signals) == 1 else "equal halves")
        shapes = [signal.shape for signal in signals]
        product = _WithRule.apply(lambda r: [r.sum_to_size(s) / len(shapes) for s in shapes], [call.result], *signals)
        self._inherit(product, live)
        return product

    def _linear(self, name: str, linear: LinearMap, result: Tensor, inputs: list[Tensor]) -> Tensor:
        self.used.add(name)
        values = [x.detach() for x in inputs]
        return _WithRule.apply(lambda r: linear_maps.alpha_beta(linear, values, r, self.alpha), [result], *inputs)

    def _refused(self, name: str, result: Tensor, live: list[Tensor]) -> Tensor:
        """Raise an error only if relevance gets here. None goes into a gate, or into attention's queries and keys."""
        message = (
            f"LRP has no rule for `{name}` in {self._where()}. The methods swap, integrated_gradients, gradient,"
            " smoothgrad, jacobian, perturbation and object take any network."
        )

        def refuse(relevance: Tensor) -> list[Tensor]:
            raise HProfileError(message)

        return _WithRule.apply(refuse, [result], *live)


def _tensors(values: Sequence[object]) -> list[Tensor]:
    flat = (item for value in values for item in (value if isinstance(value, list | tuple) else [value]))
    return [item for item in flat if isinstance(item, Tensor)]


def _is_real(value: object) -> bool:
    return isinstance(value, Tensor) and value.is_floating_point()


def _replaced(args: Any, old: Tensor, new: Tensor) -> Any:
    """Return a call's arguments with one tensor replaced, and the others cut off from the graph."""
    if isinstance(args, list | tuple):
        return [_replaced(value, old, new) for value in args]
    return new if args is old else args.detach() if isinstance(args, Tensor) else args


def _normalisation(call: Call) -> LinearMap:
    x, given = call.x.detach(), call.bound("input size weight bias eps", weight=None, bias=None, eps=1e-5)
    gain, bias = given["weight"], given["bias"]
    if call.name == "layer_norm":
        return linear_maps.normalisation(x, (*x.shape[: x.ndim - len(given["size"])], -1), gain, bias, given["eps"])
    gain, bias = (None if values is None else values.reshape(-1, *[1] * (x.ndim - 2)) for values in (gain, bias))
    return linear_maps.normalisation(x, (len(x), given["size"], -1), gain, bias, given["eps"])
