"""Writing a run's saliency maps as they are computed, since all of them together can be many times the dataset."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import netCDF4
import numpy as np

from hprofile.arrays import NamedInputs, map_inputs
from hprofile.datasets import LabeledDataset, as_stored, stored_arrays
from hprofile.storage.files import PathLike
from hprofile.storage.netcdf import netcdf_in_place, with_header


class MapsFile:
    """An open file of `saliency`, `observations` and `labels`, each along `step` and `sample`."""

    def __init__(self, file: netCDF4.Dataset, settings: Mapping[str, object]) -> None:
        self._file = file
        self._settings = settings
        self.steps: list[int] = []
        self.contents: bytes | None = None  # of a file in memory, once it is closed

    def recording(self, step: int, data: LabeledDataset, maps: Iterable[NamedInputs]) -> Iterator[NamedInputs]:
        """Yield the maps of consecutive chunks of the dataset, and write each one as it passes."""
        if not self.steps:
            self._start(data)
        self._file["step"][len(self.steps)] = step
        start = 0
        for chunk in maps:
            samples = slice(start, start + len(next(iter(chunk.values()))))
            self._write(data, "saliency", samples, {name: np.asarray(part) for name, part in chunk.items()})
            for variable in ("observations", "labels"):
                self._write(data, variable, samples, map_inputs(lambda part: part[samples], getattr(data, variable)))  # noqa: B023
            start = samples.stop
            yield chunk
        self.steps.append(step)

    def _start(self, data: LabeledDataset) -> None:
        file = self._file
        stored = with_header(as_stored(data), "maps", self._settings)
        file.setncatts(stored.attrs)
        for name, size in {"step": None, **stored.sizes}.items():
            file.createDimension(str(name), size)
        file.createVariable("step", np.int64, ["step"])
        file.createVariable("object", str, ["object"])[:] = np.array(data.objects, object)

    def _write(self, data: LabeledDataset, variable: str, samples: slice, arrays: Any) -> None:
        for name, (dims, array) in stored_arrays(data, variable, arrays).items():
            values = array.view(np.int8) if array.dtype == bool else array  # as xarray stores truth values
            if name not in self._file.variables:
                blocks = (1, min(max(2**16 // values[0].size, 1), len(data)), *values.shape[1:])
                made = self._file.createVariable(
                    name, values.dtype, ["step", *dims], "zlib", complevel=1, chunksizes=blocks, fill_value=False
                )
                made.set_var_chunk_cache(2**22)
                made.setncatts({"dtype": "bool"} if array.dtype == bool else {})
            self._file[name][len(self.steps), samples] = values


@contextmanager
def maps_file(path: PathLike | None, settings: Mapping[str, object]) -> Iterator[MapsFile]:
    """Open a file of maps, which takes its place once the block has succeeded. Without a path it is in memory."""
    if path is not None:
        with netcdf_in_place(path) as temporary, netCDF4.Dataset(temporary, "w") as file:
            yield MapsFile(file, settings)
        return
    file = netCDF4.Dataset("maps.nc", "w", memory=1)  # the first size of a buffer that grows
    maps = MapsFile(file, settings)
    try:
        yield maps
    finally:
        maps.contents = bytes(file.close())
