"""Finished episodes on disk, so that interrupted work goes on where it stopped."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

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
