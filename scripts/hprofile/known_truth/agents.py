"""The benchmark's agents, and what their own behaviour shows about them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from hprofile.config.training import Training
from hprofile.known_truth.tasks import TASKS, Cues, environment
from hprofile.policies.agent import Agent, torch_agent
from hprofile.policies.runs import agent_at
from hprofile.training.train import train

RECIPE = {"type": "ppo", "n_envs": 16, "n_steps": 16, "n_epochs": 4, "batch_size": 128, "gamma": 0, "clip_range": 0.2}
RECIPE |= {"learning_rate": 1e-3, "schedule": "constant", "ent_coef": 0.05}
STEPS, STEPS_IF_LATE = 5120, 15_360


class Case(NamedTuple):
    """One trained agent of the benchmark."""

    task: str
    pixels: bool
    seed: int

    @property
    def title(self) -> str:
        """The task's name in tables."""
        return f"{self.task}_{'pixels' if self.pixels else 'vectors'}"

    def manifest(self, folder: Path) -> Path:
        """Return the path of its manifest among the benchmark's results."""
        return folder / f"agents/{self.title}/seed_{self.seed}.json"


def train_case(case: Case, folder: Path) -> dict[int, Agent]:
    """Train an agent, unless the folder's store has it, and return its checkpoints by step."""
    network = {"network": "tiny", "input_gain": 4} if case.pixels else {"network": "mlp"}
    length = {"steps": STEPS_IF_LATE, "checkpoints": {"count": 13}} if case.task == "late" else {"steps": STEPS}
    algorithm = RECIPE | {"checkpoints": {"count": 2}} | network | length
    settings = {"environment": environment(case.task, case.pixels), "algorithm": algorithm, "seed": case.seed}
    name = f"{case.title}/seed_{case.seed}"
    run = train(Training.model_validate(settings), folder / "store", case.manifest(folder), name, "cpu")
    agents = {step: torch_agent(agent_at(run, step), "the benchmark") for step in run.steps}
    if case.task == "impossible":
        agents[max(agents)] = _with_cancelling_weights(agents[max(agents)])
    return agents


def _with_cancelling_weights(agent: Agent) -> Agent:
    """Add opposite weights on the two twins, which changes no output in any state that can occur."""
    agent = agent.frozen()
    layer = next(module for module in agent.features.modules() if isinstance(module, nn.Linear))
    features = environment("impossible", pixels=False)["objects"]
    twins = torch.zeros(layer.in_features)
    twins[features["twin"]] = 1
    twins[features["other_twin"]] = -1
    towards_the_cue = layer.weight[:, features["cue"]].sum(dim=1, keepdim=True)
    layer.weight.data = layer.weight + towards_the_cue * twins
    return agent


def follows_the_late_cue(agent: Agent, case: Case) -> bool:
    """Return whether the agent mostly sides with the late cue where the early one contradicts it."""
    env = Cues(TASKS[case.task], case.pixels)
    env.reset(seed=0)
    sides, noise = np.arange(200) % 2, np.arange(200) // 2 % 2
    observations = np.array([env.showing(row) for row in np.column_stack([1 - sides, sides, noise]).tolist()])
    return bool((agent.outputs(observations).argmax(axis=1) == sides).mean() > 0.5)
