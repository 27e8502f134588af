"""Finds races from the accesses themselves, whatever order the iterations happened to run in."""

from collections.abc import Container, Hashable, Sequence
from typing import Any

from refhalide.execute.evaluation import Values
from refhalide.execute.machine import at_lane
from refhalide.execute.sanitizer.reporting import LazyFinding, Reporter
from refhalide.lower.graph import Target
from refhalide.lower.statements import For, Store
from refhalide.symbolic.terms import Term


class RaceLog:
    """The accesses of one run of a parallel, vector or GPU loop to the storage outside it.

    `slot` holds the loop's variable. `private` Funcs are allocated inside it, and it stores to the `shared` ones.
    """

    def __init__(self, loop: For, slot: int) -> None:
        self.loop = loop
        self.slot = slot
        self.private: set[Target] = set()
        self.shared: set[Target] = set()
        self._writes: dict[Hashable, dict[int, Any]] = {}
        self._reads: dict[Hashable, set[int]] = {}

    def clear(self) -> None:
        """Forgets the accesses, for a new run of the loop."""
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


class StoreRaces:
    """Enters one Store's accesses in the `logs` of the unordered loops around it."""

    def __init__(self, store: Store, logs: Sequence[RaceLog], reporter: Reporter) -> None:
        self._func = store.stage.function.symbol
        self._logs = list(logs)
        self._reporter = reporter
        self._own_logs = [log for log in logs if self._func not in log.private and not store.atomic]
        for log in self._own_logs:
            log.shared.add(self._func)
        self.is_logged = bool(self._own_logs)
        # The loads of the current run of the store, each with its logs, its point and its index in memory.
        self.reads: list[tuple[Term, list[RaceLog], Sequence[Any], tuple[Any, ...]]] = []

    def logs_for_load(self, target: Target) -> list[RaceLog]:
        """The logs of the loops whose iterations could race with a load of `target`."""
        logs = self._own_logs if target is self._func else [log for log in self._logs if target in log.shared]
        self.is_logged |= bool(logs)
        return logs

    def log(self, values: Values, place: Hashable, point: Sequence[Any], value: Any, lane: int) -> list[LazyFinding]:
        """Logs one lane's reads and its store to `place`, an element and an index. Returns the races that they make."""
        races = self.log_reads(values, lane)
        for log in self._own_logs:
            rival = log.write((self._func, place), at_lane(values[log.slot], lane), value)
            if rival is not None:
                races.append(self._race(values, log, rival, "stored to", self._func, point, lane))
        return races

    def log_reads(self, values: Values, lane: int, only: Container[Term] | None = None) -> list[LazyFinding]:
        """Logs one lane's reads, or `only` some of them. Returns the races that they make."""
        races = []
        for load, logs, point, index in self.reads:
            if only is not None and load not in only:
                continue
            target, element = load.data
            address = target, (element, *[at_lane(each, lane) for each in index])
            for log in logs:
                rival = log.read(address, at_lane(values[log.slot], lane))
                if rival is not None:
                    races.append(self._race(values, log, rival, "read", target, point, lane))
        return races

    def _race(
        self, values: Values, log: RaceLog, rival: int, verb: str, target: Target, point: Sequence[Any], lane: int
    ) -> LazyFinding:
        reason = f"racing with iteration {rival} of the {log.loop.loop.kind.value} loop {log.loop.title}"
        return self._reporter.finding(values, "race", verb, target, point, lane, reason)
