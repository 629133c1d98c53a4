"""The two stages of LRP on one sample (Fig. 5)."""

import numpy as np
import xarray as xr

from hprofile.analyses.descriptor import Options
from hprofile.analyses.subject import Subject
from hprofile.arrays import map_inputs
from hprofile.config.methods import LRP
from hprofile.datasets import LabeledDataset
from hprofile.papers.analyses.neurons.settings import Neurons
from hprofile.pictures import first_image
from hprofile.policies.agent import Agent, torch_agent
from hprofile.saliency.lrp import neuron_weights
from hprofile.saliency.lrp.neurons import neuron_scores
from hprofile.saliency.profiles import compute_maps


def neuron_relevance(agent: Agent, data: LabeledDataset, lrp: LRP, *, count: int = 5) -> xr.Dataset:
    """Return each neuron's `relevance`, `weight` and object `scores` on the dataset's first sample.

    For images, the `count` most relevant neurons also get their `saliency`.
    """
    data = data.select([0])
    relevance, scores = neuron_scores(agent, data, lrp)
    top = np.argsort(-relevance[0].abs().numpy(), kind="stable")[:count].tolist()
    variables = {
        "relevance": ("neuron", relevance[0].numpy()),
        "weight": ("neuron", neuron_weights(relevance, lrp.q, lrp.weights)[0].numpy()),
        "scores": (("neuron", "object"), scores[0, :, 1:].numpy()),
        "background": ("neuron", scores[0, :, 0].numpy()),
    }
    if (images := first_image(data.observations)) is not None:
        chunks = [next(compute_maps(agent, data, lrp.model_copy(update={"neuron": k}))) for k in top]
        variables["saliency"] = (
            ("top", "frame", "y", "x"),
            np.array([first_image(map_inputs(np.asarray, c))[0] for c in chunks]),
        )
        variables["observations"] = ("frame", "y", "x"), images[0]
    return xr.Dataset(variables, {"top": top, "object": data.objects})


def measure(subject: Subject, options: Options) -> xr.Dataset:
    """Examine the subject's last checkpoint."""
    (method,) = options["methods"].values()
    return neuron_relevance(
        torch_agent(subject.agent(), "lrp"), subject.dataset(), LRP(**method), count=Neurons(**options["check"]).count
    )
