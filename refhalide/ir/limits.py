"""Stated limits, and room on the stack for programs within them."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

MAX_EXPRESSION_DEPTH = 20_000
MAX_FUNCS = 2_000
MAX_ELEMENTS = 2**31 - 1

# Since Python 3.11 a call from Python to Python takes no C stack, so a high limit is safe.
_RECURSION_LIMIT = 1_000_000
_lock = threading.Lock()
_earlier_limits: list[int] = []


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
