"""The questions that users put to the oracle."""

import itertools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from oracle.formula import Evaluator, Undefined
from oracle.history import Derivation, Historian
from oracle.interpreter import Interpreter, Point, Stage, Values
from refhalide.ir.expr import FuncSymbol, Node, postorder
from refhalide.ir.program import Array, Realizable, Request
from refhalide.support.errors import HalideError, UndefinedError, show_point
from refhalide.support.limits import deep_recursion


def realize(pipeline: Realizable, sizes: Any = ()) -> Any:
    """As `pipeline.realize(sizes)`, pixel by pixel and ignoring the schedule. `sizes` may also be buffers to fill."""
    request = pipeline._request(sizes)
    fill(request)
    return request.result


def value_at(func: Realizable, point: int | Sequence[int] = ()) -> Any:
    """The value at one point, as a Python number or a tuple of them. Only what that point needs is computed."""
    with deep_recursion():
        _, values = _ask(Interpreter, func, point)
    return tuple(values) if len(values) > 1 else values[0]


def why(func: Realizable, point: int | Sequence[int] = ()) -> Derivation:
    """The tree of calls and values behind one point. Print it, or walk its `reads`."""
    with deep_recursion():
        historian, _ = _ask(Historian, func, point)
    derivation = historian.last_store(historian.funcs[historian.request.program.outputs[0]], _as_point(point))
    assert isinstance(derivation, Derivation)
    return derivation


def fill(request: Request, progress: Callable[[int], object] = lambda points: None) -> None:
    """Computes every point of the request's outputs. They are written only once all are known to be defined."""
    with deep_recursion():
        interpreter = Interpreter(request)
        computed = {
            func: [_defined(interpreter.funcs[func], point) for point in _points(arrays[0], progress)]
            for func, arrays in request.outputs.items()
        }
    for func, arrays in request.outputs.items():
        for index, array in enumerate(arrays):
            flat = np.array([values[index] for values in computed[func]], array.data.dtype)
            array.data[...] = flat.reshape(array.data.shape, order="F")


def metered(request: Request, spend: Callable[[int], object]) -> Callable[[FuncSymbol, Point], Values]:
    """A function from a point to its values, to be called under `deep_recursion`. It remembers across calls.

    `spend` is told the size of each expression about to be evaluated, and may raise to end the work for good.
    """

    def charging(make: Callable[..., Evaluator]) -> Callable[..., Any]:
        def formula(roots: Sequence[Node], variables: Sequence[str]) -> Evaluator:
            evaluate, size = make(roots, variables), len(postorder(roots))
            return lambda point: (spend(size), evaluate(point))[1]

        return formula

    interpreter = Interpreter(request)
    stage: Stage | None
    for stage in interpreter.funcs.values():
        while stage:
            stage.formula = charging(stage.formula)  # type: ignore[method-assign]
            stage = stage.before
    return lambda func, point: _defined(interpreter.funcs[func], point)


def _points(array: Array, progress: Callable[[int], object]) -> Iterator[Point]:
    ranges = [range(low, low + extent) for low, extent in zip(array.mins, array.data.shape, strict=True)]
    if not ranges:
        yield ()
        return
    for outer in itertools.product(*ranges[:0:-1]):
        yield from [(x, *outer[::-1]) for x in ranges[0]]
        progress(len(ranges[0]))


def _defined(stage: Stage, point: Point) -> Values:
    values = stage.at(point)
    for value in values:
        if value.__class__ is Undefined:
            where = show_point(stage.function.symbol.label, point)
            raise value.error or UndefinedError(f"{where} is undef: nothing stores to it.", stage.definition.source)
    return values


def _ask(kind: type[Interpreter], func: Realizable, where: int | Sequence[int]) -> tuple[Any, Values]:
    point = _as_point(where)
    request = func._request([1] * len(point))
    if len(request.outputs) != 1:
        raise HalideError("A point belongs to one Func: pass one of the Pipeline's outputs.")
    interpreter = kind(request)
    stage = interpreter.funcs[request.program.outputs[0]]
    values = zip(stage.function.types, _defined(stage, point), strict=True)
    return interpreter, [bool(value) if type_.is_bool else value for type_, value in values]


def _as_point(where: int | Sequence[int]) -> Point:
    return tuple(map(operator.index, where if isinstance(where, Iterable) else [where]))
