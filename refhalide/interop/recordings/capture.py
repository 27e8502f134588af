"""Describes real Halide's pipelines and buffers, as a recording holds them.

It runs inside other people's programs, where refhalide may not be installed, so it imports only numpy and the standard
library. It defines no Func, since that would change the program's random numbers.
"""

import contextlib
import ctypes
import json
import struct
from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np

MARK = b"refhalide recording 1\n"
Fields = dict[str, Any]


class TooLarge(Exception):
    """A section is past its limit."""


class Section:
    """A line of JSON, and the blobs that it refers to by number."""

    def __init__(self, hl: Any, most_bytes: float = float("inf")) -> None:
        self.fields: Fields = {}
        self.blobs: list[bytes] = []
        self._hl = hl
        self._most_bytes = most_bytes

    @property
    def size(self) -> int:
        """Of the blobs, in bytes."""
        return sum(map(len, self.blobs))

    def write(self, file: BinaryIO) -> None:
        """Appends it."""
        file.write(json.dumps({**self.fields, "blobs": list(map(len, self.blobs))}).encode() + b"\n")
        file.writelines(self.blobs)

    def blob(self, content: bytes) -> int:
        """Returns its number."""
        self.make_room(len(content))
        self.blobs.append(content)
        return len(self.blobs) - 1

    def make_room(self, size: int) -> None:
        """Raises TooLarge unless that many more bytes would fit."""
        if self.size + size > self._most_bytes:
            raise TooLarge

    def buffer(self, given: Any) -> Fields | None:
        """Of a Buffer or an array. It is None for a Buffer with no memory."""
        if not isinstance(given, self._hl.Buffer):
            view = np.asarray(given)
            mins = [0] * view.ndim
        else:
            mins = [given.dim(d).min() for d in range(given.dimensions())]
            if given.device_dirty():
                given.copy_to_host()
                given.set_device_dirty(True)
            if given.type().is_handle() or str(given.type()) == "bfloat16":
                raise TypeError(f"Halide's bindings give no way to read a Buffer of {given.type()}.")
            try:
                view = np.asarray(memoryview(given))
            except (BufferError, ValueError):
                return None
        view = view.T
        reaches = [stride * (extent - 1) for stride, extent in zip(view.strides, view.shape, strict=True)]
        first = view.ctypes.data + sum(each for each in reaches if each < 0)
        size = sum(map(abs, reaches)) + view.itemsize if view.size else 0
        self.make_room(size)
        sides = zip(mins, view.shape, view.strides, strict=True)
        return {
            "type": view.dtype.name,
            "dims": [[low, extent, stride // view.itemsize] for low, extent, stride in sides],
            "address": first,
            "blob": self.blob(ctypes.string_at(first, size)),
        }

    def pipeline(self, serialised: bytes, parameters: Sequence[Fields], values: dict[str, Any]) -> None:
        """`parameters` are from `declared`. `values` has a Buffer, an array or a number for each, by name."""
        self.fields["pipeline"] = self.blob(serialised)
        self.fields["parameters"] = [self._bound(each, values.get(each["name"])) for each in parameters]

    def _bound(self, parameter: Fields, value: Any) -> Fields:
        if value is None:
            return parameter
        if "constraints" in parameter:
            return {**parameter, "buffer": self.buffer(value)}
        bits = np.array(value, parameter["type"]).tobytes()
        return {**parameter, "bits": int.from_bytes(bits, "little")}


def declared(parameter: Any) -> Fields:
    """What an .hlpipe leaves out of a Parameter, but for its value."""
    fields = {"name": parameter.name(), "type": "bool" if parameter.type().is_bool() else str(parameter.type())}
    if not parameter.is_buffer():
        return {**fields, "min": _text(parameter.min_value()), "max": _text(parameter.max_value())}
    getters = (parameter.min_constraint, parameter.extent_constraint, parameter.stride_constraint)
    constraints = [[_text(get(d)) for get in getters] for d in range(parameter.dimensions())]
    return {**fields, "alignment": parameter.host_alignment(), "constraints": constraints}


def values_of(hl: Any, outputs: Sequence[Any], parameters: Sequence[Any]) -> dict[str, Any]:
    """By name. A pointer, or what was never set, is left out."""
    values = {each.name(): each.buffer() for each in parameters if each.is_buffer() and each.buffer().defined()}
    for each in parameters:
        if not (each.is_buffer() or each.type().is_handle()):
            with contextlib.suppress(hl.HalideError):
                values[each.name()] = _number(hl, outputs, each.scalar_expr())
    return values


def _number(hl: Any, outputs: Sequence[Any], constant: Any) -> int | float:
    """The bindings give a Param's value only as an Expr, and print a float rounded. Serialising keeps every bit."""
    text = _text(constant) or ""
    if not constant.type().is_float():
        return int(text.rpartition(")")[2])
    carrier = hl.Pipeline(list(outputs))
    carrier.add_requirement(constant == constant)
    data = hl.serialize_pipeline(carrier)
    requirements = _followed(data, _field(data, _followed(data, 0), 3))
    condition = _followed(data, _field(data, _followed(data, requirements + 4), 1))
    at = _field(data, _followed(data, _field(data, condition, 1)), 0)
    # A zero is left out, whatever its sign.
    return float(struct.unpack_from("<d", data, at)[0]) if at else -0.0 if "-" in text else 0.0


def _followed(data: bytes, at: int) -> int:
    return int(at + struct.unpack_from("<I", data, at)[0])


def _field(data: bytes, table: int, slot: int) -> int:
    """Where a flatbuffer's table keeps that field, or 0."""
    vtable = table - struct.unpack_from("<i", data, table)[0]
    if 4 + 2 * slot >= struct.unpack_from("<H", data, vtable)[0]:
        return 0
    offset = struct.unpack_from("<H", data, vtable + 4 + 2 * slot)[0]
    return int(offset and table + offset)


def _text(expr: Any) -> str | None:
    """As Halide prints it."""
    return repr(expr).partition(": ")[2].removesuffix(">") if expr.defined() else None
