"""What a policy's inputs look like: from a Gymnasium space, or from the text that an SB3 zip keeps of one."""

import ast
import math
import re
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from hprofile.arrays import NamedInputs

_KINDS = "Box|Discrete|MultiDiscrete|MultiBinary"


@dataclass(frozen=True)
class Space:
    """One input. `low` and `high` are the widest of a Box's bounds, and `categories` the sizes of discrete ones."""

    shape: tuple[int, ...]
    dtype: str = "float32"
    low: float = -math.inf
    high: float = math.inf
    uniform: bool = True  # all features have those bounds
    categories: tuple[int, ...] = ()

    @property
    def width(self) -> int:
        """The number of features, once categories are one-hot."""
        return sum(self.categories) or math.prod(self.shape)

    @property
    def is_bytes(self) -> bool:
        """Whether it is a uint8 image, which hprofile divides by 255."""
        return len(self.shape) == 3 and self.dtype == "uint8"

    @property
    def is_image(self) -> bool:
        """Whether SB3 takes it for an image, and so divides it by 255 too."""
        return self.is_bytes and self.uniform and (self.low, self.high) == (0, 255)

    def rebuilt(self) -> gym.Space:
        """Build the Gymnasium space that this describes."""
        if self.categories:
            return gym.spaces.MultiDiscrete(list(self.categories)) if self.shape else gym.spaces.Discrete(self.width)
        if (self.dtype, self.low, self.high) == ("int8", 0, 1):
            return gym.spaces.MultiBinary(list(self.shape))
        return gym.spaces.Box(self.low, self.high, self.shape, np.dtype(self.dtype).type)


def _box(shape: tuple[int, ...], dtype: str, low: ArrayLike, high: ArrayLike) -> Space:
    lows, highs = (float(np.min(low)), float(np.max(low))), (float(np.min(high)), float(np.max(high)))
    return Space(shape, dtype, lows[0], highs[1], lows[0] == lows[1] and highs[0] == highs[1])


def of_gymnasium(space: Any) -> NamedInputs[Space]:
    """Describe a space's inputs by name, in the order in which SB3 joins them."""
    if isinstance(space, gym.spaces.Dict):
        return {name: of_gymnasium(part)[None] for name, part in space.spaces.items()}
    if isinstance(space, gym.spaces.Box):
        return {None: _box(space.shape, space.dtype.name, space.low, space.high)}
    sizes = space.nvec if isinstance(space, gym.spaces.MultiDiscrete) else space.n
    return {None: _discrete(type(space).__name__, tuple(np.ravel(sizes).tolist()))}


def _discrete(kind: str, sizes: tuple[int, ...]) -> Space:
    if kind == "MultiBinary":
        return Space(sizes, "int8", 0, 1)
    return Space(() if kind == "Discrete" else (len(sizes),), "int64", categories=sizes)


def _integers(value: object) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\b\d+\b", str(value))))


def _numbers(text: str) -> list[float]:
    """Read the numbers of a printed array. A large one shows only its corners."""
    text = text.replace("True", "1").replace("False", "0")
    return [float(number) for number in re.findall(r"-?inf|-?\d+\.?\d*(?:e[-+]?\d+)?", text)]


def of_description(fields: dict[str, Any]) -> NamedInputs[Space]:
    """Describe the inputs of a zip's gym or Gymnasium space. One that cannot be read raises ValueError or KeyError."""
    kind = fields[":type:"].rstrip("'>").rpartition(".")[2]
    if kind == "Dict":
        pieces = re.split(rf"""('[^']*'|"[^"]*")[,:] ({_KINDS})\(""", fields["spaces"])
        found = {ast.literal_eval(key): _parse_repr(*rest) for key, *rest in zip(*[iter(pieces[1:])] * 3, strict=True)}
        if found:
            return found
    if kind == "Box":
        shape = _integers(fields.get("_shape") or fields["shape"])
        return {None: _box(shape, fields["dtype"], _numbers(str(fields["low"])), _numbers(str(fields["high"])))}
    if kind in _KINDS.split("|"):
        return {None: _discrete(kind, _integers(fields["nvec" if kind == "MultiDiscrete" else "n"]))}
    raise ValueError(f"it is a {kind}")


def _parse_repr(kind: str, text: str) -> Space:
    """Read a space within a Dict, from what follows `kind(` in its repr."""
    if kind != "Box":
        return _discrete(kind, _integers(re.split(r", \w+=", text)[0]))
    if match := re.match(r"(\d+),\)", text):  # before gym 0.18 a vector showed only its length
        return Space((int(match[1]),))
    if not (match := re.match(r"([^,]+), ([^,]+), (\(.*?\)), (\w+)\)", text, re.DOTALL)):
        raise ValueError(f"Box({text[:40]} does not give its bounds and type")
    return _box(_integers(match[3]), match[4], _numbers(match[1]), _numbers(match[2]))
