"""What a run does after an edit to the user's package, which holds an environment and a loader."""

import shutil

import pytest
import xarray as xr

import own_games
from workflows import cart, copy_workflow, jobs, snakemake, stored

TRAINED, IMPORTED = (f"results/test/agents/cart/{name}/seed_0/scores.nc" for name in ("a2c", "mine"))
PACKAGE = """
import warnings
import gymnasium as gym
import hprofile
from .rules import PAY

class Paid(gym.envs.classic_control.CartPoleEnv):
    def step(self, action):
        warnings.warn("a caveat", hprofile.HProfileWarning)
        return super().step(action)[0], PAY, True, False, {}
"""
CONFIG = cart() | {"imported": {"mine": {"checkpoints": "step_5.pt", "loader": "loading:load"}}}
CONFIG["environments"] = {"cart": {"factory": "game:Paid"}}
CONFIG["studies"]["s"]["algorithms"] = ["a2c", "mine"]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = copy_workflow(tmp_path_factory.mktemp("original"))
    (folder / "game").mkdir()
    (folder / "game/__init__.py").write_text(f"import gymnasium.envs.classic_control\n{PACKAGE}")
    (folder / "game/rules.py").write_text("PAY = 1\n")
    (folder / "loading.py").write_text("from networks import load\n")
    shutil.copy(own_games.__file__, folder / "networks.py")
    own_games.save(folder / "step_5.pt", 0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONWARNINGS", "ignore")
        assert "a caveat" not in snakemake(folder, CONFIG, TRAINED, IMPORTED)
    return folder


@pytest.fixture
def finished(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copy")


def returns(path):
    return set(xr.load_dataset(path)["score"].values.flat)


def test_a_silenced_job_keeps_its_caveats(original):
    assert "a caveat" in (original / TRAINED).with_name(".scores.nc.warnings").read_text()


def test_comments_train_nothing_and_a_loaders_imports_are_followed(finished):
    (finished / "game/rules.py").write_text('"""The rules."""\n\nPAY = 1  # a step\n')
    (finished / "networks.py").write_text((finished / "networks.py").read_text() + "EDITED = True\n")
    assert jobs(snakemake(finished, CONFIG, TRAINED, IMPORTED, "-n")) == {"import_agent": 1, "score": 2}


def test_another_reward_stops_the_run_until_the_user_asks_for_new_agents(finished):
    before = stored(finished)
    (finished / "game/rules.py").write_text("PAY = 2\n")
    output = snakemake(finished, CONFIG, TRAINED, succeeds=False)
    assert "game/rules.py has been edited" in output and "Traceback" not in output
    assert stored(finished) == before and returns(finished / TRAINED) == {1}

    output = snakemake(finished, CONFIG, TRAINED, "--config", "on_environment_change=retrain")
    assert jobs(output) == {"train": 1, "score": 1} and returns(finished / TRAINED) == {2}
    moved = [path.stat().st_mtime_ns for path in finished.glob("results/test/store/replaced/*/*.safetensors")]
    assert sorted(moved) == sorted(before.values()) and min(stored(finished).values()) > max(moved)


def test_the_old_agents_can_be_kept_and_the_question_comes_once(finished):
    before = stored(finished)
    (finished / "game/rules.py").write_text("PAY = 2\n")
    manifest = TRAINED.replace("scores.nc", "manifest.json")
    assert "They were kept" in snakemake(finished, CONFIG, manifest, "--config", "on_environment_change=keep")
    assert jobs(snakemake(finished, CONFIG, TRAINED, IMPORTED, "-n")) == {"score": 2} and stored(finished) == before
