"""Stage: a handle on one definition of a Func, or on one specialization of it."""

from typing import TYPE_CHECKING, Any

from refhalide.lang import context
from refhalide.lang.definitions.record import FuncRecord
from refhalide.lang.expressions.variables import loop_name
from refhalide.lang.schedules.loops import LoopDirectives, directive
from refhalide.schedule.rfactor import rfactor
from refhalide.support.errors import ScheduleError

if TYPE_CHECKING:
    from refhalide.lang.functions.func import Func


class Stage(LoopDirectives):
    def __init__(self, func: "Func") -> None:
        self._record, self._index = func._record, 0

    @staticmethod
    def _of(record: FuncRecord, index: int, branch: tuple[int, ...] = ()) -> "Stage":
        stage = Stage.__new__(Stage)
        stage._record, stage._index, stage._branch = record, index, branch
        return stage

    def name(self) -> str:
        return self._record.symbol.name + (f".update({self._index - 1})" if self._index else "")

    def dump_argument_list(self) -> str:
        return " ".join(["Vars:", *(loop.name for loop in self._loops.loops)]) + "\n"

    @directive
    def unscheduled(self) -> None:
        """Says that this stage's plain loops are meant."""
        if self._loops.touched:
            raise ScheduleError("the stage already has a schedule.")
        self._loops = self._loops

    @directive
    def rfactor(self, r: Any = None, v: Any = None, preserved: Any = None) -> "Func":
        """Moves the reduction to a new Func, in which `r` becomes the pure variable `v`. This stage merges over r."""
        from refhalide.lang.functions.func import Func

        if not self._index:
            raise ScheduleError("only an update can be factored.")
        pairs = [(loop_name(rvar), var.name()) for rvar, var in ([(r, v)] if v is not None else preserved or r or [])]
        record, partial = self._record, Func(f"{self._record.symbol.name}_intm")
        start, update, self._loops = rfactor(record.symbol, record.args, self._loops, pairs, partial._record.symbol)
        for definition, schedule in ((start, None), (update.definition, update)):
            partial._record.add(definition, schedule)
            next(context.definitions_made)
        return partial
