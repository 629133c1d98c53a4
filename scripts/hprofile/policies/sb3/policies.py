"""A live Stable-Baselines3 model, seen as an `Agent`."""

import copy
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.torch_layers import MlpExtractor
from torch import nn

from hprofile.arrays import map_inputs, stacked
from hprofile.errors import HProfileError
from hprofile.policies.agent import Agent
from hprofile.policies.copies import uncompiled
from hprofile.policies.networks import MeanOverQuantiles
from hprofile.policies.sb3 import spaces
from hprofile.policies.sb3.exploration import log_std_of
from hprofile.policies.sb3.extractor import Extractor
from hprofile.policies.sb3.inputs import Inputs, Normalization, normalization_of
from hprofile.policies.sb3.zips import chain, deterministic_head

_WRAP = "Wrap its modules in hprofile.Agent(features, head)."


class OpaquePolicyError(HProfileError):
    """The error that a policy is more than SB3's usual layers in a row."""


class _Actor(nn.Module):
    """The actor's side of a user's own `mlp_extractor`."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.network.forward_actor(x)


def as_agent(model: BaseAlgorithm) -> Agent:
    """View a live model as an `Agent`, with the statistics of its VecNormalize if it has one."""
    return policy_as_agent(model.policy, normalization_of(model.get_vec_normalize_env()))


def policy_as_agent(policy: Any, normalization: Normalization | None) -> Agent:
    """Split the policy's own modules at the last hidden activation before the action outputs."""
    policy = uncompiled(policy)
    try:
        (extractor, *hidden), arguments = _split(policy)
    except (AttributeError, TypeError) as error:
        layers = ", ".join(f"{name} ({type(module).__name__})" for name, module in policy.named_children())
        raise OpaquePolicyError(f"cannot read a {type(policy).__name__}, with the layers {layers}. {_WRAP}") from error
    if not isinstance(extractor, nn.Module) or not isinstance(arguments["head"], nn.Module):
        raise OpaquePolicyError(f"a {type(policy).__name__} is not made of torch modules. {_WRAP}")
    inputs = spaces.of_gymnasium(policy.observation_space)
    arguments["action_space"] = policy.action_space
    arguments["masked"] = "maskable" in str(type(getattr(policy, "action_dist", None))).lower()
    if hasattr(policy, "lstm_actor"):
        arguments |= {"memory": policy.lstm_actor, "head": chain(*hidden, arguments["head"]), "value": None}
        hidden = []
    if isinstance(extractor, Extractor) and not normalization:  # ours, which a checkpoint rebuilds
        return Agent(chain(extractor.layers, *hidden), **arguments).trained_by_sb3(is_ours=True)
    agent = Agent(chain(extractor, *hidden), preprocess=Inputs(inputs, policy.normalize_images), **arguments)
    if not type(policy).__module__.startswith(("stable_baselines3.", "sb3_contrib.")) and agent.memory is None:
        _verify(agent, policy)
    agent.preprocess = Inputs(inputs, policy.normalize_images, normalization)
    return agent.trained_by_sb3()


def _split(policy: Any) -> tuple[list[nn.Module], dict[str, Any]]:
    """Return the modules up to F_c, and the Agent's other arguments."""
    if hasattr(policy, "mlp_extractor"):
        middle, value = uncompiled(policy.mlp_extractor), None
        hidden = list(uncompiled(middle.policy_net)) if type(middle) is MlpExtractor else [_Actor(middle)]
        if policy.share_features_extractor and not hidden and policy.value_net is not None:
            value = chain(*uncompiled(middle.value_net), policy.value_net)
        arguments = {"head": policy.action_net, "value": value, "bound": "tanh" if policy.squash_output else "clip"}
        return [policy.pi_features_extractor, *hidden], arguments | {"log_std": _log_std(policy)}
    if hasattr(policy, "q_net"):
        *hidden, last = uncompiled(policy.q_net.q_net)
        return [policy.q_net.features_extractor, *hidden], {"head": last, "act": "greedy"}
    if hasattr(policy, "quantile_net"):
        *hidden, last = uncompiled(policy.quantile_net.quantile_net)
        head = MeanOverQuantiles(last, policy.n_quantiles)
        return [policy.quantile_net.features_extractor, *hidden], {"head": head, "act": "greedy"}
    if hasattr(policy, "action_net"):  # ARS
        hidden, arguments = deterministic_head(list(uncompiled(policy.action_net)))
        return [policy.features_extractor, *hidden], arguments
    actor = policy.actor
    if hasattr(actor, "latent_pi"):
        arguments = {"head": actor.mu, "bound": "tanh", "log_std": _log_std(actor)}
        return [actor.features_extractor, *uncompiled(actor.latent_pi)], arguments
    *hidden, last, tanh = uncompiled(actor.mu)
    return [actor.features_extractor, *hidden], {"head": chain(last, tanh), "act": "greedy", "bound": "scale"}


def _log_std(actor: Any) -> nn.Module | None:
    return log_std_of(getattr(actor, "log_std", None), getattr(actor.action_dist, "use_expln", False))


def _verify(agent: Agent, policy: Any) -> None:
    """Refuse a user's policy class that computes something other than its modules in a row."""
    space = copy.deepcopy(policy.observation_space)
    space.seed(0)
    observations = stacked([space.sample() for _ in range(4)])
    found = torch.from_numpy(agent.forward(observations)[0])
    x = map_inputs(lambda array: torch.as_tensor(array, device=policy.device), observations)
    with torch.no_grad(), agent.eval_mode():
        if hasattr(policy, "mlp_extractor"):
            own = policy.get_distribution(x).distribution
            sets: list[Any] = own if isinstance(own, list) else [own]  # MultiDiscrete actions have one each
            expected = torch.cat([one.logits if hasattr(one, "logits") else one.mean for one in sets], dim=1)
            if isinstance(sets[0], torch.distributions.Categorical):
                pieces = found.split([one.logits.shape[1] for one in sets], dim=1)
                found = torch.cat([piece.log_softmax(1) for piece in pieces], dim=1)
        elif hasattr(policy, "action_net"):
            expected = policy.action_net(policy.extract_features(x, policy.features_extractor))
        elif hasattr(policy, "actor"):
            expected = policy.actor.get_action_dist_params(x)[0] if agent.bound == "tanh" else policy.actor(x)
        else:
            expected = policy.q_net(x) if hasattr(policy, "q_net") else policy.quantile_net(x).mean(1)
    if found.shape != expected.shape or not np.allclose(found, expected.cpu(), 1e-3, 1e-5):
        raise OpaquePolicyError(f"{type(policy).__name__} does more than run SB3's usual layers in a row. {_WRAP}")
