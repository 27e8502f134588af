"""Sharing the names `oracle` and `conformance` with projects that have modules of their own so called.

Python keeps one module under each name, so ours and theirs take turns in `sys.modules`. Where a name is not contested,
nothing is changed.
"""

import importlib.util
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

_ROOT = Path(__file__).resolve().parents[2]
_NAMES = ("oracle", "conformance")
_set_aside: dict[str, ModuleType] = {}


@contextmanager
def our_packages() -> Iterator[None]:
    """Inside, both names import refhalide's packages."""
    contested = [name for name in _NAMES if not _is_ours(_spec_of(name))]
    theirs = _take(sys.modules, contested)
    try:
        sys.modules.update(_take(_set_aside, contested))
        for name in contested:
            if name not in sys.modules:
                _load(name)
        yield
    finally:
        _set_aside.update(_take(sys.modules, contested))
        sys.modules.update(theirs)


@contextmanager
def their_packages() -> Iterator[None]:
    """Inside, each name imports what comes first on `sys.path`, as if ours had not been loaded."""
    contested = [name for name in _NAMES if _is_ours(_spec_of(name)) and _is_theirs(PathFinder.find_spec(name))]
    _set_aside.update(_take(sys.modules, contested))
    try:
        yield
    finally:
        _take(sys.modules, contested)
        sys.modules.update(_take(_set_aside, contested))


def _spec_of(name: str) -> ModuleSpec | None:
    return sys.modules[name].__spec__ if name in sys.modules else importlib.util.find_spec(name)


def _is_ours(spec: ModuleSpec | None) -> bool:
    return bool(spec and spec.origin and Path(spec.origin).resolve() == _ROOT / spec.name / "__init__.py")


def _is_theirs(spec: ModuleSpec | None) -> bool:
    """A folder without `__init__.py` has no origin, and Python prefers an installed package to it."""
    return bool(spec and spec.origin) and not _is_ours(spec)


def _take(modules: dict[str, ModuleType], packages: Iterable[str]) -> dict[str, ModuleType]:
    return {name: modules.pop(name) for top in packages for name in list(modules) if name.partition(".")[0] == top}


def _load(name: str) -> None:
    spec = PathFinder.find_spec(name, [str(_ROOT)])
    assert spec and spec.loader
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
