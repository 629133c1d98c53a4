"""Reading a config file, and refusing what Snakemake's own reader would misread or choke on."""

import os
from pathlib import Path
from typing import Any

import yaml

from hprofile.errors import LFS_POINTER, HProfileError, lfs_pointer

LARGEST_FILE = 2**20  # bytes; the paper's config has 10,000
MOST_VALUES = 200_000  # with every alias written out


def read_config(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        with Path(path).open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise HProfileError(f"cannot read the config {path}: {error.strerror}.") from None
    if len(content) > LARGEST_FILE:
        raise HProfileError(f"{path} is over {LARGEST_FILE // 2**20} MiB, which is the most that a config can be.")
    if content.startswith(LFS_POINTER):
        raise lfs_pointer(path, "config")
    try:
        loader = yaml.SafeLoader(content.decode("utf-8-sig"))
        root = loader.get_single_node()
        if not isinstance(root, yaml.MappingNode):
            raise HProfileError(
                f"{path} holds no keys, such as `name:`. `hprofile init` writes a config to start from."
            )
        _check_nodes(root, path)
        return loader.construct_document(root)
    except UnicodeDecodeError:
        raise HProfileError(f"{path} is not UTF-8 text, which Snakemake needs. Save it again as UTF-8.") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        reason = str(error).replace('"<unicode string>", ', "")
        raise HProfileError(f"{path} is not valid YAML: {reason}") from None


def _check_nodes(root: yaml.Node, path: str | os.PathLike[str]) -> None:
    waiting, seen = [root], 0
    while waiting:
        node = waiting.pop()
        if isinstance(node, yaml.MappingNode):
            lines: dict[str, int] = {}
            for key, _ in node.value:
                name, line = str(key.value), key.start_mark.line + 1
                if name in lines and name != "<<":  # YAML would keep the second without a word
                    raise HProfileError(f"{path} has the key {name!r} twice, on lines {lines[name]} and {line}.")
                lines[name] = line
        children = [] if isinstance(node, yaml.ScalarNode) else node.value
        waiting += [value for _, value in children] if isinstance(node, yaml.MappingNode) else children
        seen += len(children)
        if seen > MOST_VALUES:
            raise HProfileError(
                f"{path} has over {MOST_VALUES:,} values with its aliases written out, which is too many."
            )
