"""The two things that hold a pipeline back: the ports of a bank, and a value that one iteration hands to another."""

from collections import Counter
from dataclasses import dataclass, field

from refhalide.models.hls.unrolling import Entry, Memory


@dataclass
class Demands:
    """`ports` has the most accesses that one iteration makes to each bank. `edges` has, for each distance in
    iterations that a value travels between two operations, the cycles that it then takes and the memory it is in."""

    ports: Counter[tuple[Memory, int]] = field(default_factory=Counter)
    edges: dict[tuple[int, int, int], tuple[int, Memory]] = field(default_factory=dict)

    def link(self, writer: int, reader: int, distance: int, cycles: int, memory: Memory) -> None:
        if cycles >= self.edges.get((writer, reader, distance), (0,))[0]:
            self.edges[writer, reader, distance] = cycles, memory


def demands_of(entry: Entry) -> Demands:
    """A value that the iteration has loaded or stored is forwarded, and only its last store to an address counts.

    An address that data decides may be in any bank, and may be the one that was stored to last.
    """
    found = Demands()
    writers: dict[tuple[Memory, int | None], tuple[int, int]] = {}
    for row, number in enumerate(entry.numbers):
        if row and entry.numbers[row - 1] != number - 1:
            writers.clear()
        used: set[tuple[Memory, int | None, object, bool]] = set()
        for position, operation in enumerate(entry.operations):
            for access in [each for each in operation.loads if each.active[row]]:
                memory = access.memory
                address = access.addresses[row] if access.addresses else None
                exact = writers.get((memory, address)) if access.addresses else None
                for when, writer in filter(
                    None, [exact, writers.get((memory, _ANYWHERE if access.addresses else None))]
                ):
                    if when == number or not memory.is_wire:
                        found.link(writer, position, number - when, access.cycles, memory)
                if not exact or exact[0] != number:
                    used.add((memory, access.banks[row] if access.banks else None, _key(access, address), False))
            for access in [each for each in operation.stores if each.active[row]]:
                memory = access.memory
                address = access.addresses[row] if access.addresses else None
                writers[memory, _ANYWHERE if address is None else address] = writers[memory, None] = number, position
                used.add((memory, access.banks[row] if access.banks else None, _key(access, address), True))
        counts = Counter((memory, bank) for memory, bank, _, _ in used if not memory.is_wire)
        for memory, bank in counts:
            total = counts[memory, None] + (counts[memory, bank] if bank is not None else 0)
            found.ports[memory, bank or 0] = max(found.ports[memory, bank or 0], total)
    return found


# The key of the last store whose address depends on data. The last store of any kind has the key None.
_ANYWHERE = -1


def _key(access: object, address: int | None) -> object:
    return id(access) if address is None else address


def recurrence(demands: Demands, operations: int) -> tuple[int, Memory | None]:
    """The least interval at which no chain of carried values overtakes itself, and a memory that carries one."""
    carried = [memory for (_, _, distance), (_, memory) in demands.edges.items() if distance]
    low = 1
    high = max(1, sum(cycles for cycles, _ in demands.edges.values())) if carried else 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if _overtaken(demands, operations, middle) else (low, middle)
    return low, _overtaken(demands, operations, low - 1) if low > 1 else None


def _overtaken(demands: Demands, operations: int, interval: int) -> Memory | None:
    """Each operation is put off until its operands are ready. If that never settles, some cycle is too slow."""
    finish = [0] * operations
    edges = sorted(demands.edges.items(), key=lambda edge: edge[0][1])
    culprit = None
    for _ in range(2 + sum(distance > 0 for _, _, distance in demands.edges)):
        is_settled = True
        for (writer, reader, distance), (cycles, memory) in edges:
            if (ready := finish[writer] + cycles - distance * interval) > finish[reader]:
                finish[reader] = ready
                is_settled = False
                culprit = memory if distance else culprit
        if is_settled:
            return None
    return culprit
