"""Runs a user's `FILE.py` afresh as a module. It needs only the standard library, for `servers/portable`."""

import ast
import importlib
import importlib.util
import itertools
import sys
import threading
import traceback
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

_load_numbers = itertools.count()
_packages: dict[str, ModuleType] = {}
"""Those that were loaded here, and may therefore be loaded again."""
_loading_package = threading.RLock()
_LIBRARIES = {"mcp", "fastmcp", *sys.stdlib_module_names}


def run_file(path: Path) -> ModuleType:
    """A file that imports from its own package runs as a part of it. Any other leaves `__init__.py` alone."""
    search_last(path.parent)
    if marked := _marked_folders(path):
        search_last(marked[-1].parent)
    tree = ast.parse(path.read_bytes(), path)
    alias = f"tooltrial_user_module_{next(_load_numbers)}"
    if root := package_of(path, tree):
        with _loading_package:
            return _run_in_package(path, root, root.name if _is_free(root.name) else alias)
    module = sys.modules[alias] = ModuleType(alias)  # dataclasses and type hints look their module up there
    module.__file__ = str(path)
    # Compiled here because a cached .pyc can outlive an edit made within the same second.
    exec(compile(tree, path, "exec", dont_inherit=True), vars(module))
    return module


def search_last(folder: Path) -> None:
    """Last, so that a file of the user's shadows no library."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()


def place_of(error: BaseException, place: str) -> str:
    """The file, with the line of it that led to the error."""
    file = str(Path(place).resolve())
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    return f"{place}, line {lines[-1]}" if lines else place


def package_of(path: Path, tree: ast.Module) -> Path | None:
    """The folder of its outermost package, if the file imports from that."""
    depth, imported = _imports_in(tree)
    marked = _marked_folders(path)
    if depth:  # a package needs no __init__.py
        return path.parents[min(max(depth, len(marked)), len(path.parents)) - 1]
    # Beside shop/shop.py, `import shop` means that file.
    if marked and (name := marked[-1].name) in imported and not path.with_name(f"{name}.py").is_file():
        return marked[-1] if _is_free(name) else None
    return None


def neighbours_of(path: Path) -> set[str]:
    """The modules beside it that it imports by name. A process holds only one module of each name."""
    try:
        _, imported = _imports_in(ast.parse(path.read_bytes()))
    except (OSError, SyntaxError, ValueError):  # loading it says so
        return set()
    return {
        name for name in imported if path.with_name(f"{name}.py").is_file() or any(path.parent.glob(f"{name}/*.py"))
    }


def _imports_in(tree: ast.Module) -> tuple[int, set[str]]:
    """How far up its relative imports reach, and the first names of the others."""
    depth, imported = 0, set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imported |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.level:
            depth = max(depth, node.level)
        elif isinstance(node, ast.ImportFrom):
            imported.add(str(node.module).partition(".")[0])
    return depth, imported


def _marked_folders(path: Path) -> list[Path]:
    return list(itertools.takewhile(lambda folder: (folder / "__init__.py").is_file(), path.parents))


def _is_free(name: str) -> bool:
    return name.isidentifier() and name not in _LIBRARIES and sys.modules.get(name) in (None, _packages.get(name))


def _run_in_package(path: Path, root: Path, name: str) -> ModuleType:
    """From this very folder, though another checkout be installed, and with none of an earlier load's state."""
    for loaded in [loaded for loaded in list(sys.modules) if loaded.partition(".")[0] == name]:
        del sys.modules[loaded]
    search_last(root.parent)
    first = root / "__init__.py"
    spec = importlib.util.spec_from_file_location(name, first) if first.is_file() else None
    spec = spec or ModuleSpec(name, None)
    spec.submodule_search_locations = [str(root)]
    package = sys.modules[name] = _packages[name] = importlib.util.module_from_spec(spec)
    if spec.loader is not None:
        spec.loader.exec_module(package)
    parts = path.relative_to(root).with_suffix("").parts
    return importlib.import_module(".".join((name, *parts)).removesuffix(".__init__"))
