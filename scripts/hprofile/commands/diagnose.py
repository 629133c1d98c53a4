"""`hprofile diagnose`: what agents depend on, in a few sentences and a report."""

import argparse
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path

from hprofile import shipped
from hprofile.allocator import keep_freed_memory
from hprofile.commands.arguments import environment_entry, environment_from
from hprofile.diagnosis.diagnose import diagnose
from hprofile.diagnosis.groups import GroupsLike
from hprofile.errors import HProfileError


def diagnose_checkpoints(args: argparse.Namespace) -> str:
    """Call `hprofile.diagnose` with the command's arguments, and return the summary."""
    keep_freed_memory()
    diagnosis = diagnose(
        _groups(args.checkpoints),
        environment_from(args),
        shifted=environment_entry(args.shifted, {"options": args.shifted_options} if args.shifted_options else {}),
        methods=args.method,
        method_options=args.method_options,
        samples=args.samples,
        window=args.window,
        budget=args.budget,
        episodes=args.episodes,
        max_episodes=args.max_episodes,
        max_steps=args.max_steps,
        sufficient=args.sufficient,
        keep=args.keep,
        seed=args.seed,
        act=args.act,
        cores=args.cores,
        out=args.out,
        loader=args.loader,
        allow_pickle=args.allow_pickle,
        vecnormalize=args.vecnormalize,
        outputs=args.outputs,
        inputs=args.inputs,
        divide_by_255=args.divide_by_255,
        step=args.step,
    )
    paragraphs = [textwrap.fill(text, 100, break_long_words=False) for text in diagnosis.summary.split("\n\n")]
    return "\n\n".join([*paragraphs, f"Wrote {Path(args.out, 'index.html')}."])


def _groups(arguments: Sequence[str]) -> GroupsLike:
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
