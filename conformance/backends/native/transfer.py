"""The job that the program reads on standard input, and the reply that it writes. Words are 32 bits, little-endian.

Job: 1 to describe the pipeline. Or 0, whether allocations are padded, the number of arguments, and each argument: its
name, its role, its type, its number of dimensions, (min, extent, stride, 0) for each, its alignment, and its data.
Data is the offset of the first element, the size of the memory, and the memory. Text is its length and its bytes.

Reply: a mark, the outcome, whether an instruction faulted, how far that lies from the entry, and a message. After a
complete run follow each argument's dimensions and data. After a description, whose message is the target, follow the
number of arguments and each one's name, role, type, number of dimensions, and 8 bytes of its default value.
"""

import enum
import io
import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from conformance.errors import BackendFault, FailureKind
from conformance.support.layouts import span
from refhalide.ir.program import Array
from refhalide.ir.types import Kind, ScalarType
from refhalide.support.errors import UnsupportedError

# Those from OVERRUN on have the names of their FailureKinds.
Outcome = enum.IntEnum(
    "Outcome",
    "DONE REFUSED UNAVAILABLE OUT_OF_BOUNDS NEEDS_PADDING NEEDS_ALIGNMENT LACKING_FUNCTION ILLEGAL_INSTRUCTION "
    "OVERRUN WILD_ACCESS ALIGNMENT BAD_FREE DIVISION_BY_ZERO DEADLOCK ABORT",
    start=0,
)
# A buffer that is ABSENT is passed as a null pointer.
Role = enum.IntEnum("Role", "PARAM INPUT OUTPUT ABSENT", start=0)

DESCRIBE = struct.pack("<i", 1)
_PADDED_ROW_BYTES = 128
_MOST_DIMENSIONS = 16
_MARK = b"RHVX"
_TYPE_CODES = {Kind.INT: 0, Kind.UINT: 1, Kind.FLOAT: 2, Kind.BFLOAT: 4}


@dataclass(frozen=True)
class Argument:
    """With `has_padded_rows`, it is sent with its rows aligned and a vector of padding after each.

    One that `asks_for_bounds` is sent with no memory. `alignment` is in bytes.
    """

    name: str
    role: Role
    type: ScalarType
    array: Array
    alignment: int = 1
    has_padded_rows: bool = False
    asks_for_bounds: bool = False


class Dimension(NamedTuple):
    min: int
    extent: int
    stride: int


@dataclass(frozen=True)
class Declared:
    """An argument as the code's metadata has it. `type` is its code and its bits."""

    name: str
    role: Role
    type: tuple[int, int]
    dimensions: int
    default: bytes

    def fits(self, given: Argument) -> bool:
        has_its_type = self.type == (_TYPE_CODES[given.type.kind], given.type.bits)
        return has_its_type and (self.role, self.dimensions) == (given.role, given.array.data.ndim)

    def __str__(self) -> str:
        kind = next((kind.value for kind, code in _TYPE_CODES.items() if code == self.type[0]), "handle")
        name = "bool" if self.type[1] == 1 else f"{kind}{self.type[1]}"
        return name if self.role is Role.PARAM else f"{name} in {self.dimensions} dimensions"


def _words(*numbers: int) -> bytes:
    return struct.pack(f"<{len(numbers)}i", *numbers)


def canaries(name: str, size: int) -> NDArray[np.uint8]:
    """Different for each buffer, or code that runs past an input and an output together would copy one over the other.

    They avoid 0 and 255, which stray stores often hold.
    """
    return np.random.default_rng(zlib.crc32(name.encode())).integers(1, 255, size, np.uint8)


def job_bytes(arguments: Sequence[Argument], pads_allocations: bool) -> bytes:
    return b"".join([_words(0, pads_allocations, len(arguments)), *map(_argument_bytes, arguments)])


def _argument_bytes(argument: Argument) -> bytes:
    data, name = argument.array.data, argument.name.encode()
    if data.ndim > _MOST_DIMENSIONS:
        raise UnsupportedError(f"{argument.name} has more than the harness's limit of {_MOST_DIMENSIONS} dimensions.")
    strides = data.strides
    offset, size = span(data)
    if argument.has_padded_rows and data.ndim:
        row = (-(-data.shape[0] * data.itemsize // _PADDED_ROW_BYTES) + 1) * _PADDED_ROW_BYTES
        *outer, size = (row * np.cumprod([1, *data.shape[1:]])).tolist()
        strides = data.itemsize, *outer
        offset = 0
    if size >= 2**30:
        raise UnsupportedError(f"{argument.name} takes {size:,} bytes, and the harness's limit is 1 GiB.")
    memory = canaries(argument.name, 0 if argument.asks_for_bounds else size)
    if memory.size:
        np.ndarray(data.shape, data.dtype, memory, offset, strides)[...] = data
    shape = zip(argument.array.mins, data.shape, strides, strict=True)
    parts = [
        _words(len(name)),
        name,
        _words(argument.role),
        struct.pack("<BBH", _TYPE_CODES[argument.type.kind], argument.type.bits, 1),
        _words(data.ndim),
        *(_words(low, extent, stride // data.itemsize, 0) for low, extent, stride in shape),
        _words(max(argument.alignment, data.itemsize), offset, memory.size),
        memory.tobytes(),
    ]
    return b"".join(parts)


class Reply:
    """`outcome` is None if the program never answered. `distance` is None unless an instruction faulted."""

    def __init__(self, written: bytes) -> None:
        self._stream = io.BytesIO(written.partition(_MARK)[2])
        self.outcome: Outcome | None = None
        self.distance: int | None = None
        self.message = ""
        if _MARK in written:
            outcome, has_faulted, distance = self._numbers(3)
            self.outcome = Outcome(outcome)
            self.distance = distance if has_faulted else None
            self.message = self._text().strip()

    def _take(self, count: int) -> bytes:
        if count < 0 or len(taken := self._stream.read(count)) < count:
            raise BackendFault(FailureKind.BAD_RETURN, "The program's reply is cut short.")
        return taken

    def _numbers(self, count: int) -> tuple[int, ...]:
        return struct.unpack(f"<{count}i", self._take(4 * count))

    def _text(self) -> str:
        return self._take(*self._numbers(1)).decode(errors="replace")

    def declared(self) -> list[Declared]:
        """What follows a description."""
        found = []
        for _ in range(*self._numbers(1)):
            name = self._text()
            role, code, bits, _, dimensions, default = struct.unpack("<iBBHi8s", self._take(20))
            found.append(Declared(name, Role(role), (code, bits), dimensions, default))
        return found

    def _next(self, sent: Argument) -> tuple[list[Dimension], int, NDArray[np.uint8]]:
        dims = [Dimension(*self._numbers(4)[:3]) for _ in range(sent.array.data.ndim)]
        offset, size = self._numbers(2)
        return dims, offset, np.frombuffer(self._take(size), np.uint8).copy()

    def bounds(self, sent: Argument) -> list[Dimension]:
        """What the code asks of the next argument."""
        return self._next(sent)[0]

    def array(self, sent: Argument) -> Array:
        """The next argument as the code left it. Raises BackendFault if it wrote where it must not."""
        like = sent.array.data
        dims, offset, memory = self._next(sent)
        shape, strides = [each.extent for each in dims], [each.stride * like.itemsize for each in dims]
        view = np.ndarray(shape, like.dtype, memory, offset, strides)
        array = Array(view.copy(), tuple(each.min for each in dims))
        if sent.role is not Role.OUTPUT and array.data.tobytes() != like.tobytes():
            raise BackendFault(FailureKind.WRITE_TO_INPUT, f"The code wrote to its input {sent.name}.")
        intact = canaries(sent.name, memory.size)
        np.ndarray(shape, like.dtype, intact, offset, strides)[...] = view
        if (touched := np.flatnonzero(memory != intact)).size:
            row, column = divmod(int(touched[0]) - offset, strides[1] if like.ndim > 1 else memory.size)
            place = f"byte {column} of row {row}, which has {shape[0] * like.itemsize}"
            raise BackendFault(
                FailureKind.OVERRUN,
                f"The code wrote past a row of {sent.name}, to {touched.size:,} bytes. The first is {place}.",
            )
        return array
