"""Reading the numbers in SB3's pickles without running the code that they name."""

import pickle
from typing import Any

_NUMPY = ("ndarray", "dtype", "scalar", "_reconstruct", "_frombuffer")
_PLAIN = (("collections", "OrderedDict"), ("collections", "deque"), ("_codecs", "encode"))


class _Fields:
    """A stand-in for any class in the pickle, which only keeps its attributes."""

    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        self.__dict__.update(state if isinstance(state, dict) else {})


class PlainUnpickler(pickle.Unpickler):
    """An unpickler that builds only arrays and containers, so that an old file needs no `gym`."""

    def find_class(self, module: str, name: str) -> Any:
        if (module.split(".")[0] == "numpy" and name in _NUMPY) or (module, name) in _PLAIN:
            return super().find_class(module.replace("numpy.core", "numpy._core"), name)
        return _Fields
