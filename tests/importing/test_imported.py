import json
import zipfile
from pathlib import Path

import pytest

import toys
from hprofile import HProfileError, HProfileWarning
from hprofile.studies.loading import load_config


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def files(*names, inside=None):
    """Enough of a checkpoint to be found. `inside` is the step count in the zip."""
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(name, "w") as archive:
            archive.writestr("data", json.dumps({"num_timesteps": inside}))


def values(entry, environment="CartPole-v1", **study):
    return {
        "name": "test",
        "environments": {"game": environment},
        "algorithms": {"ppo": {"network": "mlp"}},
        "imported": {"mine": entry},
        "studies": {"s": {"environments": "game", "algorithms": "mine"} | study},
    }


def runs(entry):
    config = load_config(values(entry))
    return {f"{agent.algorithm} {agent.seed}": config.steps(agent) for agent in config.studies["s"].agents()}


def test_a_callbacks_folder_is_ordered_by_step_as_a_number():
    files(*(f"logs/rl_model_{step}_steps.zip" for step in (1000, 20_000, 300)), "logs/rl_model_replay_buffer_300.pkl")
    assert runs("logs") == runs("logs/*") == runs("logs/*.zip") == {"mine 0": [300, 1000, 20_000]}


def test_rl_zoos_folders_are_seeds_that_end_with_the_final_model():
    for run, final in ((1, 2048), (2, 1000), (10, 4096)):
        files(f"ppo/CartPole-v1_{run}/rl_model_1000_steps.zip", f"ppo/CartPole-v1_{run}/best_model.zip", inside=500)
        files(f"ppo/CartPole-v1_{run}/CartPole-v1.zip", inside=final)
    assert runs("ppo") == {"mine 1": [1000, 2048], "mine 2": [1000], "mine 10": [1000, 4096]}
    assert runs("ppo/CartPole-v1_1/best_model.zip") == {"mine 1": [500]}


def test_what_a_path_says():
    files("a/seed_42/m_5_steps.zip", "a/seed_7/m_9_steps.zip", "b/seed_1/m_3_steps.zip")
    assert runs("a") == {"mine 7": [9], "mine 42": [5]}
    assert runs("{group}/seed_{seed}/m_{step}_steps.zip") == {"a 7": [9], "a 42": [5], "b 1": [3]}
    files(
        "c/step_10/model.zip", "c/step_9/model.zip", "d/Pong-v4_100.pt", "d/Pong-v4_20.pt", "e/x100/m.zip", "e/x7/m.zip"
    )
    assert runs("c") == {"mine 0": [9, 10]} and runs("e/x{step}") == {"mine 0": [7, 100]}
    assert runs({"checkpoints": "d", "loader": "own_games:load"}) == {"mine 0": [20, 100]}


def test_a_step_that_was_written_as_a_float():
    files("a/m_1000000.0_steps.zip", "a/m_2e6_steps.zip", "a/m_2.5e+06_steps.zip", "b/run3e4_steps.zip")
    assert runs("a") == {"mine 0": [1_000_000, 2_000_000, 2_500_000]} and runs("b") == {"mine 0": [4]}


def test_a_trained_agent_at_step_0_is_refused():
    files("m_1_000_000_steps.zip", inside=1_000_000)
    with pytest.raises(HProfileError, match="trained for 1,000,000 steps"):
        runs(".")
    assert runs({"checkpoints": ".", "step": "1M"}) == {"mine 0": [1_000_000]}


def test_a_folder_for_each_step_does_not_make_a_seed_of_each(tmp_path):
    for step in (0, 100):
        files(f"a/step_{step}/policy/m.zip", f"b/ckpt_{step}/CartPole-v0.zip", f"c/{step}/run_4/m_{step}.zip")
    for pattern in ("a/step_{step}/policy/m.zip", "a/*/policy/m.zip", "b/ckpt_{step}", f"{tmp_path}/b/ckpt_{{step}}"):
        assert runs(pattern) == {"mine 0": [0, 100]}, pattern
    assert runs("c/{step}/*/m_{step}.zip") == {"mine 4": [0, 100]}
    files("900_steps/run_2/m_5.zip", "900_steps/run_2/m_7.zip")  # a folder that is written out names no step
    assert runs("900_steps/*") == {"mine 2": [5, 7]} and runs("{group}/run_2") == {"900_steps 2": [5, 7]}


def test_a_lone_file_of_unknown_age_is_not_taken_for_untrained():
    files("Breakout-v0.pt")
    entry = {"checkpoints": "Breakout-v0.pt", "loader": "own_games:load"}
    with pytest.warns(HProfileWarning, match="filed under step 1"):
        assert runs(entry) == {"mine 0": [1]}
    assert runs(entry | {"step": "80M", "seed": 3}) == {"mine 3": [80_000_000]}


def test_a_sheet_gives_groups_with_their_own_seeds_and_steps():
    files("data/a.zip", "data/b.zip", "data/run/m_70_steps.zip", "data/run/m_8_steps.zip", inside=5)
    sheet = "path,group,seed,step\nb.zip,PPO (tuned),3,200\na.zip,PPO (tuned),3,\n.\\run,base,11,\n"
    Path("data/runs.csv").write_text(sheet)
    assert runs("data/runs.csv") == {"PPO_tuned 3": [5, 200], "base 11": [8, 70]}


def test_imported_and_trained_agents_share_a_study_and_survive_the_trip_to_a_job():
    files("a/seed_5/m_5_steps.zip", "a/seed_6/m_9_steps.zip")
    comparisons = {"c": {"test": "anosim", "by": "algorithm"}}
    config = load_config(values("a", algorithms=["ppo", "mine"], seeds=2, comparisons=comparisons))
    study = config.studies["s"]
    assert [agent[1:] for agent in study.agents()] == [("ppo", 0), ("ppo", 1), ("mine", 5), ("mine", 6)]
    assert [agent.seed for agent in study.first_agents()] == [0, 5] and config.sources(study, "game") == study.agents()
    Path("a").rename("gone")
    narrowed = load_config(json.loads(json.dumps(config.for_study("s"))))
    assert [narrowed.origin(agent) for agent in study.agents()] == [config.origin(agent) for agent in study.agents()]


TEST = {"test": "trajectory", "by": "algorithm"}


@pytest.mark.parametrize(
    ("entry", "study", "message"),
    [
        ("nowhere", {}, "imported.mine: found no checkpoint at nowhere"),
        (".", {}, "folders in . .* do not look like seeds"),
        ("two", {}, r"several runs \(a_\*, b_\*\)"),
        ("same", {}, "both at step 5 of one run"),
        ("g/{grop}", {}, "Did you mean 'group'"),
        ({"checkpoints": "two", "sheet": "a.csv"}, {}, "either 'checkpoints' or a 'sheet'"),
        ({"checkpoints": "g/a", "environment": "gam"}, {}, "Did you mean 'game'"),
        ({"checkpoints": "g/a", "loader": "gone.py:load"}, {}, "there is no file gone.py"),
        ("g/a", {"seeds": 2}, "imported agents bring their own"),
        ("g/a", {"algorithms": ["mine", "ppo"]}, "seeds: this key is required, to train ppo"),
        ("g/a", {"dataset": {"agents": "untrained"}}, "seed_0 has no checkpoint at step 0"),
        ("g/a", {"dataset": {"seeds": [9]}}, "none of its sources"),
        ("g/{group}/*_{seed}", {"comparisons": {"c": TEST}}, "seed_0 ends at 5 and game/b/seed_0 starts at 50"),
        ("g/{group}/*_0", {"comparisons": {"c": TEST}}, r"at least two seeds, not 1 \+ 1"),
        ("copies.csv", {"comparisons": {"c": TEST}}, "are both .* not independent"),
        (
            "g/{group}/*_{seed}",
            {"scores": False, "comparisons": {"c": TEST | {"test": "anosim", "at": "matched"}}},
            "`matched` needs scores",
        ),
    ],
)
def test_what_cannot_work_is_refused_before_any_job(entry, study, message):
    files("two/a_1_steps.zip", "two/b_2_steps.zip", "same/a.zip", "same/b.zip", inside=5)
    files(*(f"g/{group}/r_{seed}/m_{step}_steps.zip" for group, step in (("a", 5), ("b", 50)) for seed in (0, 1)))
    Path("copies.csv").write_text("path,group\ng/a,x\ng/a,y\n")
    with pytest.raises(HProfileError, match=message):
        load_config(values(entry, **study))


def test_a_ready_dataset_has_its_own_size_and_refuses_play():
    files("m_5_steps.zip")
    toys.images(70).save("data.nc")
    config = load_config(values(".", {"dataset": "data.nc"}))
    assert config.studies["s"].dataset.samples == 70 and not config.scored(config.studies["s"], "game")
    test = {"conditions": {"c": {"objects": "a", "hide": True}}}
    with pytest.raises(HProfileError, match="perturbation_test: needs play, and game is a ready dataset"):
        load_config(values(".", {"dataset": "data.nc"}, perturbation_test=test))


@pytest.mark.parametrize(
    ("environment", "algorithm", "message"),
    [
        ("CartPole-v1", {"type": "ppo"}, "'nature' does not fit .* `network: mlp`"),
        ("BreakoutNoFrameskip-v4", {"type": "ppo", "network": "mlp"}, "`network: nature`"),
        ("hprofile/ChoiceReaction-v0", {"type": "ppo"}, "`network: visuomotor`"),
        ("hprofile/ChoiceReaction-v0", {"type": "dqn", "network": "visuomotor"}, "needs discrete actions"),
        ("Pendulum-v1", {"type": "qrdqn", "network": "mlp"}, "needs discrete actions"),
        ({"id": "own_games:Catch-v0", "options": {"form": "dict"}}, {"type": "ppo"}, "import them"),
    ],
)
def test_training_that_cannot_work_is_refused(environment, algorithm, message):
    config = toys.config(environments="v1", comparisons={})
    with pytest.raises(HProfileError, match=f"cannot train a2c in v1: .*{message}"):
        load_config(config | {"environments": {"v1": environment}, "algorithms": {"a2c": algorithm}})
