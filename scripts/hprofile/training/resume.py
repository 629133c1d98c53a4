"""What training needs, beyond a checkpoint, to resume after an interruption."""

from typing import Any, NamedTuple

import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.type_aliases import TrainFreq, TrainFrequencyUnit

from hprofile.config.training import Training, derive_seed, identity
from hprofile.errors import HProfileError
from hprofile.progress import progress
from hprofile.storage.files import PathLike
from hprofile.storage.tensors import read_tensors, write_tensors

# The last two are DQN's: they time the target network's updates, and hold ε.
_COUNTERS = ("num_timesteps", "_n_updates", "_episode_num", "_n_calls", "exploration_rate")


class History(NamedTuple):
    """What is recorded of a run beside its settings."""

    steps: list[int]  # of its checkpoints
    device: str
    resumed_at: list[int]
    generator_seed: int
    continues: str | None = None  # the run in the store that it took its first checkpoints from


def initial_seed(record: dict[str, Any]) -> int:
    """Return the seed that a stored run started from. Where its record does not say, all of its settings decided it."""
    return record.get("generator_seed", derive_seed(record["settings"]))


def save_state(path: PathLike, model: BaseAlgorithm, training: Training, history: History) -> None:
    """Write the weights, the optimiser's state and the counters."""
    tensors = {f"policy/{name}": weights for name, weights in model.policy.state_dict().items()}
    for index, state in model.policy.optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{name}": torch.as_tensor(value) for name, value in state.items()}
    arrays = {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
    counters = {name: getattr(model, name) for name in _COUNTERS if hasattr(model, name)}
    write_tensors(path, "resume state", training.plain(), arrays, counters=counters, **history._asdict())


def restore_state(path: PathLike, model: BaseAlgorithm, training: Training) -> History:
    """Load the weights, the optimiser's state and the counters into the model."""
    arrays, content = read_tensors(path, "resume state")
    if identity(content["settings"]) != identity(training.plain()):
        raise HProfileError(f"{path} was made under other settings. Move its folder away to train afresh.")
    optimizer = model.policy.optimizer
    weights = {}
    states: dict[int, dict[str, torch.Tensor]] = {}
    for key, array in arrays.items():
        section, _, name = key.partition("/")
        tensor = torch.from_numpy(array)
        if section == "policy":
            weights[name] = tensor
            continue
        index, _, name = name.partition("/")
        states.setdefault(int(index), {})[name] = tensor
    model.policy.load_state_dict(weights)
    optimizer.load_state_dict(optimizer.state_dict() | {"state": states})
    for name, value in content["counters"].items():
        setattr(model, name, value)
    return History(
        content["steps"], content["device"], content["resumed_at"], initial_seed(content), content["continues"]
    )


def refill_replay_buffer(model: OffPolicyAlgorithm, name: str) -> None:
    """Collect steps until the buffer is as full as when learning first started. The counters do not see these steps.

    The buffer is too large to save at each checkpoint, and updates from a nearly empty one wreck the policy.
    """
    wanted = min(model.num_timesteps, model.buffer_size, max(model.learning_starts, 1000))
    counters = {counter: getattr(model, counter) for counter in _COUNTERS}
    weights = {key: tensor.clone() for key, tensor in model.policy.state_dict().items()}  # the target network's
    model.set_logger(Logger(None, []))
    _, callback = model._setup_learn(wanted, reset_num_timesteps=False)
    env, buffer = model.get_env(), model.replay_buffer
    assert env is not None and buffer is not None
    for _ in progress(range(0, wanted, model.n_envs), description=f"{name}, refilling the replay buffer", unit="steps"):
        one_step = TrainFreq(1, TrainFrequencyUnit.STEP)
        model.collect_rollouts(env, callback, one_step, buffer, learning_starts=model.learning_starts)
        for counter, value in counters.items():
            setattr(model, counter, value)
    model.policy.load_state_dict(weights)
