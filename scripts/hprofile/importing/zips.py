"""Reading Stable-Baselines3's zip files with the standard library. Nothing is ever unpickled."""

import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

from hprofile.errors import LFS_POINTER, HProfileError, lfs_pointer
from hprofile.storage.files import PathLike, read_header

LARGEST = {"data": 2**28, "policy.pth": 2**31}  # bytes, unpacked: far more than any policy needs


def check_file(path: PathLike) -> None:
    """Raise a clear error if the checkpoint is missing, unreadable, empty, a folder or a Git LFS pointer."""
    path = Path(path)
    if path.is_dir():
        raise HProfileError(f"{path} is a folder. Pass the path of one checkpoint in it.")
    if not path.is_file():
        raise HProfileError(f"cannot read the checkpoint {path}: there is no such file.")
    try:
        with path.open("rb") as file:
            start = file.read(64)
    except OSError as error:
        raise HProfileError(f"cannot read the checkpoint {path}: {error.strerror}.") from error
    if not start:
        raise HProfileError(f"{path} is empty. Save or copy it again.")
    if start.startswith(LFS_POINTER):
        raise lfs_pointer(path, "checkpoint")


def read_member(path: PathLike, name: str) -> bytes:
    """Unpack one file of an SB3 zip, or say what is wrong with the zip."""
    check_file(path)
    try:
        with zipfile.ZipFile(path) as archive:
            if any(member.header_offset for member in archive.infolist()[:1]):  # the end of a torch file within it
                raise zipfile.BadZipFile("its index is missing")
            if name not in archive.namelist():
                old = "parameter_list" in archive.namelist()
                cure = (
                    "It comes from Stable Baselines 2, for TensorFlow."
                    if old
                    else "Pass the zip that `model.save` wrote."
                )
                raise HProfileError(f"{path} is not a Stable-Baselines3 model: it holds no `{name}`. {cure}")
            size = archive.getinfo(name).file_size
            check_size(path, name, size)
            with archive.open(name) as member:
                return member.read(size)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise HProfileError(f"{path} is cut short, or not a zip file ({error}). Save or copy it again.") from error


def check_size(path: PathLike, name: str, size: int) -> None:
    """Refuse a member that would unpack to more than any policy needs."""
    if size > LARGEST[name]:
        raise HProfileError(
            f"`{name}` in {path} unpacks to {size / 2**20:,.0f} MiB, and hprofile reads up to"
            f" {LARGEST[name] / 2**20:,.0f}. If you trust the file, load it with SB3 and pass the model."
        )


def description(path: PathLike) -> dict[str, Any]:
    """Read the model's attributes. Beside each pickled one, SB3 writes its fields as JSON or as text."""
    try:
        data = json.loads(read_member(path, "data"))
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict):
        raise HProfileError(f"{path} is not a Stable-Baselines3 model: its `data` is not a JSON object.")
    return data


def steps_of(path: PathLike) -> int | None:
    """Return the timesteps that an SB3 zip or one of our checkpoints was trained for, or None if unrecorded."""
    if Path(path).suffix == ".safetensors":
        return read_header(path, "checkpoint")["step"]
    if Path(path).suffix.lower() != ".zip":
        return None
    steps = description(path).get("num_timesteps")
    return steps if type(steps) is int and steps >= 0 else None
