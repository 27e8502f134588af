"""The job that the program reads on standard input, and the reply that it writes. Words are 32 bits, little-endian.

Job: whether allocations are padded, how outputs may grow, the number of arguments, and each argument. An argument is
the length of its name, the name, its role, its type, its number of dimensions, and its data. Data is (min, extent,
stride, 0) for each dimension, the offset of the first element, the size of the memory, and the memory.

Reply: a mark, the outcome, the length of a message, the message, and after a complete run each argument's data.
"""

import enum
import io
import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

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
    "DONE REFUSED UNAVAILABLE OUT_OF_BOUNDS NEEDS_PADDING OVERRUN WILD_ACCESS BAD_FREE DIVISION_BY_ZERO ABORT",
    start=0,
)
Role = enum.IntEnum("Role", "PARAM INPUT OUTPUT", start=0)
Growth = enum.IntEnum("Growth", "NEVER IF_SHIFTED ALWAYS", start=0)

VECTOR_BYTES = 128
_MOST_DIMENSIONS = 16
_MARK = b"RHVX"
_TYPE_CODES = {Kind.INT: 0, Kind.UINT: 1, Kind.FLOAT: 2}


@dataclass(frozen=True)
class Argument:
    """With `has_padded_rows`, it is sent with its rows aligned and a vector of padding after each."""

    name: str
    role: Role
    type: ScalarType
    array: Array
    has_padded_rows: bool = False


def _words(*numbers: int) -> bytes:
    return struct.pack(f"<{len(numbers)}i", *numbers)


def canaries(name: str, size: int) -> NDArray[np.uint8]:
    """Different for each buffer, or code that runs past an input and an output together would copy one over the other.

    They avoid 0 and 255, which stray stores often hold.
    """
    return np.random.default_rng(zlib.crc32(name.encode())).integers(1, 255, size, np.uint8)


def job_bytes(arguments: Sequence[Argument], growth: Growth) -> bytes:
    parts = [_words(False, growth, len(arguments))]
    for each in arguments:
        data = each.array.data
        name = each.name.encode()
        if data.ndim > _MOST_DIMENSIONS:
            raise UnsupportedError(f"{each.name} has more than the harness's limit of {_MOST_DIMENSIONS} dimensions.")
        strides = data.strides
        offset, size = span(data)
        if each.has_padded_rows and data.ndim:
            row = (-(-data.shape[0] * data.itemsize // VECTOR_BYTES) + 1) * VECTOR_BYTES
            *outer, size = (row * np.cumprod([1, *data.shape[1:]])).tolist()
            strides = data.itemsize, *outer
            offset = 0
        memory = canaries(each.name, size)
        np.ndarray(data.shape, data.dtype, memory, offset, strides)[...] = data
        shape = zip(each.array.mins, data.shape, strides, strict=True)
        parts += [
            _words(len(name)),
            name,
            _words(each.role),
            struct.pack("<BBH", _TYPE_CODES[each.type.kind], each.type.bits, 1),
        ]
        parts += [
            _words(data.ndim),
            *(_words(low, extent, stride // data.itemsize, 0) for low, extent, stride in shape),
        ]
        parts += [_words(offset, size), memory.tobytes()]
    return b"".join(parts)


def with_padding(job: bytes) -> bytes:
    """The job to run after the outcome NEEDS_PADDING, which runtime/memory.c explains."""
    flag = _words(True)
    return flag + job[len(flag) :]


class Reply:
    """`outcome` is None if the program never answered."""

    def __init__(self, written: bytes) -> None:
        self._stream = io.BytesIO(written[written.find(_MARK) + len(_MARK) :] if _MARK in written else b"")
        self.outcome: Outcome | None = None
        self.message = ""
        if _MARK in written:
            outcome, length = self._numbers(2)
            self.outcome = Outcome(outcome)
            self.message = self._take(length).decode(errors="replace")

    def _take(self, count: int) -> bytes:
        if count < 0 or len(taken := self._stream.read(count)) < count:
            raise BackendFault(FailureKind.BAD_RETURN, "The program's reply is cut short.")
        return taken

    def _numbers(self, count: int) -> tuple[int, ...]:
        return struct.unpack(f"<{count}i", self._take(4 * count))

    def array(self, sent: Argument) -> Array:
        """The next argument as the code left it. Raises BackendFault if it wrote where it must not."""
        like = sent.array.data
        dims = [self._numbers(4) for _ in range(like.ndim)]
        offset, size = self._numbers(2)
        memory = np.frombuffer(self._take(size), np.uint8).copy()
        shape, strides = [each[1] for each in dims], [each[2] * like.itemsize for each in dims]
        view = np.ndarray(shape, like.dtype, memory, offset, strides)
        array = Array(view.copy(), tuple(each[0] for each in dims))
        if sent.role is not Role.OUTPUT and array.data.tobytes() != like.tobytes():
            raise BackendFault(FailureKind.WRITE_TO_INPUT, f"The code wrote to its input {sent.name}.")
        intact = canaries(sent.name, size)
        np.ndarray(shape, like.dtype, intact, offset, strides)[...] = view
        if (touched := np.flatnonzero(memory != intact)).size:
            row, column = divmod(int(touched[0]) - offset, strides[1] if like.ndim > 1 else size)
            place = f"byte {column} of row {row}, which has {shape[0] * like.itemsize}"
            raise BackendFault(
                FailureKind.OVERRUN,
                f"The code wrote past a row of {sent.name}, to {touched.size:,} bytes. The first is {place}.",
            )
        return array
