"""Reading YAML as its author meant it, and refusing what is ambiguous or too large."""

import itertools
import os
import re
from pathlib import Path
from typing import Any

import yaml

from hprofile.config.spelling import Ambiguous
from hprofile.errors import LFS_POINTER, HProfileError, lfs_pointer

LARGEST_FILE = 2**20  # bytes; the paper's config has 10,000
MOST_VALUES = 200_000  # with every alias written out


class _Loader(yaml.SafeLoader):
    """A loader that keeps the spelling of each value which YAML would turn into something spelled differently."""

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        value = super().construct_object(node, deep)
        if not isinstance(node, yaml.ScalarNode) or value is None or isinstance(value, str):
            return value
        if node.value == str(value) and type(value) in (int, float):
            return value
        if node.value.lower() in ("true", "false"):
            return value
        if ":" in node.value:  # nobody means 90 by 1:30
            return node.value
        if re.fullmatch(r"[-+]?0[\d_]+", node.value):  # or 8 by 010
            value = int(node.value.replace("_", ""))
        return _ambiguous(node.value, value)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """Distinguish keys by their spelling, since `1`, `01` and `true` are all equal as values."""
        self.flatten_mapping(node)
        mapping = {}
        for key_node, value_node in node.value:
            if not isinstance(key_node, yaml.ScalarNode):
                raise ValueError(f"the key on line {key_node.start_mark.line + 1} is a list or a mapping")
            key = self.construct_object(key_node)
            key = key if isinstance(key, str) else _ambiguous(key_node.value, key)
            mapping[key] = self.construct_object(value_node, deep)
        return mapping


def _ambiguous(text: str, value: object) -> Ambiguous:
    both = Ambiguous(text)
    both.value = value
    return both


def parse_yaml(text: str, source: object) -> Any:
    """Parse YAML text. `source` names it in messages."""
    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        if root is None:
            return None
        _check_nodes(root, source)
        return loader.construct_document(root)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        reason = str(error).replace('"<unicode string>", ', "")
        raise HProfileError(f"{source} is not valid YAML: {reason}") from None


def read_config(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Read a YAML file that holds keys."""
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
        values = parse_yaml(content.decode("utf-8-sig"), path)
    except UnicodeDecodeError:
        raise HProfileError(f"{path} is not UTF-8 text, which Snakemake needs. Save it again as UTF-8.") from None
    if not isinstance(values, dict):
        raise HProfileError(f"{path} holds no keys, such as `name:`. `hprofile init` writes a config to start from.")
    return values


def _check_nodes(root: yaml.Node, source: object) -> None:
    """Refuse a document that is too large with its aliases written out, or that YAML would misread in silence."""
    waiting, seen = [root], 0
    while waiting:
        node = waiting.pop()
        if isinstance(node, yaml.ScalarNode):
            continue
        seen += len(node.value)
        if seen > MOST_VALUES:
            raise HProfileError(
                f"{source} has over {MOST_VALUES:,} values with its aliases written out, which is too many."
            )
        if isinstance(node, yaml.MappingNode):
            _check_mapping(node, source)
            waiting += [value for _, value in node.value]
        else:
            _check_list(node, source)
            waiting += node.value


def _check_mapping(node: yaml.MappingNode, source: object) -> None:
    for (_, value), (key, next_value) in itertools.pairwise(node.value):
        if _is_split_number(value, key) and next_value.value == "":
            raise _split_number(value, key, source)
    lines: dict[str, int] = {}
    for key, _ in node.value:
        name, line = str(key.value), key.start_mark.line + 1
        if name in lines and name != "<<":  # YAML would keep the second without a word
            raise HProfileError(f"{source} has the key {name!r} twice, on lines {lines[name]} and {line}.")
        lines[name] = line


def _check_list(node: yaml.Node, source: object) -> None:
    """Refuse `[10,000]`. `[1,500]` is two numbers, and three, as in `[255,000,000]`, may be a colour."""
    for first, second in itertools.pairwise(node.value if len(node.value) != 3 else ()):
        if _is_split_number(first, second) and re.fullmatch(r"0\d\d", second.value):
            raise _split_number(first, second, source)


def _is_split_number(first: yaml.Node, second: yaml.Node) -> bool:
    """Return whether two nodes are digits with nothing but a comma between them."""
    are_digits = all(isinstance(node.value, str) and node.value.isdecimal() for node in (first, second))
    return are_digits and second.start_mark.index == first.end_mark.index + 1


def _split_number(first: yaml.Node, second: yaml.Node, source: object) -> HProfileError:
    return HProfileError(
        f"{source}, line {first.start_mark.line + 1}: inside brackets a comma ends a value, so"
        f" {first.value},{second.value} is read as two. Write the number without a comma, as in 10000, 10k or 0.5."
    )
