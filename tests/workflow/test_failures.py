"""Runs that are killed, diverge, grow or are thinned, and what they then train."""

import copy
import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import xarray as xr
import yaml

import toys
from hprofile.storage.store import Run
from hprofile.storage.tensors import read_tensors
from workflows import ROOT, cart, command, copy_workflow, jobs, run, snakemake, stored

MANIFEST = "results/test/agents/cart/a2c/seed_0/manifest.json"
TRAJECTORIES = "results/test/s/trajectories.nc"
SCORES = MANIFEST.replace("manifest.json", "scores.nc")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = copy_workflow(tmp_path_factory.mktemp("original"))
    snakemake(folder, cart(), TRAJECTORIES)
    return folder


@pytest.fixture
def finished(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copy")


@pytest.mark.parametrize("seed", [0, 1])
def test_training_killed_at_random_moments_makes_every_update_once(seed, tmp_path):
    rng, folder = random.Random(seed), copy_workflow(tmp_path)
    dqn = {"type": "dqn", "learning_starts": 100, "train_freq": 5, "target_update_interval": 50}
    config = cart(steps=24_000, checkpoints={"count": 201}, schedule="linear", **(dqn if seed else {}))
    for number in (signal.SIGKILL, signal.SIGTERM):
        before = stored(folder)
        arguments = command(folder, config, MANIFEST)
        with subprocess.Popen(arguments, cwd=folder, start_new_session=True) as process:
            wanted = len(before) + rng.randint(3, 30)
            while len(list(folder.glob("results/test/store/*/step_*"))) < wanted and process.poll() is None:
                time.sleep(0.01)
            time.sleep(rng.uniform(0, 0.05))
            os.killpg(process.pid, number)  # as a scheduler does, to the whole job
        assert not (folder / MANIFEST).exists()
    settled = dict(sorted(item for item in stored(folder).items() if "step" in item[0].name)[:-1])
    output = snakemake(folder, config, MANIFEST)
    assert "was resumed at step" in output and not list(folder.glob("results/**/*.partial*"))

    trained = Run.from_manifest(folder / MANIFEST)
    first, second = json.loads((folder / MANIFEST).read_text())["resumed_at"]
    assert 0 < first < second < 24_000 and settled.items() <= stored(folder).items()
    assert all(read_tensors(trained.checkpoint(step), "checkpoint")[1]["step"] == step for step in trained.steps)
    state, content = read_tensors(trained.resume_state, "resume state")
    updates = 2390 if seed else 2400
    assert (content["counters"]["num_timesteps"], content["counters"]["_n_updates"]) == (24_000, updates)
    assert state["optimizer/0/step"] == updates and not list(trained.folder.glob(".*"))


def test_the_others_finish_beside_a_diverged_agent(finished):
    config = cart(seeds=2)
    config["algorithms"]["wild"] = config["algorithms"]["a2c"] | {"type": "ppo", "learning_rate": 1e38, "n_steps": 4}
    config["studies"]["t"] = config["studies"]["s"] | {"algorithms": "wild", "seeds": 1}
    before = stored(finished)
    output = snakemake(finished, config, TRAJECTORIES, "results/test/t/trajectories.nc", "--keep-going", succeeds=False)
    assert "error: cart/wild/seed_0 diverged" in output
    assert xr.load_dataset(finished / TRAJECTORIES).sizes["agent"] == 2
    assert before.items() <= stored(finished).items()  # and the new seed left the old one alone


def test_editing_every_script_and_upgrading_redoes_only_the_cheap_jobs(finished):
    before, shares = stored(finished), xr.load_dataset(finished / TRAJECTORIES)["share"]
    for path in [*finished.glob("scripts/**/*.py"), *finished.glob("rules/*.smk"), *finished.glob("envs/*")]:
        path.write_text(path.read_text() + "\n# edited\n")
    (finished / "scripts/hprofile/version.py").write_text('__version__ = "99.0"\n')
    output = snakemake(finished, cart(), TRAJECTORIES)
    assert jobs(output) == {"trajectories": 1} and stored(finished) == before
    after = xr.load_dataset(finished / TRAJECTORIES)
    assert '"hprofile": "99.0"' in after.attrs["versions"] and after["share"].equals(shares)


def test_a_new_version_redoes_its_stage_and_what_follows(finished):
    recipes = finished / "scripts/hprofile/workflow/recipes.py"
    recipes.write_text(recipes.read_text().replace('"pooling": ', '"pooling": 1 + '))
    assert jobs(snakemake(finished, cart(), TRAJECTORIES, "-n")) == {"profile": 1, "trajectories": 1}


def test_other_labels_train_nothing(finished):
    config, before = cart(), stored(finished)
    config["environments"]["cart"] |= {"objects": {"base": [0, 1], "pole": [2, 3]}, "strict": False}
    assert "already trained" in snakemake(finished, config, TRAJECTORIES) and stored(finished) == before
    assert xr.load_dataset(finished / TRAJECTORIES)["object"].values.tolist() == ["base", "pole"]


def test_results_that_are_moved_and_renamed_are_still_held_to_their_settings(finished):
    shutil.rmtree(finished / ".snakemake")
    (finished / "results/test").rename(finished / "results/other")
    config, target = cart() | {"name": "other"}, TRAJECTORIES.replace("test", "other")
    config["evaluation"]["episodes"] = 9
    assert jobs(snakemake(finished, config, target)) == {"score": 1, "trajectories": 1}


def with_episodes(count):
    config = cart()
    config["evaluation"]["episodes"] = count
    return config


def test_a_setting_that_is_only_planned_changes_nothing(finished):
    before = {path: path.stat().st_mtime_ns for path in finished.glob("results/**/*")}
    assert jobs(snakemake(finished, with_episodes(3), TRAJECTORIES, "-n")) == {"score": 1, "trajectories": 1}
    assert "Nothing to be done" in snakemake(finished, cart(), TRAJECTORIES)
    assert {path: path.stat().st_mtime_ns for path in finished.glob("results/**/*")} == before


def test_each_change_of_a_setting_is_followed_and_so_is_the_way_back(finished):
    for count in (3, 2):
        assert jobs(snakemake(finished, with_episodes(count), SCORES)) == {"score": 1}
        assert xr.load_dataset(finished / SCORES).sizes["episode"] == count
    assert not jobs(snakemake(finished, cart(), SCORES, "-n"))


def test_touch_keeps_a_result_under_a_new_recipe(finished):
    content = (finished / SCORES).read_bytes()
    snakemake(finished, with_episodes(3), SCORES, "--touch")
    assert "Nothing to be done" in snakemake(finished, with_episodes(3), SCORES)
    assert (finished / SCORES).read_bytes() == content


def test_a_stale_result_that_is_dated_in_the_future_is_not_kept_in_silence(finished):
    os.utime(finished / SCORES, (time.time() + 3600,) * 2)
    assert "dated in the future" in snakemake(finished, with_episodes(3), SCORES, succeeds=False)


@pytest.mark.parametrize("path", [SCORES, "results/test/s/stats/learning.csv", "results/test/index.html"])
def test_a_file_that_the_user_has_edited_or_put_there_is_not_replaced(finished, path):
    (finished / path).parent.mkdir(exist_ok=True)
    with (finished / path).open("ab") as file:
        file.write(b"mine")
    output = snakemake(finished, with_episodes(3), succeeds=False)
    assert f"{path} would be lost" in output and (finished / path).read_bytes().endswith(b"mine")


def test_a_job_that_was_killed_after_writing_its_output_runs_again(finished):
    script = finished / "scripts/score.py"
    whole = script.read_text()
    script.write_text(f"{whole}\nimport os, signal\nos.killpg(0, signal.SIGKILL)\n")
    run(finished, *command(finished, with_episodes(3), SCORES), succeeds=False, start_new_session=True)
    assert (finished / SCORES).exists()
    script.write_text(whole)
    assert jobs(snakemake(finished, with_episodes(3), SCORES)) == {"score": 1}


def test_an_interrupted_job_plays_no_episode_twice(finished):
    script = finished / "scripts/score.py"
    whole = script.read_text()
    script.write_text(f"{whole}    raise KeyboardInterrupt\n")
    kept = []
    for _ in range(2):
        snakemake(finished, with_episodes(3), SCORES, succeeds=False)
        kept.append({path: path.stat().st_mtime_ns for path in finished.glob("results/**/.scores.nc.episodes-*/*")})
    assert kept[0] and kept[0] == kept[1]
    script.write_text(whole)
    snakemake(finished, with_episodes(3), SCORES)
    assert not list(finished.glob("results/**/*.episodes-*"))


def test_hprofile_run_with_a_space_in_pythons_path_a_long_tmpdir_and_a_default_profile_of_ones_own(finished):
    environment = finished.parent / "my env (1)"
    environment.symlink_to(sys.prefix)
    temporary = finished.parent / ("long" * 40)
    temporary.mkdir()
    folder = finished.parent / "study"
    shutil.copytree(finished / "results", folder / "results")
    (folder / "profiles/default").mkdir(parents=True)
    (folder / "profiles/default/config.yaml").write_text("keep-going: true")
    (folder / "config.yaml").write_text(yaml.safe_dump(with_episodes(3)))
    os.utime(finished / "scripts/train.py")
    variables = os.environ | {"TMPDIR": str(temporary), "PYTHONPATH": str(finished / "scripts")}
    assert jobs(run(folder, environment / "bin/python", "-m", "hprofile", "run", SCORES, env=variables)) == {"score": 1}


def test_a_second_run_is_refused_while_the_first_is_alive(tmp_path):
    folder, config = copy_workflow(tmp_path), cart(steps=10**7)
    with subprocess.Popen(command(folder, config, MANIFEST), cwd=folder, start_new_session=True) as first:
        while not stored(folder) and first.poll() is None:
            time.sleep(0.1)
        try:
            assert "cannot be locked" in snakemake(folder, config, MANIFEST, succeeds=False)
        finally:
            os.killpg(first.pid, signal.SIGKILL)


def test_agents_and_scores_of_the_first_release_are_picked_up_as_they_are(tmp_path):
    folder, old = copy_workflow(tmp_path), ROOT / "tests/fixtures/format_1"
    results = shutil.copytree(old, folder / "results/old")
    for age, pattern in enumerate(["**/*", "s/datasets/*", "s/[!d]*/**/*", "s/*.nc", "**/thinned.json"]):
        for path in results.glob(pattern):
            os.utime(path, (1e9 + age, 1e9 + age))  # git keeps no times
    config = yaml.safe_load((old / "config.yaml").read_text())
    config["studies"]["s"]["checks"].pop("sensitivity")  # whose pool of samples is not among the files
    output = snakemake(folder, config)
    assert not jobs(output).keys() & {"train", "score"}
    assert jobs(output)["collect"] == 1 and "experiment=reliance" in output  # whose versions have been raised
    assert (results / "s/stats/learning.csv").read_text() == (old / "s/stats/learning.csv").read_text()


def test_more_steps_continue_the_run(finished):
    output = snakemake(finished, cart(steps=120), TRAJECTORIES)
    assert "resuming from step 80" in output
    assert xr.load_dataset(finished / TRAJECTORIES)["step"].values.tolist() == [0, 20, 40, 60, 80, 90, 120]


def test_results_do_not_depend_on_the_cores(tmp_path):
    config, found = toys.config(environments="v2", seeds=1, comparisons={}) | {"threads": 2}, []
    for cores in (1, 2):
        folder = copy_workflow(tmp_path / str(cores))
        snakemake(folder, config, "results/test/pong/trajectories.nc", cores=cores)
        weights = [read_tensors(path, "checkpoint")[0] for path in sorted(folder.glob("results/*/store/*/step_*"))]
        found.append((weights, xr.load_dataset(folder / "results/test/pong/trajectories.nc")))
    np.testing.assert_equal(found[0][0], found[1][0])
    assert len(found[0][0]) == 3 and found[0][1].identical(found[1][1])


def test_thinning_keeps_the_results_and_refuses_what_would_lose_them(finished):
    config, profiles = cart() | {"keep_checkpoints": 2}, finished / "results/test/s/profiles/cart/a2c/seed_0/lrp.nc"
    assert jobs(snakemake(finished, config, TRAJECTORIES, MANIFEST.replace("manifest", "thinned"))) == {"thin": 1}
    kept, content = stored(finished), profiles.read_bytes()
    assert sorted(path.stem for path in kept) == ["resume", "step_0000000000", "step_0000000080"]

    output = snakemake(finished, config | {"methods": {"lrp": {"q": 0.5}}}, TRAJECTORIES, succeeds=False)
    assert "from checkpoints that were thinned" in output and "Traceback" not in output

    snakemake(finished, cart(steps=160), MANIFEST, succeeds=False)
    assert (finished / MANIFEST).exists()

    more = copy.deepcopy(config)
    more["studies"]["t"] = more["studies"]["s"] | {"methods": "gradient"}
    output = snakemake(finished, more, "results/test/t/trajectories.nc", succeeds=False)
    assert re.search(r"step_00000000[246]0\.safetensors, which was thinned", output)

    script = finished / "scripts/hprofile/shares.py"
    script.write_text(script.read_text() + "# upgraded\n")
    assert jobs(snakemake(finished, config, TRAJECTORIES)) == {"trajectories": 1}
    assert stored(finished) == kept and profiles.read_bytes() == content


def test_a_deleted_store_is_not_trained_again_in_silence(finished):
    shutil.rmtree(finished / "results/test/store")
    assert "thinned or deleted" in snakemake(finished, cart(), MANIFEST, "--force", succeeds=False)
    assert (finished / MANIFEST).exists() and not stored(finished)
