"""The loops at which a producer may be computed and stored, given its consumers' schedules."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import refhalide as hl
from conformance.fuzz.generation.loops import handle, short_name
from refhalide.ir.expr import Call, FuncSymbol, Load
from refhalide.ir.schedule import Loop, LoopKind, StageSchedule
from refhalide.lower.graph import Graph, variants


@dataclass(frozen=True)
class LoopLevel:
    """A loop by its name, which may stand in several stages of one Func."""

    func: FuncSymbol
    name: str
    loop: Loop = field(compare=False)
    holder: hl.Func = field(compare=False)

    @property
    def arguments(self) -> tuple[hl.Func, hl.Var | hl.RVar]:
        """As `compute_at` takes them."""
        return self.holder, handle(self.loop)


# The loops around something, outermost first.
Path = tuple[LoopLevel, ...]


class Uses:
    """Who reads each Func, with wrappers in place. `paths` is filled in as Funcs are placed, consumers first."""

    def __init__(self, pipeline: hl.Pipeline) -> None:
        program = pipeline._freeze()
        self.funcs = pipeline._funcs()
        self.graph = graph = Graph(program)
        self.paths: dict[FuncSymbol, list[Path]] = {}
        self.inline: set[FuncSymbol] = set()
        self.readers: dict[FuncSymbol, Counter[tuple[FuncSymbol, int]]] = {func: Counter() for func in graph.order}
        for func in graph.order:
            for index, stage in enumerate(program.functions[func].schedule.stages):
                for node in stage.definition.nodes:
                    if isinstance(node, Call | Load):
                        callee = graph.callee(func, node.func if isinstance(node, Call) else node.image)
                        if isinstance(callee, FuncSymbol) and callee is not func:
                            self.readers[callee][func, index] += 1

    def stages(self, func: FuncSymbol) -> Sequence[StageSchedule]:
        """As they are scheduled so far."""
        return self.funcs[func]._record.schedule.stages

    def around(self, func: FuncSymbol) -> list[Path]:
        """The loops around each use, looking through inlined consumers."""
        found: dict[tuple[tuple[LoopLevel, LoopKind], ...], Path] = {}
        for reader, index in self.readers[func]:
            stages = [None] if reader in self.inline else variants(self.stages(reader)[index])
            for path in [outer + self._own(reader, stage) for stage in stages for outer in self.paths[reader]]:
                found[tuple((level, level.loop.kind) for level in path)] = path
        return list(found.values())

    def _own(self, func: FuncSymbol, stage: StageSchedule | None) -> Path:
        if stage is None:
            return ()
        return tuple(LoopLevel(func, short_name(loop), loop, self.funcs[func]) for loop in stage.loops[-2::-1])


def shared(paths: Sequence[Path]) -> list[LoopLevel]:
    """Not the loops that a directive made up names for, which no script could mention."""
    return [
        level for level in paths[0] if all(level in path for path in paths) and not re.fullmatch(r"v\d+", level.name)
    ]


def up_to(paths: Sequence[Path], level: LoopLevel | None) -> list[Path]:
    """Each path, cut off inside `level`. None means root."""
    return [path[: path.index(level) + 1] if level else () for path in paths]


def kinds(paths: Iterable[Path]) -> set[LoopKind]:
    """How the loops on these paths run."""
    return {level.loop.kind for path in paths for level in path}


def further_out(paths: Sequence[Path]) -> list[LoopLevel | None]:
    """Where storage can be for what is inside `paths`: no loop whose iterations run together may come between."""
    if not all(paths):
        return []
    choices: list[LoopLevel | None] = []
    for level in [None, *shared(paths)]:
        between = [path[len(outer) :] for path, outer in zip(paths, up_to(paths, level), strict=True)]
        if all(between) and all(kind.is_ordered for kind in kinds(between)):
            choices.append(level)
    return choices


def place(func: hl.Func, verb: str, level: LoopLevel | None) -> None:
    """`verb` is compute, store or hoist_storage. No level means root."""
    if level is None:
        getattr(func, f"{verb}_root")()
    else:
        getattr(func, verb if verb == "hoist_storage" else f"{verb}_at")(*level.arguments)
