"""The captions of the figures in Snakemake's own report."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path

from hprofile.analyses.descriptor import Figure
from hprofile.errors import HProfileError
from hprofile.storage.files import atomic

_FOLDER = Path(".snakemake/hprofile/captions")
_MARKUP = re.compile(r"[\\*`|_\[\]<>:@{}%#]")  # of reStructuredText, and of Jinja


def caption_file(figure: Figure) -> str:
    """Write a figure's caption to a file, and return its path.

    One template cannot serve them all, since Snakemake does not tell a template which of a job's outputs it is for.
    """
    title, caption = (_MARKUP.sub(r"\\\g<0>", text) for text in (figure.title, figure.caption))
    content = f"**{title}.** {caption}\n\n".encode()
    path = _FOLDER.absolute() / f"{hashlib.sha256(content).hexdigest()[:16]}.rst"
    if not path.is_file():
        with suppress(HProfileError), atomic(path) as temporary:  # only `--report` needs it
            temporary.write_bytes(content)
    return str(path)
