"""An entry under `methods`: a saliency method, its options and its kind of dataset. See docs/reference/saliency.md."""

import itertools
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, SerializeAsAny, TypeAdapter

from hprofile.config.base import Count, CountOrAll, Natural, Positive, Settings, dispatch, omit_if_default, validate
from hprofile.errors import HProfileError
from hprofile.registry import METHODS
from hprofile.user_code import name_of, resolve


class Method(Settings):
    """The settings that all saliency methods have.

    Attributes:
        type: A built-in method, or your own as `file.py:name`.
        pooling: Whether a map is summed or averaged over an object's features.
        dataset: Whether all checkpoints see the same samples, or each sees those of its own rollouts.
        maps: How many checkpoints keep their full maps, or `all`. Each takes up to 5.6 MB for 50 Atari samples.
    """

    type: str
    pooling: Literal["sum", "mean"] = "sum"
    dataset: Literal["constant", "online"] = "constant"
    maps: CountOrAll = 3

    @property
    def measures_background(self) -> bool:
        """Whether it says anything about the features that belong to no object."""
        return self.type != "object"

    @property
    def has_scale(self) -> bool:
        """Whether its h means something by itself, and not only as a share."""
        return False

    @property
    def needs_torch(self) -> bool:
        """Whether it looks inside the network. A user's own method is given any agent."""
        return self.type in METHODS.entries and self.type not in ("swap", "object")

    @property
    def reads_outputs(self) -> bool:
        """Whether the values of the network's outputs decide it, and not only the policy or a hidden layer."""
        return self.type in ("lrp", "jacobian", "integrated_gradients") or getattr(self, "layer", "") == "outputs"

    @property
    def explains_action(self) -> bool:
        """Whether it explains the action that the agent prefers, and not a whole layer."""
        return self.type == "jacobian" or getattr(self, "target", None) == "action"


class LRP(Method):
    """The settings of the paper's two-stage layer-wise relevance propagation.

    Attributes:
        layer: The module whose output is F_c, such as `features.3`.
        q: The fraction of F_c's relevance that the kept neurons hold.
        first_layer: The rule of each input branch's first layer: the paper's ω², or z⁺.
        weights: Whether a kept neuron weighs its fraction of the kept |relevance|, or its relevance as in Eq. 1.
        target: Whether relevance starts from all outputs, from the preferred action's, or from the value.
        alpha: The α of the αβ rule, with β = α − 1. The default is 1 for ReLU networks on images, and else 2.
        neuron: One neuron of F_c to explain alone, as in Fig. 5.
        engine: The implementation. `auto` takes the fastest that can follow the network.
    """

    layer: str = "features"
    q: Annotated[float, Field(gt=0, le=1)] = 0.9
    first_layer: Literal["wsquare", "zplus"] = "wsquare"
    weights: Literal["magnitude", "signed"] = "magnitude"
    target: Literal["outputs", "action", "value"] = "outputs"
    alpha: Annotated[float, Field(ge=1)] | None = None
    neuron: Natural | None = None
    engine: Literal["auto", "torch", "zennit", "graph"] = "auto"
    rules: tuple[str, ...] = omit_if_default(())  # those beyond the paper's that the network turned out to need
    derived = ("rules",)


class Gradient(Method):
    """The settings of gradient saliency.

    Attributes:
        layer: What is differentiated: `features`, `outputs`, `value` or a module's name.
    """

    layer: str = "features"


class SmoothGrad(Gradient):
    """The settings of the mean gradient over noisy copies of the input.

    Attributes:
        samples: The noisy copies of each input.
        sigma: The noise's standard deviation, on images from 0 to 1.
        seed: The noise's seed.
    """

    samples: Count = 20
    sigma: Annotated[float, Field(ge=0)] = 0.1
    seed: Natural = 0


class Perturbation(Method):
    """The settings of saliency by local blurring. Lengths are in pixels.

    Attributes:
        layer: Where the change is measured: `features`, `outputs`, `value` or a module's name.
        mask_sigma: The size of the blurred spot.
        blur_sigma: The strength of the blur.
        stride: The distance between two spots.
        frames: Whether the newest frame is blurred, or all of them at once.
        truncate: The spot's reach along either axis, in units of `mask_sigma`.
    """

    layer: str = "features"
    mask_sigma: Positive = 5
    blur_sigma: Positive = 3
    stride: Count = 5
    frames: Literal["newest", "all"] = "newest"
    truncate: Positive = 3


class Object(Method):
    """The settings of saliency by ablating one object.

    Attributes:
        layer: Where the change is measured: `features`, `outputs`, `value` or a module's name.
        fill: The value that fills the object, on the input's scale. The default is the colour around it.
    """

    layer: str = "outputs"
    fill: float | None = None


class Swap(Method):
    """The settings of the causal profile, which replaces each object by the same object from other samples.

    Attributes:
        donors: The other samples from which each sample's object is replaced.
        distance: How far the policy moves, what the new action loses by the original Q-values, or how far the
            differences between the actions' logits or Q-values change.
        floor: If no object's h reaches this, the shares would rank noise, and are NaN. `preferences` has none.
        seed: The seed of the choice of donors.
    """

    donors: Annotated[Count, Field(le=1000)] = 8
    distance: Literal["policy", "regret", "preferences"] = "policy"
    floor: Annotated[float, Field(ge=0)] = 0.005
    seed: Natural = 0

    @property
    def has_scale(self) -> bool:
        return self.distance != "preferences"  # which are in the network's own units


class IntegratedGradients(Method):
    """The settings of the gradient's integral along the straight path from a baseline.

    Attributes:
        baseline: Where the path starts: at the dataset's mean, at zero, or at the picture without its objects.
        steps: The points on the path.
    """

    baseline: Literal["mean", "zero", "background"] = "mean"
    steps: Annotated[Count, Field(le=1000)] = 32


class PlainFunction(Method):
    """A user's `function(agent, data)` that returns the maps. In a config, `type` is its `module:name`."""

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
