"""Repairs of planted shortcuts. The agents are taught by a scripted player, so what each reads is known."""

import copy
import functools

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
import torch
from sb3_contrib import QRDQN
from stable_baselines3 import DQN, PPO, SAC, TD3
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

import hprofile
from hprofile import Agent, HProfileError, cli
from hprofile.analyses.reliance.intervals import Interval
from hprofile.cure import fine_tuning, saving
from hprofile.cure.practice import Practice
from hprofile.cure.student import Student, policy_weights
from hprofile.cure.summary import Outcome
from hprofile.policies.interface import Interface
from shortcuts import Arrows, Doors, Steering, brittle_agent, mean_return, shortcut_agent

QUICK = {"budget": 40_000, "cores": 1, "learning_rate": 3e-3, "gamma": 0.5}


def repair(agent, task, ablated, **options):
    return hprofile.repair(agent, task, ablated, **{"objects": task.objects} | QUICK | options)


@pytest.mark.parametrize("task", [Doors, Steering, Arrows])
def test_each_task_can_show_the_effect(task):
    by_light, by_sensors = (Agent.from_function(player) for player in (task.by_light, task.by_sensors))
    assert (mean_return(by_light, task, 1), mean_return(by_light, task, -1)) == (10, 0)
    assert mean_return(by_sensors, task, -1) == pytest.approx(9.26, abs=0.3)  # 10 Φ(1.5 / 0.6√3)


@pytest.mark.parametrize(
    ("task", "act"), [(Doors, "sample"), (Doors, "greedy"), (Steering, "greedy"), (Arrows, "sample")]
)
def test_reward_cures_an_agent_that_reads_the_shortcut(task, act):
    agent = shortcut_agent(task, act)
    weights = copy.deepcopy(agent.modules().state_dict())
    fixed = repair(agent, task, "light", steps=12_000)
    assert fixed.method == "reward" and fixed.cured, fixed.summary
    assert fixed.before.loc["light", "loss_low"] <= 1 <= fixed.before.loc["light", "loss_high"]
    assert fixed.after.loc["light", "loss_high"] < 0.2
    assert fixed.after.loc["sensors", "loss_low"] > 0.2  # a false reading now misleads it
    assert mean_return(agent, task, -1) < 1 and mean_return(fixed.agent, task, -1) > 7.5  # a shift that it never saw
    assert fixed.summary.startswith("The repair cost")  # the light was better than the sensors can be
    assert fixed.cost.low > 0 and fixed.cost.value < 0.5
    assert all(torch.equal(tensor, weights[name]) for name, tensor in agent.modules().state_dict().items())


def test_distillation_cures_an_agent_that_only_expects_an_object_and_keeps_its_skill():
    fixed = repair(brittle_agent(), Doors, "light", steps=8000, options={"leak": 0})
    assert (fixed.before.loc["light", "verdict"], fixed.method) == ("expected", "distillation")
    assert fixed.cured and fixed.summary.startswith("The agent is cured"), fixed.summary
    assert fixed.after.loc["light", "blank_loss_high"] < 0.2 and abs(fixed.cost.value) < 0.05


def test_repairing_the_wrong_object_cures_nothing():
    fixed = repair(shortcut_agent(Doors), Doors, "hum", steps=4000, method="reward")
    assert not fixed.cured and fixed.summary.startswith("The repair cured nothing"), fixed.summary
    assert "it depends on light" in fixed.summary and mean_return(fixed.agent, Doors, -1) < 1


@pytest.mark.parametrize("options", [{"steps": 100, "learning_rate": 1e-5}, {"steps": 4000, "options": {"signal": 0}}])
def test_a_failure_is_reported_as_one(options):
    fixed = repair(shortcut_agent(Doors), Doors, "light", **options)
    assert not fixed.cured and fixed.summary.startswith("The repair failed"), fixed.summary


def test_it_repeats_and_trains_on_no_episode_of_the_tests(monkeypatch):
    seeds, practised, agent = [], set(), shortcut_agent(Doors)
    reset, play = Doors.reset, Practice._play
    monkeypatch.setattr(
        Doors, "reset", lambda self, seed=None, options=None: seeds.append(seed) or reset(self, seed=seed)
    )
    hprofile.reliance(agent, Doors, objects=Doors.objects, budget=5000, cores=1)
    tested = set(seeds)

    def noting(self, policy, episodes):
        practised.update(episode.env_seed for episode in episodes)
        return play(self, policy, episodes)

    monkeypatch.setattr(Practice, "_play", noting)
    first, second = (repair(agent, Doors, "light", steps=1000, budget=5000) for _ in range(2))
    assert len(practised) >= 100 and not practised & tested
    assert first.summary == second.summary and first.agent.digest() == second.agent.digest() != agent.digest()


def table(verdict, habit=False):
    losses = {f"{kind}{end}": 0.0 for kind in ("loss", "blank_loss") for end in ("", "_low", "_high")}
    return pd.DataFrame({"verdict": verdict, "habit": habit, "altered": 1.0, **losses}, ["light"])


@pytest.mark.parametrize(
    ("after", "cost", "is_cured", "opening"),
    [
        (table("not needed"), (0, -0.05, 0.05), True, "The agent is cured"),
        (
            table("not needed"),
            (0.1, -0.1, 0.3),
            True,
            "The repair is not shown to have cost skill, but may have cost up to 30%:",
        ),
        (table("not needed"), (0.05, 0.02, 0.08), True, "The repair cost 5% (2% to 8%)"),
        (table("not needed", habit=True), (0.9, 0.8, 1), False, "The repair failed: the agent now plays about as"),
        (table("inconclusive"), (0, -0.05, 0.05), False, "The repair is not shown to have worked"),
        (table("needed jointly"), (0, -0.05, 0.05), False, "The repair failed: the agent still depends on light"),
        (table("not learned"), (1, 0.9, 1.1), False, "The repair failed: the agent no longer"),
    ],
)
def test_bad_news_comes_first(after, cost, is_cured, opening):
    outcome = Outcome(["light"], table("needed"), after, Interval(*cost), (2, 1), "reward", 10, 0.2)
    assert outcome.is_cured == is_cured and outcome.summary().startswith(opening)


def test_advantages_are_the_textbooks():
    rewards = list(np.random.default_rng(0).random((3, 4)))
    hidden = np.random.default_rng(1).random((12, 2))
    returns = [sum(0.9**k * r for k, r in enumerate(own[t:])) for own in rewards for t in range(4)]
    time = np.tile(np.arange(4.0), 3)
    values = fine_tuning._fitted(np.column_stack([hidden, time, time**2, time**3]), np.array(returns)).reshape(3, 4)
    expected = np.zeros((3, 5))
    for t in reversed(range(4)):
        error = np.array(rewards)[:, t] + 0.9 * (values[:, t + 1] if t < 3 else 0) - values[:, t]
        expected[:, t] = error + 0.9 * fine_tuning.GAE_LAMBDA * expected[:, t + 1]
    np.testing.assert_allclose(fine_tuning.advantages(rewards, hidden, 0.9), expected[:, :4].ravel())


@pytest.mark.parametrize(
    ("space", "options"),
    [
        (gym.spaces.Discrete(3, start=-1), {"act": "greedy"}),
        (gym.spaces.MultiDiscrete([2, 3], start=[1, 4]), {}),
        *((gym.spaces.Box(0, 3, (2,)), {"bound": bound}) for bound in ("clip", "scale", "tanh")),
    ],
)
def test_the_probabilities_that_it_trains_on_are_those_of_the_actions_played(space, options):
    """If they are, the score function is zero on average."""
    head = nn.Linear(1, gym.spaces.flatdim(space))
    head.weight.data.zero_()
    head.bias.data = torch.linspace(0.9, 0.1, head.out_features)
    x = np.zeros((4000, 1), np.float32)
    student = Student(Agent(nn.Identity(), head, **options), Interface(space), {None: x[:2]}, 1e-3)
    actions = student.explorer.distribution(x)[0].sample([np.random.default_rng(0)] * len(x))
    outputs = student.forward_all({None: x})[1].requires_grad_()
    student.log_probability(outputs, torch.tensor(np.array(actions))).sum().backward()
    assert (outputs.grad.mean(0).abs() < 4 * outputs.grad.std(0) / len(x) ** 0.5).all()


def test_what_cannot_be_repaired_is_refused():
    agent = shortcut_agent(Doors)
    remembering = Agent(nn.Identity(), nn.Linear(4, 2), memory=nn.GRUCell(6, 4))
    nothing = nn.Linear(6, 2)
    nn.init.zeros_(nothing.weight)
    for one, ablated, message in [
        (agent, "serial", "never sees serial vary.*The environment needs the variety"),
        (agent, "lihgt", "Did you mean 'light'"),
        (agent, "background", "no background"),
        (Agent.from_function(Doors.by_light), "light", "repair needs the layers of a torch network"),
        (remembering, "light", "has memory"),
        (Agent(nn.Identity(), nothing), "light", "no skill to repair"),
    ]:
        with pytest.raises(HProfileError, match=message):
            repair(one, Doors, ablated, budget=5000)


# Saving


def nudged(agent):
    """Stand in for a repair: other weights in the same structure."""
    other = agent.frozen()
    for weights in policy_weights(other).values():
        weights.data = weights + 0.1 * torch.randn_like(weights)
    return saving.changes_between(agent, other), other


SMALL = {"buffer_size": 10, "policy_kwargs": {"net_arch": [8]}}


class Extractor(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 4)
        self.layer = nn.Linear(6, 4)

    def forward(self, x):
        return self.layer(x)


MODELS = {
    "ppo": (PPO, Doors, {}),
    "shared extractor": (PPO, Doors, {"policy_kwargs": {"features_extractor_class": Extractor}}),
    "dqn": (DQN, Doors, SMALL),
    "qrdqn": (QRDQN, Doors, SMALL),
    "sac": (SAC, Steering, SMALL),
    "td3": (TD3, Steering, SMALL),
}


@pytest.mark.parametrize("name", MODELS)
def test_sb3_loads_the_saved_agent_and_acts_as_it_does(name, tmp_path):
    kind, task, options = MODELS[name]
    model = kind("MlpPolicy", task(), seed=0, **copy.deepcopy(options))
    model.save(tmp_path / "old.zip")
    content, x = (tmp_path / "old.zip").read_bytes(), np.random.default_rng(0).normal(size=(20, 6)).astype("f")
    for source in (model, tmp_path / "old"):
        changes, repaired = nudged(hprofile.load_agent(source, allow_pickle=True))
        path = saving.save(changes, saving.form_of(source), tmp_path / "new", allow_pickle=True)
        loaded = kind.load(tmp_path / "new")
        np.testing.assert_allclose(hprofile.load_agent(loaded).outputs(x), repaired.outputs(x), atol=1e-6)
    assert path.name == "new.zip" and (tmp_path / "old.zip").read_bytes() == content
    assert kind is not DQN or torch.equal(loaded.q_net_target(torch.tensor(x)), loaded.q_net(torch.tensor(x)))


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.critic, self.actor = nn.Linear(6, 1), nn.Sequential(nn.Linear(6, 8), nn.Tanh(), nn.Linear(8, 2))

    def forward(self, x):
        return self.actor(x)


def test_a_users_module_loads_the_saved_agent(tmp_path):
    network, x = Network(), torch.randn(5, 6)
    torch.save({"step": 3, "model": network.state_dict()}, tmp_path / "old.pt")
    parts, whole = Agent(network.actor[:-1], network.actor[-1]), Agent.from_module(network, "actor.1")
    for agent, like in ((parts, network), (whole, whole), (parts, tmp_path / "old.pt")):
        changes, repaired = nudged(agent)
        state = torch.load(saving.save(changes, saving.form_of(like), tmp_path / "new.pt", False), weights_only=True)
        loaded = Network()
        loaded.load_state_dict(state.get("model", state))
        np.testing.assert_allclose(loaded(x).detach(), repaired.outputs(x.numpy()), atol=1e-6)
        assert not torch.equal(loaded(x), network(x))
        assert agent is whole or torch.equal(loaded.critic.weight, network.critic.weight)
    with pytest.raises(HProfileError, match="does not hold the weights"):
        saving.save(changes, Network(), tmp_path / "other.pt", False)


def test_one_of_hprofiles_own_checkpoints_stays_one(tmp_path):
    changes, repaired = nudged(hprofile.load_agent("shipped:minatar_a2c"))
    for _ in range(2):
        path = saving.save(changes, saving.form_of("shipped:minatar_a2c"), tmp_path / "new.safetensors", False)
    loaded = policy_weights(hprofile.load_agent(path))
    assert all(torch.equal(loaded[name], new) for name, new in policy_weights(repaired).items())


def test_neither_the_original_nor_any_other_file_of_the_users_is_replaced(tmp_path):
    PPO("MlpPolicy", Doors()).save(tmp_path / "old.zip")
    changes, _ = nudged(hprofile.load_agent(tmp_path / "old.zip"))
    save = functools.partial(saving.save, changes, allow_pickle=False)
    repaired = save(tmp_path / "old.zip", tmp_path / "new.zip")
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "link.zip").symlink_to(repaired)
    for like, path, message in [
        ("old.zip", "old", "is the original agent"),
        ("new.zip", "link.zip", "is the original agent"),
        ("old.zip", "notes.txt", "no agent that hprofile has repaired"),
        ("new.zip", "old.zip", "no agent that hprofile has repaired"),
    ]:
        with pytest.raises(HProfileError, match=message):
            save(tmp_path / like, tmp_path / path)
    with pytest.raises(HProfileError, match="like= takes the file"):
        save(saving.form_of(hprofile.load_agent(repaired)), tmp_path / "third.zip")


def test_the_command_saves_the_agent_and_fails_if_the_repair_has(tmp_path, capsys):
    model = PPO("MlpPolicy", Doors(), policy_kwargs={"net_arch": []})
    model.policy.action_net.weight.data[1, 3] = 5
    model.save(tmp_path / "old.zip")
    words = f"repair {tmp_path}/old.zip --factory shortcuts:Doors --object light=3 --ablate light --steps 100"
    command = [*words.split(), "--budget", "5000", "--cores", "1", "--out"]
    assert cli.main([*command, f"{tmp_path}/old.zip"]) == 1 and "is the original" in capsys.readouterr().err
    assert cli.main([*command, f"{tmp_path}/new.zip"]) == 1
    assert capsys.readouterr().out.startswith("The repair failed") and PPO.load(tmp_path / "new.zip")
