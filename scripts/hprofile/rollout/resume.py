"""Finished episodes on disk, so that interrupted work goes on where it stopped."""

import hashlib
import json
import shutil
import sys
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Self

import numpy as np

from hprofile.errors import HProfileError
from hprofile.rollout.pool import EnvPool
from hprofile.storage.digests import file_digest
from hprofile.user_code import user_modules
from hprofile.version import __version__

_FOLDER = ContextVar[Path | None]("episode_folder", default=None)


@contextmanager
def keeping_episodes(folder: Path | None) -> Iterator[None]:
    """Let each `rollout` in the block keep its finished episodes in `folder`, and take up those that are there.

    The folder is hprofile's own. It is made when an episode ends, and removed once the block has succeeded.
    """
    token = _FOLDER.set(folder)
    try:
        yield
    finally:
        _FOLDER.reset(token)
    if folder is not None:
        shutil.rmtree(folder, ignore_errors=True)


class EpisodeStore:
    """A file for each finished episode in one environment, named by a hash of all that decides the episode."""

    def __init__(self, folder: Path, envs: EnvPool) -> None:
        sources = {Path(str(module.__file__)).resolve() for module in user_modules()}
        files = sorted(sources | {path.resolve() for path in envs.settings.files})
        # A workflow's job is a script in that folder, which is written anew for each attempt.
        contents = [file_digest(path) for path in files if path.is_file() and ".snakemake" not in path.parts]
        self._folder = folder.resolve()
        self._origin = json.dumps([__version__, envs.settings.plain(), envs.behaviour.fingerprint, contents])

    @classmethod
    def current(cls, envs: EnvPool) -> Self | None:
        """Return the store of the `keeping_episodes` block that this is called in, if any."""
        folder = _FOLDER.get()
        return None if folder is None else cls(folder, envs)

    def is_empty(self) -> bool:
        """Return whether it holds no episode at all."""
        return not any(self._folder.glob("*.npz"))

    def save(self, key: object, result: Mapping[str, np.ndarray]) -> None:
        """Keep an episode under the `repr` of its key."""
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            np.savez(self._path(key), allow_pickle=False, **result)
        except OSError as error:
            raise HProfileError(f"cannot write in {self._folder}: {error.strerror or error}.") from error

    def load(self, key: object) -> dict[str, np.ndarray] | None:
        """Return an episode, or None if its file is missing or was cut short."""
        try:
            with np.load(self._path(key)) as stored:
                return dict(stored)
        except (OSError, EOFError, ValueError, zipfile.BadZipFile):
            return None

    def clear(self) -> None:
        """Forget every episode."""
        shutil.rmtree(self._folder, ignore_errors=True)

    def _path(self, key: object) -> Path:
        with np.printoptions(threshold=sys.maxsize, floatmode="unique"):
            text = self._origin + repr(key)
        return self._folder / f"{hashlib.sha256(text.encode()).hexdigest()[:32]}.npz"
