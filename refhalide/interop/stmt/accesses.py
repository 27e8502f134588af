"""Loads and stores, with the sanitizer's checks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from refhalide.execute.sanitizer.findings import Kind
from refhalide.interop.stmt.dependence import Level, Restart, Retry
from refhalide.interop.stmt.memory import CLEAN, UNWRITTEN, Allocation, Buffer, Grid, Plane
from refhalide.interop.stmt.scope import Machine, Scope, Stored
from refhalide.interop.stmt.syntax import Alignment
from refhalide.interop.stmt.values import UNDEF, CannotRun, Value, poison_where, worst
from refhalide.ir.types import BOOL, I32, I64, U8, ScalarType
from refhalide.support.errors import show_point

# HalideRuntime.h lets code read this many bytes either side of an allocation, whose size is a multiple of the next.
_READABLE_AROUND, _LEAST_ALIGNMENT = 8, 32
_GARBAGE = np.full(8, 0x5A, np.uint8)
# Any large odd numbers would do. Two points get one key only by a chance of 2**-64.
_HASH = np.random.default_rng(0).integers(1 << 62, size=65) * 2 + 1


@dataclass
class Access:
    """Only the `active` lanes are accessed, or all if that is None. A Grid gives `coordinates`, and the lanes that
    are `astray` from its bounds.
    """

    scope: Scope
    memory: Allocation
    index: Value
    active: Any
    coordinates: Sequence[Value] = ()
    astray: Any = None

    @cached_property
    def shape(self) -> tuple[int, int]:
        return self.index.lanes, self.scope.rows.size

    def flat(self, data: Any) -> Any:
        """An entry for each active lane."""
        spread = np.broadcast_to(data, self.shape)
        return spread.ravel() if self.active is None else spread[np.broadcast_to(self.active, self.shape)]

    def where(self, position: int) -> tuple[str, str]:
        """The element and the loop indices of one active lane."""
        place = self.scope.place(int(self.flat(np.arange(self.shape[1]))[position]))
        if self.coordinates:
            return show_point(self.memory.name, [self.flat(each.data)[position] for each in self.coordinates]), place
        return f"{self.memory.name}[{self.flat(self.index.data)[position]}]", place

    def refuse(self, mask: Any, kind: Kind, verb: str, reason: Callable[[int], str]) -> None:
        """Raises a finding at the first active lane of the mask, if there is one."""
        if mask is not None and (wrong := self.flat(mask)).any():
            position = int(wrong.argmax())
            element, place = self.where(position)
            raise self.scope.machine.finding(kind, f"It {verb} {element}, {reason(position)}, {place}.")

    def locate(self, type_: ScalarType) -> tuple[Any, Any]:
        addresses, outside = self.memory.locate(self.index.data, type_, self.scope.rows)
        return addresses, outside if self.astray is None else self.astray

    def size(self, type_: ScalarType) -> Any:
        return self.scope.rows.view(self.memory.sizes, self.memory.rows).data // self.memory.width(type_)

    def check(self, outside: Any, type_: ScalarType, verb: str) -> None:
        def bounds(position: int) -> str:
            if self.coordinates:
                return "outside its bounds"
            return f"outside its {self.flat(self.size(type_))[position]:,} elements"

        if self.memory.is_freed:
            self.refuse(np.True_, "use after free", verb, lambda _: "after it was freed")
        self.refuse(outside, "out-of-bounds", verb, bounds)

    def levels(self) -> list[Level]:
        """Those in whose loop something stores to this memory, which outlives an iteration."""
        levels = [each for each in self.scope.levels[self.memory.depth :] if self.memory.name in each.contents.stored]
        return [each for each in levels if not (each.is_concurrent and self.scope.is_atomic)]

    def numbers(self, level: Level) -> Any:
        return self.flat(self.scope.rows.view(*level.numbers).data)


def flat_access(scope: Scope, name: str, index: Value, active: Any, alignment: Alignment | None) -> Access:
    access = Access(scope, _memory_called(scope, name), index, active)
    if alignment and alignment[0] > 1:
        modulus, remainder = alignment
        is_false = np.zeros(access.shape, bool)
        is_false[0] = (np.broadcast_to(index.data, access.shape)[0].astype(np.int64) - remainder) % modulus != 0
        claim = f"which it claims to be {remainder} modulo {modulus}"
        access.refuse(is_false if is_false.any() else None, "alignment", "accessed", lambda _: claim)
    return access


def _memory_called(scope: Scope, name: str) -> Allocation:
    """Once Halide has put in its copies, a kernel sees the device's memory and not the host's."""
    memory = scope[name].data if name in scope.names else None
    described = scope.names.get(f"{name}.buffer")
    buffer = described[0].data if described else None
    is_local = isinstance(memory, Allocation) and memory.is_on_device
    if scope.is_on_device and isinstance(buffer, Buffer) and not is_local and _has_copies(scope):
        if buffer.device is None:
            raise scope.machine.finding("use after free", f"A kernel accessed {name}, which has no device memory.")
        return buffer.device
    if not isinstance(memory, Allocation):
        raise CannotRun(f"{name} is no allocation")
    return memory


def _has_copies(scope: Scope) -> bool:
    return not scope.machine.statement.words.isdisjoint(("halide_copy_to_device", "halide_device_malloc"))


def grid_access(scope: Scope, grid: Grid, coordinates: Sequence[Value], active: Any) -> Access:
    poison, memory = worst(each.poison for each in coordinates), grid.memory
    if grid.dimensions is None:
        index = _slots(scope, grid, coordinates)
        return Access(scope, memory, Value(index, I64, poison=poison), active, coordinates)
    index, astray = np.int64(0), np.False_
    # A ring buffer adds a dimension, and a read that Halide forgets to give it takes the first.
    for coordinate, dimension in zip(coordinates, grid.dimensions, strict=False):
        low, extent, stride = (scope.rows.view(each, memory.rows).data for each in dimension)
        offset = coordinate.data - np.int64(0) - low
        index, astray = index + offset * stride, astray | (offset < 0) | (offset >= extent)
    return Access(
        scope, memory, Value(index, I64, poison=poison), active, coordinates, astray if astray.any() else None
    )


def _slots(scope: Scope, grid: Grid, coordinates: Sequence[Value]) -> Any:
    """Each row's own piece of the memory would be mostly empty, so all the rows share the first."""
    owner = scope.rows.view(*scope.names[f"{grid.memory.name}(rows)"]).data
    keys = sum((each.data * factor for each, factor in zip(coordinates, _HASH[1:], strict=False)), owner * _HASH[0])
    slots = [grid.slots.setdefault(key, len(grid.slots)) for key in np.broadcast_to(keys, scope.rows.size).tolist()]
    if len(grid.slots) > grid.memory.total:
        scope.machine.survey.most_slots = 4 * len(grid.slots)
        raise Restart
    return np.array(slots)


def load(access: Access) -> Value:
    memory, machine, lanes = access.memory, access.scope.machine, access.index.lanes

    def unwritten() -> Any:
        return machine.poison(
            "poison", memory.name, lambda: f"It is a read of {memory.name} where nothing was written."
        )

    plane = _likeliest_plane(access)
    if plane is None:
        return Value(np.int32(0), I32, lanes, unwritten(), is_untyped=True)
    addresses, outside = access.locate(plane.type)
    access.check(_beyond_padding(access, outside, plane.type), plane.type, "loaded")
    data, state = plane.data[addresses], plane.state[addresses]
    poisons = [access.index.poison]
    if outside is not None:
        state = np.where(outside, np.uint16(UNWRITTEN), state)
    if (state != CLEAN).any():
        is_unwritten = state == UNWRITTEN
        data = np.where(is_unwritten, _garbage(plane.type), data)[()]
        poisons.append(np.where(is_unwritten, unwritten(), state * (state != CLEAN))[()])
    for level in access.levels():
        poisons.append(_racing_reads(access, level, plane, addresses, outside))
    return Value(data, plane.type, lanes, worst(poisons))


def _garbage(type_: ScalarType) -> Any:
    """Not zero, so that an index which is made from it goes astray if it can."""
    return np.True_ if type_ is BOOL else _GARBAGE.view(type_.dtype)[0]


def _likeliest_plane(access: Access) -> Plane | None:
    """A load does not print its type. Where an allocation has several, it is the one in which those elements exist.

    If they exist in two, the one that was stored last is a guess.
    """
    planes = list(access.memory.planes.values())
    if len(planes) == 1 and not access.memory.name.startswith("allocgroup"):
        return planes[0]
    written = {}
    for plane in planes:
        addresses, outside = access.locate(plane.type)
        is_written = plane.state[addresses] != UNWRITTEN
        written[plane] = np.count_nonzero(access.flat(is_written if outside is None else is_written & ~outside))
    most = max(written.values(), default=0)
    if not most:
        return None
    likeliest = [plane for plane, count in written.items() if count == most]
    access.scope.machine.survey.has_guessed |= len(likeliest) > 1
    return likeliest[-1]


def _beyond_padding(access: Access, outside: Any, type_: ScalarType) -> Any:
    if outside is None or not access.memory.is_padded:
        return outside
    start, size = access.index.data * np.int64(type_.bytes), access.size(type_) * type_.bytes
    end = np.maximum(-(-size // _LEAST_ALIGNMENT) * _LEAST_ALIGNMENT, size + _READABLE_AROUND)
    return outside & ((start < -_READABLE_AROUND) | (start + type_.bytes > end) | (size == 0))


def _racing_reads(access: Access, level: Level, plane: Plane, addresses: Any, outside: Any) -> Any:
    """A read that races is poison, since a dense load may take in lanes that are then dropped."""
    if outside is not None:
        access = Access(access.scope, access.memory, access.index, _both(access.active, ~outside), access.coordinates)
    addresses, numbers = access.flat(addresses), access.numbers(level)
    stored_before = level.read(plane, addresses, numbers)
    stored_after = access.scope.machine.late_stores.overtaken(level.span, access.memory.name, addresses, numbers)
    foreign = worst([stored_before, stored_after])
    if foreign is None:
        return None
    code = _race(access, level, foreign, "loaded", "stored")
    mask = np.zeros(access.shape, bool)
    mask.reshape(-1)[access.flat(np.arange(mask.size).reshape(mask.shape))] = foreign
    return poison_where(mask if access.index.lanes > 1 else mask[0], code)


def _race(access: Access, level: Level, lanes: Any, ours: str, theirs: str) -> Any:
    """The code of its poison."""
    machine = access.scope.machine
    _insist_on_concurrency(machine, level)
    lacks_barrier = level.loop.kind == "gpu_thread" and "loaded" in (ours, theirs)

    def word() -> str:
        element, place = access.where(int(lanes.argmax()))
        other = f"another iteration of the {level.loop.kind} loop {level.loop.name}"
        return f"It {ours} {element}, which {other} {theirs}{' with no barrier between' * lacks_barrier}, {place}."

    return machine.poison("missing barrier" if lacks_barrier else "race", f"{access.memory.name} {theirs}", word)


def _insist_on_concurrency(machine: Machine, level: Level) -> None:
    """Iterations have met. If the loop is serial, that is no race, and it must run in order."""
    if not level.is_concurrent:
        machine.survey.serial.add(level.loop)
        raise Retry


def _both(mask: Any, other: Any) -> Any:
    return other if mask is None else mask if other is None else mask & other


def store(access: Access, value: Value) -> None:
    scope, memory = access.scope, access.memory
    if access.index.poison is not None:
        scope.machine.forbid_races(access.index.poison)
    poison = worst([value.poison, access.index.poison, scope.control])
    access.active = _both(_both(access.active, scope.wave), None if poison is None else poison != UNDEF)
    if value.is_untyped and len(memory.planes) == 1:
        value = value.typed(next(iter(memory.planes)))
    if value.type is None or value.is_untyped:
        # A pointer is only ever part of a cache's key, and memory that was never written stays so.
        return
    if value.type is BOOL and U8 in memory.planes:
        value = Value(value.data.astype(np.uint8), U8)
    assert value.type
    addresses, outside = access.locate(value.type)
    access.check(outside, value.type, "stored to")
    if memory.is_input:
        access.refuse(np.True_, "out-of-bounds", "stored to", lambda _: "which is an input")
    if memory.gaps is not None:
        access.refuse(memory.gaps[addresses], "out-of-bounds", "stored to", lambda _: "which lies between its rows")
    if scope.saved is not None and memory.depth == 0 and memory not in scope.saved:
        scope.saved[memory] = {type_: plane.copy() for type_, plane in memory.planes.items()}
    state = np.uint16(CLEAN) if poison is None else np.maximum(poison, CLEAN)
    _write(access, memory.plane(value.type), access.flat(addresses), access.flat(value.data), access.flat(state))


def _write(access: Access, plane: Plane, addresses: Any, data: Any, state: Any) -> None:
    machine, memory = access.scope.machine, access.memory
    met = [(each, each.write(plane, addresses, access.numbers(each))) for each in access.levels()]
    meetings = [(level, each) for level, each in met if each]
    changes = _differs(plane, addresses, data, state) if meetings else None
    plane.data[addresses], plane.state[addresses] = data, state
    if len(memory.planes) > 1:
        memory.overwrite_others(plane, addresses)
    is_lost = _differs(plane, addresses, data, state) if meetings else None
    for level, meeting in meetings:
        if (overtakes := meeting.read & changes).any():
            _insist_on_concurrency(machine, level)
            if (late := overtakes & (state == CLEAN)).any():
                machine.late_stores.note(level.span, memory.name, addresses[late], access.numbers(level)[late])
        if (clashes := (meeting.before & changes) | (meeting.now & is_lost)).any():
            plane.state[addresses[clashes]] = _race(access, level, clashes, "stored to", "gave another value")
    if machine.listener:
        machine.listener(Stored(memory, addresses, data, state == CLEAN, machine.line, lambda at: access.where(at)[1]))


def _differs(plane: Plane, addresses: Any, data: Any, state: Any) -> Any:
    """All poison is alike."""
    bits = f"u{data.itemsize}"
    is_clean = state == CLEAN
    is_other = plane.data[addresses].view(bits) != np.ascontiguousarray(data).view(bits)
    return (is_clean != (plane.state[addresses] == CLEAN)) | (is_clean & is_other)
