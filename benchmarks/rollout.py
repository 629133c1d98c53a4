"""The engine against plain batched loops that are written by hand, and its memory. All is on one core."""

import functools
import gc
import tracemalloc

import ale_py
import cv2
import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import PPO

import hprofile
from common import race
from hprofile.analyses.reliance.replays import ChoiceRecorder
from hprofile.config.arguments import as_environment
from hprofile.interventions import Hide
from hprofile.rollout.engine import Condition, rollout
from hprofile.rollout.pool import EnvPool
from hprofile.rollout.scores import seeded_episodes

ROUNDS = 3
BREAKOUT = "BreakoutNoFrameskip-v4"
ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)


def engine(agent, envs, episodes):
    (played,) = rollout(envs, [Condition(lambda: agent, episodes)])
    return played["steps"].sum().item()


def speeds(**contenders):
    """Each one's steps a second. A contender returns how many steps it has played."""
    seconds, steps = race(ROUNDS, **contenders)
    return {name: steps[name] / seconds[name] for name in contenders}


@torch.inference_mode()
def plain_atari(network, emulators, max_steps):
    """ALE's own grey for two frames of four, one resize for each emulator, and one batch through the network."""
    actions = emulators[0].getMinimalActionSet()
    stacks = np.zeros((len(emulators), 4, 84, 84), np.uint8)
    screens = np.zeros((2, 210, 160), np.uint8)
    for ale in emulators:
        ale.reset_game()
    for _ in range(max_steps):
        chosen = torch.multinomial(network(torch.from_numpy(stacks) / 255).softmax(1), 1)[:, 0].tolist()
        stacks[:, :-1] = stacks[:, 1:]
        for ale, stack, action in zip(emulators, stacks, chosen, strict=True):
            for frame in range(4):
                ale.act(actions[action])
                if frame >= 2:
                    ale.getScreenGrayscale(screens[frame - 2])
            stack[-1] = cv2.resize(np.maximum(*screens), (84, 84), interpolation=cv2.INTER_AREA)
            if ale.game_over():
                ale.reset_game()
    return len(emulators) * max_steps


def breakout(episodes=16, max_steps=500):
    """Both sides keep their emulators from round to round, so that neither is timed while it loads a ROM."""
    agent = hprofile.load_agent("shipped:breakout_a2c")
    network = torch.nn.Sequential(agent.features, agent.head)
    emulators = [ale_py.ALEInterface() for _ in range(episodes)]
    for ale in emulators:
        ale.setFloat("repeat_action_probability", 0)
        ale.loadROM(ale_py.roms.get_rom_path("breakout"))
    unaltered = seeded_episodes(0, range(episodes), max_steps)
    with EnvPool(as_environment(BREAKOUT)) as envs:
        record = functools.partial(ChoiceRecorder, steps=max_steps)
        (played,) = rollout(envs, [Condition(lambda: agent, unaltered, record)])
        scripts = [recording["choices"].tolist() for recording in played["recording"].values]
        contenders = {"unaltered": functools.partial(engine, agent, envs, unaltered)}
        for name in envs.settings.objects:
            # The agent still chooses, but its unaltered actions are played. A blinded agent's time goes on lost lives.
            pairs = zip(unaltered, scripts, strict=True)
            hidden = [episode._replace(intervention=Hide([name]), actions=script) for episode, script in pairs]
            contenders[name] = functools.partial(engine, agent, envs, hidden)
        found = speeds(plain=lambda: plain_atari(network, emulators, max_steps), **contenders)
    print(f"Breakout: a plain loop plays {found['plain']:,.0f} steps a second")
    for name in list(found)[1:]:
        print(f"  {name if name == 'unaltered' else f'{name} hidden'}: {found[name] / found['plain']:.0%} of that")


@torch.inference_mode()
def plain_gymnasium(policy, name, episodes):
    """One environment for each episode, and one batch through the network for those that are still under way."""
    envs = [gym.make(name) for _ in range(episodes)]
    observations = [env.reset(seed=seed)[0] for seed, env in enumerate(envs)]
    space, returns, steps = envs[0].action_space, np.zeros(episodes), 0
    running = list(range(episodes))
    while running:
        x = torch.from_numpy(np.array([observations[i] for i in running], np.float32))
        outputs = policy.action_net(policy.mlp_extractor.policy_net(x))
        if isinstance(space, gym.spaces.Discrete):
            actions = torch.multinomial(outputs.softmax(1), 1)[:, 0].tolist()
        else:
            actions = (outputs + policy.log_std.exp() * torch.randn_like(outputs)).numpy().clip(space.low, space.high)
        steps += len(running)
        still_running = []
        for i, action in zip(running, actions, strict=True):
            observations[i], reward, terminated, truncated, _ = envs[i].step(action)
            returns[i] += reward
            if not (terminated or truncated):
                still_running.append(i)
        running = still_running
    return steps


def gymnasium(name, training_steps, episodes):
    """Both sides make their environments, and hprofile also examines them and prepares the policy."""
    model = PPO("MlpPolicy", name, seed=0, device="cpu").learn(training_steps)

    def ours():
        with EnvPool(as_environment(name)) as envs:
            return engine(hprofile.load_agent(model), envs, seeded_episodes(0, range(episodes), 1000))

    found = speeds(plain=lambda: plain_gymnasium(model.policy, name, episodes), ours=ours)
    print(f"{name}, {episodes} episodes: a plain loop plays {found['plain']:,.0f} steps a second")
    print(f"  a rollout: {found['ours'] / found['plain']:.0%} of that")


def memory():
    agent = hprofile.Agent(torch.nn.Flatten(), torch.nn.Linear(4 * 84 * 84, 4))
    for episodes in (16, 160, 800):
        gc.collect()
        tracemalloc.start()
        with EnvPool(as_environment(BREAKOUT)) as envs:
            engine(agent, envs, seeded_episodes(0, range(episodes), 10))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"Breakout, {episodes} episodes: Python and NumPy allocate {peak / 1e6:.1f} MB at the peak")


if __name__ == "__main__":
    breakout()
    gymnasium("CartPole-v1", 20_000, episodes=32)
    gymnasium("HalfCheetah-v5", 0, episodes=16)
    memory()
