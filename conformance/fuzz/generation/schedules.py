"""Legal random schedules of any pipeline.

The scheduler's choices are legal as far as loops go. What only bounds inference can tell, such as whether a tail reads
past an input, is asked of the lowering afterwards, and a schedule that fails is made again with more caution.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import refhalide as hl
from conformance.fuzz.generation.dice import Dice
from conformance.fuzz.generation.hardware import customise
from conformance.fuzz.generation.scheduler import Scheduler
from conformance.fuzz.generation.style import Style
from refhalide.ir.expr import FuncSymbol
from refhalide.ir.program import Program
from refhalide.ir.schedule import Level
from refhalide.lang.functions.copying import unscheduled_copy
from refhalide.lower.lowering import lower
from refhalide.support.errors import HalideError

# Whether each try keeps to exact tails.
_TRIES = (False, False, True, True, True)


class Schedules:
    def __init__(self, pipeline: hl.Pipeline, style: Style, is_bounded: bool = False) -> None:
        """`is_bounded` vouches that any Func can be at root, which saves finding out."""
        self._algorithm = unscheduled_copy(pipeline)
        self._style = style
        self._is_bounded = is_bounded

    def draw(self, dice: Dice, finish: Callable[[hl.Pipeline], object], exact: bool = False) -> hl.Pipeline:
        """A scheduled copy. `finish` is called on each try, and raises HalideError if that one will not do."""
        for is_cautious in _TRIES:
            pipeline = unscheduled_copy(self._algorithm)
            funcs = list(pipeline._freeze().functions)
            try:
                Scheduler(dice, pipeline, self._style, {funcs[i] for i in self._pinned}, exact or is_cautious).run()
                if self._style.device == "fpga":
                    customise(dice, pipeline)
                finish(pipeline)
            except HalideError:
                continue
            return pipeline
        pipeline = unscheduled_copy(self._algorithm)
        for position, func in enumerate(pipeline._funcs().values()):
            if position not in self._pinned:
                func.compute_root()
        finish(pipeline)
        return pipeline

    @cached_property
    def _pinned(self) -> list[int]:
        """The positions of the Funcs that only work inline, because something could not be bounded otherwise."""
        if self._is_bounded:
            return []
        program = self._algorithm._freeze()
        funcs = list(program.functions)
        if _lowers(program, set(funcs)):
            return []
        realized: set[FuncSymbol] = set()
        for func in reversed(funcs):
            realized |= {func} if _lowers(program, realized | {func}) else set()
        return [position for position, func in enumerate(funcs) if func not in realized]


def _lowers(program: Program, at_root: set[FuncSymbol]) -> bool:
    functions = {
        func: replace(each, schedule=replace(each.schedule, compute=Level("root"))) if func in at_root else each
        for func, each in program.functions.items()
    }
    try:
        lower(replace(program, functions=functions))
    except HalideError:
        return False
    return True
