"""Stage: a handle on one definition of a Func, or on one specialization of it."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from refhalide.ir import expr as ir
from refhalide.ir.schedule import LoopName, Reuse, Specialization
from refhalide.ir.types import BOOL
from refhalide.lang import context
from refhalide.lang.context import user_line
from refhalide.lang.definitions.record import FuncRecord
from refhalide.lang.expressions.coercion import boolean
from refhalide.lang.expressions.variables import Var, loop_name
from refhalide.lang.handles import handle_of
from refhalide.lang.schedules.devices import DeviceDirectives
from refhalide.lang.schedules.directive import directive, fixed_expression
from refhalide.lang.schedules.loops import symbol_of
from refhalide.schedule import directives
from refhalide.schedule.rfactor import rfactor
from refhalide.support.errors import ScheduleError

if TYPE_CHECKING:
    from refhalide.lang.functions.func import Func


class StageDirectives(DeviceDirectives):
    """All that Func and Stage share. Those declared here return a Stage or a Func."""

    @directive()
    def specialize(self, condition: Any) -> "Stage":
        """Returns a copy of the schedule as it stands, which is used when `condition` holds.

        The nest lists each branch in turn, without its condition.

        >>> f[x] = x
        >>> f.specialize(p).parallel(x)

        Before              After
        produce f:          produce f:
          for x:              parallel x:
            f(...) = ...        f(...) = ...
                              for x:
                                f(...) = ...

        """
        test = fixed_expression("the condition", boolean("The condition of specialize", condition))
        earlier = [choice.condition for choice in self._loops.specializations]
        numbers = ir.value_numbers([*earlier, test])
        position = next((i for i, other in enumerate(earlier) if numbers[other] == numbers[test]), len(earlier))
        if position == len(earlier):
            self._add_choice(Specialization(test, replace(self._loops, specializations=()), user_line()))
        return Stage._of(self._record, self._index or 0, (*self._branch, position))

    @directive()
    def specialize_fail(self, message: str) -> None:
        """Makes it an error, with `message`, for no specialization to apply. The unspecialized loops go.

        >>> f[x] = x
        >>> f.specialize(p).parallel(x)
        >>> f.specialize_fail("p must hold")

        Before              After
        produce f:          produce f:
          parallel x:         parallel x:
            f(...) = ...        f(...) = ...
          for x:
            f(...) = ...

        """
        self._add_choice(Specialization(ir.Const(BOOL, 1), None, user_line(), message))

    def _add_choice(self, choice: Specialization) -> None:
        if any(earlier.schedule is None for earlier in self._loops.specializations):
            raise ScheduleError("nothing can follow specialize_fail.")
        self._loops = replace(self._loops, specializations=(*self._loops.specializations, choice))

    @directive()
    def reuse_at(self, source: Any, var: Any, name: str = "") -> "Func":
        """Keeps the window of `source` that moves with the loop `var` in a buffer that shifts, and returns that. Halide
        lacks it.

        >>> g[x] = x
        >>> f[x] = g[x] + g[x + 1]
        >>> g.compute_root()
        >>> f.reuse_at(g, x, "window")

        Before                After
        produce g:            produce g:
          for x:                for x:
            g(...) = ...          g(...) = ...
        consume g:            consume g:
          produce f:            produce f:
            for x:                for x:
              f(...) = ...          produce window:
                                      unrolled x in [0, 0]:
                                        window(...) = ...
                                      window(...) = ...
                                    f(...) = ...

        """
        from refhalide.lang.functions.func import Func

        loop = self._loops.loops[directives.find_loop(self._loops, loop_name(var))]
        target = symbol_of(source)
        is_buffer = isinstance(target, ir.FuncSymbol) and handle_of(target).schedule.is_reuse_buffer
        if is_buffer and target not in [each.buffer for each in self._loops.reuses]:
            raise ScheduleError(f"{target.label} is the buffer of another stage.")
        if target in [each.target for each in self._loops.reuses]:
            raise ScheduleError(f"it already reuses {target.label}. Pass the buffer that the first call returned.")
        # The buffer is defined as a copy of its source, which gives it a type and variables. Only lowering reads it.
        point = source.args() if isinstance(source, Func) else [Var.implicit(d) for d in range(source.dimensions())]
        buffer = Func(name or f"{target.label}_along_{loop_name(var).name}".replace("$", "_"))
        buffer[point] = source[point]
        buffer._set(is_reuse_buffer=True)
        reuse = Reuse(target, loop.name.rpartition(".")[2], buffer._record.symbol, user_line())
        self._loops = replace(self._loops, reuses=(*self._loops.reuses, reuse))
        return buffer


class Stage(StageDirectives):
    """One definition of a Func, or one specialization of it, as `f.update()` or `specialize` returns it."""

    def __init__(self, func: "Func") -> None:
        self._record = func._record
        self._index = 0

    @staticmethod
    def _of(record: FuncRecord, index: int, branch: tuple[int, ...] = ()) -> "Stage":
        stage = Stage.__new__(Stage)
        stage._record, stage._index, stage._branch = record, index, branch
        return stage

    def name(self) -> str:
        """The Func's name, followed by `.update(i)` for an update."""
        return self._record.symbol.name + (f".update({self._index - 1})" if self._index else "")

    def dump_argument_list(self) -> str:
        """The names of its loops as a line of text, innermost first."""
        return " ".join(["Vars:", *(loop.name for loop in self._loops.loops)]) + "\n"

    @directive()
    def unscheduled(self) -> None:
        """Says that this stage's plain loops are meant. It changes neither loops nor storage."""
        if self._loops.touched:
            raise ScheduleError("the stage already has a schedule.")
        self._loops = self._loops

    @directive()
    def rfactor(self, r: Any = None, v: Any = None, preserved: Any = None) -> "Func":
        """Moves an associative reduction to a new Func, in which `r` becomes the pure variable `v`, and returns that
        Func. This stage then merges over `r`.

        A list of (r, v) pairs preserves several RVars.

        >>> f[()] += r.x
        >>> f.update().rfactor(r.x, u).compute_root()

        Before                After
        produce f:            produce f_intm:
          f(...) = ...          for u in [0, 7]:
          for r in [0, 7]:        f_intm(...) = ...
            f(...) = ...        for u in [0, 7]:
                                  f_intm(...) = ...
                              consume f_intm:
                                produce f:
                                  f(...) = ...
                                  for r in [0, 7]:
                                    f(...) = ...

        """
        from refhalide.lang.functions.func import Func

        if not self._index:
            raise ScheduleError("only an update can be factored.")
        pairs = [(loop_name(rvar), var.name()) for rvar, var in ([(r, v)] if v is not None else preserved or r or [])]
        self._make_room(*[LoopName(name, False) for _, name in pairs])
        record = self._record
        partial = Func(f"{self._record.symbol.name}_intm")
        start, update, self._loops = rfactor(record.symbol, record.args, self._loops, pairs, partial._record.symbol)
        for definition, schedule in ((start, None), (update.definition, update)):
            partial._record.add(definition, schedule)
            next(context.definitions_made)
        return partial
