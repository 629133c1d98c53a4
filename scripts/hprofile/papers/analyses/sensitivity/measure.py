"""Sobol sensitivity of h, and of its cost, to q and to the dataset's size N (Appendix D)."""

import warnings

import numpy as np
import torch
import xarray as xr
from SALib.analyze import sobol as analysis
from SALib.sample import sobol as sampling

from hprofile.analyses.descriptor import Options
from hprofile.analyses.subject import Subject
from hprofile.config.methods import LRP
from hprofile.datasets import LabeledDataset
from hprofile.papers.analyses.sensitivity.settings import Sensitivity
from hprofile.policies.agent import Agent, torch_agent
from hprofile.saliency.lrp import neuron_weights
from hprofile.saliency.lrp.neurons import neuron_scores

MIN_Q = 0.1
MIN_SAMPLES = 5
INDICES = ("S1", "S1_conf", "ST", "ST_conf")


def sobol_sensitivity(agent: Agent, data: LabeledDataset, lrp: LRP, *, draws: int = 3072, seed: int = 0) -> xr.Dataset:
    """Return `h` and `cost` at each draw, on the first N samples of the pool, and their Sobol indices.

    `draws` is 6 times a power of two. The cost is the number of neurons kept over all samples: the backward passes
    of the paper's procedure. Timing ours would say nothing, since it takes one pass a sample whatever q is.
    """
    relevance, scores = neuron_scores(agent, data, lrp)  # once; a draw only weighs them anew
    scores = scores[:, :, 1:]
    if lrp.pooling == "mean":
        scores = scores / torch.from_numpy(data.areas[:, None, 1:])

    problem = {"num_vars": 2, "names": ["q", "N"], "bounds": [[MIN_Q, 1], [MIN_SAMPLES, len(data) + 1]]}
    points = sampling.sample(problem, draws // 6, seed=seed)
    q = points[:, 0]
    size = points[:, 1].astype(int)
    outputs = np.empty((len(points), len(data.objects) + 1))
    for value in np.unique(q):  # Saltelli's scheme repeats each q
        weights = neuron_weights(relevance, value, lrp.weights)
        per_sample = torch.einsum("sk,sko->so", weights, scores).double()
        for draw in np.flatnonzero(q == value):
            kept = weights[: size[draw]] != 0
            outputs[draw] = *per_sample[: size[draw]][kept.any(dim=1)].nanmean(0), kept.sum()

    with warnings.catch_warnings(action="ignore"):  # an output that never varies has no indices
        # SALib takes a seed of 0 for none.
        found = [analysis.analyze(problem, column, seed=seed + 1) for column in outputs.T]
    varies = np.ptp(outputs, axis=0)[:, None] > 0
    variables = {
        "q": ("draw", q),
        "N": ("draw", size),
        "h": (("draw", "object"), outputs[:, :-1]),
        "cost": ("draw", outputs[:, -1]),
        **{key: (("output", "parameter"), np.where(varies, [f[key] for f in found], np.nan)) for key in INDICES},
    }
    outputs_named = [*(f"h({name})" for name in data.objects), "cost"]
    return xr.Dataset(variables, {"object": data.objects, "output": outputs_named, "parameter": problem["names"]})


def measure(subject: Subject, options: Options) -> xr.Dataset:
    """Examine the subject's last checkpoint."""
    (method,) = options["methods"].values()
    check = Sensitivity(**options["check"])
    return sobol_sensitivity(
        torch_agent(subject.agent(), "lrp"), subject.dataset(), LRP(**method), draws=check.draws, seed=check.seed
    )
