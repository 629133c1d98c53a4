import pytest
import torch

import hprofile
from hprofile import shipped
from hprofile.config.imported import Import
from hprofile.importing.groups import find_groups
from hprofile.policies.loading import environment_in
from hprofile.storage.tensors import write_tensors
from workflows import ROOT

FILES = sorted(ROOT.glob("evidence/agents/*"))


def test_every_agent_loads_in_full_precision_and_is_in_the_manual():
    page = (ROOT / "docs/how-to/shipped.md").read_text()
    for path in FILES:
        name, seed = path.stem.split(".")
        weights = list(hprofile.load_agent(f"shipped:{name}/{seed}").modules().parameters())
        assert all(tensor.dtype == torch.float32 and tensor.isfinite().all() for tensor in weights)
        assert f"`{name}`" in page
    assert 0 < sum(path.stat().st_size for path in FILES) < 30e6


def test_a_shipped_agent_plays_the_game_that_it_names():
    environment = environment_in("shipped:minatar_ppo", trusted=False)
    assert hprofile.score("shipped:minatar_ppo", environment, episodes=10)["score"].mean() > 3


def test_a_name_stands_for_a_group_with_its_seeds_and_steps():
    (group,) = find_groups(Import(checkpoints="shipped:minatar_dqn"), "mine", ["game"]).values()
    assert [(run.seed, run.steps) for run in group.runs] == [(seed, [240_000]) for seed in range(5)]


@pytest.mark.parametrize(("name", "message"), [("amider", "Did you mean 'amidar'"), ("amidar/../x", "seed of amidar")])
def test_an_unknown_name(name, message):
    with pytest.raises(hprofile.HProfileError, match=message):
        shipped.files(f"shipped:{name}")


def test_a_checkpoint_cannot_have_its_wrappers_imported(tmp_path):
    environment = {"id": "CartPole-v1", "wrappers": [{"function": "own_games:Unwanted"}]}
    write_tensors(tmp_path / "agent.safetensors", "checkpoint", {"environment": environment}, {})
    with pytest.raises(hprofile.HProfileError, match="names code to import"):
        environment_in(tmp_path / "agent.safetensors", trusted=False)
