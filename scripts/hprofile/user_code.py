"""Names of code, `module:name` or `path/to/file.py:name`, and the one way in which they are resolved."""

import functools
import importlib
import importlib.util
import re
import site
import sys
import sysconfig
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

from pydantic import AfterValidator, PlainSerializer

from hprofile.errors import HProfileError, unknown


def name_of(function: object) -> str:
    """Return a function's `module:name`. A string is returned as it is."""
    if isinstance(function, str):
        return function
    return f"{getattr(function, '__module__', '')}:{getattr(function, '__qualname__', type(function).__name__)}"


def local_file(name: object) -> Path | None:
    """Find the source of `module:anything`, if it is given as a file or lies under the working directory."""
    module = name.rpartition(":")[0] if isinstance(name, str) else ""
    path = Path(module if module.endswith(".py") else module.replace(".", "/") + ".py").expanduser()
    return path if module and path.is_file() else None


def local_files(names: Iterable[object]) -> list[Path]:
    """List the sources of those of the names that lie in the user's own files."""
    return list(filter(None, map(local_file, names)))


def user_modules() -> list[ModuleType]:
    """List the imported modules that are the user's own source: not Python's, not installed, and not hprofile's."""
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages(), Path(__file__).parent]
    installed = tuple(f"{folder}/" for folder in folders)
    found = []
    for name, module in list(sys.modules.items()):
        attributes = getattr(module, "__dict__", {})  # a lazy module would import on any other access
        file = str(attributes.get("__file__"))
        if attributes.get("__name__") == name and file.endswith(".py") and not file.startswith(installed):
            found.append(module)
    return found


def _check_function(function: object) -> object:
    if callable(function):
        return function
    module, _, attribute = function.rpartition(":") if isinstance(function, str) else ("", "", "")
    if not module or not re.fullmatch(r"[\w.<>]+", attribute):  # a stored name can be that of a local function
        raise ValueError(f"write module:function or file.py:function, not {function!r}.")
    if module.endswith(".py") and not local_file(function):
        raise ValueError(f"there is no file {module} in {Path.cwd()}.")
    return function


# From Python it can be the function itself.
Function = Annotated[Any, AfterValidator(_check_function), PlainSerializer(name_of)]


@contextmanager
def reporting_errors_of(name: str) -> Iterator[None]:
    """Turn a failure of the user's code into an error that says where it arose."""
    try:
        yield
    except HProfileError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [frame for frame in frames if "site-packages" not in frame.filename and "<" not in frame.filename]
        theirs = [frame for frame in theirs if Path(__file__).parent not in Path(frame.filename).parents]
        where = "".join(f" at {frame.filename}, line {frame.lineno}" for frame in theirs[-1:])
        raise HProfileError(f"{name} failed{where}: {type(error).__name__}: {error}") from error


@functools.cache
def _run_file(path: Path) -> ModuleType:
    """Import a file by its path, since a job's own folder has a `train.py` too."""
    name, known = path.stem, sys.modules.get(path.stem)
    if known is not None:
        if getattr(known, "__file__", None) and Path(str(known.__file__)).resolve() == path:
            return known
        name = f"{name}_{len(sys.modules)}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.parent))  # for what it imports
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def module_of(name: str) -> ModuleType:
    """Import the module of `module:anything`, from the installed packages or from the working directory."""
    module = name.rpartition(":")[0]
    if module.split(".")[0] != "hprofile" and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    path = local_file(name)
    with reporting_errors_of(f"importing {module}"):
        if path and (module.endswith(".py") or "." not in module):
            return _run_file(path.resolve())
        if module.endswith(".py"):
            raise HProfileError(f"there is no file {module} in {Path.cwd()}.")
        try:
            return importlib.import_module(module)
        except ModuleNotFoundError as error:
            raise HProfileError(f"cannot import {name!r}: {error}. Is its package installed?") from error


def resolve(name: object) -> Any:
    """Import what `module:name` or `file.py:name` names. Anything but a string is returned as it is."""
    if not isinstance(name, str):
        return name
    module, attribute = module_of(name), name.rpartition(":")[2]
    if not hasattr(module, attribute):
        public = {key: value for key, value in vars(module).items() if not key.startswith("_")}
        own = [
            key
            for key, value in public.items()
            if key.isupper() or getattr(value, "__module__", None) == module.__name__
        ]
        raise HProfileError(f"{name}: {unknown('name', attribute, own)}")
    return getattr(module, attribute)
