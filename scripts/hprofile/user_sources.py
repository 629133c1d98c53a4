"""The user's own source files behind a name of code, found by reading them and without running any."""

import ast
import functools
import hashlib
import importlib.util
import re
import site
import sysconfig
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import NamedTuple

_ENTRY_POINT = re.compile(r"([A-Za-z_][\w.]*|[\w./-]+\.py):[\w./-]+")
_IMPORTERS = ("import_module", "__import__")


class Source(NamedTuple):
    """One of the user's files, and the others that it imports itself."""

    path: Path
    imports: set[Path]


def is_users_file(file: object) -> bool:
    """Return whether a path is the user's own source: not Python's, not installed, and not hprofile's."""
    return str(file).endswith(".py") and not str(file).startswith(_installed_folders())


@functools.cache
def _installed_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages(), Path(__file__).parent]
    return tuple(f"{folder}/" for folder in folders)


def local_file(name: object) -> Path | None:
    """Find the source of `module:anything`, if it is given as a file or lies under the working directory."""
    module = name.rpartition(":")[0] if isinstance(name, str) else ""
    path = Path(module if module.endswith(".py") else module.replace(".", "/") + ".py").expanduser()
    return path if module and path.is_file() else None


def source_files(names: Iterable[object]) -> list[Path]:
    """List the user's files that define each of the names, with all of the user's files that those import."""
    modules = [name.rpartition(":")[0] for name in names if isinstance(name, str)]
    return [source.path for module in modules if module for source in sources_of(module, Path.cwd()).values()]


@functools.cache
def sources_of(module: str, folder: Path) -> dict[str, Source]:
    """Map a module, and each that importing it from `folder` can import, to its file. Only the user's own are listed.

    Imports within functions count, and so do entry points such as "package.module:Env", which Gymnasium imports.
    """
    found: dict[str, Source] = {}
    roots = [folder]

    def visit(imported: str) -> list[Path]:
        file = local_file(f"{imported}:") if imported.endswith(".py") else None
        roots.extend([file.resolve().parent] if file else [])
        packages: list[Path] = []
        for name, path in [(imported, file)] if file else list(_with_packages(imported, roots)):
            if name not in found:
                found[name] = Source(path.relative_to(folder) if path.is_relative_to(folder) else path, set(packages))
                nodes = _nodes_of(path)
                roots.extend(_added_to_path(nodes, path, folder))
                package = name if path.name == "__init__.py" else name.rpartition(".")[0]
                for other in dict.fromkeys(_imported(nodes, package)):
                    found[name].imports.update(visit(other))
            packages.append(path)
        return packages

    visit(module)
    return found


def _with_packages(module: str, roots: Sequence[Path]) -> Iterator[tuple[str, Path]]:
    """Yield the user's files that `import module` runs: each package's `__init__.py`, and then the module's own."""
    top, *parts = module.split(".")
    name, spec = top, _top_level_spec(top, roots)
    while spec is not None and (spec.origin is None or is_users_file(spec.origin)):
        if spec.origin:
            yield name, Path(spec.origin)
        if not parts or not spec.submodule_search_locations:
            return
        part = parts.pop(0)
        name, spec = f"{name}.{part}", _spec_in(part, list(spec.submodule_search_locations))


def _top_level_spec(name: str, roots: Sequence[Path]) -> ModuleSpec | None:
    if name in ("", "hprofile", "__main__"):
        return None
    local = _spec_in(name, [str(root) for root in roots])
    if local is None or local.origin is None:  # a mere folder gives way to a package on Python's path
        with suppress(ImportError, ValueError):
            other = importlib.util.find_spec(name)
            if other and (other.origin or local is None):
                return other
    return local


def _spec_in(name: str, folders: Sequence[str]) -> ModuleSpec | None:
    spec = PathFinder.find_spec(name, folders)
    if spec is not None and spec.origin is None:  # Python's own list of such a package's folders follows `sys.path`
        spec.submodule_search_locations = [str(Path(folder, name)) for folder in folders]
    return spec


def _nodes_of(path: Path) -> list[ast.AST]:
    try:
        return list(ast.walk(ast.parse(path.read_bytes())))
    except (OSError, SyntaxError, ValueError):  # importing it says so
        return []


def _added_to_path(nodes: Sequence[ast.AST], path: Path, folder: Path) -> Iterator[Path]:
    """Yield the folders that a file may mean where it adds to `sys.path`."""
    for call in nodes:
        if isinstance(call, ast.Call) and ast.unparse(call.func).endswith(("sys.path.insert", "sys.path.append")):
            constants = [node for node in ast.walk(call) if isinstance(node, ast.Constant)]
            constants.sort(key=lambda node: (node.lineno, node.col_offset))
            parts = [node.value for node in constants if isinstance(node.value, str)]
            yield from (start.joinpath(*parts).resolve() for start in (folder, *path.resolve().parents[:2]))


def _imported(nodes: Sequence[ast.AST], package: str) -> Iterator[str]:
    """Yield every name in a file that may be a module which it imports."""
    for node in nodes:
        names: list[str] = []
        match node:
            case ast.Import():
                names = [alias.name for alias in node.names]
            case ast.ImportFrom():
                start = "." * node.level + (f"{node.module}." if node.module else "")
                names = [start + alias.name for alias in node.names]
            case ast.Call(args=[ast.Constant(str(text)), *_]) if ast.unparse(node.func).endswith(_IMPORTERS):
                names = [text]
            case ast.Constant(str(text)) if entry_point := _ENTRY_POINT.fullmatch(text):
                names = [entry_point[1]]
        for name in names:
            with suppress(ImportError):  # a relative import outside a package
                yield name if name.endswith(".py") else importlib.util.resolve_name(name, package)


def code_digest(path: Path) -> str:
    """Hash a source file without its comments, its docstrings and its layout."""
    return _digest_of_code(path.read_bytes())


@functools.cache  # each run in a store has the same files
def _digest_of_code(source: bytes) -> str:
    with suppress(SyntaxError, ValueError):
        tree = ast.parse(source)
        for node in ast.walk(tree):
            if isinstance(body := getattr(node, "body", None), list):
                body[:] = [statement for statement in body if not _does_nothing(statement)] or [ast.Pass()]
        source = ast.unparse(tree).encode()  # which changes less between Python's versions than `ast.dump`
    return hashlib.sha256(source).hexdigest()


def _does_nothing(statement: ast.AST) -> bool:
    is_literal = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_literal or isinstance(statement, ast.Pass)
