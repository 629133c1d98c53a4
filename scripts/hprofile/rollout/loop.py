"""The loop in which a policy plays."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from hprofile.arrays import Observation, as_dict, stacked
from hprofile.environments.custom.vector import Lane
from hprofile.environments.object_env import ObjectEnv
from hprofile.errors import HProfileError
from hprofile.policies.interface import Interface
from hprofile.policies.policy import Policy
from hprofile.rollout.episode import Episode, RunningEpisode


def play(
    policy: Policy,
    envs: Sequence[ObjectEnv],
    episodes: Iterable[Episode],
    rows: int,
    every_step: bool = True,
    examples: Observation | None = None,
) -> Iterator[RunningEpisode]:
    """Play episodes side by side, one in each environment. Yield each after its reset and after each of its steps.

    Without `every_step`, an episode is yielded only after its reset and at its end. The policy is checked on
    `examples` of the environment's observations, or else on the first that it meets.

    The policy always gets a batch of `rows` observations, which is padded if fewer episodes are under way. Its rounding
    depends on the size of a batch, and in continuous control rounding soon changes the return.

    Environments that are the lanes of a vector environment are reset and stepped in one call, and then read one by one.
    """
    waiting = deque(episodes)
    idle = list(envs)
    running: list[RunningEpisode] = []
    ready: Policy | None = None
    lanes = {env: env.unwrapped for env in envs if isinstance(env.unwrapped, Lane)}
    simulator = next((lane.simulator for lane in lanes.values()), None)
    while waiting or running:
        starting = []
        if waiting and idle and not (simulator and running and not simulator.has_free_lanes):
            starting = [(idle.pop(), waiting.popleft()) for _ in range(min(len(idle), len(waiting)))]
            if simulator:
                simulator.reset([lanes[env] for env, _ in starting], [episode.env_seed for _, episode in starting])
        for env, episode in starting:
            run = RunningEpisode(env, episode)
            yield run
            if run.done:
                idle.append(run.env)
            else:
                running.append(run)
        if not running:
            continue
        if ready is None:
            ready = ready_for(policy, running[0].env, examples)
        choices = _choose(ready, running, rows if ready.needs_padding else len(running))
        if simulator:
            actions = [run.action_for(choice) for run, choice in zip(running, choices, strict=True)]
            simulator.step([lanes[run.env] for run in running], actions)
        for run, choice in zip(running, choices, strict=True):
            run.step(choice)
            if run.done:
                yield run
                idle.append(run.env)
            elif every_step:
                yield run
        if idle:
            running = [run for run in running if not run.done]


def ready_for(policy: Policy, env: ObjectEnv, examples: Observation | None = None) -> Policy:
    """Return the policy ready to play an environment that has been reset."""
    return policy.for_env(Interface.of_env(env), stacked([env.observation]) if examples is None else examples)


def play_one(policy: Policy, env: ObjectEnv, episode: Episode) -> Iterator[RunningEpisode]:
    """Play one episode by itself, step by step, for a caller that decides when it has seen enough."""
    return play(policy, [env], [episode], rows=1)


def _choose(policy: Policy, running: list[RunningEpisode], rows: int) -> Sequence[np.ndarray | int]:
    """Let the policy choose an action in each episode, and move its memory on."""
    batch = running + running[:1] * (rows - len(running))
    observations = stacked([run.env.observation for run in batch])
    _refuse_non_numbers(observations)
    initial = policy.initial_state
    memory = None
    if initial is not None:
        memory = np.array([initial if run.memory is None else run.memory for run in batch])
    masks = None
    if policy.masked:
        allowed = [run.action_mask() for run in running]
        masks = np.stack(allowed + allowed[:1] * (rows - len(running)))
    rngs = [run.rng for run in running]
    distribution, memory = policy.distribution(observations, memory, masks, rngs)
    if memory is not None:
        for run, state in zip(running, memory, strict=False):
            run.memory = state
    return distribution.sample(rngs)


def _refuse_non_numbers(observations: Observation) -> None:
    for name, values in as_dict(observations).items():
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            raise HProfileError(f"the environment gave an observation with NaN or infinity in {name or 'it'}.")
