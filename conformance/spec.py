"""From a SPEC on the command line to a pipeline."""

import importlib
import inspect
import operator
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from conformance.errors import UsageError
from conformance.scripts import running
from refhalide import Func, Pipeline, gallery
from refhalide.ir.errors import UnsupportedError


@dataclass(frozen=True)
class Spec:
    """`size` and `images` are defaults, which the command line overrides."""

    pipeline: Pipeline
    size: tuple[int, ...] | None = None
    images: Mapping[str, Path] = field(default_factory=dict)


def load_spec(text: str) -> Spec:
    stem, colon, name = text.rpartition(":")
    # The colon of a Windows drive is followed by a path, never by a name.
    if not colon or not (name.isidentifier() or not name or stem.lower().endswith(".py")):
        stem, name = text, ""
    suffix = Path(stem).suffix.lower()
    if suffix == ".hlpipe":
        raise UnsupportedError("Serialised pipelines (.hlpipe) are not supported. Give the Python: FILE.py:NAME.")
    if suffix == ".py":
        return _from_file(Path(stem), name)
    if stem in gallery.SCHEDULES:
        return _from_gallery(stem, name or gallery.SCHEDULES[stem][0])
    raise UsageError(f"{text} is neither FILE.py:NAME nor in the gallery, which has {', '.join(gallery.SCHEDULES)}.")


def gallery_module(entry: str) -> ModuleType:
    return importlib.import_module(f"{gallery.__name__}.{entry}")


def _from_gallery(entry: str, schedule: str) -> Spec:
    if schedule not in gallery.SCHEDULES[entry]:
        raise UsageError(f"{entry} has no schedule {schedule}. It has {', '.join(gallery.SCHEDULES[entry])}.")
    return Spec(Pipeline(getattr(gallery_module(entry), schedule)()), images={"src": gallery.photograph(entry)})


def _from_file(path: Path, name: str) -> Spec:
    try:
        with running(path, "__refhalide_spec__") as module:
            if name not in vars(module):
                problem = f"{path} has nothing called {name}." if name else f"Name the pipeline, as {path}:NAME."
                raise UsageError(f"{problem} {_candidates(module)}")
            found = vars(module)[name]
            if callable(found):
                if not _takes_no_arguments(found):
                    raise UsageError(f"{name} needs arguments. Wrap it in a function that takes none.")
                found, name = found(), f"{name}()"
    except SystemExit as stop:
        # Left alone, sys.exit(0) would pass for a successful check.
        raise UsageError(
            f'{path} exits while it is being loaded. Put that code under `if __name__ == "__main__":`.'
        ) from stop
    if not isinstance(found, Func | Pipeline):
        raise UsageError(f"{name} in {path} must be a Func or a Pipeline, and it is {type(found).__name__}.")
    return Spec(Pipeline(found) if isinstance(found, Func) else found, _size_in(module, path))


def _takes_no_arguments(function: Any) -> bool:
    try:
        inspect.signature(function).bind()
    except (TypeError, ValueError):
        return False
    return True


def _candidates(module: ModuleType) -> str:
    names = [
        name
        for name, value in vars(module).items()
        if isinstance(value, Func | Pipeline)
        or (inspect.isfunction(value) and value.__module__ == module.__name__ and _takes_no_arguments(value))
    ]
    public = ", ".join(name for name in names if not name.startswith("_"))
    return f"It has {public}." if public else "It has no Func, Pipeline or function of no arguments at its top level."


def _size_in(module: ModuleType, path: Path) -> tuple[int, ...] | None:
    size = vars(module).get("SIZE")
    if size is None:
        return None
    try:
        extents = tuple(map(operator.index, [size] if isinstance(size, int) else size))
    except TypeError:
        extents = (0,)
    if min(extents, default=1) < 1:
        raise UsageError(f"SIZE in {path} must be a list of positive integers, x first, and it is {size!r}.")
    return extents
