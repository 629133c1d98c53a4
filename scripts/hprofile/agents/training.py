"""Training into the store, from wherever an earlier attempt stopped."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import filelock
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm

from hprofile.agents import policies, resume, sb3
from hprofile.agents.checkpoints import save_checkpoint
from hprofile.agents.vectorised import vectorised
from hprofile.config.training import Training
from hprofile.errors import HProfileError
from hprofile.progress import Progress
from hprofile.storage.files import PathLike, read_json, write_json
from hprofile.storage.store import Run


class _BetweenUpdates(BaseCallback):
    """Calls `action` whenever the weights reflect every step taken so far."""

    def __init__(self, action: Callable[[], None]) -> None:
        super().__init__()
        self._action = action

    def _on_step(self) -> bool:
        return True

    def _on_rollout_start(self) -> None:
        self._action()

    def _on_training_end(self) -> None:
        self._action()


def train(training: Training, store: PathLike, manifest: PathLike, name: str = "agent", device: str = "auto") -> Run:
    """Complete the run's checkpoints in the store, and write its manifest. A finished run costs nothing."""
    run = Run(Path(store) / training.key, training.algorithm.grid(), training.plain())
    run.folder.mkdir(parents=True, exist_ok=True)
    summary = run.folder / "complete.json"
    try:
        with filelock.FileLock(run.folder / "lock", timeout=10):
            if summary.exists():
                print(f"{name}: already trained, in {run.folder}", file=sys.stderr)
            else:
                write_json(summary, "run", run.settings, **_learn(training, run, name, device))
    except filelock.Timeout:
        raise HProfileError(f"another process is training {name} in {run.folder}. Let it finish first.") from None
    record = read_json(summary, "run")
    run.write_manifest(manifest, **{key: record[key] for key in ("generator_seed", "device", "resumed_at", "versions")})
    return run


def _diverged(name: str, step: int) -> HProfileError:
    return HProfileError(f"{name} diverged: its network gives NaN by step {step:,}. Lower the learning rate.")


def _learn(training: Training, run: Run, name: str, device: str) -> dict[str, Any]:
    if device.startswith("cuda") and not torch.cuda.is_available():
        raise HProfileError(f"device is {device!r}, but torch finds no CUDA GPU. Use `device: auto` or `cpu`.")
    env = vectorised(training.environment, training.algorithm.n_envs)
    model = sb3.build_model(training.algorithm, env, training.generator_seed, device)
    model.set_logger(Logger(None, []))
    resumed_at: list[int] = []
    if run.resume_state.exists():
        resumed_at = [*resume.restore_state(run.resume_state, model, training), model.num_timesteps]
        print(f"{name}: resuming from step {model.num_timesteps:,}", file=sys.stderr)
        model.set_random_seed((training.generator_seed + model.num_timesteps) % 2**31)  # not the first games again
        if isinstance(model, OffPolicyAlgorithm) and model.num_timesteps < run.steps[-1]:
            resume.refill_replay_buffer(model, name)
    progress = Progress(name, run.steps[-1], "steps", done=model.num_timesteps)
    due = {step for step in run.steps if not resumed_at or step > model.num_timesteps}

    def checkpoint() -> None:
        step = model.num_timesteps
        progress.update(step)
        if step not in due:
            return
        if not all(weights.isfinite().all() for weights in model.policy.parameters()):
            raise _diverged(name, step)
        save_checkpoint(
            run.checkpoint(step), policies.as_agent(model), training, step, sb3.shape_of(env.observation_space)
        )
        if step:  # second, so that it never runs ahead of the checkpoints
            resume.save_state(run.resume_state, model, training, resumed_at)

    try:
        model.learn(run.steps[-1] - model.num_timesteps, _BetweenUpdates(checkpoint), reset_num_timesteps=False)
    except ValueError as error:
        if "satisfy the constraint" not in str(error):  # torch's distributions refuse NaN
            raise
        raise _diverged(name, model.num_timesteps) from error
    env.close()
    return {"generator_seed": training.generator_seed, "device": str(model.device), "resumed_at": resumed_at}
