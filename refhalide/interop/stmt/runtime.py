"""The functions of Halide's runtime that a statement calls: buffers, device copies, semaphores and errors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from refhalide.interop.stmt.memory import Allocation, Buffer
from refhalide.interop.stmt.scope import Scope
from refhalide.interop.stmt.syntax import Call
from refhalide.interop.stmt.values import Value
from refhalide.ir.types import ALL_TYPES, U8, Kind, ScalarType
from refhalide.support.errors import HalideError

_CODES = {Kind.INT: 0, Kind.UINT: 1, Kind.FLOAT: 2, Kind.BFLOAT: 4}
_TYPES = {(_CODES[each.kind], each.bits): each for each in ALL_TYPES}


@dataclass(eq=False)
class Cell:
    """Room on the stack, for a semaphore or for a buffer."""

    count: int = 0


def type_code(type_: ScalarType) -> int:
    """As `halide_type_t` packs it, with one lane."""
    return _CODES[type_.kind] | type_.bits << 8 | 1 << 16


def refusal(name: str, args: Sequence[Any]) -> HalideError:
    """For a failed assertion, whose message is a call of that name."""
    check = name.removeprefix("halide_error_")
    if check == "access_out_of_bounds":
        subject, dimension, low, high, first, last = args
        asked = f"at {low if low < first else high} in dimension {dimension}"
        return HalideError(f"Halide refuses it: {subject} is needed {asked}, and has only [{first}, {last}].")
    return HalideError(f"Halide refuses it: its check {check} fails, with {', '.join(map(str, args))}.")


def _initialised(scope: Scope, place: Any, _: Any, host: Any, *rest: Any) -> Buffer:
    _, _, code, bits, rank, shape, _ = rest
    buffer = place if isinstance(place, Buffer) else Buffer("", _TYPES.get((code, bits), U8), (), (), (), host)
    buffer.mins, buffer.extents, buffer.strides = ([int(shape[4 * d + at]) for d in range(rank)] for at in range(3))
    return buffer


def _allocated(scope: Scope, buffer: Buffer) -> Allocation:
    return buffer.allocated(len(scope.levels))


def _device_malloc(scope: Scope, buffer: Buffer, *_: Any) -> int:
    if buffer.device is None:
        buffer.device = _allocated(scope, buffer)
        if buffer.host:
            buffer.device.gaps, buffer.device.is_input = buffer.host.gaps, buffer.host.is_input
    return 0


def _device_and_host_malloc(scope: Scope, buffer: Buffer, *_: Any) -> int:
    buffer.host = _allocated(scope, buffer)
    return _device_malloc(scope, buffer)


def _device_free(scope: Scope, buffer: Buffer) -> int:
    buffer.device, buffer.is_device_dirty = None, False
    return 0


def _copy_to_device(scope: Scope, buffer: Buffer, *_: Any) -> int:
    _device_malloc(scope, buffer)
    _check_one_is_clean(scope, buffer)
    if buffer.is_host_dirty and buffer.device and buffer.host:
        buffer.device.copy_from(buffer.host)
    buffer.is_host_dirty = False
    return 0


def copy_to_host(scope: Scope, buffer: Buffer) -> int:
    _check_one_is_clean(scope, buffer)
    if buffer.is_device_dirty and buffer.device and buffer.host:
        buffer.host.copy_from(buffer.device)
    buffer.is_device_dirty = False
    return 0


def _check_one_is_clean(scope: Scope, buffer: Buffer) -> None:
    if buffer.is_host_dirty and buffer.is_device_dirty:
        raise scope.machine.finding("race", f"Both the host and the device have changed {buffer.name} since its copy.")


def _cache_lookup(scope: Scope, *args: Any) -> int:
    """A cache may always miss. The runtime then gives the memory to compute into."""
    for buffer in args[-1]:
        buffer.host = _allocated(scope, buffer)
    return 1


def _setter(name: str) -> Callable[..., int]:
    def assign(scope: Scope, subject: Any, value: Any) -> int:
        setattr(subject, name, value.item())
        return 0

    return assign


def _release(scope: Scope, semaphore: Cell, count: Any) -> int:
    semaphore.count += int(count)
    return 0


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "alloca": lambda scope, size: Cell(),
    "size_of_halide_buffer_t": lambda scope: 0,
    "make_struct": lambda scope, *fields: fields,
    "stringify": lambda scope, *pieces: "".join(map(str, pieces)),
    "_halide_buffer_init": _initialised,
    "_halide_buffer_get_shape": lambda scope, buffer: buffer,
    "_halide_buffer_get_host": lambda scope, buffer: buffer.host,
    "_halide_buffer_get_device": lambda scope, buffer: buffer.device is not None,
    "_halide_buffer_get_device_interface": lambda scope, buffer: buffer.device,
    "_halide_buffer_get_type": lambda scope, buffer: type_code(buffer.type),
    "_halide_buffer_get_dimensions": lambda scope, buffer: len(buffer.extents),
    "_halide_buffer_get_min": lambda scope, buffer, d: buffer.mins[d],
    "_halide_buffer_get_max": lambda scope, buffer, d: buffer.mins[d] + buffer.extents[d] - 1,
    "_halide_buffer_get_extent": lambda scope, buffer, d: buffer.extents[d],
    "_halide_buffer_get_stride": lambda scope, buffer, d: buffer.strides[d],
    "_halide_buffer_get_host_dirty": lambda scope, buffer: buffer.is_host_dirty,
    "_halide_buffer_get_device_dirty": lambda scope, buffer: buffer.is_device_dirty,
    "_halide_buffer_set_host_dirty": _setter("is_host_dirty"),
    "_halide_buffer_set_device_dirty": _setter("is_device_dirty"),
    "_halide_buffer_is_bounds_query": lambda scope, buffer: buffer.host is None and buffer.device is None,
    "halide_device_malloc": _device_malloc,
    "halide_device_and_host_malloc": _device_and_host_malloc,
    "halide_device_free": _device_free,
    "halide_device_and_host_free": _device_free,
    "halide_copy_to_device": _copy_to_device,
    "halide_copy_to_host": copy_to_host,
    "halide_memoization_cache_lookup": _cache_lookup,
    "halide_make_semaphore": lambda scope, count: Cell(int(count)),
    "halide_semaphore_init": _setter("count"),
    "halide_semaphore_release": _release,
}
# They change no value, so their arguments are not even evaluated.
_IDLE = (
    "add_image_checks_marker",
    "declare_box_touched",
    "halide_memoization_cache_store",
    "halide_mutex_array",
    "halide_print",
    "halide_trace",
    "prefetch",
    "register_destructor",
    "skip_stages_marker",
    "sliding_window_marker",
)


def is_idle(name: str) -> bool:
    return name.startswith(_IDLE) or (name.startswith("halide_") and name.endswith("_device_interface"))


def is_known(name: str) -> bool:
    return name in _FUNCTIONS


def call(node: Call, args: Sequence[Value], scope: Scope) -> Value:
    """For a single row, or for arguments that are the same in all."""
    given = [each.data.flat[0] if type(each.data) is np.ndarray else each.data for each in args]
    return returned(node, _FUNCTIONS[node.name](scope, *given))


def returned(node: Call, result: Any) -> Value:
    return Value(node.type.dtype.type(result) if node.type else result, node.type)
