"""The copy of an agent that a repair trains."""

import copy
import math
from collections.abc import Callable, Iterator

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Categorical, Normal, kl_divergence

from hprofile.arrays import Arrays, batch_size, take
from hprofile.errors import HProfileError
from hprofile.policies import copies
from hprofile.policies.agent import Agent, as_tensors
from hprofile.policies.distributions import as_logits
from hprofile.policies.interface import Interface
from hprofile.policies.networks import Constant
from hprofile.policies.policy import NO_RETURNS
from hprofile.policies.whole import first_tensor

BEST_ACTION_SHARE = 0.8  # how often an exploring agent takes its best discrete action at first
NOISE = 0.15  # the σ of a continuous action while exploring, as a part of its range
BATCH_SIZE = 128
LARGEST_GRADIENT = 0.5  # its norm


def check_repairable(agent: Agent, action_space: gym.Space) -> None:
    """Refuse the agents that the losses here would train wrongly."""
    faults = {
        "has memory": agent.memory is not None,
        "uses action masks": agent.masked,
        "has MultiBinary actions": isinstance(action_space, gym.spaces.MultiBinary),
        "has no weights": not policy_weights(agent),
    }
    for fault, applies in faults.items():
        if applies:
            raise HProfileError(f"repair cannot train an agent that {fault}. Train it on under hprofile.Ablate.")


def policy_weights(agent: Agent) -> dict[str, nn.Parameter]:
    """Return the weights between an agent's input and its outputs, which are all that a repair may change."""
    named = nn.ModuleDict({"features": agent.features, "head": agent.head}).named_parameters()
    return {name: weights for name, weights in named if not copies.is_noise_scale(name)}


class _ExploringHead(nn.Module):
    """A head whose outputs are logits to sample from, whether it gave logits, probabilities or Q-values."""

    def __init__(self, head: nn.Module) -> None:
        super().__init__()
        self.head = head
        self.gives_probabilities = False
        self.temperature = 1.0

    def forward(self, hidden: Tensor) -> Tensor:
        outputs = first_tensor(self.head(hidden))
        return (outputs.clamp(min=1e-30).log() if self.gives_probabilities else outputs) / self.temperature


class Student:
    """An agent's copy with weights of its own, and a way to explore that does not depend on how the agent acts.

    Args:
        agent: The original, which is only read.
        interface: The environment's.
        observations: A batch from the original's own episodes.
        learning_rate: Adam's.

    Attributes:
        explorer: The copy as it plays in training. It follows the updates.
    """

    def __init__(self, agent: Agent, interface: Interface, observations: Arrays, learning_rate: float) -> None:
        self._original = agent
        self.explorer = agent.with_action_space(interface.action_space).for_dataset(interface, observations)
        self._weights = list(policy_weights(self.explorer).values())
        is_free = [weights.requires_grad for weights in policy_weights(agent).values()]
        for weights, free in zip(self._weights, is_free, strict=True):
            weights.data = weights.data.clone()  # a frozen copy shares its memory with the original
            weights.requires_grad_(free or not any(is_free))  # a layer that the user has frozen stays so
        self._optimizer = torch.optim.Adam([one for one in self._weights if one.requires_grad], learning_rate)
        self._learning_rate = learning_rate
        if self.explorer.is_continuous:
            self._sigma = NOISE * torch.where(self._range() < 1e9, self._range(), 2).clamp(min=1e-6)
            self.explorer.log_std = Constant(nn.Parameter(self._sigma.log(), requires_grad=False))
        else:
            self._soften(observations)
        self.explorer.act = "sample"

    def teacher(self) -> "Student":
        """Return a copy that keeps the weights as they are now."""
        return copy.deepcopy(self, {id(self._original): self._original})

    def as_agent(self) -> Agent:
        """Return an agent with these weights, which acts as the original does."""
        agent = self._original.frozen()
        for weights, trained in zip(policy_weights(agent).values(), self._weights, strict=True):
            weights.data = trained.detach().clone()
        agent.training_returns = NO_RETURNS  # those were the original's
        return agent

    # Its policy, with gradients

    def forward(self, observations: Arrays) -> tuple[Tensor, Tensor]:
        """Return the last hidden activations, and the logits or the mean actions."""
        hidden = first_tensor(self.explorer.features(self.explorer.prepare(as_tensors(observations))))
        return hidden.flatten(1), first_tensor(self.explorer.head(hidden))

    @torch.no_grad()
    def forward_all(self, observations: Arrays) -> tuple[Tensor, Tensor]:
        """Return `forward` of any number of observations, without gradients."""
        starts = range(0, batch_size(observations), BATCH_SIZE)
        parts = [self.forward(take(observations, slice(start, start + BATCH_SIZE))) for start in starts]
        return torch.cat([hidden for hidden, _ in parts]), torch.cat([outputs for _, outputs in parts])

    def log_probability(self, outputs: Tensor, actions: Tensor) -> Tensor:
        """Return that of each action, as the environment received it."""
        actions = actions.reshape(len(actions), -1)
        if self.explorer.is_continuous:
            return self._log_density(outputs, actions.float())
        first = torch.as_tensor(self.explorer.first_action).flatten()
        chosen = zip(self._choices(outputs), (actions - first).T, strict=True)
        return torch.stack([choice.log_prob(index) for choice, index in chosen]).sum(0)

    def divergence(self, targets: Tensor, outputs: Tensor) -> Tensor:
        """Return the KL divergence of the policy with these outputs from that with the targets, for each row."""
        if self.explorer.is_continuous:
            return kl_divergence(Normal(targets, self._sigma), Normal(outputs, self._sigma)).sum(1)
        pairs = zip(self._choices(targets), self._choices(outputs), strict=True)
        return torch.stack([kl_divergence(*pair) for pair in pairs]).sum(0)

    # Training

    def anneal(self, part_left: float) -> None:
        """Lower the learning rate in step with what is left of the training, so that the last updates add no noise."""
        self._optimizer.param_groups[0]["lr"] = self._learning_rate * part_left

    def update(self, loss: Callable[[np.ndarray], Tensor], samples: int, epochs: int, rng: np.random.Generator) -> None:
        """Descend a loss, which takes the rows of a minibatch."""
        for rows in _minibatches(samples, epochs, rng):
            with torch.enable_grad():
                value = loss(rows)
            if not value.requires_grad:
                raise HProfileError("no gradient reaches the agent's weights. Look for no_grad or detach in it.")
            if not value.isfinite():
                raise HProfileError("the repair diverged: its loss is no number. Lower the learning_rate.")
            self._optimizer.zero_grad()
            value.backward()
            nn.utils.clip_grad_norm_(self._weights, LARGEST_GRADIENT)
            self._optimizer.step()

    # Discrete actions

    def _soften(self, observations: Arrays) -> None:
        """Choose the temperature. An agent that is sure of its shortcut would never try anything else."""
        is_linear = copies.ends_in_linear(self.explorer.head)
        head = self.explorer.head = _ExploringHead(self.explorer.head)
        outputs = self.forward_all(observations)[1].numpy()
        head.gives_probabilities = not is_linear and bool((as_logits(outputs) != outputs).any(axis=1).all())
        logits = self.forward_all(observations)[1]
        # Q-values have no scale of their own, and a sampling policy is never made sharper.
        for temperature in np.geomspace(1e-4 if self.explorer.act == "greedy" else 1, 1e4, 81):
            head.temperature = float(temperature)
            best = [choice.probs.max(dim=1).values.mean() for choice in self._choices(logits / head.temperature)]
            if torch.stack(best).mean() <= BEST_ACTION_SHARE:
                break

    def _choices(self, logits: Tensor) -> list[Categorical]:
        blocks = self.explorer.action_slices(logits.shape[1])
        return [Categorical(logits=logits[:, block], validate_args=False) for block in blocks]

    # Continuous actions

    def _bounds(self) -> tuple[Tensor, Tensor]:
        space = self.explorer.action_space
        assert isinstance(space, gym.spaces.Box)
        return torch.tensor(space.low).flatten().float(), torch.tensor(space.high).flatten().float()

    def _range(self) -> Tensor:
        """Return the width of each action's range, in the units of the outputs."""
        low, high = self._bounds()
        return high - low if self.explorer.bound == "clip" else torch.full_like(low, 2)

    def _log_density(self, means: Tensor, actions: Tensor) -> Tensor:
        """An action on a bound stands for every draw beyond it (Fujita and Maeda 2018)."""
        low, high = self._bounds()
        drawn = actions if self.explorer.bound == "clip" else 2 * (actions - low) / (high - low) - 1
        if self.explorer.bound == "tanh":
            drawn = drawn.clamp(-1 + 1e-7, 1 - 1e-7).atanh()
        z = (drawn - means) / self._sigma
        beyond = torch.special.log_ndtr(torch.where(actions <= low, z, -z))
        return torch.where((actions <= low) | (actions >= high), beyond, -(z**2) / 2).sum(1)


def _minibatches(samples: int, epochs: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    for _ in range(epochs):
        yield from np.array_split(rng.permutation(samples), math.ceil(samples / BATCH_SIZE))
