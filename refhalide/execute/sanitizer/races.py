"""Finds races from the accesses themselves, whatever order the iterations happened to run in."""

from collections.abc import Hashable
from typing import Any


class RaceLog:
    """The accesses of one run of a parallel, vector or GPU loop to the storage outside it."""

    def __init__(self) -> None:
        self._writes: dict[Hashable, dict[int, Any]] = {}
        self._reads: dict[Hashable, set[int]] = {}

    def clear(self) -> None:
        self._writes.clear()
        self._reads.clear()

    def read(self, address: Hashable, iteration: int) -> int | None:
        """Another iteration that stores there, if there is one."""
        self._reads.setdefault(address, set()).add(iteration)
        return next((other for other in self._writes.get(address, ()) if other != iteration), None)

    def write(self, address: Hashable, iteration: int, value: Any) -> int | None:
        """Another iteration that reads there or stores something else. Storing the same value twice is harmless."""
        writers = self._writes.get(address)
        if writers is None:
            writers = self._writes[address] = {}
        rival = None
        for other, theirs in writers.items():
            if other != iteration and theirs != value and (value == value or theirs == theirs):
                rival = other
        writers[iteration] = value
        if rival is None and address in self._reads:
            rival = next((other for other in self._reads[address] if other != iteration), None)
        return rival
