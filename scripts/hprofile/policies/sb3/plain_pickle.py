"""Reading the numbers in SB3's pickles without running the code that they name."""

import base64
import io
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


def plain_field(field: Any) -> Any:
    """Return a pickled field of a zip's description, or None if it cannot be read. Other values stay as they are."""
    if not (isinstance(field, dict) and ":serialized:" in field):
        return field
    try:
        return PlainUnpickler(io.BytesIO(base64.b64decode(field[":serialized:"]))).load()
    except Exception:  # a damaged pickle can raise anything
        return None
