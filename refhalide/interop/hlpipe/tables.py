"""A flatbuffer's tables, read with every offset checked. The format's own Python library checks none."""

import struct
from typing import Any

from refhalide.interop.hlpipe.layout import SLOTS
from refhalide.support.errors import HalideError

_FORMS = {code: struct.Struct(f"<{code}") for code in "BHIiqQd"}
# Halide shares nothing but vtables, so a sound file is read about once over. A damaged one may share without end.
_TIMES_OVER = 8


class Damaged(HalideError):
    """The message says what is wrong, as a phrase."""


class File:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self._allowance = _TIMES_OVER * len(data)
        self._vtables: dict[int, tuple[int, ...]] = {}

    def root(self, kind: str) -> "Table":
        return Table(self, self.follow(0), kind)

    def number(self, code: str, at: int) -> Any:
        form = _FORMS[code]
        if not 0 <= at <= len(self.data) - form.size:
            raise Damaged("it points past its own end")
        return form.unpack_from(self.data, at)[0]

    def follow(self, at: int) -> int:
        distance: int = self.number("I", at)
        if not distance:
            raise Damaged("a part of it points at itself")
        return at + distance

    def spend(self, size: int) -> None:
        self._allowance -= size
        if self._allowance < 0:
            raise Damaged("its parts overlap")

    def vector(self, at: int, width: int) -> range:
        """Where each element starts."""
        end = at + 4 + width * self.number("I", at)
        if end > len(self.data):
            raise Damaged("a list runs past its end")
        self.spend(end - at)
        return range(at + 4, end, width)

    def bytes_at(self, at: int) -> bytes:
        span = self.vector(at, 1)
        return self.data[span.start : span.stop]

    def text_at(self, at: int) -> str:
        return self.bytes_at(at).decode(errors="backslashreplace")

    def vtable(self, table: int) -> tuple[int, ...]:
        self.spend(4)
        at = table - self.number("i", table)
        if at not in self._vtables:
            size = self.number("H", at)
            self.spend(size)
            self._vtables[at] = tuple(self.number("H", each) for each in range(at + 4, at + size, 2))
        return self._vtables[at]


class Table:
    """A field that is absent is zero or empty."""

    __slots__ = ("_at", "_file", "_kind", "_offsets", "_slots")

    def __init__(self, file: File, at: int, kind: str) -> None:
        self._file, self._at, self._kind = file, at, kind
        self._offsets = file.vtable(at)
        self._slots = SLOTS[kind]

    def _place(self, field: str, shift: int = 0) -> int:
        slot = self._slots[field] + shift
        return self._at + self._offsets[slot] if slot < len(self._offsets) and self._offsets[slot] else 0

    def _target(self, field: str, shift: int = 0) -> int:
        at = self._place(field, shift)
        return at and self._file.follow(at)

    def _targets(self, field: str) -> list[int]:
        at = self._target(field)
        return [self._file.follow(each) for each in self._file.vector(at, 4)] if at else []

    def number(self, field: str, code: str = "i") -> Any:
        at = self._place(field)
        return self._file.number(code, at) if at else 0

    def has(self, field: str) -> bool:
        return bool(self._place(field))

    def flag(self, field: str) -> bool:
        return bool(self.number(field, "B"))

    def choice(self, field: str, members: str) -> str:
        return member(members, self.number(field, "B"))

    def data(self, field: str, shift: int = 0) -> bytes:
        at = self._target(field, shift)
        return self._file.bytes_at(at) if at else b""

    def text(self, field: str) -> str:
        at = self._target(field)
        return self._file.text_at(at) if at else ""

    def texts(self, field: str) -> list[str]:
        return [self._file.text_at(at) for at in self._targets(field)]

    def table(self, field: str, kind: str) -> "Table":
        if not (at := self._target(field)):
            raise Damaged(f"a {self._kind} lacks its {field}")
        return Table(self._file, at, kind)

    def tables(self, field: str, kind: str) -> list["Table"]:
        return [Table(self._file, at, kind) for at in self._targets(field)]

    def union(self, field: str) -> tuple[int, int]:
        """Its tag, and where its table is."""
        at = self._place(field, -1)
        return self._file.number("B", at) if at else 0, self._target(field)

    def unions(self, field: str) -> list[tuple[int, int]]:
        tags, places = self.data(field, -1), self._targets(field)
        if len(tags) != len(places):
            raise Damaged(f"the {field} of a {self._kind} do not match their tags")
        return list(zip(tags, places, strict=True))


def member(members: str, number: int) -> str:
    names = members.split()
    if number >= len(names):
        raise Damaged(f"{number} stands where one of {len(names)} choices should")
    return names[number]
