"""Every call that the measure makes into refhalide. Imports are late so that `--halide-only` needs none of it."""

import contextlib
import io
from importlib import import_module
from typing import Any

import numpy as np

from .program import load


class Subject:
    """One script on refhalide. Each question builds the pipeline anew, so that no answer can affect another."""

    def __init__(self, script: str) -> None:
        self._hl = import_module("refhalide")
        self._case = load(script)
        self._size = self._case["SIZE"]
        self.refusal: type[Exception] = self._hl.HalideError

    def _build(self, *, trace: bool = False) -> Any:
        return self._case["build"](self._hl, trace=trace)

    def replay(self) -> tuple[list[Any], str]:
        """The output values and the text of the trace."""
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            result = self._build(trace=True).realize(self._size)
        return np.asarray(result).tolist(), printed.getvalue()

    def truth(self) -> list[Any]:
        values: list[Any] = np.asarray(import_module("oracle").realize(self._build(), self._size)).tolist()
        return values

    def finding(self) -> str | None:
        """What the sanitizer reports, if anything."""
        result = import_module("conformance").check(self._build(), self._size).results[0]
        return None if result.status in ("match", "mismatch") else f"{result.status}: {result.message}"

    def allocations(self) -> dict[str, tuple[int, ...]]:
        funcs = import_module("refhalide.execute").replay(self._build()._request(self._size)).funcs
        return {name: tuple(func.allocation) for name, func in funcs.items() if func.allocation is not None}
