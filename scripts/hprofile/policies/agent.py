"""A torch policy, split at its last hidden layer, F_c."""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any, Self, cast

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor, nn

from hprofile.arrays import (
    Arrays,
    NamedInputs,
    Observation,
    as_dict,
    as_floats,
    batch_size,
    from_dict,
    map_inputs,
    map_values,
    take,
)
from hprofile.datasets import channel_last
from hprofile.errors import HProfileError, unknown
from hprofile.policies import action_spaces, checks, copies, recurrence
from hprofile.policies.digest import digest
from hprofile.policies.distributions import EPSILON, ActionDistribution, Categorical, Gaussian, as_logits
from hprofile.policies.functions import FunctionAgent
from hprofile.policies.interface import Interface
from hprofile.policies.invariance import RowInvariance, align_linear_layers
from hprofile.policies.networks import Constant
from hprofile.policies.policy import NO_RETURNS
from hprofile.policies.sb3.inputs import Inputs
from hprofile.policies.whole import AfterLayer, UpToLayer, first_tensor

Tensors = NamedInputs[Tensor]
NetworkInput = Tensor | Tensors  # what a user's modules take: one tensor, or a dict of them


def as_tensors(observations: Observation | NetworkInput) -> Tensors:
    """Turn a batch into new float tensors, which a network may write into. uint8 images are divided by 255."""

    def convert(batch: np.ndarray | Tensor) -> Tensor:
        if not isinstance(batch, Tensor):
            return torch.from_numpy(as_floats(np.asarray(batch)))
        floats = batch.to(torch.float32, copy=True)
        return floats.div_(255) if batch.ndim == 4 and batch.dtype == torch.uint8 else floats

    return map_values(convert, as_dict(observations))


def as_input(observations: Observation | NetworkInput) -> Any:
    """Return `as_tensors` of a batch, as one tensor if it has one unnamed input."""
    return from_dict(as_tensors(observations))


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
        divide_by_255: Whether uint8 images are divided before `preprocess`. By default pixels are, and symbols are not.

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

    needs_padding = True
    training_returns = NO_RETURNS
    check_observations: Callable[[np.ndarray], None] | None = None  # a loader's test of some consecutive ones

    def __init__(
        self,
        features: nn.Module,
        head: nn.Module,
        value: nn.Module | None = None,
        preprocess: Callable[[Any], Any] | None = None,
        act: str = "sample",
        log_std: nn.Module | Tensor | None = None,
        bound: str = "clip",
        action_space: gym.Space | None = None,
        memory: nn.Module | None = None,
        masked: bool = False,
        divide_by_255: bool | None = None,
    ) -> None:
        if isinstance(log_std, Tensor):
            log_std = Constant(nn.Parameter(log_std.detach()))
        optional = {name: module for name, module in (("value", value), ("log_std", log_std)) if module is not None}
        for name, module in {"features": features, "head": head, **optional}.items():
            if not isinstance(module, nn.Module):
                raise HProfileError(f"an Agent's {name} must be a torch.nn.Module, not {type(module).__name__}.")
        if memory is not None:
            recurrence.check_memory(memory)
        if act not in ("sample", "greedy"):
            raise HProfileError(unknown("act", act, ["sample", "greedy"]))
        if bound not in ("clip", "scale", "tanh"):
            raise HProfileError(unknown("bound", bound, ["clip", "scale", "tanh"]))
        self.features = features
        self.head = head
        self.value = value
        self.preprocess = preprocess
        self.act = act
        self.log_std = log_std
        self.bound = bound
        self.action_space = action_space
        self.memory = memory
        self.masked = masked
        self.divide_by_255 = divide_by_255
        self._epsilon = EPSILON
        self._channel_last: Sequence[str | None] = ()  # the inputs that the network turned out to take in that layout
        self._unscaled: Sequence[str | None] = ()  # the inputs whose division by 255 has to be undone
        self._knows_its_scale = False  # whether it was loaded with all that it needs to scale bytes as in training
        self._is_ours = False  # whether hprofile trained it, and so in the environment as hprofile makes it
        self._ignores_start = False  # whether its discrete actions were sent as 0, 1, 2, whatever the space's first is
        self._play_mode: AbstractContextManager[object] | None = None  # set by `for_env`, around each forward pass

    @classmethod
    def from_module(
        cls,
        network: nn.Module,
        hidden: str,
        *,
        value: nn.Module | None = None,
        preprocess: Callable[[Any], Any] | None = None,
        act: str = "sample",
        log_std: nn.Module | Tensor | None = None,
        bound: str = "clip",
        action_space: gym.Space | None = None,
        masked: bool = False,
        divide_by_255: bool | None = None,
    ) -> Self:
        """Make an agent of one whole network, whose `forward` returns the outputs, or tuples that start with them.

        Args:
            network: The module. It is never changed.
            hidden: The name of the submodule whose output is F_c, such as "trunk.fc".
            value: As for `Agent`.
            preprocess: As for `Agent`.
            act: As for `Agent`.
            log_std: As for `Agent`.
            bound: As for `Agent`.
            action_space: As for `Agent`.
            masked: As for `Agent`.
            divide_by_255: As for `Agent`.

        Raises:
            HProfileError: If the network has no such submodule.
        """
        if not isinstance(network, nn.Module):
            raise HProfileError(f"the network must be a torch.nn.Module, not {type(network).__name__}.")
        features = UpToLayer(copies.uncompiled(network), hidden)
        acting = act, log_std, bound, action_space
        return cls(features, AfterLayer(features), value, preprocess, *acting, None, masked, divide_by_255)

    @staticmethod
    def from_function(
        function: Callable[..., Any],
        outputs: str = "actions",
        *,
        batched: bool = True,
        initial_state: object = None,
        masked: bool = False,
    ) -> FunctionAgent:
        """Make an agent of any NumPy function, which may call JAX, TensorFlow or a controller of your own.

        Such an agent has returns, verdicts, and profiles by `swap` and `object`. The other methods need torch.

        Args:
            function: Takes a batch of observations exactly as the environment gives them, and returns an array.
            outputs: What that holds: "actions"; "logits" or "probabilities", from which the agent samples; or
                "q_values", by which it acts greedily with ε = 0.01. Continuous actions are clipped to their bounds.
            batched: If False, the function gets one observation at a time, and returns the outputs for that one.
            initial_state: The state of one episode at its start: an array, or a tuple or dict of them. The function is
                then `f(observations, state) -> (outputs, state)`, where a batch's states lie along a new first axis.
                It must keep no state of its own, since episodes are played side by side.
            masked: Whether it chooses only among the actions that its environment's `action_masks()` allows. A
                function that gives "actions" then gets those masks as its last argument, or None where there are none.

        Raises:
            HProfileError: If `outputs` is none of the above.

        Example:
            >>> import hprofile
            >>> agent = hprofile.Agent.from_function(lambda x: x[:, 2] + 0.3 * x[:, 3] + 0.02 * x[:, 1] > 0)
            >>> float(hprofile.score(agent, "CartPole-v1", episodes=2)["score"].mean())
            500.0
        """
        return FunctionAgent(function, outputs, batched, initial_state, masked)

    def outputs(self, observations: Observation, channels: str | None = None) -> np.ndarray:
        """Return the head's outputs, (n, actions), for n observations. `channels` is as for a `LabeledDataset`.

        An agent with memory takes them as the consecutive steps of one episode.
        """
        x = as_tensors(observations)
        names = channel_last(x, channels)
        x |= {name: x[name].movedim(3, 1).contiguous() for name in names}
        agent = self.with_byte_inputs(as_dict(observations)).with_channel_layout(x, names)
        if self.memory is None:
            return agent.forward(x)[0]
        agent, state, steps = agent.frozen(), None, []
        for time in range(batch_size(x)):
            outputs, _, state = agent.forward(take(x, [time]), state)
            steps.append(outputs)
        return np.concatenate(steps)

    # As a `Policy`

    @property
    def initial_state(self) -> np.ndarray | None:
        """The 1-D state of its memory at the start of an episode, or None if it has no memory."""
        return None if self.memory is None else np.zeros(recurrence.state_size(self.memory), np.float32)

    def distribution(
        self,
        observations: Observation,
        state: np.ndarray | None = None,
        action_mask: np.ndarray | None = None,
        rngs: Sequence[np.random.Generator] = (),
    ) -> tuple[ActionDistribution, np.ndarray | None]:
        """Return the distribution over actions for a batch of channel-first observations, and the next states."""
        outputs, sigma, state = self.forward(observations, state)
        return self.distribution_of(outputs, sigma, action_mask), state

    def for_env(self, interface: Interface, observations: Observation) -> Self:
        """Return a frozen copy that is ready to play, having checked it on a few of the environment's observations."""
        action_space = interface.action_space
        assert action_space is not None
        if not self._is_ours:
            interface.refuse_doubt()
        if self.check_observations and isinstance(observations, np.ndarray):
            self.check_observations(observations)
        action_spaces.check_same(self.action_space, action_space)
        agent = self.with_action_space(action_space).for_dataset(interface, as_dict(observations))
        if isinstance(agent.preprocess, Inputs) and agent.preprocess.changes_nothing(as_dict(observations)):
            agent.preprocess = None  # it would add a tenth to the time of a small network
        align_linear_layers(agent.modules())
        invariance = agent._play_mode = RowInvariance()
        width = agent.forward(take(as_dict(observations), [0]))[0].shape[1]
        if width != (size := gym.spaces.flatdim(action_space)):
            raise HProfileError(f"the agent has {width} outputs, but the environment has {size} actions.")
        if not invariance.has_padded:  # a mode slows every torch call
            agent._play_mode = nullcontext()
        return agent

    def digest(self) -> str:
        """Return a hash of its weights, its structure and its way of acting, which is the same in every process."""
        return digest(self.frozen())

    # For saliency methods

    def for_dataset(self, interface: Interface, observations: Arrays, given_last: Sequence[str | None] = ()) -> Self:
        """Return a frozen, checked copy that takes such observations. `with_channel_layout` explains `given_last`."""
        agent = self.frozen().with_byte_inputs(observations, interface.codes)
        agent = agent.with_action_space(self.action_space or interface.action_space)
        if isinstance(agent.preprocess, Inputs):
            agent.preprocess.formats = interface.formats
        else:
            agent = agent.with_channel_layout(observations, given_last)
        checks.check_network(agent, observations)
        if not agent._knows_its_scale and agent.divide_by_255 is None:
            checks.check_scale(agent, observations)
        return agent

    def distribution_outputs(self, observations: Arrays, action_mask: np.ndarray | None = None) -> np.ndarray:
        """Return what `distribution_of` takes."""
        return self.forward(observations)[0]

    def state_after(self, windows: Arrays) -> np.ndarray:
        """Return the memory's state after the last step of each window."""
        assert self.memory is not None
        with torch.no_grad():
            return _numpy(recurrence.Unrolled(self.features, self.memory, self.prepare).run(as_tensors(windows))[1])

    # Variants of the agent. None changes the original.

    def _with(self, **attributes: object) -> Self:
        agent = copy.copy(self)
        vars(agent).update(attributes)
        return agent

    def frozen(self) -> Self:
        """Return a copy to analyse: float32 on the CPU, uncompiled, in evaluation mode and with no weight gradients.

        A softmax at the end of its head is left out. The copy can share its weights' memory with the original, so
        replace them and never write into them.
        """
        modules = dict(copies.for_analysis(self.modules()).items())
        for name in ("features", "head"):
            copies.keep_first_tensor(modules[name])
        return self._with(**modules | {"head": copies.without_softmax(modules["head"])}, _play_mode=None)

    def acting(self, act: str | None) -> Self:
        """Return the agent that always takes its best action ("greedy"), that samples ("sample"), or else itself."""
        return self if act is None else self._with(act=act, _epsilon=0.0)

    def trained_by_sb3(self, ignores_start: bool = True, is_ours: bool = False) -> Self:
        """Mark an agent whose loader has seen to the scale of its bytes. SB3 also ignores a discrete space's start."""
        return self._with(_knows_its_scale=True, _ignores_start=ignores_start, _is_ours=is_ours)

    @property
    def is_from_sb3(self) -> bool:
        """Whether a loader has made its modules of a zip, a checkpoint or a model, so that they are not the user's."""
        return self._knows_its_scale

    def with_action_space(self, space: gym.Space | None) -> Self:
        """Return the agent for an environment with this action space, if it is known."""
        return self if space is None else self._with(action_space=space)

    def with_byte_inputs(self, observations: Arrays, codes: Sequence[str] = ()) -> Self:
        """Return the agent for such observations, of which the `codes` hold symbols. A lone input is called ""."""
        if self._knows_its_scale or self.divide_by_255:
            return self
        if self.divide_by_255 is False:
            images = {name: part for name, part in observations.items() if np.ndim(part) == 4}
            return self._with(_unscaled=[name for name, part in images.items() if str(part.dtype).endswith("uint8")])
        if codes and self.preprocess is not None:
            raise HProfileError(
                "the observations are uint8 symbols that do not reach 255. Say how `preprocess` takes them: give the"
                " Agent divide_by_255=False for the symbols themselves, or divide_by_255=True."
            )
        return self._with(_unscaled=[name or None for name in codes]) if codes else self

    def with_channel_layout(self, observations: Arrays | Tensors, given_last: Sequence[str | None]) -> Self:
        """Return the agent for channel-first observations, of which the user gave these inputs channel-last.

        The network may have been written for the user's layout, so both are tried.
        """
        if not given_last:
            return self
        fitting = []
        for agent in (self, self._with(_channel_last=given_last)):
            with suppress(HProfileError):
                fitting.append((agent, agent.forward(take(observations, [0]))[0]))
        if len(fitting) == 2 and not np.allclose(fitting[0][1], fitting[1][1], 1e-4, 1e-6):
            raise HProfileError(
                "the network runs on these images with their channels first or last, and gives other outputs. To settle"
                " it, pass (n, channels, y, x) images. If the network was trained on (n, y, x, channels), also give the"
                " Agent preprocess=lambda x: x.permute(0, 2, 3, 1)."
            )
        return fitting[0][0] if fitting else self

    def unrolled(self) -> Self:
        """Return an agent without memory, which takes the windows of steps that `recurrence.Unrolled` describes."""
        assert self.memory is not None
        agent = self._without_memory(recurrence.Unrolled(self.features, self.memory, self.prepare))
        return agent._with(preprocess=None, _unscaled=(), _channel_last=(), _knows_its_scale=True)

    def at_state(self, state: np.ndarray) -> Self:
        """Return an agent without memory, which takes one step of the memory from this 1-D state in every row."""
        assert self.memory is not None
        return self._without_memory(self.features, recurrence.StepFrom(self.memory, state))

    def _without_memory(self, *up_to_memory_output: nn.Module) -> Self:
        hidden, head = recurrence.split_head(self.head)
        features = nn.Sequential(*up_to_memory_output, hidden)
        value = self.value if isinstance(hidden, nn.Identity) else None
        return self._with(features=features, head=head, value=value, memory=None)

    # Its network

    def modules(self) -> nn.ModuleDict:
        """Return those of its parts that are modules, by their names."""
        named = {name: getattr(self, name) for name in ("features", "memory", "head", "value", "preprocess", "log_std")}
        return nn.ModuleDict({name: module for name, module in named.items() if isinstance(module, nn.Module)})

    @property
    def is_continuous(self) -> bool:
        """Whether its outputs are the means of continuous actions."""
        if self.action_space is None:
            return self.log_std is not None or self.bound != "clip"
        return isinstance(self.action_space, gym.spaces.Box)

    @property
    def is_greedy(self) -> bool:
        """Whether it takes the best of its discrete actions, and does not sample them."""
        return self.act == "greedy" and not self.is_continuous

    @property
    def first_action(self) -> int | np.ndarray:
        """The discrete action that the first output of each choice stands for."""
        return 0 if self._ignores_start else getattr(self.action_space, "start", 0)

    def action_slices(self, width: int) -> list[slice]:
        """Return which of so many outputs belong to each dimension of the action."""
        return action_spaces.slices(width, self.action_space, self.is_continuous)

    def best_action_masks(self, outputs: Tensor) -> list[Tensor]:
        """Return a mask on the (n, actions) outputs for each dimension of the action, which picks its largest."""
        width = outputs.shape[1]
        best = [block.start + outputs[:, block].argmax(1) for block in self.action_slices(width)]
        return [nn.functional.one_hot(index, width) for index in best]

    def prepare(self, inputs: NetworkInput) -> Any:
        """Return what `features` receives. It keeps the input's dtype, though statistics are often float64."""
        x = as_dict(inputs)
        like = next(iter(x.values()))
        for name in self._unscaled:
            x[name] = x[name] * 255
        for name in self._channel_last:
            x[name] = x[name].movedim(1, 3)
        if self.preprocess is None:
            return from_dict(x)
        # A user's function may hold constants on another device.
        with nullcontext() if isinstance(self.preprocess, Inputs) else copies.AllOn(like.device):
            return map_inputs(lambda part: part.to(like.device, like.dtype), self.preprocess(from_dict(x)))

    def forward(
        self, observations: Observation | Tensors, state: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray | float, np.ndarray | None]:
        """Run a channel-first batch. A memory starts from `state`, or else from zero.

        Returns:
            The head's outputs, the σ of a continuous action's noise, and the memory's next state.
        """
        x = as_tensors(observations)
        if self._play_mode is not None:  # it is frozen, so there is nothing to move or to switch
            with torch.inference_mode(), self._play_mode:
                return self._forward(x, state)
        weights = next(self.modules().parameters(), torch.zeros(0))
        with torch.no_grad(), self.eval_mode():
            return self._forward(map_values(lambda part: part.to(weights), x), state)

    def _forward(
        self, x: Tensors, state: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray | float, np.ndarray | None]:
        has_noise = self.log_std is not None and self.act == "sample"
        try:
            hidden = self.features(self.prepare(x))
            if isinstance(hidden, tuple) and not checks.recurrent_layers(self.features):  # whose state would be lost
                hidden = first_tensor(hidden)
            if self.memory is not None:
                start = np.zeros((len(hidden), recurrence.state_size(self.memory))) if state is None else state
                hidden, after = recurrence.step(self.memory, hidden.flatten(1), torch.tensor(start).to(hidden))
                state = _numpy(after)
            outputs = first_tensor(self.head(hidden))
            if has_noise and self.memory is not None and not isinstance(self.log_std, Constant):
                hidden = recurrence.split_head(self.head)[0](hidden)  # F_c
            sigma = _numpy(self.log_std(hidden).exp()) if has_noise and self.log_std is not None else 0.0
        except (RuntimeError, LookupError, TypeError, ValueError, AttributeError) as error:
            raise HProfileError(checks.describe_failure(self, x, error)) from error
        rows = batch_size(x)
        if not isinstance(outputs, Tensor) or outputs.ndim != 2 or outputs.shape[0] != rows:
            got = tuple(outputs.shape) if isinstance(outputs, Tensor) else type(outputs).__name__
            raise HProfileError(f"the agent's head must return a ({rows}, actions) tensor, not {got}.")
        return _numpy(outputs), sigma, state

    def distribution_of(
        self, outputs: np.ndarray, sigma: np.ndarray | float = 0.0, action_mask: np.ndarray | None = None
    ) -> ActionDistribution:
        """Return the distribution over actions that these outputs stand for."""
        if self.is_continuous:
            return Gaussian(outputs, sigma, cast(gym.spaces.Box | None, self.action_space), self.bound)
        logits = outputs if copies.ends_in_linear(self.head) else as_logits(outputs)
        epsilon = self._epsilon if self.act == "greedy" else None
        return Categorical(logits, self.action_space, action_mask, epsilon, self._ignores_start)

    @contextmanager
    def eval_mode(self) -> Iterator[None]:
        """Put its modules in evaluation mode for the block, and then back as each one was."""
        training = [module for module in self.modules().modules() if module.training]
        for module in training:
            module.training = False
        try:
            yield
        finally:
            for module in training:
                module.training = True


def _numpy(tensor: Tensor) -> np.ndarray:
    return tensor.float().numpy(force=True)


AnyAgent = Agent | FunctionAgent


class NeedsTorchError(HProfileError):
    """The error that something looks inside a network, which this agent does not show."""


def torch_agent(agent: AnyAgent, user: str) -> Agent:
    """Return an agent that is made of torch modules, or say why `user` cannot take this one."""
    if not isinstance(agent, Agent):
        raise NeedsTorchError(
            f"{user} needs the layers of a torch network, and of {agent.what} only the outputs are known. The methods"
            " `swap` and `object` and the verdicts take any policy."
        )
    return agent
