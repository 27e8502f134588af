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
class Origin:
    """The file and the name that a pipeline came from, so that real Halide can run the same source.

    `overridden` names the Params whose values did not come from the file.
    """

    path: Path
    name: str
    overridden: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Spec:
    """`size` and `images` are defaults, which the command line overrides. `mins` is where the output starts."""

    pipeline: Pipeline
    origin: Origin | None = None
    size: tuple[int, ...] | None = None
    mins: tuple[int, ...] | None = None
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
    module = gallery_module(entry)
    origin = Origin(Path(str(module.__file__)), schedule)
    return Spec(Pipeline(getattr(module, schedule)()), origin, images={"src": gallery.photograph(entry)})


def _from_file(path: Path, name: str) -> Spec:
    origin = Origin(path.absolute(), name)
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
    pipeline = Pipeline(found) if isinstance(found, Func) else found
    return Spec(pipeline, origin, _numbers(module, path, "SIZE", 1), _numbers(module, path, "MINS", -(2**31)))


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


def _numbers(module: ModuleType, path: Path, name: str, least: int) -> tuple[int, ...] | None:
    given = vars(module).get(name)
    if given is None:
        return None
    try:
        numbers = tuple(map(operator.index, [given] if isinstance(given, int) else given))
    except TypeError:
        numbers = (least - 1,)
    if min(numbers, default=least) < least:
        kind = "positive integers" if least > 0 else "32-bit integers"
        raise UsageError(f"{name} in {path} must be a list of {kind}, x first, and it is {given!r}.")
    return numbers
