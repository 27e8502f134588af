"""Keeps one script's helper modules from the next. Python caches a module by its name alone, wherever it came from."""

import inspect
import site
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from importlib import invalidate_caches
from importlib.machinery import EXTENSION_SUFFIXES, PathFinder
from pathlib import Path
from types import ModuleType
from unittest.mock import patch

OURS = tuple(Path(__file__).parents[2] / package for package in ("refhalide", "oracle", "conformance"))
LIBRARIES = (
    *OURS,
    *(Path(sysconfig.get_path(kind)) for kind in ("stdlib", "platstdlib", "purelib", "platlib")),
    *map(Path, [*site.getsitepackages(), site.getusersitepackages()]),
)
_NEVER_HIDDEN = {*sys.stdlib_module_names, *(package.name for package in OURS), "halide", "__main__"}


@contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    """Inside, `folder` comes first for imports, as for a script that Python runs from there.

    Afterwards, the helpers that were imported are forgotten. Otherwise the next script would get them in place of its
    own, or would get a shared one with its Funcs already scheduled.
    """
    invalidate_caches()
    hidden = _take(_shadowed_by(folder))
    earlier = set(sys.modules)
    inherited = set(sys.path)
    with patch.object(sys, "path", [str(folder), *sys.path]):
        try:
            yield
        finally:
            added = [Path(entry).absolute() for entry in sys.path if entry not in inherited]
            _take([*_helpers(earlier, [folder, *added]), *{_package(name) for name in hidden}])
            sys.modules.update(hidden)


def is_within(filename: str, folders: Iterable[Path]) -> bool:
    return any(Path(filename).is_relative_to(folder) for folder in folders)


def _shadowed_by(folder: Path) -> Iterator[str]:
    """The imported packages whose names mean another file in `folder`."""
    for name, module in list(sys.modules.items()):
        if "." in name or name in _NEVER_HIDDEN:
            continue
        found = PathFinder.find_spec(name, [str(folder)])
        if found and found.origin and Path(found.origin).resolve() != Path(_file_of(module)).resolve():
            yield name


def _helpers(earlier: set[str], own_folders: Collection[Path]) -> Iterator[str]:
    """The packages that have been imported since `earlier`, and are not installed libraries."""
    packages: dict[str, list[str]] = defaultdict(list)
    for name, module in list(sys.modules.items()):
        if _package(name) not in earlier and (file := _file_of(module)):
            packages[_package(name)].append(str(Path(file).absolute()))
    for name, files in packages.items():
        is_installed = any(is_within(file, LIBRARIES) for file in files)
        is_own = any(is_within(file, own_folders) for file in files)
        # Few native libraries survive a second import, and an editable install may lie anywhere.
        is_native = any(file.endswith(tuple(EXTENSION_SUFFIXES)) for file in files)
        if not is_installed and (is_own or not is_native):
            yield name


def _take(packages: Iterable[str]) -> dict[str, ModuleType]:
    """Removes these packages from `sys.modules`, with their submodules."""
    taken = set(packages)
    return {name: sys.modules.pop(name) for name in list(sys.modules) if _package(name) in taken}


def _package(name: str) -> str:
    return name.partition(".")[0]


def _file_of(module: object) -> str:
    """Asking a lazy module for an attribute would load it."""
    return str(inspect.getattr_static(module, "__file__", None) or "")
