"""The folder of `hprofile profile`, which holds the results of one run and whatever the user has put there."""

import itertools
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hprofile.errors import HProfileError
from hprofile.storage.netcdf import read_netcdf

_STAGING = ".hprofile.partial"


@contextmanager
def replacing_results(folder: Path) -> Iterator[Path]:
    """Give a folder to write results in. Once the block has succeeded, they take the place of an earlier run's."""
    earlier, staging = list(_earlier_files(folder)), folder / _STAGING
    shutil.rmtree(staging, ignore_errors=True)
    try:
        yield staging
        for path in earlier:
            path.unlink(missing_ok=True)
        for path in [path for path in staging.rglob("*") if path.is_file()]:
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


def _earlier_files(folder: Path) -> Iterator[Path]:
    """Yield the files that the run whose trajectories lie in the folder may have written."""
    if not (folder / "trajectories.nc").exists():
        if (folder / "index.html").exists():
            raise HProfileError(
                f"{folder / 'index.html'} is not from `hprofile profile`, and would be lost. Choose another --out."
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
