"""The changes to a schedule that advice chooses from."""

from collections.abc import Iterator
from dataclasses import dataclass

from conformance.recipes.recipe import Step
from refhalide.ir.expr import FuncSymbol
from refhalide.ir.program import Function
from refhalide.ir.schedule import OUTERMOST, Loop, LoopKind, LoopName, Role, StageName, TailStrategy
from refhalide.lang.expressions.variables import implicit_index
from refhalide.lower.graph import Graph
from refhalide.models.cpu.costs import Costs, StageCost
from refhalide.models.evaluations import evaluations
from refhalide.support.source import SourceLine

# The front end makes these, and the user has no name for them.
_INLINE_REDUCTIONS = ("sum", "product", "minimum", "maximum", "argmin", "argmax")
_MOST_INLINED_TRIED = 3
_STRIP_ROWS = 32


@dataclass(frozen=True)
class Move:
    """It adds `steps`, or deletes the directives called `deleted` from a Func. `cause` is written at `source`."""

    cause: str
    source: SourceLine | None
    steps: tuple[Step, ...] = ()
    deleted: tuple[FuncSymbol, str] | None = None


def _name(loop: Loop) -> LoopName:
    return LoopName(loop.name.rpartition(".")[2], loop.role is not Role.PURE)


def _loops(function: Function, index: int) -> list[Loop]:
    """Those that a directive can name, innermost first."""
    return [each for each in function.schedule.stages[index].loops if each.name != OUTERMOST and not each.is_hidden]


def _has(function: Function, index: int, kind: LoopKind) -> bool:
    return any(each.kind is kind for each in function.schedule.stages[index].loops)


def _can_be_named(function: Function) -> bool:
    is_made_for_the_user = function.symbol.label in _INLINE_REDUCTIONS and len(function.definitions) > 1
    return not is_made_for_the_user and all(implicit_index(name) < 0 for name in function.args)


class Moves:
    def __init__(self, costs: Costs) -> None:
        self._costs = costs
        self._program = costs.program
        self._graph = Graph(costs.program)

    def for_stage(self, cost: StageCost) -> Iterator[Move]:
        """Those that may make this stage cheaper. Many will be illegal, or no better."""
        function, index = cost.stage.function, cost.stage.index
        if _can_be_named(function):
            yield from self._unbinding(function)
            yield from self._of_loops(cost, function, index)
            yield from self._placements(function)
            yield from self._storing_what_is_inlined(cost, function, index)
        if function.schedule.compute.kind == "inline" and function.symbol not in self._program.outputs:
            # It runs inside its consumers' loops.
            for other in self._costs.stages:
                if other.stage.function is not function and function.symbol in other.stage.touched:
                    yield from self.for_stage(other)

    def _unbinding(self, function: Function) -> Iterator[Move]:
        if function.schedule.compute.kind != "loop":
            return
        for each in self._program.directives:
            if each.func is function.symbol and each.name in ("bound", "bound_extent"):
                cause = (
                    f"Its {each.name} makes each iteration of {function.schedule.compute} compute the whole of that "
                    "range again, however little it needs."
                )
                yield Move(cause, each.source, deleted=(function.symbol, each.name))

    def _vectorized(self, function: Function, index: int, loop: Loop, share: int = 1) -> Step:
        lanes = self._costs.machine.vector_bytes // max(each.bytes for each in function.types) // share
        tail = (TailStrategy.GuardWithIf,) if index else ()
        return Step(StageName(function.symbol, index), "vectorize", (_name(loop), max(2, lanes), *tail))

    def _of_loops(self, cost: StageCost, function: Function, index: int) -> Iterator[Move]:
        stage, loops = StageName(function.symbol, index), _loops(function, index)
        pure = [each for each in loops if each.role is Role.PURE]
        source = cost.stage.definition.source
        along = [each for each in pure if each.name.partition(".")[0] == function.schedule.storage[0].var]
        if along and along[0] is not loops[0]:
            order = Step(stage, "reorder", tuple(map(_name, [along[0], *loops[: loops.index(along[0])]])))
            cause = (
                f"Its innermost loop is {_name(loops[0])}, and its neighbours in memory lie along {_name(along[0])}."
            )
            is_given = any(each.func is function.symbol and each.name == "reorder" for each in self._program.directives)
            yield Move(cause, self._program.line_of(function.symbol, "reorder") if is_given else source, (order,))
        if not _has(function, index, LoopKind.VECTORIZED):
            for loop in (along or pure)[:1]:
                cause = f"It computes one point at a time, in {cost.lanes_used:.0%} of a vector's lanes."
                yield from (Move(cause, source, (self._vectorized(function, index, loop, share),)) for share in (1, 2))
        if cost.threads == 1 and (function.schedule.compute.kind == "root" or function.symbol in self._program.outputs):
            for loop in [each for each in pure if each.kind is LoopKind.SERIAL][-2:]:
                cause = f"It runs on one of {self._costs.machine.cores} cores."
                yield Move(cause, source, (Step(stage, "parallel", (_name(loop),)),))
                yield Move(
                    cause, source, (Step(stage, "parallel", (_name(loop), _STRIP_ROWS, TailStrategy.GuardWithIf)),)
                )

    def _levels(self, consumer: Function, index: int) -> Iterator[tuple[str, tuple[StageName | LoopName, ...]]]:
        """As a directive and its arguments."""
        yield "compute_root", ()
        if _can_be_named(consumer) and len(consumer.definitions) == 1:
            for loop in [each for each in _loops(consumer, index) if each.kind is not LoopKind.VECTORIZED][1:][-3:]:
                yield "compute_at", (StageName(consumer.symbol), _name(loop))

    def _placements(self, function: Function) -> Iterator[Move]:
        func, level = function.symbol, function.schedule.compute
        if func in self._program.outputs:
            return
        source = level.source or self._program.line_of(func, "compute_root")
        causes = {
            "root": "It is computed whole before any of it is used, so it has left the cache by then.",
            "loop": f"It is computed afresh in each iteration of {level}.",
            "inline": "It is computed afresh for each point that uses it.",
        }
        readers = [
            each.stage
            for each in self._costs.stages
            if func in each.stage.touched and each.stage.function is not function
        ]
        for stage in readers[:1]:
            for name, args in self._levels(stage.function, stage.index):
                yield Move(causes[level.kind], source, (Step(StageName(func), name, args),))
        is_plain = all(each.kind is LoopKind.SERIAL for each in function.schedule.stages[0].loops)
        if is_plain and len(function.definitions) == 1:
            yield Move("Storing it costs more than working it out.", source, (Step(StageName(func), "compute_inline"),))

    def _storing_what_is_inlined(self, cost: StageCost, consumer: Function, index: int) -> Iterator[Move]:
        counts = evaluations(self._program, {cost.stage: 1})
        functions = [self._program.functions[func] for func in reversed(self._graph.order) if counts[func] > 1]
        repeated = [each for each in functions if self._graph.is_inlined(each) and _can_be_named(each)]
        # In a long chain, the best one to store is seldom at either end.
        for function in repeated[:: max(1, len(repeated) // _MOST_INLINED_TRIED)]:
            stage, loops = StageName(function.symbol), _loops(function, 0)
            cause = (
                f"It works out {function.symbol.label}, which is inlined, {counts[function.symbol]:,.0f} times a point."
            )
            for name, args in self._levels(consumer, index):
                steps = [Step(stage, name, args)]
                steps += [
                    self._vectorized(function, 0, loop)
                    for loop in loops[:1]
                    if _has(consumer, index, LoopKind.VECTORIZED)
                ]
                steps += [
                    Step(stage, "parallel", (_name(loop),)) for loop in loops[1:2] if cost.threads > 1 and not args
                ]
                yield Move(cause, function.definitions[0].source, tuple(steps))
