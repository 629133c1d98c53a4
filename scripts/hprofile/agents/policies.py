"""A live Stable-Baselines3 model, seen as an `Agent`."""

import gymnasium as gym
from sb3_contrib import QRDQN
from stable_baselines3 import DQN
from stable_baselines3.common import torch_layers
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import ActorCriticPolicy
from torch import nn

from hprofile.agents import networks
from hprofile.agents.agent import Agent
from hprofile.agents.sb3 import Extractor
from hprofile.arrays import parts
from hprofile.errors import HProfileError


def as_agent(model: BaseAlgorithm) -> Agent:
    """The model's own modules, split at the last hidden activation before the action outputs."""
    policy, space = model.policy, model.observation_space
    unsupported = f"cannot read this {type(model).__name__} model, as it {{}}. Wrap its modules in hprofile.Agent."
    if model.get_vec_normalize_env() is not None:
        raise HProfileError(unsupported.format("normalises its observations (pass that as preprocess=)"))
    if not isinstance(model.action_space, gym.spaces.Discrete | gym.spaces.Box):
        raise HProfileError(unsupported.format("has neither Discrete nor Box actions"))
    for part in parts(space.spaces if isinstance(space, gym.spaces.Dict) else space).values():
        if not isinstance(part, gym.spaces.Box):
            raise HProfileError(unsupported.format("has an input that is no Box"))
        scaled = policy.normalize_images and torch_layers.is_image_space(part)
        if (len(part.shape) == 3 and part.dtype == "uint8") != scaled:
            raise HProfileError(unsupported.format("does not divide its uint8 images by 255"))
    if isinstance(model, DQN):
        *hidden, head = model.q_net.q_net
        return Agent(_chain(model.q_net.features_extractor, *hidden), head, act="greedy")
    if isinstance(model, QRDQN):
        *hidden, last = model.quantile_net.quantile_net
        head = networks.MeanOverQuantiles(last, model.n_quantiles)
        return Agent(_chain(model.quantile_net.features_extractor, *hidden), head, act="greedy")
    if not isinstance(policy, ActorCriticPolicy) or hasattr(policy, "lstm_actor"):
        raise HProfileError(unsupported.format("is not a feed-forward actor-critic or Q-network"))
    actor, critic = policy.mlp_extractor.policy_net, policy.mlp_extractor.value_net
    value = policy.value_net if policy.share_features_extractor and not len(actor) + len(critic) else None
    log_std = networks.Constant(policy.log_std) if isinstance(model.action_space, gym.spaces.Box) else None
    return Agent(_chain(policy.pi_features_extractor, *actor), policy.action_net, value, log_std=log_std)


def _chain(extractor: nn.Module, *hidden: nn.Module) -> nn.Module:
    if isinstance(extractor, Extractor):
        extractor = extractor.layers
    return nn.Sequential(extractor, *hidden) if hidden else extractor
