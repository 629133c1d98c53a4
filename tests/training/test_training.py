import json
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from sb3_contrib import QRDQN
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.vec_env import DummyVecEnv

import hprofile
from hprofile import environments
from hprofile.config.training import Training
from hprofile.storage.tensors import read_tensors
from hprofile.training import models, resume
from hprofile.training import train as training
from hprofile.training.replay_buffer import FrameReplayBuffer
from own_games import COLOURS

Q = {"learning_starts": 16, "target_update_interval": 20, "batch_size": 8, "exploration_fraction": 0.9}
ALGORITHMS = {
    "a2c": {"n_steps": 4, "input_gain": 8},
    "ppo": {"n_steps": 8, "batch_size": 8, "n_epochs": 1},
    "dqn": Q,
    "qrdqn": Q,
}


def settings(kind, seed=0, **options):
    algorithm = {"type": kind, "network": "small", "steps": 96, "checkpoints": {"count": 4}, "n_envs": 2}
    return Training(environment="hprofile/DualPong-v0", algorithm=algorithm | ALGORITHMS[kind] | options, seed=seed)


def model_of(spec):
    env = DummyVecEnv([lambda: environments.make(spec.environment)] * spec.algorithm.n_envs)
    return models.build_model(spec.algorithm, env, spec.generator_seed, "cpu")


def weights(run, step):
    return np.concatenate([array.ravel() for array in read_tensors(run.checkpoint(step), "checkpoint")[0].values()])


def own_outputs(model, observations):
    x = model.policy.obs_to_tensor(observations)[0]
    with torch.no_grad():
        if isinstance(model, DQN):
            return model.q_net(x).numpy()
        if isinstance(model, QRDQN):
            return model.quantile_net(x).mean(dim=1).numpy()
        return model.policy.get_distribution(x).distribution.logits.numpy()


def assert_same_policy(agent, model, observations):
    outputs = torch.tensor(agent.outputs(observations))
    outputs = outputs if agent.act == "greedy" else outputs.log_softmax(1)
    np.testing.assert_allclose(outputs, own_outputs(model, observations), atol=1e-5)


@pytest.mark.parametrize("kind", ALGORITHMS)
def test_checkpoints_hold_what_plain_sb3_learns(kind, tmp_path, pong_data):
    spec = settings(kind)
    run = training.train(spec, tmp_path / "store", tmp_path / "manifest.json", device="cpu")
    assert run.steps == [0, 32, 64, 96]
    assert len({weights(run, step).tobytes() for step in run.steps}) == 4
    model, observations = model_of(spec), pong_data.observations.copy()
    assert_same_policy(hprofile.load_agent(run.checkpoint(0)), model, observations)
    assert_same_policy(hprofile.load_agent(run.checkpoint(96)), model.learn(96), observations)


def test_a_seed_decides_the_run(tmp_path):
    runs = [
        training.train(settings("ppo", seed), tmp_path / str(i), tmp_path / "m.json")
        for i, seed in enumerate([0, 0, 1])
    ]
    assert np.array_equal(weights(runs[0], 96), weights(runs[1], 96))
    assert not np.array_equal(weights(runs[0], 0), weights(runs[2], 0))


def test_the_nature_network_starts_as_sb3s_own(pong_data):
    spec = settings("a2c", network="nature", input_gain=1)
    ours = model_of(spec)
    stock = A2C("CnnPolicy", ours.get_env(), device="cpu")
    for mine, theirs in zip(ours.policy.parameters(), stock.policy.parameters(), strict=True):
        theirs.data.copy_(mine)
    assert_same_policy(hprofile.load_agent(ours), stock, pong_data.observations.copy())


@pytest.mark.parametrize("kind", ALGORITHMS)
def test_restored_state_goes_on_exactly_as_the_original(kind, tmp_path):
    spec = settings(kind)
    original = model_of(spec).learn(48)
    resume.save_state(tmp_path / "state", original, spec, history := resume.History([0, 48], "cpu", [16], 7))
    restored = model_of(spec)
    assert resume.restore_state(tmp_path / "state", restored, spec) == history
    for model in (original, restored):
        torch.manual_seed(1)
        for group in model.policy.optimizer.param_groups:
            group["lr"] = 0.01
            for parameter in group["params"]:
                parameter.grad = torch.empty_like(parameter).copy_(torch.randn(parameter.shape) / 100)
        model.policy.optimizer.step()
    torch.testing.assert_close(restored.policy.state_dict(), original.policy.state_dict(), rtol=0, atol=0)
    assert (restored.num_timesteps, restored._n_updates) == (48, original._n_updates)
    with pytest.raises(hprofile.HProfileError, match="other settings"):
        resume.restore_state(tmp_path / "state", restored, settings(kind, gamma=0.5))


@pytest.mark.parametrize("kind", ALGORITHMS)
def test_an_interrupted_run_makes_as_many_updates_on_the_same_schedule(kind, tmp_path, monkeypatch):
    spec, save, seen = settings(kind, schedule="linear"), resume.save_state, []

    def save_then_stop(path, model, *rest):
        save(path, model, *rest)
        counters = read_tensors(path, "resume state")[1]["counters"]
        seen.append((counters | {"_episode_num": None}, model.policy.optimizer.param_groups[0]["lr"]))
        if len(seen) == 4:  # the second run's first
            raise KeyboardInterrupt

    monkeypatch.setattr(resume, "save_state", save_then_stop)
    training.train(spec, tmp_path / "whole", tmp_path / "manifest.json")
    with pytest.raises(KeyboardInterrupt):
        training.train(spec, tmp_path / "broken", tmp_path / "manifest.json")
    training.train(spec, tmp_path / "broken", tmp_path / "manifest.json")
    assert seen[3:] == seen[:3]
    assert json.loads((tmp_path / "manifest.json").read_text())["resumed_at"] == [32]


def test_a_killed_process_resumes_and_a_finished_run_is_left_alone(tmp_path, monkeypatch):
    spec, manifest = settings("a2c", steps=1200, checkpoints={"count": 7}), tmp_path / "manifest.json"
    code = f"from hprofile.training.train import *; train(Training(**{spec.plain()}), *sys.argv[1:])"
    with subprocess.Popen([sys.executable, "-c", code, tmp_path, manifest]) as process:
        while not (tmp_path / spec.key / "resume.safetensors").exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert process.returncode == -signal.SIGKILL and not manifest.exists()
    early = {path: path.stat().st_mtime_ns for path in sorted((tmp_path / spec.key).glob("step_*"))[:2]}

    run = training.train(spec, tmp_path, manifest)
    assert json.loads(manifest.read_text())["resumed_at"][0] in run.steps[1:-1]
    assert all(path.stat().st_mtime_ns == written for path, written in early.items())
    assert all(run.checkpoint(step).exists() for step in run.steps)

    written = manifest.read_text()
    manifest.unlink()
    monkeypatch.setattr(models, "build_model", None)
    training.train(spec, tmp_path, manifest)
    assert manifest.read_text() == written


@pytest.mark.parametrize("kind", ["dqn", "qrdqn"])
def test_a_q_learner_trains_on_a_users_colour_images(kind, tmp_path):
    catch = {"id": "own_games:Catch-v0", "objects": COLOURS, "frame_stack": 2}
    spec = Training(**settings(kind).plain() | {"environment": catch})
    run = training.train(spec, tmp_path, tmp_path / "manifest.json")
    assert not np.array_equal(weights(run, 0), weights(run, 96))


def test_divergence_is_reported_by_name(tmp_path):
    with pytest.raises(hprofile.HProfileError, match="my agent diverged"):
        training.train(settings("ppo", learning_rate=1e30), tmp_path, tmp_path / "manifest.json", "my agent")


def test_the_replay_buffer_samples_what_sb3s_does_and_shares_frames():
    env = DummyVecEnv([lambda: environments.make(Training(**settings("dqn").plain() | SHORT).environment)] * 2)
    buffers = [
        kind(120, env.observation_space, env.action_space, "cpu", 2) for kind in (ReplayBuffer, FrameReplayBuffer)
    ]
    env.seed(0)
    observation, rng = env.reset(), np.random.default_rng(0)
    for step in range(150):
        action = rng.integers(3, size=2)
        following, reward, done, infos = env.step(action)
        ends = np.array([info.get("terminal_observation", row) for info, row in zip(infos, following, strict=True)])
        samples = []
        for buffer in buffers:
            buffer.add(observation, ends, action, reward, done, infos)
            np.random.seed(step)
            samples.append(buffer.sample(16)[:5])
        torch.testing.assert_close(*samples, rtol=0, atol=0)
        observation = following
    frames = {id(frame) for pair in buffers[1]._transitions.values() for stack in pair for frame in stack}
    assert len(frames) < 1.3 * 120


SHORT = {"environment": {"id": "hprofile/DualPong-v0", "max_frames": 150}}


@pytest.mark.parametrize("kind", [A2C, PPO, DQN, QRDQN])
def test_a_live_model_with_hidden_layers(kind):
    model = kind("MlpPolicy", "CartPole-v1", seed=0, device="cpu")
    observations = np.random.default_rng(0).normal(size=(5, 4)).astype(np.float32)
    agent = hprofile.load_agent(model)
    for weights in model.policy.parameters():  # as further training would
        weights.data += torch.randn_like(weights) / 10
    assert_same_policy(agent, model, observations)
