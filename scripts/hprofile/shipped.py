"""The trained agents that come with hprofile, which are named `shipped:name` or `shipped:name/seed_N`."""

from pathlib import Path

from hprofile.errors import HProfileError, unknown

PREFIX = "shipped:"
SUFFIX = ".safetensors"


def installed(relative: str) -> Path:
    """Find one of the files that lie beside the library: in the checkout, or under the environment's share/."""
    package = Path(__file__).resolve().parent
    checkout = [package.parents[1]] if (package.parent / "library.smk").is_file() else []
    for folder in [*checkout, *(parent / "share/hprofile" for parent in package.parents)]:
        if (folder / relative).exists():
            return folder / relative
    raise HProfileError(f"{relative} is missing from the installation at {package}. Install hprofile again.")


def is_name(path: object) -> bool:
    """Return whether a path names shipped agents."""
    return str(path).startswith(PREFIX)


def files(name: str | Path) -> list[Path]:
    """List the checkpoints that a name refers to: one seed's, or those of all seeds in order."""
    group, _, seed = str(name).removeprefix(PREFIX).partition("/")
    groups: dict[str, dict[str, Path]] = {}
    for path in sorted(installed("evidence/agents").glob(f"*.seed_*{SUFFIX}")):
        groups.setdefault(path.stem.partition(".")[0], {})[path.stem.partition(".")[2]] = path
    if group not in groups:
        raise HProfileError(unknown("shipped agent", group, groups))
    if seed and seed not in groups[group]:
        raise HProfileError(unknown(f"seed of {group}", seed, groups[group]))
    return [groups[group][seed]] if seed else list(groups[group].values())
