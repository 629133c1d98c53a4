"""The folder of a profile or a diagnosis, which holds the results of one run and whatever the user has put there."""

import itertools
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hprofile.errors import HProfileError
from hprofile.storage.files import reading
from hprofile.storage.netcdf import read_netcdf

_STAGING = ".hprofile.partial"
_LIST = ".hprofile-files.json"  # of what the last run wrote


@contextmanager
def replacing_results(folder: Path) -> Iterator[Path]:
    """Give a folder to write results in. Once the block has succeeded, they take the place of an earlier run's."""
    earlier, staging = list(_earlier_files(folder)), folder / _STAGING
    shutil.rmtree(staging, ignore_errors=True)
    try:
        yield staging
        written = [path for path in staging.rglob("*") if path.is_file()]
        (staging / _LIST).write_text(json.dumps([path.relative_to(staging).as_posix() for path in written]))
        for path in earlier:
            path.unlink(missing_ok=True)
        for path in [*written, staging / _LIST]:
            target = folder / path.relative_to(staging)
            target.parent.mkdir(parents=True, exist_ok=True)
            path.replace(target)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    for parent in sorted(
        {parent for path in earlier for parent in path.parents if folder in parent.parents}, reverse=True
    ):
        with suppress(OSError):  # it is not empty
            parent.rmdir()


def check_replaceable(folder: Path) -> None:
    """Refuse a folder in which results would take the place of a page of the user's."""
    list(_earlier_files(folder))


def _earlier_files(folder: Path) -> Iterator[Path]:
    """Yield the files that the last run lists. Without a list, its trajectories tell which it may have written."""
    if (folder / _LIST).exists():
        with reading(folder / _LIST, "list of results"):
            listed = [folder / name for name in json.loads((folder / _LIST).read_bytes())]
        yield from (path for path in listed if folder.resolve() in path.resolve().parents)
        return
    if not (folder / "trajectories.nc").exists():
        if (folder / "index.html").exists():
            raise HProfileError(
                f"{folder / 'index.html'} is not from hprofile, and would be lost. Choose another --out."
            )
        return
    stored = read_netcdf(folder / "trajectories.nc", "trajectories")
    agents, methods, datasets = (stored[name].values.tolist() for name in ("agent", "method", "dataset"))
    for kind, agent, method in itertools.product(("profiles", "maps", "previews"), agents, methods):
        yield folder / kind / agent / f"{method}.nc"
    yield from (folder / "agents" / agent / "scores.nc" for agent in agents)
    yield from (folder / kind / f"{name}.nc" for kind in ("datasets", "datasets_swapped") for name in datasets)
    yield from (
        folder / "figures" / f"{name}.{kind}" for name in ("trajectories", "labels") for kind in ("png", "pdf", "csv")
    )
