"""A policy, split at its last hidden layer, F_c."""

import copy
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from operator import itemgetter
from typing import Any, Self, cast

import gymnasium as gym
import numpy as np
import torch
from torch import nn

from hprofile.arrays import Observation, as_dict, batch_size, from_dict, map_inputs
from hprofile.datasets import channel_last
from hprofile.errors import HProfileError, HProfileWarning, unknown
from hprofile.policies import acting, copies, recurrence
from hprofile.policies.digest import digest
from hprofile.policies.distributions import ActionDistribution, Categorical, Gaussian, as_logits
from hprofile.policies.memory import check_for_memory, check_for_mixing, has_memory, recurrent_layers
from hprofile.policies.networks import Constant
from hprofile.policies.policy import Policy
from hprofile.policies.recurrence import STATE
from hprofile.policies.scale import check_for_second_division
from hprofile.policies.whole import AfterLayer, UpToLayer

# The packages whose layers hold no state.
_STATELESS = (
    "hprofile.",
    *(f"torch.nn.modules.{name}" for name in ("linear", "conv", "activation", "flatten", "container")),
)


def as_input(observations: Any) -> Any:
    """Turn a batch of observations into new float tensors. uint8 images are divided by 255, and nothing else is."""

    def convert(array: Any) -> torch.Tensor:
        tensor = array if isinstance(array, torch.Tensor) else torch.from_numpy(np.require(array, None, ["C", "W"]))
        if tensor.ndim == 4 and tensor.dtype == torch.uint8:
            return tensor.float().div_(255)
        return tensor.to(torch.float32, copy=True)  # a network may work in place

    return map_inputs(convert, observations)


def _changed(x: Any, names: Sequence[Any], change: Callable[[torch.Tensor], torch.Tensor]) -> Any:
    """Apply a change to the inputs that have those names."""
    inputs = as_dict(x)
    return from_dict(inputs | {name: change(inputs[name]) for name in names})


class Agent:
    """A policy as `head(features(preprocess(x)))`, where x is a float tensor or a dict of them.

    Vectors in x are (n, features), and images are (n, channels, y, x), however they were given. The modules are never
    changed, and their current weights are used at each call.

    Args:
        features: Takes the input to F_c, the last hidden activation, which is (n, units).
        head: Takes F_c to logits, probabilities, Q-values or action means, which are (n, actions).
        value: Takes F_c to the state's value, for methods that explain the critic.
        preprocess: Torch operations that are applied to x before `features`, after uint8 images are divided by 255.
            Normalisation belongs here, so that gradients are taken with respect to what the network receives.
        act: "sample" from the softmax of the outputs, or "greedy" with ε = 0.01. With continuous actions, to
            sample is to add Gaussian noise to the outputs, and a greedy agent adds none.
        log_std: Takes F_c to the logarithm of that noise's σ, or is a tensor of fixed ones. Without it there is none.
        bound: How a continuous action comes within the environment's bounds: "clip" it; "scale" it to them
            from ±1; or take its "tanh" and scale that.
        action_space: The Gymnasium space of its actions. Methods that explain an action need it only where neither
            `log_std` nor the dataset tells that the outputs are not one choice among discrete actions.
        memory: An LSTM, GRU, LSTMCell or GRUCell. The policy is then `head(memory(features(x)))`, with a state that is
            zero at the start of an episode. F_c is its output, or the last hidden layer of a `Sequential` head.
        masked: Whether it chooses only among the actions that its environment's `action_masks()` allows.

    Raises:
        HProfileError: If a part is no `torch.nn.Module`, or `act` or `bound` is none of the above.

    Example:
        >>> import numpy as np
        >>> from torch import nn
        >>> import hprofile
        >>> agent = hprofile.Agent(nn.Sequential(nn.Linear(4, 16), nn.Tanh()), nn.Linear(16, 2))
        >>> agent.outputs(np.zeros((5, 4))).shape
        (5, 2)
    """

    def __init__(
        self,
        features: nn.Module,
        head: nn.Module,
        value: nn.Module | None = None,
        preprocess: Callable[[Any], Any] | None = None,
        act: str = "sample",
        log_std: nn.Module | torch.Tensor | None = None,
        bound: str = "clip",
        action_space: gym.Space | None = None,
        memory: nn.Module | None = None,
        masked: bool = False,
    ) -> None:
        if memory is not None:
            recurrence.check_memory(memory)
        self.memory, self.masked = memory, masked
        self.features, self.head, self.value, self.preprocess, self.act = features, head, value, preprocess, act
        if isinstance(log_std, torch.Tensor):
            log_std = Constant(nn.Parameter(log_std.detach()))
        self.log_std, self.bound, self.action_space = log_std, bound, action_space
        self._epsilon = acting.EPSILON
        self._channel_last: Sequence[Any] = ()  # the inputs that the network turned out to take in that layout
        self._codes: Sequence[Any] = ()  # the inputs whose division by 255 has to be undone
        self._knows_its_scale = False  # whether it was loaded with all that it needs to scale bytes as in training
        self._ignores_start = False  # whether its discrete actions were sent as 0, 1, 2, whatever the space's first is
        optional = {name: module for name, module in (("value", value), ("log_std", log_std)) if module is not None}
        for name, module in {"features": features, "head": head, **optional}.items():
            if not isinstance(module, nn.Module):
                raise HProfileError(f"an Agent's {name} must be a torch.nn.Module, not {type(module).__name__}.")
        if act not in ("sample", "greedy"):
            raise HProfileError(unknown("act", act, ["sample", "greedy"]))
        if bound not in ("clip", "scale", "tanh"):
            raise HProfileError(unknown("bound", bound, ["clip", "scale", "tanh"]))

    @classmethod
    def from_module(cls, network: nn.Module, hidden: str, **options: Any) -> Self:
        """Make an agent of one whole network, whose `forward` gives the outputs, or a tuple that starts with them.

        Args:
            network: The module. It is never changed.
            hidden: The name of the submodule whose output is F_c, such as "trunk.fc".
            **options: The other arguments of `Agent`, such as `act` or `preprocess`.

        Raises:
            HProfileError: If the network has no such submodule.
        """
        if not isinstance(network, nn.Module):
            raise HProfileError(f"the network must be a torch.nn.Module, not {type(network).__name__}.")
        features = UpToLayer(copies.uncompiled(network), hidden)
        return cls(features, AfterLayer(features), **options)

    def modules(self) -> nn.ModuleDict:
        """Give those of its parts that are modules, by their names."""
        named = {name: getattr(self, name) for name in ("features", "memory", "head", "value", "preprocess", "log_std")}
        return nn.ModuleDict({name: module for name, module in named.items() if isinstance(module, nn.Module)})

    def _with(self, **attributes: Any) -> Self:
        agent = copy.copy(self)
        vars(agent).update(attributes)
        return agent

    def frozen(self) -> Self:
        """Give a copy to analyse: float32 on the CPU, uncompiled, in evaluation mode and with no weight gradients.

        A softmax at the end of its head is left out. The copy can share its weights' memory with the original, so
        replace them and never write into them.
        """
        modules = dict(copies.for_analysis(self.modules()).items())
        return self._with(**modules | {"head": copies.without_softmax(modules["head"])})

    def acting(self, act: str | None) -> Self:
        """Give the agent that always takes its best action ("greedy"), that samples ("sample"), or that is as it is."""
        return self if act is None else self._with(act=act, _epsilon=0.0)

    def trained_by_sb3(self, ignores_start: bool = True) -> Self:
        """Mark an agent whose loader has seen to the scale of its bytes. SB3 also ignores a discrete space's start."""
        return self._with(_knows_its_scale=True, _ignores_start=ignores_start)

    def given_codes(self, names: Sequence[str]) -> Self:
        """Give the agent for observations in which these uint8 inputs hold symbols. A lone input is called ""."""
        if not names or self._knows_its_scale:
            return self
        if self.preprocess is None:
            return self._with(_codes=[name or None for name in names])
        message = (
            "the observations are uint8 codes that do not reach 255. `preprocess` gets them divided by 255 all the"
            " same, so it has to multiply them back if the network was trained on the codes themselves."
        )
        warnings.warn(message, HProfileWarning, stacklevel=2)
        return self

    def given_channel_last(self, observations: Any, names: Sequence[Any]) -> Self:
        """Give the agent for channel-first observations, of which the user gave these inputs channel-last.

        The network may have been written for the user's layout, so both are tried.
        """
        if not names:
            return self
        fitting, sample = [], map_inputs(lambda part: part[:1], observations)
        for agent in (self, self._with(_channel_last=names)):
            with suppress(HProfileError):
                fitting.append((agent, agent.policy(sample)[0]))
        if len(fitting) == 2 and not np.allclose(fitting[0][1], fitting[1][1], 1e-4, 1e-6):
            message = (
                "the network runs on these images with their channels first or last, and is given them first. To"
                " settle it, pass (n, channels, y, x) images; if the network was trained on (n, y, x, channels),"
                " also give the Agent preprocess=lambda x: x.permute(0, 2, 3, 1)."
            )
            warnings.warn(message, HProfileWarning, stacklevel=3)
        return fitting[0][0] if fitting else self

    def given_actions(self, space: gym.Space | None) -> Self:
        """Give the agent for an environment with these actions, if they are known."""
        return self if space is None else self._with(action_space=space)

    @property
    def is_continuous(self) -> bool:
        """Whether its outputs are the means of continuous actions."""
        if self.action_space is None:
            return self.log_std is not None or self.bound != "clip"
        return isinstance(self.action_space, gym.spaces.Box)

    def unrolled(self) -> Self:
        """Give an agent with memory as one without, which takes the inputs that `recurrence.Unrolled` describes."""
        assert self.memory is not None
        hidden, head = recurrence.split_head(self.head)
        features = nn.Sequential(recurrence.Unrolled(self.features, self.memory, self.prepare), hidden)
        return self._on_its_own(features, head)._with(value=self.value if isinstance(hidden, nn.Identity) else None)

    def _on_its_own(self, features: nn.Module, head: nn.Module) -> Self:
        return self._with(features=features, head=head, memory=None, preprocess=None, _codes=(), _channel_last=())

    def at_state(self, state: np.ndarray) -> Self:
        """Return an agent without memory, which takes one step of the memory from this 1-D state in every row."""
        assert self.memory is not None
        hidden, head = recurrence.split_head(self.head)
        features = nn.Sequential(self.features, recurrence.StepFrom(self.memory, state), hidden)
        value = self.value if isinstance(hidden, nn.Identity) else None
        return self._with(features=features, head=head, value=value, memory=None)

    def check_for_memory(self, observations: Any) -> None:
        """Refuse an agent with a hidden state that it has not declared, and warn of one that mixes its samples."""
        if self.memory is not None or all(
            type(module).__module__.startswith(_STATELESS) for module in self.modules().modules()
        ):
            return
        sample, trial = map_inputs(lambda part: part[:1], observations), self.frozen()  # whose state may change
        if check_for_memory(trial.modules(), lambda: trial.policy(sample)[0]):
            check_for_second_division(trial.modules(), sample, lambda: trial.policy(sample)[0])
            check_for_mixing(lambda count: trial.policy(map_inputs(lambda part: part[:count], observations))[0])

    def preferred(self, outputs: torch.Tensor) -> list[torch.Tensor]:
        """Give a mask on the (n, actions) outputs for each dimension of the action, which picks what decides it."""
        return [acting.best_in(outputs, block) for block in self.dimensions(outputs.shape[1])]

    def dimensions(self, outputs: int) -> list[slice]:
        """Give which of so many outputs belong to each dimension of the action."""
        return acting.dimensions(outputs, self.action_space, self.is_continuous)

    def prepare(self, x: Any) -> Any:
        """Give what `features` receives. It has the input's type, though normalisation statistics are often float64."""
        like = next(iter(as_dict(x).values()))
        x = _changed(x, self._codes, lambda part: part * 255)
        x = _changed(x, self._channel_last, lambda part: part.movedim(1, 3))
        if self.preprocess is None:
            return x
        with copies.AllOn(like.device):
            return map_inputs(lambda part: part.to(like.device, like.dtype), self.preprocess(x))

    def outputs(self, observations: Any, channels: str | None = None) -> np.ndarray:
        """Give the head's outputs, (n, actions), for n observations. `channels` is as for a `LabeledDataset`.

        An agent with memory takes them as the consecutive steps of one episode.
        """
        x = as_input(observations)
        names = channel_last(x, channels)
        x = _changed(x, names, lambda part: part.movedim(3, 1).contiguous())
        return self.given_channel_last(x, names).policy(x)[0]

    def policy(self, observations: Any) -> tuple[np.ndarray, np.ndarray]:
        """Give the outputs for channel-first observations, and the σ of the noise that a continuous action gets."""
        if self.memory is None:
            outputs, sigma, _ = self._forward(observations)
            return outputs, np.broadcast_to(sigma, outputs.shape)
        agent, state, steps = self.frozen(), np.zeros((1, recurrence.state_size(self.memory))), []
        for time in range(batch_size(observations)):
            outputs, sigma, state = agent._forward(map_inputs(itemgetter([time]), observations), state)  # type: ignore[assignment]
            steps.append((outputs[0], np.broadcast_to(sigma, outputs.shape)[0]))
        return np.array([step[0] for step in steps]), np.array([step[1] for step in steps])

    def _forward(
        self, observations: Any, state: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """Return the outputs, the σ of a continuous action's noise, and the memory's next state."""
        weights = next(self.modules().parameters(), torch.zeros(0))
        x = map_inputs(lambda part: part.to(weights), as_input(observations))
        with torch.no_grad(), self.evaluating(), self._explaining_errors(x):
            hidden, head = self.features(self.prepare(x)), self.head
            if self.memory is not None:
                output, after = recurrence.step(self.memory, hidden.flatten(1), torch.tensor(state).to(weights))
                layers, head = recurrence.split_head(head)
                hidden, state = layers(output), after.float().cpu().numpy()
            outputs = head(hidden)
            sigma = self.log_std(hidden).exp() if self.log_std and self.act == "sample" else torch.zeros(1)
        samples = batch_size(x)
        if not isinstance(outputs, torch.Tensor) or outputs.ndim != 2 or len(outputs) != samples:
            got = tuple(outputs.shape) if isinstance(outputs, torch.Tensor) else type(outputs).__name__
            raise HProfileError(f"the agent's head must return a ({samples}, actions) tensor, not {got}.")
        return outputs.float().cpu().numpy(), sigma.float().cpu().numpy(), state

    @contextmanager
    def _explaining_errors(self, x: Any) -> Iterator[None]:
        try:
            yield
        except (RuntimeError, LookupError, TypeError, ValueError, AttributeError) as error:
            for name in recurrent_layers(self.modules()) if self.memory is None and STATE not in as_dict(x) else ():
                raise HProfileError(has_memory(name)) from error
            shapes = map_inputs(lambda part: tuple(part.shape), x)
            raise HProfileError(f"the agent cannot take observations of shape {shapes}: {error}") from error

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        """Put its modules in evaluation mode for the block, and then back as each one was."""
        training = [module for module in self.modules().modules() if module.training]
        for module in training:
            module.training = False
        try:
            yield
        finally:
            for module in training:
                module.training = True

    @property
    def initial_state(self) -> np.ndarray | None:
        """The 1-D state of its memory at the start of an episode, or None if it has no memory."""
        return None if self.memory is None else np.zeros(recurrence.state_size(self.memory), np.float32)

    def distribution(
        self, observations: Observation, state: np.ndarray | None = None, action_mask: np.ndarray | None = None
    ) -> tuple[ActionDistribution, np.ndarray | None]:
        """Return the distribution over actions for a batch of channel-first observations, and the next states."""
        outputs, sigma, state = self._forward(observations, state)
        if self.is_continuous:
            return Gaussian(outputs, sigma, cast(gym.spaces.Box | None, self.action_space), self.bound), state
        logits = outputs if copies.ends_in_linear(self.head) else as_logits(outputs)
        epsilon = self._epsilon if self.act == "greedy" else None
        return Categorical(logits, self.action_space, action_mask, epsilon, self._ignores_start), state

    def for_env(self, action_space: gym.Space, observations: Observation, unscaled: Sequence[str] = ()) -> Policy:
        """Return a frozen copy that is ready to play, having checked it on a few of the environment's observations."""
        agent = self.frozen().given_codes(unscaled).given_actions(action_space)
        agent.check_for_memory(observations)
        width, size = agent.policy(observations)[0].shape[1], gym.spaces.flatdim(action_space)
        if width != size:
            raise HProfileError(f"the agent has {width} outputs, but the game has {size} actions.")
        return agent

    def digest(self) -> str:
        """Return a hash of its weights, its structure and its way of acting, which is the same in every process."""
        return digest(self.frozen())
