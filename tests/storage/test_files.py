import resource
import shutil

import numpy as np
import pytest
import xarray as xr

from hprofile import HProfileError
from hprofile.storage import files
from hprofile.storage.netcdf import read_netcdf, with_header, write_netcdf
from hprofile.storage.store import Run, evenly_spaced
from hprofile.storage.tensors import read_tensors, write_tensors

FORMATS = {
    "json": (lambda path: files.write_json(path, "thing", {}), files.read_json),
    "netcdf": (lambda path: write_netcdf(with_header(xr.Dataset({"a": ("x", [1.0])}), "thing", {}), path), read_netcdf),
    "tensors": (lambda path: write_tensors(path, "thing", {}, {"a": np.ones(9)}), read_tensors),
}


@pytest.mark.parametrize("name", FORMATS)
def test_a_file_that_cannot_be_trusted_is_refused_by_name(name, tmp_path, monkeypatch):
    (write, read), path = FORMATS[name], tmp_path / "precious"
    with pytest.raises(HProfileError, match="precious: there is no such file"):
        read(path, "thing")
    write(path)
    read(path, "thing")
    with pytest.raises(HProfileError, match="precious is not an hprofile other file"):
        read(path, "other")
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(HProfileError, match="precious: it is damaged"):
        read(path, "thing")
    with monkeypatch.context() as future:
        future.setattr(files, "FORMAT_VERSION", 2)
        write(path)
    with pytest.raises(HProfileError, match=r"format version 2.*Upgrade"):
        read(path, "thing")


@pytest.mark.parametrize("name", FORMATS)
def test_a_file_cut_anywhere_and_an_lfs_pointer_are_refused(name, tmp_path):
    (write, read), path = FORMATS[name], tmp_path / "precious"
    write(path)
    content = path.read_bytes().rstrip(b"\n")
    for length in np.random.default_rng(0).integers(len(content), size=25):
        path.write_bytes(content[:length])
        with pytest.raises(HProfileError, match="precious: it is damaged"):
            read(path, "thing")
    path.write_text("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 100\n")
    with pytest.raises(HProfileError, match="precious is a Git LFS pointer"):
        read(path, "thing")


@pytest.mark.parametrize("name", FORMATS)
def test_a_write_that_runs_out_of_room_names_the_file_and_keeps_the_old_one(name, tmp_path):
    (write, read), path = FORMATS[name], tmp_path / "precious"
    write(path)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size // 2, limits[1]))
    try:
        with pytest.raises(HProfileError, match=r"cannot write .*precious"):
            write(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    read(path, "thing")
    assert list(tmp_path.iterdir()) == [path]


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "result.txt"
    path.write_text("old")
    with pytest.raises(HProfileError, match=r"result\.txt: No space"), files.atomic(path) as temporary:
        temporary.write_text("ne")
        raise OSError(28, "No space left on device")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_tensors_keep_their_values_whatever_their_layout(tmp_path):
    arrays = {"transposed": np.arange(6.0).reshape(2, 3).T, "scalar": np.array(3.0)}
    write_tensors(tmp_path / "t", "thing", {}, arrays)
    np.testing.assert_equal(read_tensors(tmp_path / "t", "thing")[0], arrays)


def test_results_can_be_moved(tmp_path):
    (tmp_path / "old/store/key").mkdir(parents=True)
    Run(tmp_path / "old/store/key", [0], {}).write_manifest(tmp_path / "old/agents/manifest.json")
    (tmp_path / "old").rename(tmp_path / "new")
    assert Run.from_manifest(tmp_path / "new/agents/manifest.json").folder == tmp_path / "new/store/key"
    shutil.rmtree(tmp_path / "new/store")
    with pytest.raises(HProfileError, match="are missing from"):
        Run.from_manifest(tmp_path / "new/agents/manifest.json")


def test_spread():
    steps = [0, 10, 20, 30, 40]
    assert [evenly_spaced(steps, count) for count in (1, 3, 9, None)] == [[40], [0, 20, 40], steps, steps]
