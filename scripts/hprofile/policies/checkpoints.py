"""A checkpoint: the `Agent` view's weights, and JSON that says how to rebuild it. It loads without SB3."""

import torch
from torch import nn

from hprofile.config.training import Training
from hprofile.errors import HProfileError
from hprofile.policies import networks
from hprofile.policies.agent import Agent
from hprofile.registry import NETWORKS
from hprofile.storage.files import PathLike
from hprofile.storage.tensors import read_tensors, write_tensors


def save_checkpoint(path: PathLike, agent: Agent, training: Training, step: int, shape: networks.Shape) -> None:
    """Write an agent that hprofile has trained. `shape` is that of one observation."""
    tensors = agent.modules().state_dict()
    if isinstance(agent.head, networks.MeanOverQuantiles):
        tensors = {name: weights for name, weights in tensors.items() if not name.startswith("head.")}
        tensors |= {f"head.{name}": weights for name, weights in agent.head.merged().items()}
    arrays = {name: weights.cpu().numpy() for name, weights in tensors.items()}
    network = training.algorithm.model_dump(include={"network", "input_gain"})
    write_tensors(path, "checkpoint", training.plain(), arrays, step=step, shape=shape, act=agent.act, **network)


def load_checkpoint(path: PathLike, own_network: str | None = None) -> Agent:
    """Load a checkpoint. A file must not be able to name code to run, so a user's network is named by the caller."""
    arrays, content = read_tensors(path, "checkpoint")
    if content["network"] not in (*NETWORKS.entries, own_network):
        raise HProfileError(
            f"{path} holds the network {content['network']!r}, which this hprofile lacks. If it is your own, and you"
            " trust the file, use load_agent(path, allow_pickle=True) or --allow-pickle, which import it."
        )
    # On the meta device there are no initial weights to draw. A user's network may hold tensors that are not saved.
    with torch.random.fork_rng(devices=[]), torch.device("meta" if content["network"] in NETWORKS.entries else "cpu"):
        features = networks.build(content["network"], content["shape"], content["input_gain"])
        linear = {
            name: nn.Linear(arrays[f"{name}.weight"].shape[1], len(arrays[f"{name}.weight"]))
            for name in ("head", "head.0", "value")
            if f"{name}.weight" in arrays
        }
        head = linear["head"] if "head" in linear else nn.Sequential(linear["head.0"], nn.Tanh())
        noise = arrays.get("log_std.values")
        log_std = None if noise is None else networks.Constant(nn.Parameter(torch.empty(noise.shape)))
    agent = Agent(features, head, linear.get("value"), act=content["act"], log_std=log_std)
    weights = {name: torch.from_numpy(array) for name, array in arrays.items()}
    halves = {name: tensor.float() for name, tensor in weights.items() if tensor.dtype == torch.float16}  # if shipped
    agent.modules().load_state_dict(weights | halves, assign=True)
    # A run's settings have `first_action` only if its actions were shifted for SB3.
    ignores_start = "first_action" not in content["settings"]["environment"].get("found", {})
    return agent.trained_by_sb3(ignores_start, is_ours=True)
