"""The GPU model: each kernel's grid, block, shared memory and halos."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from refhalide.ir.expr import FuncSymbol
from refhalide.ir.schedule import LoopKind, MemoryType
from refhalide.lower import statements as st
from refhalide.models.addresses import point_bytes
from refhalide.models.halos import steps_of
from refhalide.models.iterations import Iterations, Run
from refhalide.models.report import Analysis, Remark, table
from refhalide.support.errors import HalideError, UnsupportedError
from refhalide.support.wording import counted

_THREADS = (LoopKind.GPU_THREAD, LoopKind.GPU_LANE)
_HALOS = ("local", "cumulative", "memory")


@dataclass(frozen=True)
class Gpu:
    """The limits of one block on compute capability 9.0. `halos` are those that a user's own kernel declares."""

    shared_bytes: int = 227 << 10
    # A kernel must ask for more than this, and Halide's do not.
    static_shared_bytes: int = 48 << 10
    threads: int = 1024
    halos: dict[str, Any] = field(default_factory=dict)

    def analyse(self, run: Run, target: str) -> Analysis:
        kernels = [kernel.described() for kernel in _KernelFinder(run).kernels.values()]
        sections = {}
        findings = list[Remark]()
        warnings = list[Remark]()
        asides = dict[str, str]()
        for number, kernel in enumerate(kernels, 1):
            name = kernel["name"]
            shared = kernel["shared_bytes"]
            threads = math.prod(kernel["block"])
            rows = [
                (each["name"], *(_shape(each[key]) for key in ("tile", *_HALOS)), each["shared_bytes"])
                for each in kernel["stages"]
            ]
            sections[f"Kernel {number}: {name}"] = [
                f"A grid of {_shape(kernel['grid'])} blocks of {_shape(kernel['block'])} threads, with {shared:,} "
                f"shared bytes. It is launched {counted(kernel['launches'], 'time')}.",
                *table([("step", "tile", "local halo", "cumulative", "memory", "shared bytes"), *rows]),
            ]
            asides |= {row[0]: f"Its local halo is {row[2]}, and its cumulative halo is {row[3]}." for row in rows}
            parts = ", ".join(f"{row[0]} takes {row[-1]:,}" for row in rows if row[-1])
            if shared > self.shared_bytes:
                message = f"{name} needs {shared:,} shared bytes, and a block has {self.shared_bytes:,}. {parts}."
                findings.append(Remark("shared-memory", message))
            elif shared > self.static_shared_bytes:
                most = self.static_shared_bytes
                message = f"{name} needs {shared:,} shared bytes. A CUDA kernel gets {most:,} unless it asks for more."
                warnings.append(Remark("dynamic-shared-memory", message))
            if threads > self.threads:
                message = f"{name} has {threads:,} threads in a block, and the limit is {self.threads:,}."
                findings.append(Remark("threads", message))
        findings += self._shortfalls({each["name"]: each for kernel in kernels for each in kernel["stages"]})
        idle = "" if kernels else "The schedule has no GPU loops, so the model examined nothing."
        return Analysis(sections, {"kernels": kernels}, findings, warnings, asides, idle=idle)

    def _shortfalls(self, steps: Mapping[str, Mapping[str, Any]]) -> Iterator[Remark]:
        for name, declared in self.halos.items():
            if name not in steps:
                raise HalideError(f"Halos are declared for {name}, and the steps are: {', '.join(steps) or 'none'}.")
            if not isinstance(declared, dict) or not set(declared) <= set(_HALOS):
                raise HalideError(f"The halos of {name} must be a table with any of {', '.join(_HALOS)}.")
            for kind, value in declared.items():
                needed = steps[name][kind]
                given = value if isinstance(value, list) else [value] * len(needed)
                if len(given) != len(needed) or not all(type(each) is int for each in given):
                    raise HalideError(f"The {kind} halo of {name} must be a whole number, or {len(needed)} of them.")
                if None in needed:
                    raise UnsupportedError(
                        f"Bounds inference cannot tell the {kind} halo of {name}, so it was not compared."
                    )
                if any(have < need for have, need in zip(given, needed, strict=True)):
                    shortfall = f"its {kind} halo is declared as {_shape(given)}, and must be {_shape(needed)}"
                    yield Remark("halo", f"{name} falls short: {shortfall}.")


def _shape(extents: list[Any]) -> str:
    return "x".join("?" if each is None else str(each) for each in extents)


class _Kernel:
    """`trips` and `sizes` have the largest extent of each loop, and of each allocation."""

    def __init__(self, run: Run, loop: st.For) -> None:
        self._run = run
        self.launches = 0
        self._inside = list(st.within([loop]))
        self.trips: dict[st.For, int] = {}
        self.sizes: dict[st.Realize, list[int]] = {}
        self.shared: dict[st.Realize, int] = {}

    def _loops(self, *kinds: LoopKind) -> list[st.For]:
        return [each for each in self._inside if isinstance(each, st.For) and each.loop.kind in kinds]

    def described(self) -> dict[str, Any]:
        program = self._run.request.program
        blocks = self._loops(LoopKind.GPU_BLOCK)[::-1]
        grid = [self.trips.get(loop, 0) for loop in blocks]
        block = [1]
        for loop in self._loops(*_THREADS):
            depth = _depth(loop.body)
            block += [1] * (depth + 1 - len(block))
            block[depth] = max(block[depth], self.trips.get(loop, 0))
        shared: dict[FuncSymbol, int] = {}
        for realize, copies in self.shared.items():
            func = realize.function.symbol
            shared[func] = shared.get(func, 0) + math.prod(self.sizes[realize]) * copies * point_bytes(program, func)
        stored = {realize.function.symbol: sizes for realize, sizes in self.sizes.items()}
        stages = []
        for step in steps_of(self._run, blocks, grid):
            # In an image smaller than a tile, the allocation is smaller than a whole tile's would be.
            sizes = stored[step.func] if step.func in shared else None
            padding = [
                each and (max(each.spare, sizes[each.dimension] - each.core) if sizes else 0) for each in step.tile
            ]
            stages.append(
                {
                    "name": program.names[step.func],
                    "tile": [each and each.core for each in step.tile],
                    "local": step.local,
                    "cumulative": step.cumulative,
                    "memory": [each and -(-each // 2) for each in padding],
                    "shared_bytes": shared.get(step.func, 0),
                }
            )
        written = [each.stage for each in self._inside if isinstance(each, st.Store)]
        return {
            "name": next(stage.title for stage in written if stage.function.symbol in blocks[0].writes),
            "grid": grid,
            "block": block,
            "shared_bytes": sum(shared.values()),
            "launches": self.launches,
            "stages": stages,
        }


def _depth(body: st.Block) -> int:
    """How many thread loops nest inside."""
    deepest = 0
    for each in body:
        own = 1 if isinstance(each, st.For) and each.loop.kind in _THREADS else 0
        deepest = max(deepest, own + max(map(_depth, st.blocks_of(each)), default=0))
    return deepest


class _KernelFinder:
    def __init__(self, run: Run) -> None:
        self._run = run
        self.kernels: dict[st.For, _Kernel] = {}
        self._visit(run.body(), Iterations(run.bind), None, ())

    def _visit(self, body: st.Block, now: Iterations, kernel: _Kernel | None, threads: tuple[int, ...]) -> None:
        """`threads` has the extents of the thread loops around it."""
        for each in [each for each in body if _matters([each], kernel)]:
            if isinstance(each, st.For):
                self._loop(each, now, kernel, threads)
                continue
            if isinstance(each, st.Realize) and kernel:
                memory = each.function.schedule.memory
                before = kernel.sizes.get(each, [0] * len(each.extents))
                sizes = [int(np.max(now.of(size))) for size in each.extents]
                kernel.sizes[each] = list(map(max, before, sizes))
                if memory is MemoryType.GPUShared or (memory is MemoryType.Auto and not threads):
                    kernel.shared[each] = math.prod(threads)
            for part in now.entering(each):
                self._visit(st.blocks_of(each)[0], part, kernel, threads)

    def _loop(self, loop: st.For, now: Iterations, kernel: _Kernel | None, threads: tuple[int, ...]) -> None:
        if kernel is None and loop.loop.kind is LoopKind.GPU_BLOCK:
            kernel = self.kernels.setdefault(loop, _Kernel(self._run, loop))
            kernel.launches += now.rows
        trips = int(now.trips(loop).max())
        if kernel:
            kernel.trips[loop] = max(kernel.trips.get(loop, 0), trips)
        if loop.loop.kind in _THREADS:
            threads = (*threads, trips)
        if _matters(loop.body, kernel):
            for part in now.inside(loop, as_lanes=False):
                self._visit(loop.body, part, kernel, threads)


def _matters(body: st.Block, kernel: _Kernel | None) -> bool:
    return any(
        (isinstance(each, st.For) and each.loop.kind in (LoopKind.GPU_BLOCK, *_THREADS))
        or (isinstance(each, st.Realize) and kernel is not None)
        for each in st.within(body)
    )
