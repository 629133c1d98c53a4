"""One step of a policy in a rollout, against a bare forward pass. Also oneDNN's matrix product, against torch's own."""

import time

import numpy as np
import torch
from gymnasium.spaces import Discrete
from stable_baselines3 import PPO
from torch.nn.functional import linear

import hprofile
from common import nature_agent
from hprofile.policies.interface import Interface


def microseconds(calls, **contenders):
    """Return each one's least processor time for a call, over interleaved rounds."""
    least = dict.fromkeys(contenders, np.inf)
    for _ in range(15):
        for name, run in contenders.items():
            start = time.process_time()
            for _ in range(calls):
                run()
            least[name] = min(least[name], 1e6 * (time.process_time() - start) / calls)
    return least


def report(title, times):
    first = next(iter(times.values()))
    print(f"{title}: " + ", ".join(f"{name} {taken:.0f} µs ({taken / first:.2f}×)" for name, taken in times.items()))


def step(title, agent, space, observations, calls):
    policy = agent.for_env(Interface(space), observations[:1])
    rngs = [np.random.default_rng(seed) for seed in range(len(observations))]

    @torch.inference_mode()
    def bare():
        x = torch.from_numpy(observations)
        return agent.head(agent.features(x / 255 if x.ndim == 4 else x)).numpy()

    times = microseconds(
        calls,
        bare=bare,
        distribution=lambda: policy.distribution(observations),
        sampled=lambda: policy.distribution(observations)[0].sample(rngs),
    )
    report(title, times)


@torch.inference_mode()
def dense(rows):
    x, weight = torch.rand(rows, 3136), torch.rand(512, 3136)
    converted = weight.to_mkldnn()
    times = microseconds(5, torch=lambda: linear(x, weight), oneDNN=lambda: linear(x.to_mkldnn(), converted).to_dense())
    report(f"The Nature CNN's dense layer, {rows} rows", times)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    cartpole = hprofile.load_agent(PPO("MlpPolicy", "CartPole-v1", device="cpu"))
    step("CartPole, 32 rows", cartpole, Discrete(2), rng.random((32, 4), np.float32), 100)
    step("Nature CNN, 8 rows", nature_agent(4), Discrete(4), rng.integers(256, size=(8, 4, 84, 84), dtype=np.uint8), 5)
    for rows in (8, 32):
        dense(rows)
