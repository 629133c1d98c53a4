"""Cascading weight randomization (Adebayo et al. 2018): does a profile depend on what was learned?"""

import warnings
from collections.abc import Iterator, Mapping

import numpy as np
import torch
import xarray as xr

from hprofile.analyses.descriptor import Options
from hprofile.analyses.randomization.settings import Randomization
from hprofile.analyses.subject import Subject
from hprofile.config.methods import Method, parse_method
from hprofile.datasets import LabeledDataset
from hprofile.errors import HProfileWarning
from hprofile.policies.agent import Agent, torch_agent
from hprofile.policies.copies import redraw
from hprofile.progress import progress
from hprofile.saliency.profiles import profile_of


def cascade(agent: Agent, generator: torch.Generator) -> Iterator[tuple[str, Agent]]:
    """Yield a copy of the agent each time that one more layer, from the output down, has He's initial weights."""
    agent = agent.frozen()

    for module in agent.value.modules() if agent.value else ():
        redraw(module, generator)
    for name, module in reversed(list(agent.modules().named_modules())):
        if name.startswith(("features", "memory", "head")) and redraw(module, generator):
            yield name, agent


def randomization_test(
    agent: Agent, data: LabeledDataset, methods: Mapping[str, Method], *, repeats: int = 10, seed: int = 0
) -> xr.Dataset:
    """Return the shares of the `trained` agent, along one `cascade`, and of `repeats` wholly `random` networks."""

    def shares(agent: Agent) -> list[np.ndarray]:
        with warnings.catch_warnings(action="ignore", category=HProfileWarning):  # NaN shares are reported
            return [profile_of(agent, data, m)["share"].values for m in methods.values()]

    generator = torch.Generator().manual_seed(seed)
    cascading = {name: shares(partly) for name, partly in cascade(agent, generator)}
    random = list(cascading.values())[-1:]
    for _ in progress(range(len(random), repeats), description="randomizing", unit="networks"):
        *_, (_, wholly) = cascade(agent, generator)
        random.append(shares(wholly))
    variables = {
        "trained": (("method", "object"), shares(agent)),
        "cascade": (("layer", "method", "object"), list(cascading.values())),
        "random": (("repeat", "method", "object"), random),
    }
    return xr.Dataset(variables, {"layer": list(cascading), "method": list(methods), "object": data.objects})


def measure(subject: Subject, options: Options) -> xr.Dataset:
    """Examine the subject's last checkpoint."""
    methods = {name: parse_method(method) for name, method in options["methods"].items()}
    check = Randomization(**options["check"])
    return randomization_test(
        torch_agent(subject.agent(), "the randomization test"),
        subject.dataset(),
        methods,
        repeats=check.repeats,
        seed=check.seed,
    )
