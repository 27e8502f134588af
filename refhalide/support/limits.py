"""Stated limits, and room on the stack for programs within them."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from refhalide.support.errors import HalideError

MAX_EXPRESSION_DEPTH = 20_000
MAX_FUNCS = 2_000
MAX_ELEMENTS = 2**31 - 1
_MEMORY_SETTING = "REFHALIDE_MEMORY_MB"
_DEFAULT_MEBIBYTES = 4096

# Since Python 3.11 a call from Python to Python takes no C stack, so a high limit is safe.
_RECURSION_LIMIT = 1_000_000
_lock = threading.Lock()
_earlier_limits: list[int] = []


def memory_limit() -> int:
    """The most bytes that one buffer may take, and likewise the allocations of a schedule that are live together."""
    setting = os.environ.get(_MEMORY_SETTING, "").strip() or str(_DEFAULT_MEBIBYTES)
    if not setting.isdecimal():
        raise HalideError(f"{_MEMORY_SETTING} must be a whole number of mebibytes, and it is {setting!r}.")
    return int(setting) << 20


def memory_advice() -> str:
    return f"The limit is {memory_limit() >> 20:,} MiB, and {_MEMORY_SETTING} raises it."


def past_memory_limit(what: str, size: int) -> str:
    return (
        f"{what} is refused: it would bring memory to {size / 2**20:,.0f} MiB, and the limit is "
        f"{memory_limit() >> 20:,} MiB and {MAX_ELEMENTS:,} elements. Ask for less, clamp the indices that make it so "
        f"large, or raise {_MEMORY_SETTING}."
    )


@contextmanager
def deep_recursion() -> Iterator[None]:
    with _lock:
        _earlier_limits.append(sys.getrecursionlimit())
        sys.setrecursionlimit(_RECURSION_LIMIT)
    try:
        yield
    finally:
        with _lock:
            sys.setrecursionlimit(_earlier_limits.pop())
