"""Training into the store, from wherever an earlier attempt stopped."""

import dataclasses
import os
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import filelock
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm

from hprofile.config.training import Training
from hprofile.errors import HProfileError, HProfileWarning
from hprofile.policies.checkpoints import save_checkpoint
from hprofile.policies.sb3 import policies
from hprofile.policies.sb3.extractor import shape_of
from hprofile.progress import progress
from hprofile.storage.files import PathLike, read_json, remove_partial, write_json
from hprofile.storage.store import Run, folder_of
from hprofile.training import models, resume
from hprofile.training.continuing import reuse_stored_run
from hprofile.training.vectorised import vectorised


class _BetweenUpdates(BaseCallback):
    """A callback that calls `action` whenever the weights reflect every step taken so far."""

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
    """Train until all of the run's checkpoints are in the store, and write its manifest. A finished run is reused."""
    run = Run(folder_of(training, Path(store)), training.algorithm.grid(), training.plain())
    try:
        run.folder.mkdir(parents=True, exist_ok=True)
        lock = _locked(run, name)
    except OSError as error:
        raise HProfileError(f"cannot write in {run.folder}: {error.strerror}.") from error
    with lock:
        remove_partial(run.folder)
        if not run.summary.exists() and not run.resume_state.exists():
            reuse_stored_run(training, run, name)
        if run.summary.exists():
            print(f"{name}: already trained, in {run.folder}", file=sys.stderr)
        else:
            _learn_unless_diverged(training, run, name, device)
    record = read_json(run.summary, "run")
    run = dataclasses.replace(run, steps=record["steps"])
    if record["resumed_at"]:
        steps = ", ".join(f"{step:,}" for step in record["resumed_at"])
        message = (
            f"{name} was resumed at step {steps}. Its episodes restarted there, so an uninterrupted run would differ."
        )
        warnings.warn(message, HProfileWarning, stacklevel=2)
    history = {key: record[key] for key in ("device", "resumed_at", "continues", "versions")}
    run.write_manifest(manifest, generator_seed=resume.initial_seed(record), **history)
    return run


def _locked(run: Run, name: str) -> filelock.AcquireReturnProxy:
    """Wait for any other job that trains this run: one that outlived a killed Snakemake, or one for other labels."""
    lock = filelock.FileLock(run.folder / "lock")
    with suppress(filelock.Timeout):
        return lock.acquire(timeout=1)
    print(f"{name}: waiting for another process that is training it in {run.folder}", file=sys.stderr)
    return lock.acquire()


class _DivergedError(Exception):
    """The network gave NaN by the step that is this error's argument."""


def _learn_unless_diverged(training: Training, run: Run, name: str, device: str) -> None:
    """Train, and record a divergence. A scheduler would otherwise retry with new episodes until one got through."""
    if not run.divergence.exists():
        try:
            return write_json(run.summary, "run", run.settings, **_learn(training, run, name, device)._asdict())
        except _DivergedError as error:
            write_json(run.divergence, "divergence", run.settings, step=error.args[0])
    raise HProfileError(
        f"{name} diverged: its network gives NaN by step {read_json(run.divergence, 'divergence')['step']:,}. Lower the"
        f" learning rate, or delete {run.divergence} to try again from the last checkpoint."
    )


def visible_device(device: str) -> str:
    """Return the name under which this process sees a device. Slurm shows a job only the GPU that it was given."""
    if not device.startswith("cuda"):
        return device
    if not torch.cuda.is_available():
        raise HProfileError(f"device is {device!r}, but torch finds no CUDA GPU. Use `device: auto` or `cpu`.")
    count = torch.cuda.device_count()
    if count == 1 and "SLURM_JOB_ID" in os.environ:
        return "cuda"
    if (torch.device(device).index or 0) >= count:
        raise HProfileError(
            f"device is {device!r}, but torch finds only {count} GPU(s), counted from 0. Use `device: cuda`."
        )
    return device


def _learn(training: Training, run: Run, name: str, device: str) -> resume.History:
    device = visible_device(device)
    env = vectorised(training.environment, training.algorithm.n_envs)
    model = models.build_model(training.algorithm, env, training.generator_seed, device)
    model.set_logger(Logger(None, []))
    history = resume.History(run.steps, str(model.device), [], training.generator_seed)
    if run.resume_state.exists():
        history = resume.restore_state(run.resume_state, model, training)._replace(device=history.device)
        history.resumed_at.append(model.num_timesteps)
        print(f"{name}: resuming from step {model.num_timesteps:,}", file=sys.stderr)
        model.set_random_seed((history.generator_seed + model.num_timesteps) % 2**31)  # not the first episodes again
        if isinstance(model, OffPolicyAlgorithm) and model.num_timesteps < run.steps[-1]:
            resume.refill_replay_buffer(model, name)
    bar = progress(description=name, unit="steps", total=run.steps[-1], initial=model.num_timesteps)
    due = {step for step in history.steps if not history.resumed_at or step > model.num_timesteps}

    def checkpoint() -> None:
        step = model.num_timesteps
        bar.update(step - bar.n)
        if step not in due:
            return
        if not all(weights.isfinite().all() for weights in model.policy.parameters()):
            raise _DivergedError(step)
        save_checkpoint(run.checkpoint(step), policies.as_agent(model), training, step, shape_of(env.observation_space))
        if step:  # second, so that it never runs ahead of the checkpoints
            resume.save_state(run.resume_state, model, training, history)

    try:
        model.learn(run.steps[-1] - model.num_timesteps, _BetweenUpdates(checkpoint), reset_num_timesteps=False)
    except (ValueError, RuntimeError) as error:
        # Torch's distributions refuse NaN. Any use of torch.compile turns that off, and their sampling then fails.
        if not any(words in str(error) for words in ("satisfy the constraint", "probability tensor contains")):
            raise
        raise _DivergedError(model.num_timesteps) from error
    env.close()
    return history
