"""The questions that users put to the oracle."""

import operator
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, TypeVar

from oracle.algorithm import Point, Stage, last_stages
from oracle.arrays.engine import Engine
from oracle.arrays.outputs import Report, output_tables
from oracle.coverage.watching import Watch, WatchingEngine
from oracle.derivation import Derivation, Recorder
from oracle.stages import Interpreter
from oracle.undefined import Undefined, never_stored
from refhalide.ir.program import Realizable, Request, request_of
from refhalide.support.errors import HalideError
from refhalide.support.limits import deep_recursion

_Interpreter = TypeVar("_Interpreter", bound=Interpreter)


def realize(pipeline: Realizable, sizes: Any = ()) -> Any:
    """As `pipeline.realize(sizes)`, ignoring the schedule. `sizes` may also be buffers to fill."""
    request = request_of(pipeline, sizes)
    fill(request)
    return request.result


def value_at(func: Realizable, point: int | Sequence[int] = ()) -> Any:
    """The value at one point, as a Python number or a tuple of them. Only what that point needs is computed."""
    interpreter, stage = _asked(Interpreter, func, _as_point(point))
    pairs = zip(stage.function.types, interpreter.at(stage, _as_point(point)), strict=True)
    values = tuple(bool(value) if type_.is_bool else value for type_, value in pairs)
    return values if len(values) > 1 else values[0]


def why(func: Realizable, point: int | Sequence[int] = ()) -> Derivation:
    """The tree of calls and values behind one point. Print it, or walk its `reads`."""
    recorder, stage = _asked(Recorder, func, _as_point(point))
    derivation = recorder.last_store(stage, _as_point(point))
    assert derivation
    return derivation


def fill(request: Request, report: Report = lambda share: None, watch: Watch | None = None) -> None:
    """Computes every point of the request's outputs. They are written only once all are known to be defined."""
    engine = partial(WatchingEngine, watch) if watch else Engine
    for func, table in output_tables(request, report, engine).items():
        for array, planes in zip(request.outputs[func], table.elements, strict=True):
            array.data[...] = planes["data"].T.reshape(array.data.shape)


def _asked(kind: type[_Interpreter], func: Realizable, point: Point) -> tuple[_Interpreter, Stage]:
    """An interpreter that has found the value at the point to be defined, and the stage that has it."""
    request = request_of(func, [1] * len(point))
    if len(request.outputs) != 1:
        raise HalideError("A point belongs to one Func: pass one of the Pipeline's outputs.")
    interpreter = kind(request, last_stages(request.program))
    stage = interpreter.stages[request.program.outputs[0]]
    with deep_recursion():
        interpreter.check_requirements()
        for value in interpreter.at(stage, point):
            if isinstance(value, Undefined):
                raise value.error or never_stored(stage, point)
    return interpreter, stage


def _as_point(where: int | Sequence[int]) -> Point:
    return tuple(map(operator.index, where if isinstance(where, Iterable) else [where]))
