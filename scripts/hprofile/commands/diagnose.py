"""`hprofile diagnose`: what agents depend on, in a few sentences and a report."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hprofile import shipped
from hprofile.allocator import keep_freed_memory
from hprofile.diagnosis.diagnose import diagnose
from hprofile.diagnosis.out_folder import check_replaceable
from hprofile.errors import HProfileError


def diagnose_checkpoints(
    checkpoints: Sequence[str], environment: Any, out: str, loading: Mapping[str, Any], **arguments: Any
) -> str:
    """Write the results under `out`, and return the summary. The other arguments are those of `hprofile.diagnose`."""
    check_replaceable(Path(out).expanduser())
    keep_freed_memory()
    found = diagnose(_groups(checkpoints), environment, **loading, **arguments)
    paragraphs = [textwrap.fill(paragraph, 100, break_long_words=False) for paragraph in found.summary.split("\n\n")]
    return "\n\n".join([*paragraphs, f"Wrote {found.save(out)}."])


def _groups(arguments: Sequence[str]) -> Any:
    """Read NAME=PATH as a group. Bare folders are groups too, unless they differ only in a number, as seeds do."""
    named = [re.fullmatch(r"([^=/]+)=(.+)", text) if not Path(text).exists() else None for text in arguments]
    if all(named):
        groups: dict[str, list[str]] = {}
        for match in filter(None, named):
            groups.setdefault(match[1], []).append(match[2])
        return groups
    if any(named):
        raise HProfileError("name every group, as in base=runs/base tuned=runs/tuned, or none.")
    if all(map(shipped.is_name, arguments)):
        return {text.removeprefix(shipped.PREFIX): text for text in arguments}
    names = [Path(text).resolve().name for text in arguments]
    are_folders = len(arguments) > 1 and all(Path(text).is_dir() for text in arguments)
    if are_folders and len({re.sub(r"\d+$", "", name) for name in names}) == len(names):
        return dict(zip(names, arguments, strict=True))
    return list(arguments)
