"""The things that are checked against the oracle."""

from collections.abc import Sequence
from typing import Protocol

from conformance.errors import UsageError
from conformance.replaying import replay_schedule
from refhalide.ir.errors import UnsupportedError
from refhalide.ir.program import Request


class Backend(Protocol):
    def __call__(self, request: Request) -> Sequence[str]:
        """Fills the request's outputs, and returns whatever the verdict must say about how.

        It raises Finding for a fault, UnsupportedError for what it cannot run, and any other HalideError to refuse.
        """


def _replay(request: Request) -> Sequence[str]:
    return replay_schedule(request, sanitize=True).caveats


BACKENDS: dict[str, Backend] = {"replay": _replay}
_ABSENT = {"halide": "real Halide", "hvx": "HVX code on a simulator", "hls": "high-level synthesis"}


def find_backend(name: str) -> Backend:
    if name in BACKENDS:
        return BACKENDS[name]
    family = name.partition(":")[0]
    if family in _ABSENT:
        raise UnsupportedError(f"This version of refhalide cannot run {_ABSENT[family]}, so nothing was compared.")
    raise UsageError(f"There is no backend {name!r}. Use {', '.join(BACKENDS)}.")
