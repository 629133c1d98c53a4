"""Why LRP gives the arm's vision so little: its share in networks that all compute the same policy.

Each shipped arm is profiled on 50 samples of its own play, with its whole image as one object.
"""

import copy

import numpy as np
import pandas as pd
import torch
from torch import nn

import hprofile

ARMS = {
    "buttons_static": {"id": "hprofile/ChoiceReaction-v0", "scale_rates": True},
    "buttons_moving": {"id": "hprofile/ChoiceReaction-v0", "scale_rates": True, "moving": True},
    "car": {"id": "hprofile/RemoteDriving-v0", "scale_rates": True},
}
ENCODED = 256  # the vision encoder's outputs, which come first in the shared layers' input
INPUTS = ["vision", "proprioception", "state"]


def by_input(inputs):
    """A dataset in which each input is one object."""
    labels = {name: np.full(inputs[name].shape, label) for label, name in enumerate(INPUTS, 1)}
    return hprofile.LabeledDataset(inputs, labels, INPUTS)


def vision_share(agent, data, method, **options):
    return hprofile.profile(agent, data, method, **options)["share"].sel(object="vision").item()


def same_policy(first, first_data, second, second_data):
    np.testing.assert_allclose(first.outputs(first_data), second.outputs(second_data), atol=1e-4)


@torch.no_grad()
def rescaled(agent, factor):
    """Multiply the vision encoder's outputs, and divide the weights that read them."""
    agent = copy.deepcopy(agent)
    agent.features.vision[-2].weight *= factor
    agent.features.vision[-2].bias *= factor
    agent.features.shared[0].weight[:, :ENCODED] /= factor
    return agent


@torch.no_grad()
def after_the_encoders(agent, inputs, offset):
    """The shared layers alone, and their input. `offset` is added to vision's part, and taken off again in the bias."""
    network, x = agent.features, {name: torch.tensor(values) for name, values in inputs.items()}
    parts = [network.encode_image(x["vision"] / 255) + offset, network.proprioception(x["proprioception"]), x["state"]]
    shared = copy.deepcopy(network.shared)
    shared[0].bias -= offset * shared[0].weight[:, :ENCODED].sum(1)
    values = torch.cat(parts, 1).numpy()
    labels = np.repeat([1, 2, 3], [part.shape[1] for part in parts])
    data = hprofile.LabeledDataset(values, np.tile(labels, (len(values), 1)), INPUTS)
    return hprofile.Agent(nn.Sequential(*shared), agent.head), data


def measure(name, environment):
    agent = hprofile.load_agent(name)
    inputs = hprofile.collect(environment, agent, samples=50, cores=1).observations
    data, louder = by_input(inputs), rescaled(agent, 30)
    same_policy(agent, inputs, louder, inputs)
    row = {"LRP": vision_share(agent, data, "lrp"), "outputs × 30": vision_share(louder, data, "lrp")}
    for column, offset in (("at the encoder's outputs", 0), ("those + 1", 1)):
        upper, encoded = after_the_encoders(agent, inputs, offset)
        same_policy(agent, inputs, upper, encoded.observations)
        row[column] = vision_share(
            upper, encoded, "lrp", first_layer="zplus"
        )  # the rule that this layer has in the whole
    return row | {"swap": vision_share(agent, data, "swap")}


if __name__ == "__main__":
    rows = {}
    for group, environment in ARMS.items():
        for seed in range(2):
            rows[f"{group}/seed_{seed}"] = measure(f"shipped:{group}/seed_{seed}", environment)
    print(pd.DataFrame(rows).T.to_string(float_format="{:.1%}".format))
