"""Frames to a GIF or an MP4, through ffmpeg."""

import itertools
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import imageio_ffmpeg
import numpy as np

from hprofile.errors import HProfileError
from hprofile.storage.files import PathLike, atomic

FORMATS = {
    ".gif": "-filter_complex split[a][b];[a]palettegen[palette];[b][palette]paletteuse=dither=none",
    ".mp4": "-c:v libx264 -preset veryfast -crf 18 -pix_fmt yuv420p -movflags +faststart",  # plays in browsers
}


def write_video(frames: Iterator[np.ndarray], path: PathLike, fps: float) -> None:
    """`frames` are RGB uint8, of one even size, and `path` has one of the suffixes of FORMATS."""
    first = next(frames)
    try:
        ffmpeg = imageio_ffmpeg.get_ffmpeg_exe()
    except RuntimeError as error:
        raise HProfileError("a video needs ffmpeg, which imageio-ffmpeg lacks on this system. Install it.") from error
    source = f"-v error -f rawvideo -pix_fmt rgb24 -s {first.shape[1]}x{first.shape[0]} -r {fps} -i -"
    command = [ffmpeg, *source.split(), *FORMATS[Path(path).suffix.lower()].split()]
    with atomic(path) as temporary, tempfile.TemporaryFile() as log:
        output = f"file:{temporary}"  # or else a folder's name could be read as an option or a protocol
        with (
            suppress(BrokenPipeError),  # it has stopped, and its log says why
            subprocess.Popen([*command, output], stdin=subprocess.PIPE, stderr=log) as encoder,
        ):
            assert encoder.stdin
            for frame in itertools.chain([first], frames):
                encoder.stdin.write(frame.tobytes())
        if encoder.wait():
            log.seek(0)
            raise HProfileError(f"cannot write {path}: ffmpeg says {log.read().decode(errors='replace').strip()!r}.")
