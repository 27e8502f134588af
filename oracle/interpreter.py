"""The value of a Func at a point, found by asking for the values that its definition uses."""

import itertools
import operator
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from oracle.formula import UNDEF, Evaluator, Formula, Spreads, Undefined
from oracle.numbers import NoValue
from oracle.operations import Rule
from refhalide.ir.expr import BufferField, Call, FuncSymbol, Load, Node, Op, ParamValue, Var
from refhalide.ir.printing import show
from refhalide.ir.program import Array, Function, Request
from refhalide.support.errors import InputBoundsError, UndefinedError, boundary_advice, show_point

Point = tuple[int, ...]
Values = Sequence[Any]


class Interpreter:
    """Every Func of one request. The domain is unbounded: nothing is computed until something asks for it."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.funcs: dict[FuncSymbol, Stage] = {}
        for symbol, function in request.program.functions.items():
            stage: Stage = PureStage(self, function)
            for index in range(1, len(function.definitions)):
                stage = UpdateStage(self, function, index, stage)
            self.funcs[symbol] = stage
        if request.program.requirements:
            self.funcs[request.program.outputs[0]].formula(request.program.requirements, [])([])

    def reader(self, stage: "Stage", node: Call | Load) -> Rule:
        """The function from coordinates to the value that `node`, in `stage`, reads there."""
        if isinstance(node, Load):
            return _input_reader(node, self.request.inputs[node.image])
        at = stage.so_far if node.func is stage.function.symbol else self.funcs[node.func].at
        index = node.index

        def call(*point: int) -> Any:
            value = at(point)[index]
            if value.__class__ is Undefined:
                raise Spreads(value) if value.error else NoValue(f"{show_point(node.func.label, point)} was left undef")
            return value

        return call

    def writer(self, stage: "Stage", formula: Evaluator) -> Evaluator:
        """The function that runs one step of `stage`."""
        return formula


def _input_reader(node: Load, array: Array) -> Rule:
    item, mins, starts_at_zero = array.data.item, array.mins, not any(array.mins)

    def load(*point: int) -> Any:
        offsets = point if starts_at_zero else tuple(map(operator.sub, point, mins))
        try:
            for offset in offsets:
                if offset < 0:
                    raise IndexError
            return item(offsets)
        except (IndexError, OverflowError):
            where = show_point(node.image.label, point)
            raise _Outside(f"{where}, but the input covers only {array.region}") from None

    def load_from_image(x: int, y: int) -> Any:
        """The usual case, without the loop."""
        return item(x, y) if 0 <= x < width and 0 <= y < height else load(x, y)

    if len(mins) == 2 and starts_at_zero:
        width, height = array.data.shape
        return load_from_image
    return load


class _Outside(NoValue):
    pass


class Stage:
    """A Func as it stands after one of its definitions."""

    def __init__(self, interpreter: Interpreter, function: Function, index: int, before: "Stage | None") -> None:
        self.interpreter = interpreter
        self.function = function
        self.index = index
        self.before = before
        self.definition = function.definitions[index]
        args = zip(self.definition.args, function.args, strict=True)
        self.pure_positions = [i for i, (arg, name) in enumerate(args) if isinstance(arg, Var) and arg.name == name]
        self.variables = [function.args[i] for i in self.pure_positions] + [r.name for r in self.definition.ranges]

    def at(self, point: Point) -> Values:
        raise NotImplementedError

    def so_far(self, point: Point) -> Values:
        """What the definition sees when it reads its own Func."""
        raise NotImplementedError

    def formula(self, roots: Sequence[Node], variables: Sequence[str]) -> Evaluator:
        return Formula(roots, variables, self._outside, self._blame).at

    def _outside(self, node: Node) -> Rule:
        request = self.interpreter.request
        match node:
            case Call() | Load():
                return self.interpreter.reader(self, node)
            case ParamValue(param=param):
                return lambda: request.params[param]
            case BufferField(image=image):
                buffers = request.program.buffers
                outputs = {b.symbol: a for f in buffers for b, a in zip(buffers[f], request.outputs[f], strict=True)}
                value = {**request.inputs, **outputs}[image].field(node.field, node.dimension)
                return lambda: value
        raise AssertionError(f"unknown node {type(node)}")

    def _blame(self, node: Node, reason: NoValue, variables: Sequence[int]) -> Undefined:
        assert isinstance(node, Call | Load | Op)
        place, source = self.describe(variables), node.source or self.definition.source
        if isinstance(node, Load) and isinstance(reason, _Outside):
            advice = boundary_advice(node.image.label)
            raise InputBoundsError(f"In {place}, the access {show(node)} reads {reason}. {advice}", source)
        return Undefined(UndefinedError(f"{place} is undefined: in {show(node)}, {reason}.", source))

    def describe(self, variables: Sequence[int]) -> str:
        label = self.function.symbol.label
        if self.index == 0:
            return show_point(label, variables)
        bound = [f"{name.replace('$', '.')} = {value}" for name, value in zip(self.variables, variables, strict=False)]
        return f"{label}.update({self.index - 1})" + (f" at {', '.join(bound)}" if bound else "")

    def failed(self, error: UndefinedError) -> Values:
        """Whether a Func is computed under an arm not chosen is up to the schedule, so its failure may do no harm."""
        return [Undefined(error)] * len(self.function.types)


class PureStage(Stage):
    def __init__(self, interpreter: Interpreter, function: Function) -> None:
        super().__init__(interpreter, function, 0, None)
        self._known: dict[Point, Values] = {}

    @cached_property
    def _compute(self) -> Evaluator:
        return self.interpreter.writer(self, self.formula(self.definition.values, self.variables))

    def at(self, point: Point) -> Values:
        values = self._known.get(point)
        if values is None:
            try:
                values = self._compute(point)
            except UndefinedError as error:
                values = self.failed(error)
            if UNDEF in values:
                values = [self._supplied(point, i) if value is UNDEF else value for i, value in enumerate(values)]
            self._known[point] = values
        return values

    def _supplied(self, point: Point, index: int) -> Any:
        """An output that is not stored to keeps what the caller put there."""
        request = self.interpreter.request
        if not request.supplied or self.function.symbol not in request.outputs:
            return UNDEF
        array = request.outputs[self.function.symbol][index]
        offsets = [coordinate - low for coordinate, low in zip(point, array.mins, strict=True)]
        inside = all(0 <= offset < extent for offset, extent in zip(offsets, array.data.shape, strict=True))
        return array.data.item(*offsets) if inside else UNDEF


class UpdateStage(Stage):
    """An update never reads or writes across its pure variables, so it runs apart for each choice of them.

    Such a slice is the whole reduction loop, and what it stored. Other points keep their value from the stage before.
    """

    def __init__(self, interpreter: Interpreter, function: Function, index: int, before: Stage) -> None:
        super().__init__(interpreter, function, index, before)
        self._unchanged = before.at
        self._slices: dict[Point, dict[Point, Values] | UndefinedError] = {}
        self._stored: dict[Point, Values] = {}

    def at(self, point: Point) -> Values:
        pure = tuple([point[position] for position in self.pure_positions])
        if pure not in self._slices:
            try:
                self._slices[pure] = self._run(pure)
            except UndefinedError as error:
                self._slices[pure] = error
        stored = self._slices[pure]
        return (
            self.failed(stored) if isinstance(stored, UndefinedError) else stored.get(point) or self._unchanged(point)
        )

    def so_far(self, point: Point) -> Values:
        return self._stored.get(point) or self._unchanged(point)

    def _run(self, pure: Point) -> dict[Point, Values]:
        self._stored = {}
        rank = len(self.definition.args)
        for outermost_first in itertools.product(*reversed(self._ranges)):
            variables = pure + outermost_first[::-1]
            if self.definition.predicate and not _decided(self._predicate(variables))[0]:
                continue
            results = self._step(variables)
            site, values = tuple(results[:rank]), results[rank:]
            if UNDEF in site:
                continue
            if UNDEF in values:
                values = [old if new is UNDEF else new for old, new in zip(self.so_far(site), values, strict=True)]
            self._stored[_decided(site)] = values
        return self._stored

    @cached_property
    def _ranges(self) -> list[range]:
        ends = [_decided(self.formula([r.min, r.extent], [])([])) for r in self.definition.ranges]
        return [range(low, low + extent) for low, extent in ends]

    @cached_property
    def _predicate(self) -> Evaluator:
        return self.formula(self.definition.roots[-1:], self.variables)

    @cached_property
    def _step(self) -> Evaluator:
        roots = [*self.definition.args, *self.definition.values]
        return self.interpreter.writer(self, self.formula(roots, self.variables))


def _decided(values: Values) -> tuple[Any, ...]:
    """Values that choose where or whether to store: if one is undefined, so is every point of the slice."""
    for value in values:
        if isinstance(value, Undefined):
            raise value.error or UndefinedError("undef cannot decide which points an update visits.")
    return tuple(values)
