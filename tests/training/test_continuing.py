"""Which runs in the store a new one can start from."""

import json

import numpy as np
import pytest

import hprofile
from hprofile.config.training import Training
from hprofile.policies.runs import agent_at
from hprofile.storage.store import Run
from hprofile.storage.tensors import read_tensors
from hprofile.storage.thinning import thin
from hprofile.training import models, on_policy, resume
from hprofile.training.train import train

CART = {"id": "CartPole-v1", "objects": {"cart": [0, 1], "pole": [2, 3]}}


@pytest.fixture
def trained(tmp_path):
    def trained(steps, count=5, store="store", **options):
        algorithm = {"type": "a2c", "network": "mlp", "n_envs": 2, "steps": steps, "checkpoints": {"count": count}}
        spec = Training(environment=CART, algorithm=algorithm | options, seed=0)
        run = train(spec, tmp_path / store, tmp_path / "manifest.json")
        return run, json.loads((tmp_path / "manifest.json").read_text())

    return trained


@pytest.fixture
def updates(monkeypatch):
    """The step of each of A2C's updates."""
    made, update = [], on_policy.A2C.train
    monkeypatch.setattr(on_policy.A2C, "train", lambda model: (made.append(model.num_timesteps), update(model)))
    return made


def weights(run, step):
    return read_tensors(run.checkpoint(step), "checkpoint")[0]


@pytest.mark.parametrize(("steps", "grid"), [(160, [0, 40, 80, 120, 160]), (120, [0, 20, 40, 60, 80, 90, 120])])
def test_more_steps_train_only_the_new_ones(steps, grid, trained, updates):
    short, _ = trained(80)
    updates.clear()
    longer, manifest = trained(steps)
    assert updates == list(range(90, steps + 1, 10))
    assert (manifest["steps"], manifest["resumed_at"], manifest["continues"]) == (grid, [80], short.folder.name)
    np.testing.assert_equal(weights(longer, 80), weights(short, 80))
    assert not longer.missing() and not short.missing()
    assert read_tensors(longer.resume_state, "resume state")[1]["counters"]["_n_updates"] == steps / 10


def test_an_unfinished_run_is_continued_too(trained, updates, monkeypatch):
    save = resume.save_state

    def save_then_stop(path, model, *rest):
        save(path, model, *rest)
        if model.num_timesteps == 40:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(resume, "save_state", save_then_stop)
        trained(80)
    assert trained(160)[1]["resumed_at"] == [40]
    assert updates == list(range(10, 161, 10))


@pytest.mark.parametrize(
    "options",
    [{"schedule": "linear"}, {"decay": {"remaining": 0.5}}, {"type": "dqn", "learning_starts": 16}],
    ids=["linear", "decay", "exploration"],
)
def test_a_schedule_over_the_run_means_training_from_the_start(options, trained):
    trained(80, **options)
    run, manifest = trained(160, **options)
    assert (manifest["resumed_at"], manifest["continues"]) == ([], None)
    np.testing.assert_equal(weights(run, 160), weights(trained(160, store="empty", **options)[0], 160))


def test_other_settings_are_never_continued(trained):
    trained(80)
    assert trained(160, gamma=0.9)[1]["continues"] is None


def test_a_shorter_run_or_a_coarser_grid_needs_no_training(trained, monkeypatch):
    afresh, _ = trained(40, 3, store="other")
    trained(80)
    monkeypatch.setattr(models, "build_model", None)
    np.testing.assert_equal(weights(trained(40, 3)[0], 40), weights(afresh, 40))
    assert trained(80, 2)[0].steps == [0, 80]


@pytest.mark.parametrize(("keep", "left"), [(2, [0, 80]), (1, [80]), (0, [])])
def test_thinned_checkpoints_are_an_error_and_never_trained_again(keep, left, trained, tmp_path, updates):
    run, _ = trained(80)
    updates.clear()
    thin(tmp_path / "manifest.json", keep, tmp_path / "thinned.json")
    assert sorted(set(run.steps) - set(run.missing())) == left
    trained(80)
    with pytest.raises(hprofile.HProfileError, match=r"step_0000000020\.safetensors, which was thinned"):
        agent_at(Run.from_manifest(tmp_path / "manifest.json"), 20)
    for longer_finer_or_shorter in [(160,), (80, 9), (60,)]:
        with pytest.raises(hprofile.HProfileError, match="which was thinned"):
            trained(*longer_finer_or_shorter)
    assert not updates


def test_a_thinned_run_is_not_passed_over_for_a_shorter_one(trained, tmp_path):
    trained(80)
    trained(160)
    thin(tmp_path / "manifest.json", 2, tmp_path / "thinned.json")
    with pytest.raises(hprofile.HProfileError, match="which was thinned"):
        trained(320)


def test_keeping_more_deletes_nothing(trained, tmp_path):
    trained(120, 13)
    for keep in (3, 4):
        thin(tmp_path / "manifest.json", keep, tmp_path / "thinned.json")
        assert json.loads((tmp_path / "thinned.json").read_text())["kept"] == [0, 60, 120]


def test_a_state_beyond_the_runs_end_is_not_resumed(trained, monkeypatch):
    trained(200)
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr(models, "build_model", None)  # it stops with the state of step 200, and checkpoints up to 150
        trained(600)
    assert trained(180, 4)[1]["steps"] == [0, 60, 120, 180]


def test_another_grid_does_not_hide_divergence(trained, monkeypatch):
    update = on_policy.A2C.train

    def spoil(model):
        update(model)
        if model.num_timesteps == 60:
            next(model.policy.parameters()).data.fill_(np.nan)

    for count, training in ((5, spoil), (3, update)):
        monkeypatch.setattr(on_policy.A2C, "train", training)
        with pytest.raises(hprofile.HProfileError, match="NaN by step 60"):
            trained(80, count)


def test_a_retry_does_not_hide_divergence(trained, updates):
    for _ in range(2):
        updates.clear()
        with pytest.raises(hprofile.HProfileError, match="agent diverged"):
            trained(400, learning_rate=1e38, optimizer="adam")
    assert not updates
