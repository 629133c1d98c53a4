"""A policy that is a NumPy function, whatever computes it. Only its outputs can be looked at."""

import copy
import enum
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any, Self

import gymnasium as gym
import numpy as np

from hprofile import parallel
from hprofile.arrays import Arrays, Observation, as_dict, batch_size, map_values, take
from hprofile.errors import HProfileError, unknown
from hprofile.global_streams import global_random_state, keeping_global_random_state, seed_global_random_state
from hprofile.policies import trees
from hprofile.policies.digest import digest
from hprofile.policies.distributions import EPSILON, ActionDistribution, Categorical, Drawn
from hprofile.policies.interface import Interface
from hprofile.policies.policy import NO_RETURNS
from hprofile.policies.recurrence import STATE, WINDOW
from hprofile.user_code import name_of, reporting_errors_of

OUTPUTS = ("actions", "logits", "probabilities", "q_values")
DRAWS = 16  # of a random policy's action for each observation, to compare it with that for another
# The rows for which a policy is asked twice, to find out whether it is random. Actions may seldom show that. No
# observation is likely to have either size, so a function that takes the batch for one is found out.
PROBED_ACTIONS, PROBED_OUTPUTS = 131, 7


class Randomness(enum.Enum):
    """Where a function draws its random numbers."""

    NONE = enum.auto()
    GLOBAL = enum.auto()  # from the streams of Python, NumPy or torch, which can be seeded for each episode
    OWN = enum.auto()


class FunctionAgent:
    """An agent that `Agent.from_function` makes. Its subclasses find their function when they meet an environment."""

    what = "a function"  # in messages
    training_returns = NO_RETURNS

    def __init__(
        self,
        function: Callable[..., Any],
        outputs: str,
        batched: bool = True,
        initial_state: object = None,
        masked: bool = False,
    ) -> None:
        if not callable(function):
            raise HProfileError(f"the policy must be a function, not a {type(function).__name__}.")
        if outputs not in OUTPUTS:
            raise HProfileError(unknown("outputs", outputs, OUTPUTS))
        self.function = function
        self.name = name_of(function)
        self.kind = outputs
        self.batched = batched
        self.masked = masked
        self.act: str | None = None
        self.draws = 1  # of each row, which lie side by side in its outputs
        self._first_state = initial_state
        self._interface = Interface()
        self._randomness = Randomness.NONE
        self._is_fitted = self._is_unrolled = self._has_real_outputs = self._pads = False

    def _with(self, **attributes: object) -> Self:
        agent = copy.copy(self)
        vars(agent).update(attributes)
        return agent

    def frozen(self) -> Self:
        """Return itself. What a function refers to cannot be copied in general."""
        return self

    def acting(self, act: str | None) -> Self:
        """Return the agent that always takes its best action ("greedy"), that samples ("sample"), or else itself."""
        if act and self.kind == "actions" and type(self) is FunctionAgent:
            raise HProfileError(f"{self.name} gives only its actions, so `act` cannot change how it chooses them.")
        return self if act is None else self._with(act=act)

    def outputs(self, observations: Any) -> np.ndarray:
        """Return (n, outputs) for a batch as the environment gives it. With a state, those are steps of one episode."""
        agent = self._with_function(trees.rows(observations, slice(1)))
        if agent.initial_state is None:
            return agent._call(observations, None, None)[0]
        state: np.ndarray | None = agent.initial_state[None]
        steps = []
        for time in range(trees.length(observations)):
            outputs, state = agent._call(trees.rows(observations, [time]), state, None)
            steps.append(outputs)
        return np.concatenate(steps)

    # As a `Policy`

    @property
    def initial_state(self) -> np.ndarray | None:
        """Its state at the start of an episode as one vector, or None if it has none."""
        if self._first_state is None or self._is_unrolled:
            return None
        return trees.flattened(trees.stack([self._first_state]), self._first_state)[0]

    @property
    def needs_padding(self) -> bool:
        """Whether it is given whole batches, whose size may decide its rounding."""
        return self.batched and self._randomness is not Randomness.GLOBAL

    def distribution(
        self,
        observations: Observation,
        state: np.ndarray | None = None,
        action_mask: np.ndarray | None = None,
        rngs: Sequence[np.random.Generator] = (),
    ) -> tuple[ActionDistribution, np.ndarray | None]:
        """Return the distribution over actions for a batch, and the next states."""
        given = self._interface.as_given(observations)
        if self._randomness is not Randomness.GLOBAL:
            outputs, state = self._call(given, state, action_mask)
        else:
            with keeping_global_random_state():
                outputs, state = self._call(given, state, action_mask, [int(rng.integers(2**31)) for rng in rngs])
        return self.distribution_of(outputs, action_mask=action_mask), state

    def for_env(self, interface: Interface, observations: Observation) -> Self:
        """Return the agent ready to play, having checked it on a few of the environment's observations."""
        interface.refuse_doubt()
        agent = self._fitted(interface, as_dict(observations))
        if agent._randomness is Randomness.OWN and parallel.is_worker():
            raise HProfileError(f"{self.name} has a random stream of its own, which each process would repeat.")
        return agent

    def digest(self) -> str:
        """Return a hash of its code and of all that this refers to."""
        return digest(self)

    # For saliency methods

    def for_dataset(self, interface: Interface, observations: Arrays, given_last: Sequence[str | None] = ()) -> Self:
        """Return the agent that takes such observations, with several draws for each if it is random."""
        if self._is_unrolled:
            return self
        agent = self._fitted(interface, observations)
        return agent._with(draws=1 if agent._randomness is Randomness.NONE else DRAWS, _pads=True)

    @property
    def is_continuous(self) -> bool:
        """Whether its outputs are continuous actions."""
        space = self._interface.action_space
        return self.kind == "actions" and (isinstance(space, gym.spaces.Box) if space else self._has_real_outputs)

    @property
    def is_greedy(self) -> bool:
        """Whether it takes the best of its discrete actions, and does not sample them."""
        if self.kind == "actions":
            return not self.is_continuous and self._randomness is Randomness.NONE
        return self.act == "greedy" if self.act else self.kind == "q_values"

    def unrolled(self) -> Self:
        """Return an agent without a state, which takes the windows of steps that `recurrence.Unrolled` describes."""
        return self._with(_is_unrolled=True)

    def state_after(self, windows: Arrays) -> np.ndarray:
        """Return the state after the last step of each window."""
        with self._seeded():
            return self._run_windows(windows, None)[1]

    def distribution_outputs(self, observations: Arrays, action_mask: np.ndarray | None = None) -> np.ndarray:
        """Return what `distribution_of` takes."""
        rows = batch_size(observations)
        # JAX compiles a function anew for each size of batch, so only a few sizes are used.
        size = 2 ** (rows - 1).bit_length() if self._pads and self.batched else rows
        padded = np.arange(size) % rows
        inputs, mask = take(observations, padded), None if action_mask is None else action_mask[padded]
        with self._seeded():
            draws = [self._draw(inputs, mask)[:rows] for _ in range(self.draws)]
        return np.hstack(draws)

    def distribution_of(self, outputs: np.ndarray, action_mask: np.ndarray | None = None) -> ActionDistribution:
        """Return the distribution over actions that these outputs stand for."""
        space = self._interface.action_space
        if self.kind == "actions":
            return Drawn(outputs.reshape(len(outputs), self.draws, -1), space, self.is_continuous)
        if self.kind == "probabilities":
            with np.errstate(divide="ignore"):
                is_switch = isinstance(space, gym.spaces.MultiBinary)
                outputs = np.log(outputs) - np.log1p(-outputs) if is_switch else np.log(outputs)
            outputs = outputs.clip(-1e4, 1e4)  # so that a mask never leaves a row without a choice
        epsilon = {"greedy": 0.0, "sample": None, None: EPSILON if self.kind == "q_values" else None}[self.act]
        return Categorical(outputs, space, action_mask, epsilon)

    def _seeded(self) -> Any:
        if self._randomness is not Randomness.GLOBAL:
            return nullcontext()
        return keeping_global_random_state(seed=(0,))

    def _draw(self, inputs: Arrays, mask: np.ndarray | None) -> np.ndarray:
        if self._is_unrolled:
            return self._run_windows(inputs, mask)[0]
        return self._call(self._interface.as_given(inputs), None, mask)[0]

    def _run_windows(self, inputs: Arrays, mask: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        initial = self._with(_is_unrolled=False).initial_state
        assert initial is not None
        state, has_begun = inputs[STATE][:, : len(initial)], inputs[STATE][:, len(initial) :] > 0.5
        steps = has_begun.shape[1]
        windows = {None if name == WINDOW else name: x for name, x in inputs.items() if name != STATE}
        by_step = map_values(lambda x: np.split(x, steps, axis=1), windows)
        for time in range(steps):
            given = self._interface.as_given({name: parts[time] for name, parts in by_step.items()})
            outputs, after = self._call(given, state, mask if time == steps - 1 else None)
            assert after is not None
            state = np.where(has_begun[:, time, None], after, initial)
        return outputs, state

    # Calling the function

    def _with_function(self, given: Any) -> Self:
        """Return the agent whose function takes such a batch, for subclasses that have to see one."""
        return self

    def _call(
        self, given: Any, state: np.ndarray | None, mask: np.ndarray | None, seeds: Sequence[int] = ()
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Return (n, outputs) and the next states. With `seeds`, the global streams are seeded for each row."""
        rows = trees.length(given)
        arguments = [given] if state is None else [given, trees.unflattened(state, self._first_state)]
        if self.kind == "actions" and self.masked:
            arguments.append(mask)
        with reporting_errors_of(self.name):
            if self.batched and not seeds:
                result = self.function(*arguments)
            else:
                results = []
                for row in range(rows):
                    if seeds:
                        seed_global_random_state((seeds[row],))
                    own = [trees.rows(argument, [row] if self.batched else row) for argument in arguments]
                    result = self.function(*own)
                    results.append(trees.rows(result, 0) if self.batched else trees.map_leaves(np.array, result))
                result = trees.stack(results)
            return self._unpacked(result, rows)

    def _unpacked(self, result: Any, rows: int) -> tuple[np.ndarray, np.ndarray | None]:
        state = None
        if self._first_state is not None:
            if not (isinstance(result, tuple | list) and len(result) == 2):
                raise HProfileError(f"{self.name} has an initial_state, so it must return (outputs, state).")
            result, state = result[0], trees.flattened(result[1], self._first_state)
        elif isinstance(result, tuple | dict):
            raise HProfileError(
                f"{self.name} must return one array, not a {type(result).__name__}. If the rest is its state, give"
                " `initial_state`."
            )
        outputs = np.array(result)
        if outputs.dtype.kind not in "biuf" or outputs.shape[:1] != (rows,):
            raise HProfileError(
                f"{self.name} returned {outputs.dtype} of shape {outputs.shape} for a batch of {rows}. If it takes one"
                " observation at a time, set batched=False."
            )
        return outputs.reshape(rows, -1), state

    # Checking it

    def _fitted(self, interface: Interface, observations: Arrays) -> Self:
        if self._is_fitted:
            return self
        with keeping_global_random_state():
            first = interface.as_given(take(observations, [0]))
            agent = self._with(_interface=interface, _is_fitted=True)._with_function(first)
            rows = PROBED_ACTIONS if agent.kind == "actions" else PROBED_OUTPUTS
            probe = take(observations, np.arange(rows) % batch_size(observations))
            outputs, agent._randomness = agent._probed(probe)
            agent._has_real_outputs = outputs.dtype.kind == "f"
            agent._check_outputs(outputs)
            if agent._randomness is Randomness.NONE and agent.batched:
                agent._check_for_mixing(observations)
        return agent

    def _from_start(self, observations: Arrays) -> np.ndarray:
        state = None if self.initial_state is None else np.tile(self.initial_state, (batch_size(observations), 1))
        return self._call(self._interface.as_given(observations), state, None)[0]

    def _probed(self, observations: Arrays) -> tuple[np.ndarray, Randomness]:
        runs = []
        for _ in range(2):
            seed_global_random_state((0,))
            before = global_random_state()
            runs.append(self._from_start(observations))
        has_drawn = global_random_state() != before
        repeats = np.allclose(runs[0], runs[1], 1e-5, 1e-7, equal_nan=True)
        if self.kind != "actions" and (not repeats or (has_drawn and not self._repeats(observations, runs[0]))):
            raise HProfileError(
                f"{self.name} gave two different {self.kind} for one observation. If it keeps a state, give"
                ' `initial_state`. If it is random, let it choose, and set outputs="actions".'
            )
        if self.kind != "actions" or (repeats and not has_drawn):
            return runs[0], Randomness.NONE
        return runs[0], Randomness.GLOBAL if repeats else Randomness.OWN

    def _repeats(self, observations: Arrays, outputs: np.ndarray) -> bool:
        return np.allclose(self._from_start(observations), outputs, 1e-5, 1e-7, equal_nan=True)

    def _check_for_mixing(self, observations: Arrays) -> None:
        """Refuse a function whose first row depends on the others."""
        alike = take(observations, [0] * 5)
        unlike = take(observations, np.linspace(0, batch_size(observations) - 1, 5, dtype=int))
        with np.errstate(all="ignore"):
            first, second = (self._from_start(batch)[0].astype(float) for batch in (alike, unlike))
        if not np.allclose(first, second, 1e-3, 1e-5 + 1e-4 * np.abs(first[np.isfinite(first)]).max(initial=0)):
            raise HProfileError(
                f"one row of what {self.name} returns depends on the other observations of its batch. If it takes one"
                " observation at a time, set batched=False."
            )

    def _check_outputs(self, outputs: np.ndarray) -> None:
        space, width = self._interface.action_space, outputs.shape[1]
        if self.kind == "probabilities":
            sums = outputs.sum(axis=1) / max(int(np.size(getattr(space, "nvec", 0))), 1)
            adds_up = not isinstance(space, gym.spaces.Discrete | gym.spaces.MultiDiscrete) or np.allclose(
                sums, 1, 0.01
            )
            if outputs.min() < 0 or outputs.max() > 1 + 1e-4 or not adds_up:
                raise HProfileError(f'the outputs of {self.name} are no probabilities. They may be outputs="logits".')
        if space is None:
            return
        if self.kind != "actions" and isinstance(space, gym.spaces.Box):
            raise HProfileError(f'the environment\'s actions are continuous, so {self.name} needs outputs="actions".')
        wanted = int(np.prod(space.shape or ())) if self.kind == "actions" else gym.spaces.flatdim(space)
        if width != wanted:
            raise HProfileError(
                f"{self.name} gives {width} numbers for each observation, but {self.kind} in {space} are {wanted}. Say"
                f" what they are with `outputs`: {', '.join(OUTPUTS)}."
            )
