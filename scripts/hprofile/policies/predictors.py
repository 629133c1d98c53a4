"""Any object with Stable-Baselines3's `predict`, such as a model of SBX."""

import inspect
from typing import Any, Self

import numpy as np

from hprofile.errors import HProfileError
from hprofile.policies import trees
from hprofile.policies.functions import FunctionAgent
from hprofile.user_code import reporting_errors_of


class PredictAgent(FunctionAgent):
    """An agent that acts as `model.predict` does by default. A model with a state is asked one episode at a time."""

    what = "an object with `predict`"

    def __init__(self, model: Any) -> None:
        parameters = inspect.signature(model.predict).parameters
        super().__init__(model.predict, "actions", masked="action_masks" in parameters)
        self.name = f"{type(model).__name__}.predict"
        self._predict = model.predict
        self._keywords = set(parameters)
        if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
            self._keywords |= {"state", "episode_start", "deterministic"}
        wrapper = getattr(model, "get_vec_normalize_env", lambda: None)()
        self._normalize = wrapper and wrapper.normalize_obs

    def acting(self, act: str | None) -> Self:
        if act and "deterministic" not in self._keywords:
            raise HProfileError(f"{self.name} takes no `deterministic`, so `act` cannot change how it chooses.")
        return super().acting(act)

    def _ask(self, observations: Any, state: Any, starts: np.ndarray, mask: np.ndarray | None) -> tuple[Any, Any]:
        keywords = {"state": state, "episode_start": starts, "action_masks": mask}
        if self.act:
            keywords["deterministic"] = self.act == "greedy"
        observations = self._normalize(observations) if self._normalize else observations
        result = self._predict(observations, **{key: keywords[key] for key in keywords.keys() & self._keywords})
        return result if isinstance(result, tuple) else (result, None)

    def _with_function(self, given: Any) -> Self:
        takes_batches = self._takes_batches(given)

        def without_state(observations: Any, mask: np.ndarray | None = None) -> Any:
            return self._ask(
                observations, None, np.ones(trees.length(observations) if takes_batches else 1, bool), mask
            )[0]

        def with_state(observation: Any, state: Any, mask: np.ndarray | None = None) -> tuple[Any, Any]:
            has_begun, memory = state
            if takes_batches:
                observation, mask = trees.stack([observation]), trees.stack([mask])
            action, memory = self._ask(observation, memory if has_begun else None, np.array([not has_begun]), mask)
            return np.ravel(action), (True, memory)

        with reporting_errors_of(self.name):
            memory = self._ask(given if takes_batches else trees.rows(given, 0), None, np.ones(1, bool), None)[1]
        if memory is None:
            return self._with(function=without_state, batched=takes_batches)
        first_state = np.False_, trees.map_leaves(np.zeros_like, memory)
        return self._with(function=with_state, batched=False, _first_state=first_state)

    def _takes_batches(self, given: Any) -> bool:
        """Try two sizes of batch, since one could be that of an observation."""
        try:
            batches = {size: trees.rows(given, [0] * size) for size in (3, 5)}
            return all(len(self._ask(one, None, np.ones(size, bool), None)[0]) == size for size, one in batches.items())
        except Exception:  # it then has to take a single observation, or says why not
            return False
