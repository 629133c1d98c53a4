"""Names of code, `module:name` or `path/to/file.py:name`, and the one way in which they are resolved."""

import importlib
import importlib.util
import itertools
import marshal
import re
import sys
import traceback
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

from pydantic import AfterValidator, PlainSerializer

from hprofile.errors import HProfileError, HProfileWarning, unknown
from hprofile.user_sources import is_users_file, local_file, sources_of

_AS_IMPORTED: dict[Path, bytes | None] = {}  # the content of each of the user's files that a name has needed
_IMPORTERS: dict[Path, set[Path]] = {}  # for each of those, the files that import it
_RUN: dict[Path, ModuleType] = {}  # the files that were imported by their paths
_SEARCHED: set[str] = set()  # the folders that were added to `sys.path`


def name_of(function: object) -> str:
    """Return a function's `module:name`. A string is returned as it is."""
    if isinstance(function, str):
        return function
    return f"{getattr(function, '__module__', '')}:{getattr(function, '__qualname__', type(function).__name__)}"


def user_modules() -> list[ModuleType]:
    """List the imported modules that are the user's own source: not Python's, not installed, and not hprofile's."""
    found = []
    for name, module in list(sys.modules.items()):
        attributes = getattr(module, "__dict__", {})  # a lazy module would import on any other access
        if attributes.get("__name__") == name and is_users_file(attributes.get("__file__")):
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
    filters = list(warnings.filters)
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
    finally:
        if warnings.filters != filters:  # many a script silences all warnings, which would cost the report its caveats
            ours = [entry for entry in filters if entry[2] is HProfileWarning]
            warnings.filters[:] = ours + [entry for entry in warnings.filters if entry not in ours]  # type: ignore[index]


def forget_edited_modules() -> None:
    """Have the user's files imported anew if they were edited since, or import one that was.

    This is for the start of a piece of work. An edit must not reach one that is under way.
    """
    importlib.invalidate_caches()
    sources_of.cache_clear()
    _forget([path for path, content in _AS_IMPORTED.items() if _content(path) != content])


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def _forget(files: Collection[Path]) -> None:
    """Drop the modules of these files, and those that import them. The others keep what has been set in them."""
    outdated = list(files)
    for path in outdated:  # which grows
        outdated += _IMPORTERS.get(path, set()).difference(outdated)
        _AS_IMPORTED.pop(path, None)
        _RUN.pop(path, None)
    for module in user_modules() if outdated else ():
        if module.__name__ != "__main__" and Path(str(module.__file__)).resolve() in outdated:
            del sys.modules[module.__name__]
            package, _, attribute = module.__name__.rpartition(".")
            if getattr(sys.modules.get(package), attribute, None) is module:  # `from package import` looks there first
                delattr(sys.modules[package], attribute)


def _drop_outdated_bytecode(path: Path) -> bool:
    """Delete a file's .pyc if it is of other code. Python misses an edit that keeps the size and the second."""
    cached = Path(importlib.util.cache_from_source(str(path)))
    with suppress(OSError, EOFError, ValueError, SyntaxError):
        if marshal.loads(cached.read_bytes()[16:]) != compile(path.read_bytes(), path, "exec", dont_inherit=True):
            cached.unlink()
            return True
    return False


def _watch(module: str) -> None:
    """Before an import, see to it that it gets the files as they are now, and note what they hold."""
    found = sources_of(module, Path.cwd())
    sources = {name: source.path.resolve() for name, source in found.items()}
    if all(path in _AS_IMPORTED for path in sources.values()):
        return
    for source in found.values():
        for imported in source.imports:
            _IMPORTERS.setdefault(imported.resolve(), set()).add(source.path.resolve())
    outdated = [path for path in sources.values() if path not in _AS_IMPORTED and _drop_outdated_bytecode(path)]
    if not sys.dont_write_bytecode:  # then the .pyc was that of the user's own import, before an edit
        _forget(outdated)
    for name, path in sources.items():
        file = getattr(sys.modules.get(name), "__file__", None)
        if file and Path(file).resolve() != path and Path(file).resolve() in _AS_IMPORTED:
            _forget([Path(file).resolve()])  # another project's module of the same name
    for path in sources.values():
        _AS_IMPORTED.setdefault(path, _content(path))


def _search(folder: Path) -> None:
    """Let imports look in a folder: after the installed packages, and before the folders of earlier names."""
    entry = str(folder)
    if entry in sys.path and entry not in _SEARCHED:
        return
    _SEARCHED.add(entry)
    others = [other for other in sys.path if other != entry]
    place = next((index for index, other in enumerate(others) if other in _SEARCHED), len(others))
    sys.path[:] = [*others[:place], entry, *others[place:]]


def _run_file(path: Path) -> ModuleType:
    """Import a file by its path, since a job's own folder has a `train.py` too."""
    name, known = path.stem, sys.modules.get(path.stem)
    if known is not None:
        if getattr(known, "__file__", None) and Path(str(known.__file__)).resolve() == path:
            return known
        name = next(free for number in itertools.count(2) if (free := f"{name}_{number}") not in sys.modules)
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    _search(path.parent)  # for what it imports
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def module_of(name: str) -> ModuleType:
    """Import the module of `module:anything`, from the installed packages or from the working directory."""
    module = name.rpartition(":")[0]
    if module.split(".")[0] != "hprofile":
        _search(Path.cwd())
        _watch(module)
    path = local_file(name)
    with reporting_errors_of(f"importing {module}"):
        if path and (module.endswith(".py") or "." not in module):
            path = path.resolve()
            if path not in _RUN:
                _RUN[path] = _run_file(path)
            return _RUN[path]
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
