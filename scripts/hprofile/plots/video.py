"""Frames to a GIF, or to an MP4 through the ffmpeg that imageio-ffmpeg brings."""

import itertools
import subprocess
from collections.abc import Iterator
from pathlib import Path

import imageio_ffmpeg
import matplotlib as mpl
import numpy as np
from matplotlib.animation import FFMpegWriter
from matplotlib.figure import Figure
from PIL import Image

from hprofile.errors import HProfileError
from hprofile.storage.files import PathLike, atomic

H264 = "-preset veryfast -crf 18 -pix_fmt yuv420p -movflags +faststart"  # browsers play it


def _write_gif(frames: Iterator[np.ndarray], path: PathLike, fps: float) -> None:
    pictures = (Image.fromarray(frame).quantize(method=Image.Quantize.FASTOCTREE) for frame in frames)
    milliseconds = 10 * max(round(100 / fps), 2)  # GIF counts hundredths, and browsers slow down anything under two
    with atomic(path) as temporary:
        next(pictures).save(temporary, save_all=True, append_images=pictures, duration=milliseconds, loop=0)


def _write_mp4(frames: Iterator[np.ndarray], path: PathLike, fps: float) -> None:
    try:
        program = mpl.rc_context({"animation.ffmpeg_path": imageio_ffmpeg.get_ffmpeg_exe()})
    except RuntimeError as error:  # a platform for which it has no wheel
        raise HProfileError(f"cannot write {path}: there is no ffmpeg. Install it, or write a .gif.") from error
    first = next(frames)
    figure = Figure((first.shape[1], first.shape[0]), dpi=1)
    image, writer = figure.figimage(first), FFMpegWriter(fps, "libx264", extra_args=H264.split())  # type: ignore[arg-type]
    try:
        # From a relative path, a folder's name could be read as an option or a protocol.
        with program, atomic(path) as temporary, writer.saving(figure, temporary.absolute(), dpi=1):
            for frame in itertools.chain([first], frames):
                image.set_data(frame)
                writer.grab_frame()
    except subprocess.CalledProcessError as error:
        raise HProfileError(f"cannot write {path}: ffmpeg says {error.stderr.strip()!r}.") from error


FORMATS = {".gif": _write_gif, ".mp4": _write_mp4}


def write_video(frames: Iterator[np.ndarray], path: PathLike, fps: float) -> None:
    """Write frames of RGB bytes, all of one even size. `path` has one of the suffixes of FORMATS."""
    FORMATS[Path(path).suffix.lower()](frames, path, fps)
