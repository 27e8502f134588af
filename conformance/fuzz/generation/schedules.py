"""Legal random schedules of any pipeline.

The scheduler's choices are legal as far as loops go. What only bounds inference can tell, such as whether a tail reads
past an input, is asked of the lowering afterwards, and a schedule that fails is made again with more caution.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

import refhalide as hl
from conformance.fuzz.generation.dice import Dice
from conformance.fuzz.generation.hardware import customize
from conformance.fuzz.generation.profiles import Profile
from conformance.fuzz.generation.scheduler import Scheduler
from refhalide.ir.expr import FuncSymbol
from refhalide.ir.program import Program
from refhalide.ir.schedule import Level
from refhalide.lang.functions.copying import unscheduled_copy
from refhalide.lower.lowering import lower
from refhalide.support.errors import HalideError

Finished = TypeVar("Finished")
# Whether each try keeps to exact tails.
_TRIES = (False, False, True, True, True)


class Schedules:
    """The schedules of one algorithm."""

    def __init__(self, pipeline: hl.Pipeline, profile: Profile, is_bounded: bool = False) -> None:
        """`is_bounded` vouches that any Func can be at root, which saves finding out."""
        self._algorithm = unscheduled_copy(pipeline)
        self._profile = profile
        self._is_bounded = is_bounded

    def draw(self, dice: Dice, finish: Callable[[hl.Pipeline], Finished], exact: bool = False) -> Finished:
        """What `finish` makes of a scheduled copy. It raises HalideError to have another drawn."""
        for is_cautious in _TRIES:
            pipeline = unscheduled_copy(self._algorithm)
            funcs = list(pipeline._freeze().functions)
            try:
                Scheduler(dice, pipeline, self._profile, {funcs[i] for i in self._pinned}, exact or is_cautious).run()
                if self._profile.device == "fpga":
                    customize(dice, pipeline)
                return finish(pipeline)
            except HalideError:
                continue
        pipeline = unscheduled_copy(self._algorithm)
        for position, func in enumerate(pipeline._funcs().values()):
            if position not in self._pinned:
                func.compute_root()
        return finish(pipeline)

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
            if _lowers(program, realized | {func}):
                realized.add(func)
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
