"""The data that one check runs a pipeline on, and what of the pipeline it reaches."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from conformance.verdict.coverage.algorithm import describe, possible
from conformance.verdict.coverage.schedule import Path, paths_of
from conformance.verdict.reference import Reference
from oracle.coverage.branches import Branch
from oracle.coverage.watching import Watch
from refhalide.ir.program import Request


@dataclass(frozen=True)
class DataSet:
    """`title` completes "It differs on". Code written for one shape may not expect a set that `has_another_shape`.

    One that `is_variation` has another size, layout or Params than the user chose.
    """

    title: str
    request: Request
    reference: Reference
    watch: Watch
    is_variation: bool = False
    has_another_shape: bool = False

    @cached_property
    def paths(self) -> dict[Path, bool]:
        return paths_of(self.request)


# From the first set to those that follow it. Each depends on the oracle alone, and never on a backend.
Explorer = Callable[[DataSet], Iterable[DataSet]]


class FurtherSets:
    """Each set is made when the first backend asks for it, so a mismatch on the first data is not kept waiting."""

    def __init__(self, first: DataSet, explore: Explorer) -> None:
        self._pending = iter(explore(first))
        self._made: list[DataSet] = []

    def __iter__(self) -> Iterator[DataSet]:
        yield from list(self._made)
        for data in self._pending:
            self._made.append(data)
            yield data


@dataclass
class Coverage:
    """Of some data sets together."""

    offered: dict[Branch, None] = field(default_factory=dict)
    reached: set[Branch] = field(default_factory=set)
    paths: dict[Path, bool] = field(default_factory=dict)

    def add_branches(self, data: DataSet) -> bool:
        """Whether any is new."""
        is_new = not data.watch.reached <= self.reached
        self.offered |= data.watch.offered
        self.reached |= data.watch.reached
        return is_new

    def add_paths(self, data: DataSet) -> bool:
        """Whether any is new."""
        is_new = any(is_taken and not self.paths.get(path) for path, is_taken in data.paths.items())
        self.paths |= {path: is_taken or self.paths.get(path, False) for path, is_taken in data.paths.items()}
        return is_new

    def open_branches(self, request: Request) -> list[Branch]:
        return possible(request.program, [each for each in self.offered if each not in self.reached])

    def unreached(self, request: Request) -> list[str]:
        paths = [path.text for path, is_taken in self.paths.items() if not is_taken]
        return list(dict.fromkeys([*paths, *map(describe, self.open_branches(request))]))
