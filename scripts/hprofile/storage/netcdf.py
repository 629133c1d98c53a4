"""Labeled arrays as netCDF. Each file has one writer: the format is not safe for more."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import xarray as xr

from hprofile.storage.files import PathLike, atomic, check_header, header, reading


def with_header(dataset: xr.Dataset, kind: str, settings: Mapping[str, Any]) -> xr.Dataset:
    """Add the header. netCDF attributes are flat, so nested values are JSON text."""
    fields = header(kind, settings).items()
    return dataset.assign_attrs({k: json.dumps(v) if isinstance(v, dict) else v for k, v in fields})


def settings_of(dataset: xr.Dataset) -> dict[str, Any]:
    """Return the settings in a dataset's header."""
    return json.loads(dataset.attrs["settings"])


@contextmanager
def netcdf_in_place(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path as `atomic` does. HDF5's RuntimeError for a full disk also becomes a clear error."""
    with atomic(path) as temporary:
        try:
            yield temporary
        except RuntimeError as error:
            if "NetCDF" not in str(error):
                raise
            raise OSError(f"{error}; is the disk full?") from error


def write_netcdf(dataset: xr.Dataset, path: PathLike) -> None:
    """Write a dataset that has a header, compressed."""
    numeric = [name for name, array in dataset.data_vars.items() if array.ndim and array.dtype.kind in "iuf"]
    encoding = {name: {"zlib": True, "complevel": 1} for name in numeric}
    with netcdf_in_place(path) as temporary:
        dataset.to_netcdf(temporary, engine="netcdf4", encoding=encoding)


def read_netcdf(path: PathLike, kind: str) -> xr.Dataset:
    """Read a whole file of this kind into memory."""
    with reading(path, kind, RuntimeError):
        dataset = xr.load_dataset(path, engine="netcdf4")
    check_header(dataset.attrs, kind, path)
    return dataset.drop_encoding()  # a kept encoding truncates longer names in a merge
