"""Hand-built agents whose answers are known, from play to verdict."""

import functools

import cv2
import numpy as np
import pytest
import torch
from torch import nn

import hprofile
from hprofile.analyses.counterfactuals import regressions
from hprofile.analyses.counterfactuals.measure import counterfactuals
from hprofile.analyses.counterfactuals.readings import Sight
from hprofile.analyses.counterfactuals.recorders import Experiment, TrialRecorder
from hprofile.analyses.counterfactuals.settings import Hypothesis, Protocol
from hprofile.analyses.counterfactuals.tables import verdicts
from hprofile.analyses.counterfactuals.trials import Trials
from hprofile.config.base import validate
from hprofile.config.environments import parse_environment
from hprofile.config.interventions import AMIDAR, BREAKOUT
from hprofile.environments.atari import regions
from hprofile.environments.atari.branching import BranchingEnv
from hprofile.environments.atari.games import region
from hprofile.registry import Entry
from hprofile.rollout.episode import Episode
from hprofile.rollout.loop import play_one
from toys import untrained

WORDS = {"concepts": "x", "representation": "r", "behavior": "b", "smallest_effect": 0.1, "episodes": 6}
RAMP = torch.arange(84.0).expand(4, 84, 84) / 84


def linear(weights, bias):
    """Every output is the same weighted sum of pixels plus its own bias, so the picture never changes an action."""
    features, head = nn.Linear(4 * 84 * 84, 1, bias=False), nn.Linear(1, len(bias))
    features.weight.data, head.weight.data = weights.reshape(1, -1) / 100, torch.ones(len(bias), 1)
    head.bias.data = torch.tensor(bias, dtype=torch.float32)
    return hprofile.Agent(nn.Sequential(nn.Flatten(), features), head)


def run(agent, game, **settings):
    hypothesis = validate(Hypothesis, WORDS | settings)
    data = counterfactuals(agent, parse_environment(game), Protocol(**hypothesis.protocol()))
    return Trials({"hypothesis": "h"}, hypothesis, data)


def outcomes(trials, measure):
    table = verdicts(trials, learned=True)
    table = table[table["dose"].isna() & (table["saliency_method"].fillna("reward") == measure)]
    return table.fillna({"intervention": "all"}).set_index("intervention")


def tunnel_study(weights):
    return run(
        linear(weights, [0, 0, 0, 0]),
        BREAKOUT,
        region={"type": "tunnel", "depth": 1},
        interventions={"none": None, "shift_bricks": {"doses": [4, 9]}, "reflect_bricks": None},
        saliency=["jacobian", "object", "perturbation_critic"],
        prediction="unchanged",
        episodes=10,
        moments=1,
        max_steps=130,
    )


def test_an_agent_that_weighs_all_places_alike_keeps_the_tunnels_saliency():
    trials = tunnel_study(torch.ones(4, 84, 84))
    assert set(outcomes(trials, "jacobian")["verdict"]) == {"supported"}
    assert np.allclose(trials.data["saliency"].sel({"method": "jacobian"}), 0.01)  # unscaled
    reflected = outcomes(trials, "object").loc["reflect_bricks"]
    assert reflected["verdict"] == "supported" and abs(reflected["effect"]) < 0.01
    critic = outcomes(trials, "perturbation_critic")
    assert set(critic["verdict"]) == {"inconclusive"} and "no critic" in critic.loc["none", "note"]


def test_an_agent_that_watches_one_side_does_not():
    trials = tunnel_study(RAMP**4)
    for method in ("jacobian", "object"):
        found = outcomes(trials, method)
        assert found.loc["none", "verdict"] == "supported" and found.loc["none", "effect"] == 0
    columns = trials.data["box"].sel(side="x") + trials.data["box"].sel(side="width") / 2
    saliency = trials.data["saliency"].isel(trial=trials.data["example"].values, time=0, method=0)
    assert np.allclose(saliency, ((columns * 84 / 160 - 0.5) / 84) ** 4 / 100, rtol=0.6)
    assert outcomes(trials, "jacobian").loc["all", "verdict"] != "supported"


class ScoreReader(nn.Module):
    """1 if the display has a thousands digit."""

    def forward(self, x):
        return x[:, -1, 69:74, 38:41].flatten(1).sum(1, keepdim=True).clamp(max=1)


@pytest.mark.parametrize("reads", [False, True])
def test_reliance_on_the_score(reads):
    """Both agents head up and left, but one stands still when the score is high."""
    head = nn.Linear(1, 10)
    head.bias.data = torch.tensor([0.0, 0, 20, 0, 19, 0, 0, 0, 0, 0])
    head.weight.data = 100.0 * reads * (torch.arange(10) == 0)[:, None]
    settings = {"region": "score_field", "interventions": ["decremented"], "saliency": "object", "moments": "start"}
    settings |= {"measure": "reward", "prediction": "decreases", "steps": 95, "every": 20, "episodes": 5}
    trials = run(hprofile.Agent(ScoreReader(), head), AMIDAR, **settings)
    found = outcomes(trials, "reward").loc["decremented"]
    assert found["control"] > 0 and trials.data["time"].values.tolist() == [0, 20, 40, 60, 80, 95]
    assert (found["effect"], found["verdict"]) == ((-1, "supported") if reads else (0, "refuted"))
    control, treated = trials.paired("decremented")
    assert (control["saliency"] == 0).all() and np.allclose(treated["saliency"], 100 * reads)


@functools.cache
def enemy_study(slope):
    """The agent stands still at the right edge, so a weight that grows with x is one that grows with closeness."""
    interventions = {
        "closer": {"type": "move_enemy", "doses": [-8, -4], "same_row": False},
        "farther": {"type": "move_enemy", "doses": [4], "same_row": False, "prediction": "decreases"},
    }
    settings = {"region": "enemies", "interventions": interventions, "saliency": "jacobian", "prediction": "increases"}
    settings |= {"episodes": 5, "moments": 3, "max_steps": 110, "observe": True, "every": 4}
    return run(linear(RAMP if slope else torch.ones(4, 84, 84), [50] + [0] * 9), AMIDAR, **settings)


@pytest.mark.parametrize("slope", [False, True])
def test_saliency_and_an_enemys_distance(slope):
    """Read at an enemy's old pixels, as in the paper's code, the slope would be 0."""
    trials = enemy_study(slope)
    assert set(outcomes(trials, "jacobian")["verdict"]) == {"supported" if slope else "refuted"}
    rows = {(row["design"], row["instance"]): row for row in regressions.regressions(trials)}
    moved = rows["interventional", "all"]
    assert moved["episodes"] == 5 and rows["observational", "enemy_1"]["pooled_n"] > 50
    for key in ("pooled_slope", "episode_slope"):
        assert moved[key] == pytest.approx(-slope / 160 / 100, rel=0.02, abs=1e-9)
    assert not slope or rows["observational", "all"]["pooled_r"] < -0.5


def test_readings_are_the_textbooks_on_the_altered_observation():
    """The paper's code took the Jacobian on the unaltered one."""
    agent = untrained(10)
    agent.head.bias.data[1] = agent.head.bias.data[6:] = -50  # no jumps
    moved = {"type": "move_enemy", "doses": -6, "same_row": False}
    protocol = Protocol(region="enemies", interventions={"moved": moved}, max_steps=90)
    env = BranchingEnv(AMIDAR, functools.partial(regions.enemies, options=None))
    steps = play_one(agent, env, Episode((0, 0), max_steps=90))
    study = TrialRecorder(next(steps), Experiment(agent, protocol))
    for _ in steps:
        study.observe()
    pair = study.pairs()[-1]
    stacks = [env.stack for _ in study.trials(pair)]
    found = study.result()["saliency"][-2:, 0]
    assert not np.allclose(*found, rtol=0.01, atol=0)

    def shrunk(image):
        return cv2.resize(image, (84, 84), interpolation=cv2.INTER_AREA)

    for stack, (jacobian, actor, critic, hidden) in zip(stacks, found, strict=True):
        masks, blanked = [], []
        for view in stack.views:
            boxes = [
                region(*each[pair.instance].box) if pair.instance in each else region(0, 0, 0, 0) for each in view.found
            ]
            masks.append(shrunk(np.any(boxes, axis=0).astype(np.float32)))
            pictures = [shot.pixels * ~box[..., None] for shot, box in zip(view.shots, boxes, strict=True)]
            blanked.append(shrunk(cv2.cvtColor(np.maximum(*pictures), cv2.COLOR_RGB2GRAY)))
        x = (torch.tensor(stack.observation[None]) / 255).requires_grad_()
        agent.head(agent.features(x)).max().backward()
        assert jacobian == pytest.approx(np.average(x.grad[0].abs(), weights=masks), rel=1e-3)
        outputs = agent.outputs(np.array([stack.observation, blanked]))
        assert hidden == pytest.approx(np.linalg.norm(outputs[1] - outputs[0]), rel=1e-2)
        data = hprofile.LabeledDataset(stack.observation[None], np.ones((1, 4, 84, 84), int), ["all"])
        whole = study.reader.pictures([Sight(stack, [pair.instance])])[0]
        for value, layer, unscaled in ((actor, "outputs", whole[1]), (critic, "value", whole[2])):
            scaled = hprofile.explain(agent, data, "perturbation", layer=layer, mask_sigma=2, frames="all").values[0]
            assert value == pytest.approx(np.average(scaled, weights=masks) * 4 * unscaled.sum(), rel=2e-2)


def counting_agent():
    """Its memory counts the steps, and nothing else. It fires, and from its ninth step on it goes right."""
    memory = nn.LSTMCell(1, 1)
    nn.init.zeros_(memory.weight_hh), nn.init.zeros_(memory.bias_hh)
    memory.weight_ih.data = torch.tensor([[0.0], [0], [1e-3], [0]])
    memory.bias_ih.data = torch.tensor([30.0, 30, 0.1, 30])  # the gates are open, and the cell gains 0.1 a step
    head = nn.Linear(1, 4)
    head.weight.data, head.bias.data = torch.tensor([[0.0], [0], [1e4], [0]]), torch.tensor([0, 6900.0, 0, 0])
    return hprofile.Agent(linear(torch.ones(4, 84, 84) / 100, [0]).features, head, memory=memory)


def test_a_recurrent_agent_keeps_its_memory_in_the_episode_and_takes_it_into_each_branch():
    agent = counting_agent()
    protocol = Protocol(region={"type": "object", "name": "paddle"}, interventions="none", saliency="jacobian")
    protocol = protocol.model_copy(update={"steps": 3, "moments": 100})
    env = BranchingEnv(BREAKOUT, functools.partial(regions.labeled, options=protocol.region))
    steps = play_one(agent, env, Episode((0, 0), max_steps=16))
    study, choices = TrialRecorder(next(steps), Experiment(agent, protocol)), []
    for run in steps:
        study.observe()
        choices.append(run.choice)
    assert choices == [1] * 8 + [2] * 8
    for pair in study.pairs()[:-2]:
        for _, trial in study.trials(pair):
            assert [run.choice for run in trial if run.steps] == choices[pair.step : pair.step + 3]


def test_saliency_is_read_with_the_memory_of_its_own_step():
    settings = {"region": {"type": "object", "name": "paddle"}, "interventions": "none", "prediction": "unchanged"}
    data = run(counting_agent(), BREAKOUT, **settings, saliency="jacobian", episodes=2, moments=100, max_steps=16).data
    late = data.isel(trial=data["step"].values >= 8, time=0, method=0)
    # The output is 1e4 tanh(cell), and each pixel adds 1e-7 to what enters the cell.
    expected = 1e-3 / np.cosh(np.tanh(0.1) * (late["step"].values + 1)) ** 2
    assert len(expected) > 10 and np.allclose(late["saliency"], expected, rtol=0.05)


def nudge(settings, trial):
    return lambda game, step: game.write({99: game.ram[99] + trial.dose})


NUDGE = Entry(f"{__name__}:nudge")


def test_a_users_own_intervention_on_a_labeled_object():
    own = {"nudged": {"type": f"{__name__}:NUDGE", "doses": 10}}
    settings = {"region": {"type": "object", "name": "ball"}, "interventions": own, "prediction": "changes"}
    data = run(linear(RAMP, [0, 9, 0, 0]), BREAKOUT, **settings, saliency="jacobian", episodes=2, max_steps=6).data
    assert np.diff(data["box"].sel(side="x")).tolist() == [10]


def test_the_public_agents_null_intervention(breakout_agent):
    settings = {"region": "tunnel", "interventions": "none", "prediction": "unchanged", "steps": 20, "every": 10}
    trials = run(breakout_agent, BREAKOUT, **settings, episodes=2, moments=1, max_steps=900)
    control, treated = trials.paired("none")
    assert control.sizes["trial"] and (control["saliency"].isel(time=0) > 0).all()
    assert np.array_equal(control["reward"], treated["reward"])
    assert np.allclose(control["saliency"], treated["saliency"], rtol=1e-5, atol=0, equal_nan=True)


def green(screen):
    return cv2.resize(screen[..., 1], (84, 84))


def test_an_agent_sees_the_branches_through_its_own_frame_function():
    game = BranchingEnv(BREAKOUT, frame=green)
    game.reset(seed=0)
    game.step(0)
    pooled = np.maximum(*(shot.pixels for shot in game.stack.shots[-2:]))
    np.testing.assert_array_equal(game.stack.observation[-1], green(pooled))
    assert parse_environment(hprofile.atari("ALE/Breakout-v5", green)).can_branch
    assert not parse_environment(hprofile.atari("ALE/Breakout-v5", green, sticky=0.25)).can_branch


@pytest.mark.parametrize("moved", [lambda screen: screen[30:], lambda screen: screen[:, ::-1]], ids=["crop", "mirror"])
def test_a_frame_function_that_moves_the_picture_is_refused(moved):
    with pytest.raises(hprofile.HProfileError, match="shrinks the whole screen"):
        BranchingEnv(BREAKOUT, frame=lambda screen: green(moved(screen)))


def test_the_interval_of_a_pooled_r_takes_the_episode_for_its_unit():
    rng, covered = np.random.default_rng(0), []
    for _ in range(100):  # r is 0, but each episode has its own level of both, so its steps are not independent
        episode = np.repeat(np.arange(20), 10)
        x, y = rng.normal(size=(2, 20))[:, episode] + 0.1 * rng.normal(size=(2, 200))
        left_out = [(x[episode != number], y[episode != number]) for number in range(20)]
        found = regressions._r_interval(regressions.fit(x, y)["r"], left_out, 0.95)
        covered.append(found["r_low"] < 0 < found["r_high"])
    assert 0.88 < np.mean(covered) < 1
