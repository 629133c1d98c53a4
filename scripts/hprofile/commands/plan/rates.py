"""A few seconds of each kind of work on this machine, from which `hprofile plan` scales up."""

import math
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from stable_baselines3.common.logger import Logger

from hprofile.config import algorithms
from hprofile.config.methods import Method
from hprofile.config.root import Config
from hprofile.config.sampling import DatasetSettings
from hprofile.config.study import AgentName
from hprofile.config.training import Training
from hprofile.policies.checkpoints import save_checkpoint
from hprofile.policies.runs import agent_at
from hprofile.policies.sb3 import policies
from hprofile.policies.sb3.extractor import shape_of
from hprofile.profiling.runs import ProfileFiles, profile_run
from hprofile.rollout.collection import constant_dataset
from hprofile.rollout.engine import Condition, rollout
from hprofile.rollout.pool import EnvPool
from hprofile.rollout.scores import seeded_episodes
from hprofile.storage.netcdf import read_netcdf
from hprofile.storage.store import Run
from hprofile.training import models as sb3
from hprofile.training import resume
from hprofile.training.vectorised import vectorised

SECONDS = 1.0
SAMPLES = 8
ENVIRONMENTS = 8
EPISODE_STEPS = 50


class Rates(NamedTuple):
    """What one algorithm's work takes in one environment. Times are seconds, and sizes bytes."""

    training_step: float
    playing_step: float
    dataset: float  # for a few samples from one agent
    sample: Mapping[str, float]  # by method
    checkpoint_size: int
    resume_size: int
    map_size: Mapping[str, float]  # of one sample
    preview_size: Mapping[str, float]  # at one checkpoint


def _timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def start_up(module: str) -> float:
    """Time the imports that a job makes before its work."""
    return _timed(lambda: subprocess.run([sys.executable, "-c", f"import snakemake.script, {module}"], check=True))


def _shortened(algorithm: algorithms.Algorithm) -> algorithms.Algorithm:
    """Use fewer environments and a shorter rollout, with the same batch and as many passes over each step."""
    if isinstance(algorithm, algorithms.DQN):
        return algorithm.model_copy(update={"learning_starts": 0, "buffer_size": 1000})
    if algorithm.type == "dagger":
        in_a_round = algorithm.model_dump(include={"n_steps", "vision_steps", "gradient_steps"})
        return algorithm.model_copy(update={key: math.ceil(count / 16) for key, count in in_a_round.items()})
    n_envs = min(algorithm.n_envs, ENVIRONMENTS)
    batch = min(getattr(algorithm, "batch_size", math.inf), algorithm.steps_per_update)
    return algorithm.model_copy(update={"n_envs": n_envs, "n_steps": max(int(batch) // n_envs, 1)})


def _train(training: Training, folder: Path, device: str) -> tuple[Run, float]:
    """Train for a moment. Return a run of one checkpoint, and the time of a step."""
    algorithm = _shortened(training.algorithm)
    run = Run(folder, [0], training.plain())
    env = vectorised(training.environment, algorithm.n_envs)
    model = sb3.build_model(algorithm, env, training.generator_seed, device)
    model.set_logger(Logger(None, []))
    save_checkpoint(run.checkpoint(0), policies.as_agent(model), training, 0, shape_of(env.observation_space))
    times: list[float] = []
    steps = algorithm.steps_per_update * math.ceil(64 / algorithm.steps_per_update)
    while len(times) < 2 or sum(times[1:]) < SECONDS:  # the first resets the environments, and warms up
        times.append(_timed(lambda: model.learn(steps, reset_num_timesteps=False)))
    resume.save_state(run.resume_state, model, training, resume.History([], device, [], 0))
    env.close()
    return run, sum(times[1:]) / len(times[1:]) / steps


def measure(config: Config, agent: AgentName, methods: Mapping[str, Method], folder: Path) -> Rates:
    """Time a little of each kind of work for one agent. Its files go to `folder`."""
    environment = config.environments[agent.environment]
    training_step = playing_step = 0.0
    sizes = (0, 0)
    if agent.algorithm in config.imported:
        settings = config.imported_run(agent).plain()
        run = Run.of_files(settings | {key: settings[key][-1:] for key in ("steps", "paths")})
    else:
        run, training_step = _train(config.training(agent), folder, config.device)
        sizes = run.checkpoint(0).stat().st_size, run.resume_state.stat().st_size
    if environment.playable:
        episodes = min(config.evaluation.episodes, ENVIRONMENTS)
        player = agent_at(run, run.steps[0])
        condition = Condition(lambda: player, seeded_episodes(0, range(episodes), EPISODE_STEPS))
        with EnvPool(environment) as envs:
            rollout(envs, [condition])  # which makes the environments
            playing_step = _timed(lambda: rollout(envs, [condition])) / episodes / EPISODE_STEPS

    start = time.perf_counter()
    sampling = DatasetSettings(samples=min(SAMPLES, environment.samples or SAMPLES), span=200)
    data = constant_dataset({str(agent): run}, sampling, environment)
    dataset = time.perf_counter() - start
    sample: dict[str, float] = {}
    maps: dict[str, float] = {}
    previews: dict[str, float] = {}
    files = ProfileFiles(*(folder / f"{kind}.nc" for kind in ProfileFiles._fields))
    for name, method in methods.items():
        start = time.perf_counter()
        profile_run(run, method, data, str(agent), files)
        sample[name] = (time.perf_counter() - start) / len(data)
        maps[name] = Path(files.maps).stat().st_size / len(data)
        previews[name] = read_netcdf(files.previews, "previews").nbytes * 0.6  # compressed
    return Rates(training_step, playing_step, dataset, sample, *sizes, maps, previews)
