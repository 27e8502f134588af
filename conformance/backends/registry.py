"""From a backend's name to the backend."""

from collections.abc import Callable
from importlib import metadata
from typing import Any

from conformance.backends.command import CommandBackend
from conformance.backends.function import FunctionBackend
from conformance.backends.halide.jit import JitBackend
from conformance.backends.halide.lowered import LoweredBackend
from conformance.backends.hls import HlsBackend
from conformance.backends.native.compiled import NativeBackend
from conformance.backends.native.naming import hvx_backend, native_backend
from conformance.backends.port.client import PortBackend
from conformance.backends.protocol import Backend
from conformance.backends.replay import ReplayBackend
from refhalide.support.errors import HalideError, UnsupportedError, UsageError

ENTRY_POINTS = "refhalide.backends"

# Each is called with what follows the first colon of the name.
_BUILT_IN: dict[str, Callable[[str], Backend]] = {
    "replay": ReplayBackend,
    "halide": JitBackend,
    "lowered": LoweredBackend,
    "native": native_backend,
    "hvx": hvx_backend,
    "hls": HlsBackend,
    "python": PortBackend,
    "command": CommandBackend,
}
_HALIDES = (JitBackend, LoweredBackend, NativeBackend)
FORMS = (
    "replay",
    "halide[:TARGET]",
    "lowered[:TARGET]",
    "native[:TARGET]",
    "native:FILE[:FUNCTION]",
    "hvx[:VERSION]",
    "hls",
    "python:FILE.py:NAME",
    "command:COMMAND",
)


def name_of(given: Any) -> str:
    if isinstance(given, str):
        return given
    return str(getattr(given, "name", None) or getattr(given, "__name__", None) or type(given).__name__)


def find_backend(given: Any) -> Backend:
    """`given` is a name, a backend, or a function from arrays to arrays."""
    if not isinstance(given, str):
        if hasattr(given, "run"):
            return given() if isinstance(given, type) else given  # type: ignore[no-any-return]
        if callable(given):
            return FunctionBackend(given)
        raise TypeError(f"A backend is a name, a function, or an object with a run method, and not {given!r}.")
    family, _, option = given.partition(":")
    if family in _BUILT_IN:
        return _BUILT_IN[family](option)
    installed = metadata.entry_points(group=ENTRY_POINTS)
    if family in installed.names:
        return _from_entry_point(installed[family], option)
    raise UsageError(f"There is no backend {given!r}. Use one of: {', '.join([*FORMS, *sorted(installed.names)])}.")


def runs_the_source(backend: Backend) -> bool:
    """Whether it has real Halide run the SPEC's own file, and not the calls as refhalide read them."""
    return isinstance(backend, _HALIDES)


def halide_target(backend: Backend, fast_math: bool) -> str | None:
    """What Halide compiles for, if the backend runs its work."""
    return backend.target(fast_math) if isinstance(backend, _HALIDES) else None


def _from_entry_point(entry: metadata.EntryPoint, option: str) -> Backend:
    try:
        return find_backend(entry.load()(option))
    except HalideError:
        raise
    except Exception as error:
        raise UnsupportedError(f"The backend {entry.name} ({entry.value}) did not load: {error!r}.") from error
