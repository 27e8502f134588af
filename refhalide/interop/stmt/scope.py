"""Where a statement runs: the state of the whole run, and the names and the rows at one place in it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from refhalide.execute.sanitizer.findings import Finding, Kind
from refhalide.interop.stmt.dependence import LateStores, Level
from refhalide.interop.stmt.memory import FIRST_CAUSE, Allocation, Saved
from refhalide.interop.stmt.survey import Survey
from refhalide.interop.stmt.syntax import Statement
from refhalide.interop.stmt.tokens import quoted
from refhalide.interop.stmt.values import UNDEF, CannotRun, Rows, Value, worst
from refhalide.support.errors import UnsupportedError

# Names that no statement can have: the poison of the conditions around, and each thread's place in its warp.
CONTROL, WARP = "(control)", "(warp)"


class Unbound(CannotRun):
    """A name that stands for nothing."""


class StatementFinding(Finding):
    """`line` counts from 0."""

    def __init__(self, kind: Kind, message: str, line: int) -> None:
        super().__init__(kind, message)
        self.args = (kind, message, line)
        self.line = line


@dataclass(frozen=True)
class Stored:
    """One store, for the lanes that it wrote. `place` words the loop indices of one of them."""

    memory: Allocation
    addresses: Any
    data: Any
    is_clean: Any
    line: int
    place: Callable[[int], str]


@dataclass
class Machine:
    """`line` is the one that is running. With `consumers_first`, the last task of a fork runs whenever it can."""

    statement: Statement
    survey: Survey
    deadline: float
    listener: Callable[[Stored], None] | None = None
    consumers_first: bool = False
    line: int = 0
    waiting: StatementFinding | None = None
    causes: list[StatementFinding] = field(default_factory=list)
    late_stores: LateStores = field(default_factory=LateStores)
    _codes: dict[tuple[Any, ...], Any] = field(default_factory=dict)

    def reach(self, line: int) -> None:
        self.line = line
        if time.monotonic() > self.deadline:
            raise UnsupportedError("Halide's statement did not finish in time. Try a smaller size, or raise --timeout.")

    def quote(self) -> str:
        return quoted(self.statement.lines[self.line], self.line)

    def finding(self, kind: Kind, message: str) -> StatementFinding:
        return StatementFinding(kind, f"{message}\n{self.quote()}", self.line)

    def forbid_races(self, poison: Any) -> None:
        """For a value that decides whether or where to store. The stores that it prevents cannot carry its poison."""
        for code in np.unique(poison).tolist():
            if FIRST_CAUSE <= code < UNDEF and (cause := self.causes[code - FIRST_CAUSE]).kind != "poison":
                raise cause

    def poison(self, kind: Kind, subject: str, word: Callable[[], str]) -> Any:
        """The code of a cause at this line. It is worded once for each subject."""
        key = kind, subject, self.line
        if key not in self._codes:
            if FIRST_CAUSE + len(self.causes) < UNDEF:
                self.causes.append(self.finding(kind, word()))
            self._codes[key] = np.uint16(FIRST_CAUSE + len(self.causes) - 1)
        return self._codes[key]


@dataclass(slots=True)
class Scope:
    """`levels` are the loops around whose iterations must not meet. `saved` takes what a retry would have to undo.

    Only the lanes of `mask` are evaluated, and only those of `wave` are stored.
    """

    machine: Machine
    names: dict[str, tuple[Value, Rows]]
    rows: Rows
    loops: tuple[str, ...] = ()
    levels: tuple[Level, ...] = ()
    saved: Saved | None = None
    is_on_device: bool = False
    is_atomic: bool = False
    mask: Any = None
    wave: Any = None

    def __getitem__(self, name: str) -> Value:
        if name not in self.names:
            raise Unbound(f"nothing is called {name}")
        return self.rows.view(*self.names[name])

    def bind(self, name: str, value: Value) -> None:
        self.names[name] = value, self.rows

    def inner(self, **changes: Any) -> "Scope":
        """Its names are its own."""
        return replace(self, names=dict(self.names), **changes)

    def only(self, picks: Any) -> "Scope":
        return replace(self, rows=Rows(self.rows, picks))

    def under(self, poison: Any) -> "Scope":
        """For statements that run or not by a value with this poison."""
        if poison is None:
            return self
        self.machine.forbid_races(poison)
        inner = self.inner()
        inner.bind(CONTROL, Value(np.False_, None, poison=worst([poison, self.control])))
        return inner

    @property
    def control(self) -> Any:
        return self[CONTROL].poison if CONTROL in self.names else None

    def active(self, lanes: int) -> Any:
        """The mask, for a value of that many lanes, which a shuffle may have made another number."""
        mask = self.mask
        return mask if np.ndim(mask) < 2 or len(mask) == lanes else np.broadcast_to(mask.any(0), self.rows.size)

    def place(self, row: int) -> str:
        """The loop indices of one row."""
        indices = [f"{name} = {np.broadcast_to(self[name].data, self.rows.size)[row]}" for name in self.loops]
        return f"at {', '.join(indices)}" if indices else "outside every loop"
