"""Runs the user's Python, with `import halide` giving refhalide."""

import runpy
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import ModuleType
from unittest.mock import patch

import refhalide
from conformance.scripts import halide_io
from conformance.scripts.imports import LIBRARIES, OURS, importing_from, is_within
from refhalide.lang import context
from refhalide.support.errors import HalideError, UsageError
from refhalide.support.neighbours import their_packages
from refhalide.support.source import SourceLine

_BEHIND_THE_API = tuple(OURS[0] / package for package in ("symbolic", "schedule", "lower", "execute"))


@contextmanager
def running(
    path: Path, module_name: str, arguments: Sequence[str] = (), stand_in: bool = True, is_module: bool = False
) -> Iterator[ModuleType]:
    """Runs the file as Python would and yields its module. Its functions may be called until the block ends.

    An exception from the file, or from the block, becomes a HalideError that names the user's line. Without
    `stand_in`, `import halide` gives real Halide. With `is_module`, `path` is a module's name, as for `python -m`.
    """
    try:
        source = b"" if is_module else path.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    module = ModuleType(module_name)
    module.__file__ = str(path.absolute())
    with ExitStack() as stack:
        stand_ins = {"halide": refhalide, "halide.imageio": halide_io} if stand_in else {}
        for name, imported in {**stand_ins, module_name: module}.items():
            stack.enter_context(_imported_as(name, imported))
        context.count_afresh()
        stack.enter_context(patch.object(refhalide, "imageio", halide_io, create=True))
        stack.enter_context(patch.object(sys, "argv", [str(path), *arguments]))
        stack.enter_context(importing_from(path.resolve().parent))
        stack.enter_context(their_packages())
        try:
            if is_module:
                runpy.run_module(str(path), run_name=module_name, alter_sys=True)
            else:
                exec(compile(source, module.__file__, "exec", dont_inherit=True), vars(module))
            yield module
        except (HalideError, BrokenPipeError):
            raise
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            if is_ours(frames) and type(error) is not MemoryError:
                raise
            raise _worded(error, frames, module.__file__) from error


@contextmanager
def _imported_as(name: str, module: ModuleType) -> Iterator[None]:
    earlier = sys.modules.get(name)
    sys.modules[name] = module
    try:
        yield
    finally:
        sys.modules.pop(name, None)
        if earlier:
            sys.modules[name] = earlier


def users_line(frames: traceback.StackSummary, filename: str = "") -> SourceLine | None:
    """The innermost frame that is in `filename`, or in no library."""
    lines = [
        SourceLine(frame.filename, frame.lineno or 0)
        for frame in frames
        if frame.filename == filename or not (frame.filename.startswith("<") or is_within(frame.filename, LIBRARIES))
    ]
    return lines[-1] if lines else None


def is_ours(frames: traceback.StackSummary) -> bool:
    """Whether an exception came from refhalide's lowering or executor, and so needs its traceback."""
    return any(is_within(frame.filename, _BEHIND_THE_API) for frame in frames)


def _worded(error: Exception, frames: traceback.StackSummary, filename: str) -> HalideError:
    if isinstance(error, SyntaxError):
        line = SourceLine(error.filename, error.lineno) if error.filename and error.lineno else None
        return UsageError(f"{error.filename or filename} is not valid Python: {error.msg}.", line)
    return UsageError(f"{type(error).__name__}: {error}".removesuffix(": "), users_line(frames, filename))
