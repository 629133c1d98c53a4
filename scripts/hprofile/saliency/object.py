"""Object saliency (Iyer et al. 2018): how far the outputs move when one object is ablated."""

from collections.abc import Iterator

import numpy as np

from hprofile.arrays import Arrays, NamedInputs, as_floats, map_values, take
from hprofile.config.methods import Object
from hprofile.datasets import LabeledDataset
from hprofile.interventions import Hide, Hold, Screen
from hprofile.policies.agent import Agent, AnyAgent, torch_agent
from hprofile.saliency.common import layer_outputs
from hprofile.saliency.effects import LazyMaps, as_maps, without_noise
from hprofile.saliency.swap import distance


def explain(agent: AnyAgent, data: LabeledDataset, settings: Object) -> Iterator[NamedInputs[LazyMaps]]:
    """Yield each object's ‖Δoutputs‖₂, scaled to sum to 1 in each sample. Bare actions take swap's distance."""
    if settings.layer != "outputs":
        torch_agent(agent, f"the layer {settings.layer!r}")
    means = data.feature_means()
    effects = np.zeros(data.areas.shape)
    for samples in data.chunk_slices():
        x, labels = take(data.inputs, samples), take(data.input_labels, samples)
        mask = data.context["allowed"][samples] if "allowed" in data.context else None
        unaltered = _outputs(agent, x, x, settings.layer, mask)
        for label in range(1, len(data.objects) + 1):
            without = _without(map_values(_editable, x), labels, label, means, settings.fill)
            ablated = _outputs(agent, without, x, settings.layer, mask)
            if isinstance(agent, Agent) or agent.kind != "actions":
                effects[samples, label] = np.linalg.norm(ablated - unaltered, axis=1)
            else:
                effects[samples, label] = distance(agent, unaltered, ablated, mask)
    if not isinstance(agent, Agent) and agent.draws > 1:
        effects = without_noise(effects).clip(min=0)
    with np.errstate(invalid="ignore"):  # a sample that no object moves is NaN
        effects /= effects.sum(axis=1, keepdims=True)
    for samples in data.chunk_slices():
        yield as_maps(effects[samples], data, samples)


def _editable(batch: np.ndarray) -> np.ndarray:
    return batch if batch.ndim == 2 and batch.dtype == float else as_floats(batch)


def _outputs(agent: AnyAgent, x: Arrays, like: Arrays, layer: str, action_mask: np.ndarray | None) -> np.ndarray:
    """Run inputs that may have been made floats. A function gets them in the types of the dataset's own."""
    if isinstance(agent, Agent):
        return layer_outputs(agent, x, layer)
    is_scaled = {name: part.ndim == 4 and part.dtype != like[name].dtype == np.uint8 for name, part in x.items()}
    own = {name: np.rint(part * 255) if is_scaled[name] else part for name, part in x.items()}
    own |= {name: part.astype(like[name].dtype) for name, part in own.items() if part.ndim == 4}
    return agent.distribution_outputs(own, action_mask)


def _without(x: Arrays, labels: Arrays, label: int, means: Arrays, fill: float | None) -> Arrays:
    """Hide an object in each frame of the images, and hold its features of vectors at their means."""
    hidden = {name: x[name].copy() for name in x.keys() - means.keys()}
    for name, images in hidden.items():
        for sample, frame in np.argwhere((labels[name] == label).any(axis=(2, 3))):
            frame_labels = labels[name][sample, frame]
            masks = {"ablated": frame_labels == label, "all": frame_labels > 0}
            images[sample, frame] = Hide(["ablated"], fill).on_screen(Screen(images[sample, frame], masks.copy)).pixels
    return Hold({name: labels[name] == label for name in means}, means).on_observation(x | hidden)
