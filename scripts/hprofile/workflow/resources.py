"""What a job asks a scheduler for, from its size. The amounts are generous: a job that exceeds one is killed."""

import functools
import os
import subprocess
from contextlib import suppress
from typing import NamedTuple

from hprofile.analyses.descriptor import steps_played
from hprofile.config.algorithms import Algorithm
from hprofile.config.root import Config
from hprofile.config.study import Study
from hprofile.workflow.jobs import Job, files_made, work_of

TORCH_MB = 1500  # with the emulator or MuJoCo, once imported
SLOWEST_PLAY = 300  # steps a second


class Request(NamedTuple):
    """The memory and the time that a job asks for."""

    mem_mb: float
    runtime: float  # minutes


def request(config: Config, job: Job) -> Request:
    """Work out a job's request from its rule and its size."""
    study = config.studies.get(job.study)
    checkpoints = len(config.steps(job.agent)) if job.agent else 0
    match job.rule:
        case "train" if job.agent:
            return _training(config.algorithms[job.agent.algorithm])
        case "score":
            evaluation = config.evaluation
            return Request(
                TORCH_MB + 8 * evaluation.episodes, _playing_minutes(steps_played(evaluation.plain(), checkpoints))
            )
        case "collect" if study:
            sources = len(config.sources(study, job.dataset))
            return Request(TORCH_MB + 500 + 20 * sources + config.samples(study) / 2, 20 + sources)
        case "profile" if study:
            method = config.method(job.method)
            samples = config.samples(study)
            per_checkpoint = samples / 200 + (method.dataset == "online")
            return Request(
                TORCH_MB + 700 + (method.maps or checkpoints) * samples / 2, 10 + checkpoints * per_checkpoint
            )
        case "check" | "experiment" if study:
            work = work_of(config, job)
            per_profile = 1 + len(study.methods) * config.samples(study) / 200
            return Request(TORCH_MB + 1000, _playing_minutes(work.steps) + work.profiles * per_profile)
        case "screenshot":
            return Request(TORCH_MB, 5)
        case "import_agent" | "thin":
            return Request(500, 10)
    cells = max(_cells(config, one) for one in ([study] if study else config.studies.values()))
    return Request(1200 + cells / 1000, 10 + files_made(config, job) / 2 + cells / 50_000)


def training_gpus(device: str) -> int:
    """Count the GPUs that a training job asks for. With `auto`, it then uses one exactly if it has asked for one."""
    return int(_has_gpu() if device == "auto" else device.startswith("cuda"))


@functools.cache
def _has_gpu() -> bool:
    """Ask NVIDIA's driver, since a bare Snakemake has no torch."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1"):
        with suppress(OSError, subprocess.SubprocessError):
            return subprocess.check_output(["nvidia-smi", "-L"], stderr=subprocess.DEVNULL, timeout=60).startswith(
                b"GPU"
            )
    return False


def _playing_minutes(steps: float) -> float:
    return 10 + steps / SLOWEST_PLAY / 60


def _training(algorithm: Algorithm) -> Request:
    replay = 0.008 * getattr(algorithm, "buffer_size", 0)
    rollout = min(0.04 * algorithm.steps_per_update, 1500)
    batch = 0.5 * getattr(algorithm, "batch_size", algorithm.steps_per_update)  # A2C's is its whole rollout
    replay += 0.08 * algorithm.steps * (algorithm.type == "dagger")  # its dataset, twice while it grows
    slowest = 40 if algorithm.network == "visuomotor" else 100  # steps a second
    return Request(TORCH_MB + replay + rollout + batch + 8 * algorithm.n_envs, 10 + algorithm.steps / slowest / 60)


def _cells(config: Config, study: Study) -> int:
    """Count the shares in a study's trajectories."""
    steps = sum(
        len(study.members(agent.environment, agent.algorithm))
        * len(config.steps(agent))
        * len(config.environments[agent.environment].objects)
        for agent in study.first_agents()
    )
    return steps * len(study.methods)
