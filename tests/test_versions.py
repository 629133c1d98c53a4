"""Each declared version is held to the numbers that it gives, so that results rerun exactly when those change.

If a test here fails, the code's numbers have changed. Raise that version, which makes users' stored results again, and
run this file as a script, which pins the numbers of any version that has none.
"""

import functools
import itertools
import json
import sys
import tempfile
import warnings
from contextlib import closing
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn

sys.path.append(str(Path(__file__).parent))
import hprofile
import sb3_models
import toys
from hprofile import environments
from hprofile.analyses import catalog
from hprofile.analyses.subject import Subject, run_measurement
from hprofile.arrays import as_bytes
from hprofile.config.arguments import as_environment
from hprofile.config.environments import parse_environment
from hprofile.config.methods import parse_method
from hprofile.policies import networks
from hprofile.policies.interface import Interface
from hprofile.registry import ANALYSES, ENVIRONMENTS, METHODS, NETWORKS, load_analysis
from hprofile.rollout.episode import Episode
from hprofile.rollout.loop import play_one
from hprofile.rollout.samples import SampleRecorder, dataset_of
from hprofile.saliency.pooling import pool
from hprofile.storage.store import Run
from hprofile.studies.loading import load_config
from hprofile.workflow.recipes import VERSIONS
from plain_agents import Signs, layer

PINS = Path(__file__).parent / "fixtures/versions.json"
MEASUREMENTS = {found.name: found for name in ANALYSES if (found := load_analysis(name).measurement)}


def filled(module):
    """Weights that do not depend on how torch initialises them."""
    rng = np.random.default_rng(0)
    for weights in module.parameters():
        weights.data = torch.tensor(rng.normal(0, weights[0].numel() ** -0.5, weights.shape), dtype=torch.float32)
    return module


def fixed(agent):
    filled(agent.modules())
    return agent


def player(path):
    """The loader of an agent for 84×84 stacks, whose number of actions is the file's name."""
    features = nn.Sequential(nn.Conv2d(4, 2, 8, 8), nn.Tanh(), nn.Flatten(), nn.Linear(200, 12), nn.Tanh())
    agent = fixed(hprofile.Agent(features, nn.Linear(12, int(Path(path).stem)), nn.Linear(12, 1)))
    agent.head.bias.data[1] += 3  # a lean to one side, so that it returns some balls
    return agent


def checkpoints():
    shapes = {
        "image": (4, 40, 40),
        "grid": (2, 5, 5),
        "vector": (5,),
        "arm": {"vision": (3, 16, 16), "proprioception": (4,), "state": (1,)},
    }
    for name, entry in NETWORKS.entries.items():
        shape = shapes[entry.takes]
        x = hprofile.arrays.map_inputs(lambda sizes: torch.linspace(0, 1, np.prod(sizes)).view(1, *sizes), shape)
        yield filled(networks.build(name, shape, 1 if entry.takes == "arm" else 2))(x).detach()
    stored = Path(__file__).parent / "fixtures/format_1/store/4eef72d39ac3ca1e/step_0000000040.safetensors"
    yield hprofile.load_agent(stored).outputs(np.eye(4))


def imports():
    for space, policy in ((sb3_models.VECTOR, "Mlp"), (sb3_models.RGB, "Cnn"), (sb3_models.MIXED, "MultiInput")):
        model = sb3_models.model_of(PPO, policy, space, wrap=VecNormalize if policy == "Mlp" else lambda env: env)
        filled(model.policy)
        yield hprofile.load_agent(model).outputs(sb3_models.samples(space))


class _Blind(hprofile.Agent):
    def __init__(self):
        super().__init__(nn.Identity(), nn.Identity())

    def for_env(self, interface, observations):
        self.choices = interface.action_space.n
        return self

    def distribution(self, observations, state=None, action_mask=None, rngs=()):
        return self, None

    def sample(self, rngs):
        return [rng.integers(self.choices) for rng in rngs]


def fixed_dataset(game, agent, samples):
    """Labeled observations that do not depend on how `collect` chooses them, which has a version of its own."""
    environment, rng, found = as_environment(game).for_seed(0), np.random.default_rng([0, 0, 1]), []
    wanted, early = max(samples, 3), None
    with closing(environments.make(environment, staged=True)) as env:
        for run in itertools.islice(play_one(agent, env, Episode((0, 0), max_steps=None)), 1, None):
            if rng.random() < 1 / 8 and not any(env.faults()):
                found.append(SampleRecorder(run, masked=False).sample())
            if early is None and (run.steps == 100 or env.raw.finished):
                early = found = [found[index] for index in rng.permutation(len(found))[::-1]]
            distinct = list({as_bytes(sample.observation): sample for sample in found}.values())
            if early is not None and len(distinct) >= wanted:
                kept = [distinct[index] for index in np.random.default_rng(0).permutation(wanted)[:samples]]
                return dataset_of(environment, Interface.of_env(env), kept, {})


def datasets():
    game = {"id": "own_games:Catch-v0", "objects": {"ball": "#ff0000"}, "frame_stack": 2}
    for options in ({"budget": 600}, {"span": 100, "strict": True, "unique": True}):
        data = hprofile.collect(game, [_Blind(), _Blind()], 5, cores=1, **options)
        yield from (data.observations, data.areas, data.settings["steps"])
    data = hprofile.collect("FrozenLake-v1", _Blind(), cores=1)
    yield from (data.observations, data.settings["episodes"])


def play():
    # The arm's physics is left out, since its rounding differs between processors.
    games = [name for name in ENVIRONMENTS.entries if ENVIRONMENTS[name].objects]
    for game in [*games, {"id": "own_games:Catch-v0", "objects": {"ball": "#ff0000"}, "frame_stack": 2}]:
        data = fixed_dataset(game, _Blind(), 2)
        yield from (data.observations, data.areas)
    yield toys.played(player("3"), parse_environment(games[2]), 2, 150)[0]


def pooling():
    data = toys.images()
    for kind in ("sum", "mean"):
        found = pool([{None: data.observations - 100.0}], data, parse_method({"type": "gradient", "pooling": kind}))
        yield from found.data_vars.values()


def continuous_actions():
    agent = fixed(toys.mlp()).with_action_space(gym.spaces.Box(-1, 1, (3,)))
    for method, options in (("jacobian", {}), ("lrp", {"target": "action"})):
        yield hprofile.profile(agent, toys.vectors(), method, **options)["h"]


def method(name):
    for agent, data in toys.CASES.values():
        yield hprofile.profile(fixed(agent()), data(), name)["h"]


def reliance():
    agent = hprofile.Agent(layer([[1, 0], [0, 1]]), layer([[0, 0], [9, 3]]))
    table = hprofile.reliance(agent, Signs, cores=1, budget=10_000)
    yield from (column for _, column in table.select_dtypes("number").items())


def shift():
    agent = hprofile.Agent(layer([[1, 0], [0, 1]]), layer([[0, 0], [9, 3]]))
    turned = {"wrappers": [{gym.wrappers.TransformObservation: {"func": np.abs, "observation_space": None}}]}
    table = hprofile.diagnose({1: agent}, Signs, shifted=turned, methods="swap", cores=1, budget=10_000).shift
    yield from (column for _, column in table.select_dtypes("number").items())


def measurement(name):
    if name == "reliance":  # which plays little unless the agent has a skill
        yield from reliance()
        return
    if name == "shift":
        yield from shift()
        return
    game, actions = ("BreakoutNoFrameskip-v4", 4) if name == "counterfactuals" else ("hprofile/DualPong-v0", 3)
    claim = dict.fromkeys(["concepts", "representation", "behavior"], "") | {"prediction": "changes"}
    claim |= {"region": {"type": "object", "name": "paddle"}, "interventions": "reflect_bricks", "smallest_effect": 1}
    analyses = {
        "ball_test": {"ball_test": {"trials": 24}},
        "counterfactuals": {"hypotheses": {"h": claim | {"episodes": 2, "moments": 1, "max_steps": 12}}},
        "neurons": {"checks": "neurons"},
        "perturbations": {"perturbation_test": {"conditions": {"c": {"objects": "B1", "hide": True}}}},
        "randomization": {"checks": {"randomization": {"repeats": 3}}},
        "sensitivity": {"checks": {"sensitivity": {"draws": 12, "pool": 6}}},
    }
    values = toys.config(environments="g", seeds=1, comparisons={}, **analyses[name]) | {"environments": {"g": game}}
    config = load_config(values)
    study = config.studies["pong"]
    (options,) = catalog.measurements(study)[name].jobs(config, study, study.agents()[0]).values()
    settings = {"environment": {"id": game}, "steps": [1], "paths": [str(actions)], "loader": f"{__file__}:player"}
    with tempfile.TemporaryDirectory() as folder:
        fixed_dataset(game, player(str(actions)), 6).save(f"{folder}/data.nc")
        run = Run.of_files(settings | {"allow_pickle": False, "vecnormalize": None})
        found = run_measurement(MEASUREMENTS[name], Subject("a", run, f"{folder}/data.nc"), options)
    yield from (found[key] for key in sorted(found.data_vars) if found[key].dtype.kind in "fiub")


STAGES = {f"{stage} {version}": globals()[stage] for stage, version in VERSIONS.items()}
STAGES |= {f"method {name} {entry.version}": functools.partial(method, name) for name, entry in METHODS.entries.items()}
STAGES |= {f"measurement {name} {m.version}": functools.partial(measurement, name) for name, m in MEASUREMENTS.items()}


def checksums(array):
    """The sums of an array's positive and of its negative values, in which every place has a weight of its own."""
    values = np.nan_to_num(np.asarray(array, float)).ravel()
    weighted = values * (2 + np.sin(np.arange(len(values))))
    return [float(f"{part.sum():.7g}") for part in (weighted.clip(min=0), weighted.clip(max=0))]


def numbers(stage):
    with warnings.catch_warnings(action="ignore"):
        return [checksums(array) for array in STAGES[stage]()]


def agree(found, pinned):
    """Allow for rounding, which is relative to an array's whole size."""
    found, pinned = np.array(found), np.array(pinned)
    tolerance = 2e-4 * np.abs(pinned).sum(axis=-1, keepdims=True) + 1e-7
    return found.shape == pinned.shape and bool((np.abs(found - pinned) <= tolerance).all())


@pytest.mark.parametrize("stage", STAGES)
def test_a_version_keeps_its_numbers(stage):
    found, pinned = numbers(stage), json.loads(PINS.read_text())[stage]
    assert agree(found, pinned), f"{found} != {pinned}"


@pytest.mark.parametrize("changed", [[-1, 2, -3], [1, 2, 3], [3, -2, 1]])
def test_a_pin_notices_a_flipped_sign_and_a_changed_order(changed):
    assert not agree(checksums(changed), checksums([1, -2, 3]))


if __name__ == "__main__":
    pinned = json.loads(PINS.read_text())
    lines = [f'"{stage}": {pinned.get(stage) or numbers(stage)}' for stage in STAGES]
    PINS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
