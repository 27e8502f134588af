"""One run of a whole statement: its arguments go in, and its outputs or a finding come out."""

import itertools
import math
import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from refhalide.interop.stmt import runtime
from refhalide.interop.stmt.dependence import LateStores, Restart, Retry
from refhalide.interop.stmt.memory import CLEAN, FIRST_CAUSE, UNWRITTEN, Buffer, Grid
from refhalide.interop.stmt.scope import Machine, Scope, StatementFinding, Stored
from refhalide.interop.stmt.statements import run_block
from refhalide.interop.stmt.survey import Survey
from refhalide.interop.stmt.syntax import Statement
from refhalide.interop.stmt.values import CannotRun, Rows, Value, integer
from refhalide.ir.program import Array
from refhalide.ir.types import BOOL, U32, ScalarType, type_of_dtype
from refhalide.support.errors import UnsupportedError, show_point
from refhalide.support.limits import deep_recursion

# A statement that parses can still be nonsense, such as a sum of vectors of two lengths.
_NONSENSE = (ArithmeticError, AssertionError, AttributeError, LookupError, TypeError, ValueError)
Listener = Callable[[Stored], None]


@dataclass(frozen=True)
class Arguments:
    """By Halide's names. `outputs` give the regions that are wanted, and their contents count if they are `supplied`.

    An output in `enlarged` is computed in a buffer of that shape.
    """

    params: Mapping[str, tuple[Any, ScalarType]]
    inputs: Mapping[str, Array]
    outputs: Mapping[str, Array]
    supplied: bool
    enlarged: Mapping[str, Buffer] | None = None


class Interpreter:
    """Runs one statement any number of times. Each call may take `seconds`."""

    def __init__(self, statement: Statement, seconds: float = math.inf) -> None:
        self.statement = statement
        self.seconds = seconds
        self._survey = Survey()

    def with_outputs_enlarged(self, arguments: Arguments) -> Arguments:
        """As `realize` does with sizes: it first asks the statement how large its outputs must be."""
        if arguments.supplied or "_halide_buffer_is_bounds_query" not in self.statement.words:
            return arguments
        queries = {name: _described(name, array) for name, array in arguments.outputs.items()}
        self._execute(self._machine(), arguments, queries)
        for query in queries.values():
            query.strides = _apart(query.strides, query.extents)
        return replace(arguments, enlarged=queries)

    def run(self, arguments: Arguments, listener: Listener | None = None) -> list[Any]:
        """The outputs, x first. A fault is raised as a StatementFinding."""
        outputs = self._outputs(arguments, listener, consumers_first=False)
        if "fork" in self.statement.words:
            others = self._outputs(arguments, None, consumers_first=True)
            for name, ours, theirs in zip(arguments.outputs, outputs, others, strict=True):
                if (differs := ours.view(f"u{ours.itemsize}") != theirs.view(f"u{ours.itemsize}")).any():
                    raise self._race_of_tasks(arguments, name, np.argwhere(differs)[0])
        return outputs

    @property
    def has_guessed(self) -> bool:
        """Whether a load from shared memory could have had either of two types, so that wrong values may be ours."""
        return self._survey.has_guessed

    def last_store(self, arguments: Arguments, name: str, at: Sequence[int]) -> tuple[int, str]:
        """Its line and its loop indices, from another run. `at` counts from the corner of the output."""
        stores: list[Stored] = []
        address = self._address(arguments, name, at)

        def listen(stored: Stored) -> None:
            if stored.memory.name == name and address in stored.addresses:
                stores[:] = [stored]

        self._finished(replace(self._machine(), listener=listen), arguments)
        return _last_to(address, stores)

    def _address(self, arguments: Arguments, name: str, at: Sequence[int]) -> int:
        buffer = self._output(arguments, name)
        assert buffer.host
        addresses = buffer.view(np.arange(buffer.host.total // buffer.type.bytes), buffer.host)
        return int(_wanted(addresses, buffer, arguments.outputs[name])[tuple(at)])

    def _machine(self) -> Machine:
        return Machine(self.statement, self._survey, time.monotonic() + self.seconds)

    def _outputs(self, arguments: Arguments, listener: Listener | None, consumers_first: bool) -> list[Any]:
        poisoned: dict[str, list[Stored]] = {name: [] for name in arguments.outputs}

        def listen(stored: Stored) -> None:
            if stored.memory.name in poisoned and not stored.is_clean.all():
                poisoned[stored.memory.name].append(stored)
            if listener:
                listener(stored)

        machine = replace(self._machine(), listener=listen, consumers_first=consumers_first)
        outputs = []
        for name, buffer in self._finished(machine, arguments).items():
            assert buffer.host
            plane, wanted = buffer.host.plane(buffer.stored_type), arguments.outputs[name]
            data, state = (
                _wanted(buffer.view(each, buffer.host), buffer, wanted) for each in (plane.data, plane.state)
            )
            if (state != CLEAN).any():
                at = np.argwhere(state.T != CLEAN)[0][::-1]
                _, place = _last_to(self._address(arguments, name, at), poisoned[name])
                raise self._poisoned(machine, _point(arguments, name, at), place, int(state[tuple(at)]))
            outputs.append(np.array(data, wanted.data.dtype))
        return outputs

    def _finished(self, machine: Machine, arguments: Arguments) -> dict[str, Buffer]:
        while True:
            outputs = {name: self._output(arguments, name) for name in arguments.outputs}
            serial_loops = len(self._survey.serial)
            try:
                self._execute(machine, arguments, outputs)
            except (Retry, Restart):
                machine.late_stores = LateStores()
                continue
            if not machine.late_stores.has_news:
                return outputs
            # A loop that has been found to be serial changes how the next run numbers its spans.
            is_repeatable = len(self._survey.serial) == serial_loops
            machine.late_stores = LateStores(machine.late_stores if is_repeatable else None)

    def _output(self, arguments: Arguments, name: str) -> Buffer:
        if arguments.supplied:
            return _filled(name, arguments.outputs[name])
        buffer = replace(arguments.enlarged[name]) if arguments.enlarged else _described(name, arguments.outputs[name])
        return _with_host(buffer)

    def _execute(self, machine: Machine, arguments: Arguments, outputs: Mapping[str, Buffer]) -> None:
        scope = Scope(machine, {}, Rows())
        scope.bind("__user_context", Value(None, None))
        for name, (value, type_) in arguments.params.items():
            scope.bind(name, Value(type_.dtype.type(value), type_))
        for buffer in [*(_input(*each) for each in arguments.inputs.items()), *outputs.values()]:
            _bind(scope, buffer)
        try:
            with deep_recursion(), np.errstate(all="ignore"):
                for has_moved in run_block(self.statement.body, scope):
                    if not has_moved and machine.waiting:
                        raise machine.waiting
                for buffer in outputs.values():
                    runtime.copy_to_host(scope, buffer)
        except (CannotRun, MemoryError, *_NONSENSE) as error:
            reason = error if isinstance(error, CannotRun) else f"{type(error).__name__} ({error})"
            raise UnsupportedError(f"Halide's statement cannot be run here: {reason}.\n{machine.quote()}") from error

    def _poisoned(self, machine: Machine, point: str, place: str, state: int) -> StatementFinding:
        if state == UNWRITTEN:
            produce = f"produce {re.split(r'[.(]', point)[0]} "
            line = next((number for number, text in enumerate(self.statement.lines) if produce in text), 0)
            return StatementFinding("poison", f"Nothing is stored to {point}, or nothing is copied back.", line)
        cause = machine.causes[state - FIRST_CAUSE]
        heading = f"{'Poison' if cause.kind == 'poison' else 'A race'} reaches {point}"
        heading += f", which is stored {place}." if place else "."
        return StatementFinding(cause.kind, f"{heading}\n{cause.message}", cause.line)

    def _race_of_tasks(self, arguments: Arguments, name: str, at: Sequence[int]) -> StatementFinding:
        line, place = self.last_store(arguments, name, at)
        said = f"{_point(arguments, name, at)}, which is stored {place}, depends on which task of a fork runs ahead."
        return replace(self._machine(), line=line).finding("race", said)


def _last_to(address: int, stores: Sequence[Stored]) -> tuple[int, str]:
    """The line and the loop indices, if any of the stores is to that address."""
    for stored in reversed(stores):
        if (lanes := np.flatnonzero(stored.addresses == address)).size:
            return stored.line, stored.place(int(lanes[-1]))
    return 0, ""


def _point(arguments: Arguments, name: str, at: Sequence[int]) -> str:
    return show_point(name, [low + each for low, each in zip(arguments.outputs[name].mins, at, strict=True)])


def _described(name: str, array: Array) -> Buffer:
    data, type_ = array.data, type_of_dtype(array.data.dtype)
    assert type_
    return Buffer(name, type_, list(array.mins), list(data.shape), [each // data.itemsize for each in data.strides])


def _with_host(buffer: Buffer) -> Buffer:
    host = buffer.host = buffer.allocated()
    gaps = np.ones(host.total // buffer.type.bytes, bool)
    buffer.view(gaps, host)[...] = False
    host.gaps = gaps if gaps[: host.sizes.data // buffer.type.bytes].any() else None
    return buffer


def _filled(name: str, array: Array) -> Buffer:
    buffer = _with_host(_described(name, array))
    assert buffer.host
    plane = buffer.host.plane(buffer.stored_type)
    buffer.view(plane.data, buffer.host)[...] = array.data
    buffer.view(plane.state, buffer.host)[...] = CLEAN
    buffer.is_host_dirty = True
    return buffer


def _input(name: str, array: Array) -> Buffer:
    buffer = _filled(name, array)
    assert buffer.host
    buffer.host.is_input = True
    return buffer


def _wanted(data: Any, buffer: Buffer, wanted: Array) -> Any:
    sides = zip(wanted.mins, buffer.mins, wanted.data.shape, strict=True)
    return data[(*[slice(low - first, low - first + extent) for low, first, extent in sides], ...)]


def _apart(strides: Sequence[int], extents: Sequence[int]) -> list[int]:
    """Halide proposes strides for the free dimensions without minding those that are constrained."""
    result, reach = list(strides), 1
    for d in sorted(range(len(strides)), key=lambda d: abs(strides[d])):
        result[d] = strides[d] if abs(strides[d]) >= reach else reach
        reach = abs(result[d]) * extents[d]
    return result


def _bind(scope: Scope, buffer: Buffer) -> None:
    """With every name that a statement has for it before its arguments are unpacked."""
    name, sides = buffer.name, {"min": buffer.mins, "extent": buffer.extents, "stride": buffer.strides}
    scope.bind(name, Value(buffer.host, None))
    scope.bind(f"{name}.buffer", Value(buffer, None))
    scope.bind(f"{name}.type", Value(np.uint32(runtime.type_code(buffer.type)), U32))
    scope.bind(f"{name}.dimensions", integer(len(buffer.extents)))
    scope.bind(f"{name}.device_dirty", Value(np.False_, BOOL))
    for side, d in itertools.product(sides, range(len(buffer.extents))):
        scope.bind(f"{name}.{side}.{d}", integer(sides[side][d]))
    if buffer.host:
        dimensions = [(integer(a), integer(b), integer(c)) for a, b, c in zip(*sides.values(), strict=True)]
        scope.bind(f"{name}(grid)", Value(Grid(buffer.host, dimensions), None))
