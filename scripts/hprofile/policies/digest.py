"""A hash of what some modules and functions compute, which is the same in every process.

A pickle will not do: it names an importable function without its code, and holds addresses and random class ids.
"""

import hashlib
import site
import sys
import weakref
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType

import gymnasium as gym
import numpy as np
import torch

# The functions and classes of these and of installed packages are known by their names, and any other by its code.
_LIBRARIES = {"hprofile", *sys.stdlib_module_names}


def digest(value: object) -> str:
    """Hash a value with all that it refers to: weights, attributes, and the code and constants of users' functions."""
    return _digest(value, {}).hex()


def _digest(value: object, visited: dict[int, tuple[object, bytes]]) -> bytes:
    if isinstance(value, torch.Tensor):
        value = value.detach().cpu().to_dense()
        value = (value.float() if value.dtype == torch.bfloat16 else value).numpy()
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return hashlib.sha256(f"{value.dtype}{value.shape}".encode() + value.tobytes()).digest()
    if value is None or isinstance(value, str | bytes | int | float | complex | np.generic):
        return hashlib.sha256(repr(value).encode()).digest()
    if id(value) not in visited:
        visited[id(value)] = value, b"cycle"  # holding the value keeps its id from being reused
        parts = [_digest(part, visited) for part in _parts(value)]
        content = b"".join(sorted(parts) if isinstance(value, set | frozenset) else parts)
        visited[id(value)] = value, hashlib.sha256(type(value).__name__.encode() + content).digest()
    return visited[id(value)][1]


def _parts(value: object) -> list[object]:
    """Return what a value is made of."""
    match value:
        case dict():
            return list(value.items())
        case list() | tuple() | set() | frozenset():
            return list(value)
        case ModuleType():
            return [value.__name__]
        case CodeType():
            return [value.co_code, value.co_consts, value.co_names]
        case type() | FunctionType() if _is_installed(value.__module__):
            return [value.__module__, value.__qualname__, _closure(value)]
        case type():
            members = {name: member for name, member in vars(value).items() if _is_behaviour(name, member)}
            return [value.__qualname__, value.__bases__, sorted(members.items())]
        case FunctionType():
            used = {name: value.__globals__[name] for name in _names(value.__code__) if name in value.__globals__}
            return [value.__code__, value.__defaults__, value.__kwdefaults__, _closure(value), used]
        case weakref.ref():
            return [value()]
        case staticmethod() | classmethod():
            return [value.__func__]
        case property():
            return [value.fget]
        case gym.Space():
            return [repr(value), getattr(value, "low", None), getattr(value, "high", None)]
        case torch.jit.ScriptModule():
            return [repr(value), getattr(value, "code", None), value.state_dict(), list(value.children())]
        case torch.nn.Module():
            return [type(value), sorted(vars(value).items())]
    try:
        reduced = value.__reduce_ex__(4)
    except Exception:  # its repr may hold an address, and a digest that changes only costs a replay
        return [repr(value)]
    if isinstance(reduced, str):
        return [reduced]
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _is_installed(module: str | None) -> bool:
    file = str(getattr(sys.modules.get(module or ""), "__file__", ""))
    return (module or "").partition(".")[0] in _LIBRARIES or file.startswith(tuple(site.getsitepackages()))


def _is_behaviour(name: str, member: object) -> bool:
    """Return whether a class's member is a method or a constant, and not Python's own bookkeeping."""
    return isinstance(member, FunctionType) or not name.startswith(("__", "_abc_"))


def _closure(function: object) -> list[object]:
    return [cell.cell_contents for cell in getattr(function, "__closure__", None) or ()]


def _names(code: CodeType) -> list[str]:
    """Return the global names that some code may use, with those of the functions inside it."""
    inner = [name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names(constant)]
    return [*code.co_names, *inner]
