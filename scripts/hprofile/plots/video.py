"""Frames to a GIF, or through ffmpeg to an MP4."""

import itertools
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from hprofile.errors import HProfileError
from hprofile.storage.files import PathLike, atomic

H264 = "-c:v libx264 -preset veryfast -crf 18 -pix_fmt yuv420p -movflags +faststart"  # browsers play it


def _write_gif(frames: Iterator[np.ndarray], path: PathLike, fps: float) -> None:
    pictures = (Image.fromarray(frame).quantize(method=Image.Quantize.FASTOCTREE) for frame in frames)
    milliseconds = 10 * max(round(100 / fps), 2)  # GIF counts hundredths, and browsers slow down anything under two
    with atomic(path) as temporary:
        next(pictures).save(temporary, save_all=True, append_images=pictures, duration=milliseconds, loop=0)


def _write_mp4(frames: Iterator[np.ndarray], path: PathLike, fps: float) -> None:
    if not (ffmpeg := shutil.which("ffmpeg")):
        raise HProfileError(f"cannot write {path}: an MP4 needs ffmpeg on the PATH. Install it, or write a .gif.")
    first = next(frames)
    options = f"-v error -f rawvideo -pix_fmt rgb24 -s {first.shape[1]}x{first.shape[0]} -r {fps} -i - {H264}"
    with atomic(path) as temporary, tempfile.TemporaryFile() as log:
        output = f"file:{temporary}"  # or else a folder's name could be read as an option or a protocol
        with (
            suppress(BrokenPipeError),  # it has stopped, and its log says why
            subprocess.Popen([ffmpeg, *options.split(), output], stdin=subprocess.PIPE, stderr=log) as encoder,
        ):
            assert encoder.stdin
            for frame in itertools.chain([first], frames):
                encoder.stdin.write(frame.tobytes())
        if encoder.wait():
            log.seek(0)
            raise HProfileError(f"cannot write {path}: ffmpeg says {log.read().decode(errors='replace').strip()!r}.")


FORMATS = {".gif": _write_gif, ".mp4": _write_mp4}


def write_video(frames: Iterator[np.ndarray], path: PathLike, fps: float) -> None:
    """`frames` are RGB uint8, of one even size, and `path` has one of the suffixes of FORMATS."""
    FORMATS[Path(path).suffix.lower()](frames, path, fps)
