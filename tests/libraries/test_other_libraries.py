"""Flax, Tianshou and EnvPool, which are no dependencies. `make test-libraries` installs them."""

import re
import shutil
from pathlib import Path

import envpool
import flax.linen as nn
import jax
import numpy as np
import pytest
import torch
from tianshou.utils.net.common import Net
from tianshou.utils.net.continuous import ContinuousActorProbabilistic
from tianshou.utils.net.discrete import DiscreteActor

import hprofile
import toys
import what_works
from manual import blocks, follow, run_commands, save_files
from plain_agents import layer

ROBOTS = Path(__file__).parents[3] / "shared/data/robots"
WEIGHTS = np.float32([[0, 0, 0, 0], [0, 0.5, 9, 2]])
OBJECTS = {"cart": [0, 1], "pole": [2, 3]}


def test_the_manuals_examples(tmp_path):
    assert len(re.findall(r"^pole +0\.\d+", follow("how-to/any-policy.md", tmp_path), re.MULTILINE)) == 2
    assert all(block.count("\n") < 20 for block in blocks("how-to/any-policy.md", "python"))


def test_the_manuals_table_has_what_works_with_flax():
    assert what_works.line("Flax", what_works.flax_network) in what_works.PAGE.read_text()


def test_a_flax_network_gives_the_numbers_of_its_twin_in_torch_on_any_cores():
    network, parameters = nn.Dense(2, use_bias=False), {"params": {"kernel": WEIGHTS.T}}
    agent = hprofile.Agent.from_function(jax.jit(lambda x: network.apply(parameters, x)), "logits")
    twin = hprofile.Agent(torch.nn.Identity(), layer(WEIGHTS.tolist()))
    assert hprofile.score(agent, "CartPole-v1", 400, cores=2).equals(hprofile.score(twin, "CartPole-v1", 400, cores=1))
    data = hprofile.collect("CartPole-v1", agent, 50, budget=2000, objects=OBJECTS)
    np.testing.assert_allclose(*(hprofile.profile(one, data, "swap")["h"] for one in (agent, twin)), 1e-4)


def test_a_random_key_and_a_carry_as_the_state():
    cell = nn.GRUCell(3)
    parameters = cell.init(jax.random.key(0), np.zeros(3), np.zeros(4))

    @jax.jit
    @jax.vmap
    def step(x, state):
        key, carry = state
        carry, _ = cell.apply(parameters, carry, x)
        return WEIGHTS @ x * 100 + carry[:2], (jax.random.split(key)[0], carry)

    agent = hprofile.Agent.from_function(step, "logits", initial_state=(jax.random.PRNGKey(0), np.zeros(3, np.float32)))
    found = hprofile.diagnose([{1: agent}], "CartPole-v1", objects=OBJECTS, budget=1, max_steps=60, samples=20, cores=1)
    assert found.reliance.set_index("object")["verdict"]["pole"] == "needed"


@pytest.mark.parametrize("method", ["lrp", "swap", "gradient"])
@pytest.mark.parametrize("kind", ["discrete", "continuous"])
def test_tianshous_actors_are_their_layers_in_a_row(kind, method):
    trunk, data = Net(state_shape=6, hidden_sizes=[8, 8]), toys.vectors(20)
    if kind == "discrete":
        actor = DiscreteActor(preprocess_net=trunk, action_shape=3, softmax_output=False)
    else:
        actor = ContinuousActorProbabilistic(preprocess_net=trunk, action_shape=3, unbounded=True)
    options = {} if kind == "discrete" else {"log_std": actor.sigma_param.flatten()}
    plain = hprofile.Agent(trunk.model.model, (actor.last if kind == "discrete" else actor.mu).model, **options)
    whole = hprofile.Agent.from_module(actor, "preprocess", **options)
    np.testing.assert_allclose(*(hprofile.profile(one, data, method)["h"] for one in (whole, plain)), 1e-4)


def test_envpool_gives_the_returns_of_a_plain_loop():
    def policy(x):
        return (x[:, 2] > 0).astype(np.int32)

    envs, expected = envpool.make_gymnasium("CartPole-v1", num_envs=1, seed=5), []
    for _ in range(400):
        observations, total, done = envs.reset()[0], 0, False
        while not done:
            observations, reward, terminated, truncated, _ = envs.step(policy(observations))
            total, done = total + reward[0], terminated[0] or truncated[0]
        expected.append(total)

    def make():
        return envpool.make_gymnasium("CartPole-v1", num_envs=8, seed=0)

    found = [hprofile.score(hprofile.Agent.from_function(policy), make, 400, cores=cores)["score"] for cores in (1, 2)]
    assert found[0].equals(found[1]) and abs(found[0].mean() - np.mean(expected)) < 3 * 2**0.5 * found[0].sem()
    assert found[0].std() == pytest.approx(np.std(expected), rel=0.2)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("CartPole-v1", {"batch_size": 2}, "asynchronous"),
        ("Pong-v5", {"reward_clip": True}, "clips or scales"),
        ("Pong-v5", {"episodic_life": True}, "each lost life"),
    ],
)
def test_an_envpool_that_cannot_be_relied_on(name, options, message):
    with pytest.raises(hprofile.HProfileError, match=message):
        hprofile.score(toys.untrained(6), envpool.make_gymnasium(name, num_envs=4, **options))


@pytest.mark.skipif(not ROBOTS.exists(), reason="the robots' policies are not beside the checkout")
def test_the_robots_page(tmp_path):
    save_files("how-to/robot.md", tmp_path)
    shutil.copy(ROBOTS / "go1_policy.onnx", tmp_path)
    script = tmp_path / "go1.py"
    assert script.read_text().count("\n") <= 15
    script.write_text(re.sub(r"budget=[\d_]+, sufficient=True", "budget=1, max_steps=100", script.read_text()))
    assert re.match(r"\w+ depends on .*joint_positions", run_commands("how-to/robot.md", tmp_path))
