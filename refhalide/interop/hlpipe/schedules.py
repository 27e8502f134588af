"""The file holds what a schedule added up to. These are directives that add up to the same."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from refhalide.interop.hlpipe import layout
from refhalide.interop.hlpipe.definitions import Written, written_in
from refhalide.interop.hlpipe.expressions import Translator
from refhalide.interop.hlpipe.tables import Damaged, Table, member
from refhalide.interop.hlpipe.terms import Terms
from refhalide.ir import expr as ir
from refhalide.ir.schedule import (
    OUTERMOST,
    DeviceAPI,
    LoopAlignStrategy,
    MemoryType,
    Partition,
    PrefetchBoundStrategy,
    TailStrategy,
)
from refhalide.lang.definitions.loop_level import LoopLevel
from refhalide.lang.expressions.expr import Expr
from refhalide.lang.expressions.variables import RVar, Var
from refhalide.lang.functions.func import Func
from refhalide.lang.functions.stage import StageDirectives
from refhalide.support.errors import ScheduleError, UnsupportedError

Choice = TypeVar("Choice", bound=enum.Enum)
_MOST_NESTED_SPECIALIZATIONS = 100


@dataclass
class Entry:
    """A Func of the file. `stages` has each definition's table, and what it says."""

    table: Table
    name: str
    args: list[str]
    stages: list[tuple[Table, Written]]
    schedule: Table
    func: Func | None = None
    # An extern stage, or a Func that scatters, is read as a copy of something else.
    keeps_its_loops: bool = True
    # Reduction variables are renamed with their RDom.
    rvars: dict[str, RVar] = field(default_factory=dict)

    def variable(self, name: str, is_rvar: bool = False) -> Var | RVar:
        return self.rvars.get(_short(name)) or (RVar if is_rvar else Var)(_short(name))


def _short(name: str) -> str:
    return name.rpartition(".")[2]


def _chosen(kind: type[Choice], name: str) -> Choice:
    if name not in kind.__members__:
        raise UnsupportedError(f"Its schedule uses {kind.__name__}.{name}, which is not supported.")
    return kind[name]


class Scheduler:
    """`targets` has what a prefetch can name."""

    def __init__(
        self, entries: Mapping[str, Entry], targets: Mapping[str, Any], terms: Terms, translate: Translator
    ) -> None:
        self._entries, self._targets, self._terms, self._translate = entries, targets, terms, translate

    def apply(self) -> None:
        """Loops come first, since a Func is placed in the loops of another."""
        made = [(entry, entry.func) for entry in self._entries.values() if entry.func]
        for entry, func in made:
            for index, (table, written) in enumerate(entry.stages if entry.keeps_its_loops else ()):
                self._stage(entry, func.update(index - 1) if index else func, table, written)
        for entry, func in made:
            self._placement(entry, func)
            self._storage(entry, func)
            self._regions(entry, func)
            self._options(entry, func)
            for index, (table, _) in enumerate(entry.stages if entry.keeps_its_loops else ()):
                self._sharing(entry, func.update(index - 1) if index else func, table)

    def _amount(self, table: Table, name: str) -> Any:
        """A plain number where it is one, as the user would have written it. None if it is undefined."""
        node = self._translate.optional(self._terms.optional(table, name))._node
        return node and (int(node.value) if isinstance(node, ir.Const) and node.type.is_int else Expr(node))

    def _needed(self, table: Table, name: str) -> Any:
        if (amount := self._amount(table, name)) is None:
            raise Damaged(f"a directive lacks its {name}")
        return amount

    def _stage(self, entry: Entry, stage: StageDirectives, table: Table, written: Written) -> None:
        """A specialization copies the schedule as it stands, so each is made while that is still plain."""
        if len(stage._branch) > _MOST_NESTED_SPECIALIZATIONS:
            raise UnsupportedError(f"It nests more than {_MOST_NESTED_SPECIALIZATIONS} specializations.")
        for choice in table.tables("specializations", "Specialization"):
            definition = choice.table("definition", "Definition")
            if failure := choice.text("failure"):
                stage.specialize_fail(failure)
            elif written_in(definition, self._terms) == written:
                condition = self._translate(self._terms.one(choice, "condition"))
                self._stage(entry, stage.specialize(condition), definition, written)
            else:
                raise UnsupportedError(f"It has rfactor on one specialization of {entry.name}, which is not supported.")
        schedule = table.table("schedule", "StageSchedule")
        if schedule.flag("allow_races"):
            stage.allow_race_conditions()
        if schedule.flag("atomic"):
            stage.atomic(schedule.flag("trusted"))
        loops = self._reshaped(entry, stage, schedule, written)
        self._ordered_and_marked(stage, schedule, loops)
        named = {_short(name): var for name, var in loops.items()}
        for each in schedule.tables("prefetches", "Prefetch"):
            if target := self._targets.get(each.text("target")):
                at, start = (named.get(name) or entry.variable(name) for name in map(each.text, ("at", "start")))
                strategy = PrefetchBoundStrategy[each.choice("strategy", layout.PREFETCH_STRATEGIES)]
                stage.prefetch(target, at, start, self._needed(each, "offset"), strategy)

    def _reshaped(
        self, entry: Entry, stage: StageDirectives, schedule: Table, written: Written
    ) -> dict[str, Var | RVar]:
        """Returns the loops that are left, by their names in the file."""
        ours = [RVar(each.name) for each in stage._loops.definition.ranges]
        ranges = {name: rvar for (name, _, _), rvar in zip(written.ranges, ours, strict=False)}
        entry.rvars |= {_short(name): rvar for name, rvar in ranges.items()}
        loops: dict[str, Var | RVar] = {name: Var(name) for name in (*entry.args, OUTERMOST)}
        loops |= ranges

        def taken(name: str) -> Var | RVar:
            if name not in loops:
                raise Damaged(f"the schedule of {entry.name} splits {name}, which is not one of its loops")
            return loops.pop(name)

        def made(name: str, *old: Var | RVar) -> Var | RVar:
            is_rvar = any(isinstance(each, RVar) for each in old)
            loops[name] = entry.variable(name, True) if is_rvar else Var(_short(name))
            return loops[name]

        for each in schedule.tables("splits", "Split"):
            old, outer, inner = map(each.text, ("old", "outer", "inner"))
            kind = each.choice("kind", layout.SPLIT_KINDS)
            if kind == "fuse":
                pair = taken(inner), taken(outer)
                stage.fuse(*pair, made(old, *pair))
            elif kind == "purify":
                # Halide 19's rfactor has already made the variable pure.
                continue
            elif kind == "rename":
                stage.rename(var := taken(old), made(outer, var))
            else:
                tail = TailStrategy[each.choice("tail", layout.TAILS)]
                factor = self._needed(each, "factor")
                stage.split(var := taken(old), made(outer, var), made(inner, var), factor, tail)
        return loops

    def _ordered_and_marked(self, stage: StageDirectives, schedule: Table, loops: Mapping[str, Var | RVar]) -> None:
        tables = schedule.tables("loops", "Loop")
        if any(each.text("name") not in loops for each in tables):
            raise Damaged(f"a loop of {stage._title()} comes from no variable")
        order = [loops[each.text("name")] for each in tables]
        names = [var.name() for var in order]
        present = [name for loop in stage._loops.loops if (name := _short(loop.name)) in names]
        if present != names:
            stage.reorder(*order[:-1])
        for var, each in zip(order, tables, strict=True):
            kind, device = each.choice("kind", layout.LOOP_KINDS), each.choice("device", layout.DEVICES)
            if kind == "extern":
                raise Damaged(f"a loop of {stage._title()} is marked as extern")
            if kind.startswith("gpu"):
                getattr(stage, kind)(var, _chosen(DeviceAPI, device))
            elif kind != "serial":
                getattr(stage, kind)(var)
            if _chosen(DeviceAPI, device) is DeviceAPI.Hexagon:
                arguments = [] if var.name() == OUTERMOST else [var]
                stage.hexagon(*arguments)
            if (partition := each.choice("partition", layout.PARTITIONS)) != "Auto":
                stage.partition(var, Partition[partition])

    def _level(self, entry: Entry, table: Table) -> LoopLevel | None:
        """None for inline, which is also what an unset level holds."""
        name, var = table.text("func"), table.text("var")
        if not name:
            return LoopLevel.root() if var == "__root" else None
        other = self._entries.get(name)
        if other is None or other.func is None:
            raise ScheduleError(f"{entry.name} is placed in a loop of {name}, which is not in this pipeline.")
        return LoopLevel(other.func, other.variable(var, table.flag("is_rvar")), table.number("stage"))

    def _placement(self, entry: Entry, func: Func) -> None:
        for name, at, at_root in (
            ("store", func.store_at, func.store_root),
            ("compute", func.compute_at, func.compute_root),
            ("hoist", func.hoist_storage, func.hoist_storage_root),
        ):
            table = entry.schedule.table(name, "Level")
            level = self._level(entry, table)
            if level and table.text("func"):
                at(level)
            elif level:
                at_root()

    def _sharing(self, entry: Entry, stage: StageDirectives, table: Table) -> None:
        shared = table.table("schedule", "StageSchedule").table("shared", "Shared")
        if level := self._level(entry, shared.table("level", "Level")):
            ways = [LoopAlignStrategy[member(layout.ALIGNMENTS, each)] for each in shared.data("alignments")]
            stage.compute_with(level, list(zip(map(entry.variable, shared.texts("names")), ways, strict=False)))

    def _storage(self, entry: Entry, func: Func) -> None:
        tables = entry.schedule.tables("storage", "Storage")
        order = [Var(each.text("var")) for each in tables]
        if [var.name() for var in order] != entry.args:
            func.reorder_storage(*order)
        for var, each in zip(order, tables, strict=True):
            alignment, bound, fold = (self._amount(each, name) for name in ("alignment", "bound", "fold"))
            if alignment is not None:
                func.align_storage(var, alignment)
            if bound is not None:
                func.bound_storage(var, bound)
            if fold is not None:
                func.fold_storage(var, fold, each.flag("forward"))

    def _regions(self, entry: Entry, func: Func) -> None:
        for each in entry.schedule.tables("bounds", "Bound"):
            var = Var(each.text("var"))
            low, extent, modulus, remainder = (self._amount(each, n) for n in ("min", "extent", "modulus", "remainder"))
            if modulus is not None and remainder is not None:
                func.align_bounds(var, modulus, remainder)
            elif modulus is not None:
                func.align_extent(var, modulus)
            elif low is None:
                func.bound_extent(var, extent)
            else:
                func.bound(var, low, Expr(extent))
        for each in entry.schedule.tables("estimates", "Bound"):
            func.set_estimate(Var(each.text("var")), *(Expr(self._amount(each, n)) for n in ("min", "extent")))

    def _options(self, entry: Entry, func: Func) -> None:
        schedule = entry.schedule
        if (memory := schedule.choice("memory", layout.MEMORIES)) != "Auto":
            func.store_in(_chosen(MemoryType, memory))
        if schedule.flag("memoized"):
            func.memoize()
        if schedule.flag("is_async"):
            func.async_()
        if (count := self._amount(schedule, "ring_buffer")) is not None:
            func.ring_buffer(count)
        for name in ("trace_loads", "trace_stores", "trace_realizations"):
            if entry.table.flag(name):
                getattr(func, name)()
        for tag in entry.table.texts("trace_tags"):
            func.add_trace_tag(tag)
