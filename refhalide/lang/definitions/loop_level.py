"""LoopLevel: a place in the loop nest that can be chosen after the directives that use it."""

from dataclasses import replace
from typing import Any

from refhalide.ir.schedule import Level
from refhalide.lang.context import user_line
from refhalide.lang.expressions.variables import loop_name


class LoopLevel:
    """The loop `var` of `func`, as a place to compute or store. `LoopLevel()` is a place to be chosen later, with
    `set`.
    """

    def __init__(self, func: Any = None, var: Any = None, stage_index: int = -1) -> None:
        self._level: Level | None = None
        if func is not None:
            if not hasattr(func, "_record"):
                raise TypeError(f"Expected a Func or a LoopLevel, and got {type(func).__name__}.")
            stage = None if stage_index < 0 else stage_index
            self._level = Level("loop", func._record.symbol, loop_name(var).name, stage, user_line())

    @staticmethod
    def inlined() -> "LoopLevel":
        """The level of a Func that is computed at each use."""
        return _fixed(Level("inline", source=user_line()))

    @staticmethod
    def root() -> "LoopLevel":
        """The level outside all loops."""
        return _fixed(Level("root", source=user_line()))

    def set(self, other: "LoopLevel") -> None:
        """Makes this the same place as `other`, also for the directives that already use it."""
        self._level = other._level and replace(other._level, source=user_line())

    def stage_index(self) -> int:
        """The stage that the loop is in, or -1 if none was given."""
        return -1 if self._level is None or self._level.stage is None else self._level.stage

    def __repr__(self) -> str:
        return "<halide.LoopLevel>"


def _fixed(level: Level) -> LoopLevel:
    handle = LoopLevel()
    handle._level = level
    return handle
