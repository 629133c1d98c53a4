"""ONNX files, against the torch modules that they were exported from."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Dict, Discrete
from stable_baselines3 import PPO
from torch import nn

import hprofile
from exported import export
from hprofile import Agent, HProfileError, cli, load_agent
from hprofile.policies.interface import Interface
from hprofile.studies.loading import load_config
from plain_agents import Signs, layer

HEAD = layer([[0.0, 0, 0, 0], [0, 0.1, 9, 2]])


def returns(agent, env="CartPole-v1", episodes=4, **options):
    return hprofile.score(agent, env, episodes, **{"cores": 1, "max_steps": 100} | options)["score"].tolist()


def ready(agent, observations, actions=None):
    return agent.for_env(Interface(actions or Discrete(2)), observations)


@pytest.mark.parametrize(
    ("name", "ending", "said", "act"),
    [
        ("logits", lambda y: y, None, None),
        ("probs", lambda y: y.softmax(1), None, None),
        ("output", lambda y: y, "logits", None),
        ("output", lambda y: y.argmax(1), None, "greedy"),
    ],
)
def test_it_plays_as_its_network_does(name, ending, said, act, tmp_path):
    path = export(tmp_path / "policy.onnx", lambda x: ending(HEAD(x)), [HEAD], {"obs": (1, 4)}, [name])
    agent = load_agent(path, outputs=said)
    assert returns(agent) == returns(Agent(nn.Identity(), HEAD), act=act)
    assert ready(agent, np.zeros((1, 4), np.float32)).batched


@pytest.mark.parametrize("name", ["output", "action"])
def test_outputs_that_the_file_does_not_explain_are_asked_about(name, tmp_path):
    path = export(tmp_path / "policy.onnx", HEAD, [HEAD], {"obs": (1, 4)}, [name])
    with pytest.raises(HProfileError, match=r'does not say what its outputs are.*outputs="logits"'):
        returns(path)


def test_sb3s_own_export(tmp_path):
    model = PPO("MlpPolicy", "Pendulum-v1", seed=0)
    model.policy.action_net.weight.data *= 100
    acting = lambda x: model.policy(x, deterministic=True)  # noqa: E731
    path = export(tmp_path / "policy.onnx", acting, [model.policy], {"input": (1, 3)}, ["a", "b", "c"])
    with pytest.raises(HProfileError, match="does not say what its outputs are"):
        returns(path, "Pendulum-v1")
    expected = returns(model, "Pendulum-v1", act="greedy")
    assert returns(load_agent(path, outputs={"a": "actions"}), "Pendulum-v1") == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    ("function", "is_batched"),
    [(lambda x: HEAD(x.view(1, 4)), True), (lambda x: HEAD(x - x.mean()), False), (lambda x: HEAD(x[0])[None], False)],
    ids=["fixed reshape", "mean over the batch", "first row"],
)
def test_a_graph_is_batched_only_if_that_agrees_with_single_calls(function, is_batched, tmp_path):
    path = export(tmp_path / "policy.onnx", function, [HEAD], {"obs": (1, 4)}, ["logits"])
    x = np.random.default_rng(0).normal(size=(9, 4)).astype(np.float32)
    assert ready(load_agent(path), x).batched == is_batched
    expected = torch.cat([function(torch.tensor(row[None])) for row in x]).detach()
    np.testing.assert_allclose(load_agent(path).outputs(x), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("inputs", "outputs", "said"),
    [
        (("h_in", "c_in"), ("c_out", "h_out"), None),
        (("h0", "c0"), ("cn", "hn"), None),
        ("ab", "dc", {"a": "c", "b": "d"}),
    ],
)
def test_a_state_is_fed_back(inputs, outputs, said, tmp_path):
    memory, head = nn.LSTM(4, 6, 2), nn.Linear(6, 2)
    head.weight.data *= 50

    def step(x, h, c):
        y, (h, c) = memory(x.unsqueeze(0), (h, c))
        return head(y.squeeze(0)), c, h

    shapes = {"obs": (1, 4)} | dict.fromkeys(inputs, (2, 1, 6))
    path = export(tmp_path / "policy.onnx", step, [memory, head], shapes, ["logits", *outputs])
    if said:
        with pytest.raises(HProfileError, match="does not say what its input 'a'"):
            returns(path)
    agent, network = load_agent(path, inputs=said), Agent(nn.Identity(), head, memory=memory)
    assert returns(agent, episodes=40) == returns(network, episodes=40)
    assert ready(agent, np.zeros((1, 4), np.float32)).batched
    data = hprofile.collect("CartPole-v1", agent, 20, budget=200, window=3, burn_in=2, cores=1)
    found, expected = (hprofile.profile(one, data, "swap", floor=0) for one in (agent, network))
    np.testing.assert_allclose(found["h_by_lag"], expected["h_by_lag"], atol=1e-5)


def with_extras(**sizes):
    space = Dict(joints=Box(-1, 1, (2,)), **{key: Box(-1, 1, (size,)) for key, size in sizes.items()})
    add = lambda x: {"joints": x} | {key: np.ones(size, np.float32) for key, size in sizes.items()}  # noqa: E731
    return lambda: gym.wrappers.TransformObservation(Signs(), add, space)


def test_it_takes_one_key_of_a_dict(tmp_path):
    def exported(name):
        return export(tmp_path / f"{name}.onnx", lambda x: (x[:, 0] > 0).long(), [], {name: (1, 2)}, ["action"])

    assert returns(exported("obs"), with_extras(privileged=5)) == [10] * 4
    assert returns(exported("joints"), with_extras(goal=2)) == [10] * 4
    with pytest.raises(HProfileError, match="does not say what its input 'obs'"):
        returns(exported("obs"), with_extras(goal=2))
    assert returns(load_agent(exported("obs"), inputs={"obs": "joints"}), with_extras(goal=2)) == [10] * 4


def test_pictures_are_turned_and_scaled_as_the_file_needs(tmp_path):
    network = nn.Sequential(nn.Conv2d(3, 2, 3), nn.Flatten(), nn.Linear(2 * 7 * 6, 2))
    x = np.random.default_rng(0).integers(256, size=(4, 9, 8, 3), dtype=np.uint8)
    expected = network(torch.tensor(x).permute(0, 3, 1, 2) / 255).detach()
    inside = export(tmp_path / "inside.onnx", lambda x: network(x / 255), [network], {"x": (1, 3, 9, 8)}, ["logits"])
    outside = export(tmp_path / "outside.onnx", network, [network], {"x": (1, 3, 9, 8)}, ["logits"])
    with pytest.raises(HProfileError, match="divide_by_255=True or False"):
        load_agent(outside).outputs(x)
    for agent in (load_agent(inside), load_agent(outside, divide_by_255=True)):
        np.testing.assert_allclose(agent.outputs(x), expected, atol=1e-5)


def test_a_folder_of_files_in_the_commands_and_in_a_config(tmp_path, capsys):
    (tmp_path / "run").mkdir()
    for step, gain in ((0, 0.0), (500, 50.0)):
        head = layer([[0.0, 0], [gain, 0]])
        export(tmp_path / f"run/step_{step}.onnx", head, [head], {"obs": (1, 2)}, ["y"])
    arguments = [
        tmp_path / "run",
        "--factory",
        "plain_agents:Signs",
        "--outputs",
        "logits",
        "--cores",
        1,
        "--samples",
        20,
    ]
    assert cli.main(list(map(str, ["diagnose", *arguments, "--budget", 20_000, "--out", tmp_path / "a"]))) == 0
    assert capsys.readouterr().out.startswith("run depends on feature_0")
    assert cli.main(list(map(str, ["profile", *arguments, "--out", tmp_path / "b"]))) == 0
    study = {"environments": "signs", "algorithms": "mine"}
    entries = {
        "environments": {"signs": {"factory": "plain_agents:Signs"}},
        "imported": {"mine": str(tmp_path / "run")},
    }
    assert load_config({"name": "c", **entries, "studies": {"s": study}}).studies["s"].methods == ["swap"]


def test_files_that_do_not_fit(tmp_path):
    path = export(tmp_path / "policy.onnx", HEAD, [HEAD], {"obs": (1, 4)}, ["logits"])
    with pytest.raises(HProfileError, match=r"shape \(1, 4\), but the environment gives \(2,\)"):
        returns(path, Signs)
    with pytest.raises(HProfileError, match="Did you mean 'logits'"):
        load_agent(path, outputs="logit")
    path.write_bytes(path.read_bytes()[:60])
    with pytest.raises(HProfileError, match="as an ONNX model"):
        load_agent(path)
