"""An entry under `methods`: a saliency method, its options and its kind of dataset. See docs/method.md."""

import itertools
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, SerializeAsAny, TypeAdapter

from hprofile.config.base import Count, CountOrAll, Natural, Positive, Settings, added, dispatch, validate
from hprofile.errors import HProfileError
from hprofile.registry import METHODS
from hprofile.user_code import name_of, resolve


class Method(Settings):
    """The settings that all saliency methods have."""

    type: str
    pooling: Literal["sum", "mean"] = "sum"  # over an object's features
    dataset: Literal["constant", "online"] = "constant"
    maps: CountOrAll = 3  # how many checkpoints keep their full maps

    @property
    def measures_background(self) -> bool:
        """Whether it says anything about the features that belong to no object."""
        return self.type != "object"

    @property
    def has_scale(self) -> bool:
        """Whether its h means something by itself, and not only as a share."""
        return self.type == "swap"

    @property
    def explains_action(self) -> bool:
        """Whether it explains the action that the agent prefers, and not a whole layer."""
        return self.type == "jacobian" or getattr(self, "target", None) == "action"


class LRP(Method):
    """The settings of the paper's two-stage layer-wise relevance propagation."""

    layer: str = "features"  # F_c
    q: Annotated[float, Field(gt=0, le=1)] = 0.9  # the part of F_c's relevance that is kept
    first_layer: Literal["wsquare", "zplus"] = "wsquare"
    weights: Literal["magnitude", "signed"] = "magnitude"
    target: Literal["outputs", "action", "value"] = "outputs"
    alpha: Annotated[float, Field(ge=1)] | None = None  # β = α − 1; by default 1 for ReLUs on images, else 2
    neuron: Natural | None = None  # explain this neuron of F_c alone, as in Fig. 5
    engine: Literal["auto", "torch", "zennit", "graph"] = "auto"
    rules: tuple[str, ...] = added(())  # those beyond the paper's that the network turned out to need
    derived = ("rules",)


class Gradient(Method):
    """The settings of gradient saliency."""

    layer: str = "features"


class SmoothGrad(Gradient):
    """The settings of the mean gradient over noisy copies of the input."""

    samples: Count = 20
    sigma: Annotated[float, Field(ge=0)] = 0.1
    seed: Natural = 0


class Perturbation(Method):
    """The settings of saliency by local blurring. Lengths are in pixels."""

    layer: str = "features"
    mask_sigma: Positive = 5
    blur_sigma: Positive = 3
    stride: Count = 5
    frames: Literal["newest", "all"] = "newest"
    truncate: Positive = 3  # the mask is 0 beyond this many σ along either axis


class Object(Method):
    """The settings of saliency by taking one object away."""

    layer: str = "outputs"
    fill: float | None = None  # on the input's scale; by default the colour that surrounds the object


class Swap(Method):
    """The settings of the causal profile, which replaces each object by the same object from other samples."""

    donors: Annotated[Count, Field(le=1000)] = 8  # for each sample
    distance: Literal["policy", "regret"] = "policy"
    floor: Annotated[float, Field(ge=0)] = 0.005  # if no object's h reaches this, the shares would rank noise
    seed: Natural = 0


class IntegratedGradients(Method):
    """The settings of the gradient's integral along the straight path from a baseline."""

    baseline: Literal["mean", "zero", "background"] = "mean"
    steps: Annotated[Count, Field(le=1000)] = 32


class PlainFunction(Method):
    """A user's `function(agent, data)` that gives the maps. In a config, `type` is its `module:name`."""

    derived = ("function",)
    function: Any = Field(default=None, exclude=True)  # given from Python


AnyMethod = Annotated[SerializeAsAny[Method], dispatch(METHODS, "type", Method)]
parse_method = TypeAdapter[Method](AnyMethod).validate_python


def method_from_arguments(name: str | Callable[..., Any], options: dict[str, Any]) -> Method:
    """Validate the settings behind `profile(..., method=name, **options)`."""
    if extra := options.keys() & {"type", "dataset", "maps"}:
        raise HProfileError(f"{extra.pop()!r} is a key of the workflow's config, not an option of {name}.")
    if callable(name):
        return validate(PlainFunction, {"type": name_of(name), "function": name, **options}, "method options")
    entry = METHODS[name]
    return validate(resolve(entry.settings) if entry.settings else Method, {"type": name, **options}, f"{name} options")


def dataset_pairs(methods: Mapping[str, Method]) -> list[tuple[str, str]]:
    """List the pairs of a constant and an online method that differ in nothing else."""
    options = {name: {**method.plain(), "dataset": None, "maps": None} for name, method in methods.items()}
    return [
        (a, b)
        for a, b in itertools.permutations(methods, 2)
        if (methods[a].dataset, methods[b].dataset) == ("constant", "online") and options[a] == options[b]
    ]
