"""A rollout of an ONNX policy in EnvPool, against a plain loop over the same simulator, on both cores.

The argument is MuJoCo Playground's go1_policy.onnx. `make test-libraries` installs EnvPool.
"""

import sys

import envpool
import numpy as np
import onnxruntime

import hprofile
from hprofile.config.arguments import as_environment
from hprofile.rollout.pool import EnvPool
from hprofile.rollout.scores import seeded_episodes
from rollout import engine, speeds

EPISODES, STEPS = 16, 1000


def plain(envs, session):
    """The file takes one observation at a time."""
    observations, _ = envs.reset()
    returns = np.zeros(EPISODES)
    for _ in range(STEPS):
        actions = [session.run(None, {"obs": state[None]})[0][0] for state in np.float32(observations["state"])]
        observations, rewards, *_ = envs.step(np.array(actions))
        returns += rewards
    return EPISODES * STEPS


if __name__ == "__main__":
    envs = envpool.make_gymnasium("Go1JoystickFlatTerrain-v1", num_envs=EPISODES, seed=0)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, agent = onnxruntime.InferenceSession(sys.argv[1], options), hprofile.load_agent(sys.argv[1])
    episodes = seeded_episodes(0, range(EPISODES), STEPS)
    with EnvPool(as_environment(envs)) as pool:
        found = speeds(plain=lambda: plain(envs, session), ours=lambda: engine(agent, pool, episodes))
    print(f"Go1: a plain loop plays {found['plain']:,.0f} steps a second")
    print(f"  a rollout: {found['ours'] / found['plain']:.0%} of that")
