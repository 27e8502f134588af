"""The pixel form: the value of a Func at a point, found by asking for the values that its definitions use."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from oracle.algorithm import Point, Stage, primitive
from oracle.evaluate import Reader, element_at, evaluate, is_trap, worst
from oracle.operations import message
from oracle.undefined import UNDEF, Severity, Undefined, undef_decides
from refhalide.ir.expr import Call, FuncSymbol, Node, Op, postorder
from refhalide.ir.program import Request

Values = tuple[Any, ...]


@dataclass
class Slice:
    """What an update does for one choice of its pure variables, across which it neither reads nor writes.

    After a `failure`, no point that has those pure coordinates is defined.
    """

    stored: dict[Point, Values] = field(default_factory=dict)
    failure: Undefined | None = None


class Interpreter:
    """Every Func of one request. The domain is unbounded: nothing is computed until something asks for it."""

    def __init__(self, request: Request, stages: Mapping[FuncSymbol, Stage]) -> None:
        self.request = request
        self.stages = stages
        self._points: dict[tuple[Stage, Point], Values] = {}
        self._slices: dict[tuple[Stage, Point], Slice] = {}

    def at(self, stage: Stage, point: Point) -> Values:
        if (stage, point) not in self._points:
            self._points[stage, point] = self.compute(stage, point)
        return self._points[stage, point]

    def compute(self, stage: Stage, point: Point) -> Values:
        if stage.before is None:
            values, failure = self.evaluate(stage.body, stage, point, self.reader(stage, {}))
            results = tuple(failure or values[root] for root in stage.definition.values)
            self.on_store(stage, point, point, results)
            return tuple(self._supplied(stage, point, i) if each is UNDEF else each for i, each in enumerate(results))
        pure = tuple(point[position] for position in stage.pure_positions)
        if (stage, pure) not in self._slices:
            ranges = self.ranges(stage)
            self._slices[stage, pure] = (
                Slice(failure=ranges) if isinstance(ranges, Undefined) else self.run(stage, pure, steps_of(ranges))
            )
        slice_ = self._slices[stage, pure]
        earlier = self.at(stage.before, point)
        later = slice_.stored.get(point, earlier)
        return tuple(old if is_trap(old) else slice_.failure or new for old, new in zip(earlier, later, strict=True))

    def run(self, stage: Stage, pure: Point, steps: Iterable[Point]) -> Slice:
        """The reduction loop of an update."""
        slice_ = Slice()
        for step in steps:
            failure = self._step(stage, pure + step, slice_.stored)
            slice_.failure = worst([slice_.failure, failure])
        return slice_

    def _step(self, stage: Stage, variables: Point, stored: dict[Point, Values]) -> Undefined | None:
        definition, read = stage.definition, self.reader(stage, stored)
        if definition.predicate:
            values, failure = self.evaluate(stage.guard, stage, variables, read)
            failure = failure or _undecided(stage, [values[definition.predicate]])
            if failure or not values[definition.predicate]:
                return failure
        values, failure = self.evaluate(stage.body, stage, variables, read)
        site = tuple(values[arg] for arg in definition.args)
        if failure or worst(site):
            return failure or (None if UNDEF in site else worst(site))
        results = tuple(values[root] for root in definition.values)
        self.on_store(stage, variables, site, results)
        if UNDEF in results:
            earlier = self._so_far(stage, stored, site)
            results = tuple(old if new is UNDEF else new for old, new in zip(earlier, results, strict=True))
        stored[site] = results
        return None

    def ranges(self, stage: Stage) -> list[range] | Undefined:
        """The values of each reduction variable, innermost first."""
        values, failure = self.evaluate(postorder(stage.ends), stage, (), self.reader(stage, {}))
        ends = [values[end] for end in stage.ends]
        failure = failure or _undecided(stage, ends)
        return failure or [range(low, low + extent) for low, extent in zip(ends[::2], ends[1::2], strict=True)]

    def check_requirements(self) -> None:
        stage = self.stages[self.request.program.outputs[0]]
        nodes = postorder(primitive(self.request.program.requirements))
        _, failure = self.evaluate(nodes, stage, (), self.reader(stage, {}))
        if failure and failure.error:
            raise failure.error

    def evaluate(
        self, nodes: Sequence[Node], stage: Stage, variables: Point, read: Reader
    ) -> tuple[dict[Node, Any], Undefined | None]:
        values, failure = evaluate(nodes, stage, variables, self.request, read)
        for node in nodes:
            if isinstance(node, Op) and node.name == "print":
                self.on_print(node, [values[arg] for arg in node.args])
        return values, failure

    def on_print(self, node: Op, operands: Sequence[Any]) -> None:
        if not worst(operands) and operands[0]:
            print(message(node, operands))

    def on_store(self, stage: Stage, variables: Point, site: Point, values: Values) -> None:
        """Follows the evaluation that gave `values`."""

    def reader(self, stage: Stage, stored: Mapping[Point, Values]) -> Reader:
        def read(node: Call, point: Point) -> Any:
            if node.func is stage.func:
                return self._so_far(stage, stored, point)[node.index]
            return self.at(self.stages[node.func], point)[node.index]

        return read

    def _so_far(self, stage: Stage, stored: Mapping[Point, Values], point: Point) -> Values:
        """What an update sees when it reads its own Func."""
        assert stage.before
        return stored.get(point) or self.at(stage.before, point)

    def _supplied(self, stage: Stage, point: Point, index: int) -> Any:
        """An output that is not stored to keeps what the caller put there."""
        if not self.request.supplied or stage.func not in self.request.outputs:
            return UNDEF
        value = element_at(self.request.outputs[stage.func][index], point)
        return UNDEF if value is None else value


def steps_of(ranges: Sequence[range]) -> Iterator[Point]:
    """The points of a reduction domain in order. The first variable is the innermost."""
    if not ranges:
        yield ()
    elif all(ranges):
        for outer in steps_of(ranges[1:]):
            yield from ((innermost, *outer) for innermost in ranges[0])


def _undecided(stage: Stage, values: Sequence[Any]) -> Undefined | None:
    """The failure, if any, of values that choose which points an update visits."""
    failure = worst(values)
    return Undefined(Severity.ERROR, undef_decides(stage)) if failure is UNDEF else failure
