"""No command replaces or deletes a file that hprofile did not write, or that has been edited since."""

import json
import os
import shutil
import threading
import time
from pathlib import Path

import pytest

import hprofile
import toys
from hprofile import HProfileError
from hprofile.cli import main
from hprofile.commands.play import play
from hprofile.diagnosis import out_folder
from hprofile.diagnosis.out_folder import replacing_results
from hprofile.storage.ownership import check_replaceable, mark_as_ours
from plain_agents import Signs, reader

LIST = Path("out/.hprofile-files.json")


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def put(path, text="mine"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    return Path(path)


def save(*names, text="a,format_version", **options):
    with replacing_results(Path("out"), **options) as staging:
        for name in names:
            put(staging / name, text)


def contents():
    return {str(path.relative_to("out")): path.read_text() for path in Path("out").rglob("[!.]*") if path.is_file()}


def test_a_diagnosis_checks_each_file_that_it_will_write_before_any_work(monkeypatch):
    planned, check = [], out_folder._files_to_replace
    monkeypatch.setattr(out_folder, "_files_to_replace", lambda *both: planned.append(set(both[1])) or check(*both))
    options = {"methods": "swap", "budget": 3000, "samples": 5, "cores": 1}
    found = hprofile.diagnose(reader(), Signs, out="out", **options)
    assert {os.path.normpath(name) for name in planned[0]} == planned[1]

    mine = put("other/stats/learning.csv")
    monkeypatch.setattr(type(found._study), "measure", lambda *_: pytest.fail("the work began"))
    with pytest.raises(HProfileError, match=r"other/stats/learning\.csv would be lost"):
        hprofile.diagnose(reader(), Signs, out="other", **options)
    assert mine.read_text() == "mine"


def test_a_file_in_the_way_stops_a_save_and_changes_nothing():
    save("a.csv", "stats/b.csv")
    for path in ("out/a.csv", "out/c.csv"):  # one that was edited, and one that was added
        put(path, "mine,format_version")
        before = contents()
        with pytest.raises(HProfileError, match=f"{path} would be lost"):
            save(Path(path).name, "stats/b.csv", text="new")
        assert contents() == before


def test_an_edited_file_stays_when_the_rest_of_its_run_goes():
    save("stats/a.csv", "stats/b.csv", "figures/c.csv")
    put("out/stats/a.csv")
    save("d.csv", text="new")
    assert contents() == {"stats/a.csv": "mine", "d.csv": "new"} and not Path("out/figures").exists()


@pytest.mark.parametrize("copied", [False, True])
def test_a_folder_whose_list_has_only_names_is_replaced_but_for_what_was_edited(copied):
    save("a.csv", "b.csv", "c.csv", "trajectories.nc", text='{"hprofile": "0.1.0"},format_version')
    LIST.write_text(json.dumps(list(json.loads(LIST.read_text()))))
    os.utime("out/trajectories.nc", (1e9, 1e9))
    os.utime(put("out/a.csv", "edited,format_version"), (time.time() + 5,) * 2)
    if copied:  # which loses the times, so only a file of another format shows
        put("out/a.csv", "edited")
        shutil.copytree(Path("out").rename("original"), "out", copy_function=shutil.copyfile)
        os.utime(LIST, (1e9, 1e9))
    save("b.csv", text="new")
    assert contents().keys() == {"a.csv", "b.csv"} and contents()["b.csv"] == "new"


def test_a_second_save_waits_and_leaves_the_first_ones_episodes_alone(capsys):
    second = threading.Thread(target=save, args=["b.csv"], kwargs={"text": "second", "keep_episodes": True})
    with replacing_results(Path("out"), keep_episodes=True) as staging:
        put(staging / "a.csv")
        episode = put("out/.hprofile-episodes/one.npz")
        second.start()
        while "waiting for another run" not in capsys.readouterr().err:
            assert second.is_alive()
            time.sleep(0.05)
        assert episode.exists() and (staging / "a.csv").exists()
    second.join()
    assert sorted(path.name for path in Path("out").iterdir()) == [LIST.name, "b.csv"]


def test_a_single_file_is_replaceable_until_it_is_edited():
    path = put("video.gif", "ours")
    mark_as_ours(path)
    check_replaceable([path], "")
    with pytest.raises(HProfileError, match="would be lost"):
        check_replaceable([put(path)], "")


@pytest.mark.parametrize(
    ("arguments", "path"),
    [
        (["objects", "CartPole-v1", "--out", "a.png"], "a.png"),
        (["benchmark", "--out", "."], "verdicts.csv"),
        (["benchmark", "--out", "."], "agents/late_vectors/seed_0.json"),
    ],
)
def test_other_commands_refuse_at_once(arguments, path, capsys):
    mine = put(path)
    assert main(arguments) == 1 and f"{path} would be lost" in capsys.readouterr().err and mine.read_text() == "mine"


def test_a_video_replaces_only_hprofiles_own():
    for _ in range(2):
        play(toys.untrained(3), "hprofile/DualPong-v0", video="a.gif", steps=1)
    with pytest.raises(HProfileError, match="would be lost"):
        play(toys.untrained(3), "hprofile/DualPong-v0", video=put("a.gif"), steps=1)


@pytest.mark.parametrize("name", ["data.nc", "data"])
def test_a_dataset_replaces_an_earlier_one_and_no_other_file(name):
    put(Path(name))
    with pytest.raises(HProfileError, match="would be lost"):
        toys.vectors().save(name)
    assert Path(name).read_text() == "mine"
    Path(name).unlink()
    toys.vectors().save(name)
    toys.images().save(name)
    assert hprofile.LabeledDataset.load(name).objects == toys.images().objects
