"""The GPU model: each kernel's grid, block, shared memory and halos."""

import math
from collections.abc import Iterator, Mapping, Sequence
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
    """The limits of a launch on compute capability 9.0. `halos` are those that a user's own kernel declares."""

    # A kernel that asks can have 227 KiB, but Halide's never ask.
    shared_bytes: int = 48 << 10
    static_shared_bytes: int = 48 << 10
    threads: int = 1024
    threads_x: int = 1024
    threads_y: int = 1024
    threads_z: int = 64
    blocks_x: int = 2**31 - 1
    blocks_y: int = 65535
    blocks_z: int = 65535
    halos: dict[str, Any] = field(default_factory=dict)

    def analyse(self, run: Run, target: str) -> Analysis:
        found = list(_KernelFinder(run).kernels.values())
        kernels = [kernel.described() for kernel in found]
        sections = {}
        findings = list[Remark]()
        warnings = list[Remark]()
        asides = dict[str, str]()
        for number, (launch, kernel) in enumerate(zip(found, kernels, strict=True), 1):
            name = kernel["name"]
            shared = kernel["shared_bytes"]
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
            findings += self._launch_faults(kernel)
            least = launch.least_shared_bytes()
            if least > self.shared_bytes:
                findings.append(self._too_much_shared(kernel, least))
            else:
                warnings += self._shared_warnings(name, shared)
        findings += self._shortfalls({each["name"]: each for kernel in kernels for each in kernel["stages"]})
        idle = "" if kernels else "The schedule has no GPU loops, so the model examined nothing."
        return Analysis(sections, {"kernels": kernels}, findings, warnings, asides, idle=idle)

    def _launch_faults(self, kernel: Mapping[str, Any]) -> Iterator[Remark]:
        name = kernel["name"]
        threads = math.prod(kernel["block"])
        if threads > self.threads:
            yield Remark("threads", f"{name} has {threads:,} threads in a block, and the limit is {self.threads:,}.")
        else:
            limits = (self.threads_x, self.threads_y, self.threads_z)
            yield from _axis_faults(name, "threads", kernel["block"], limits)
        yield from _axis_faults(name, "blocks", kernel["grid"], (self.blocks_x, self.blocks_y, self.blocks_z))

    def _too_much_shared(self, kernel: Mapping[str, Any], least: int) -> Remark:
        steps = [each for each in kernel["stages"] if each["shared_bytes"]]
        parts = ", ".join(f"{each['name']} takes {each['shared_bytes']:,}" for each in steps)
        need = f"{least:,} shared bytes" if least == kernel["shared_bytes"] else f"{least:,} shared bytes at once"
        message = f"{kernel['name']} needs {need}, and a block has {self.shared_bytes:,}. {parts}."
        if self.shared_bytes == self.static_shared_bytes:
            message += " Halide's kernels do not ask for more. For one that does, raise shared_bytes in a model's file."
        return Remark("shared-memory", message)

    def _shared_warnings(self, name: str, shared: int) -> Iterator[Remark]:
        if shared > self.shared_bytes:
            message = (
                f"{name} has {shared:,} shared bytes, and a block has {self.shared_bytes:,}. It fits only if "
                "allocations whose lives do not meet are overlaid."
            )
            yield Remark("shared-memory", message)
        elif shared > self.static_shared_bytes:
            most = self.static_shared_bytes
            message = f"{name} needs {shared:,} shared bytes. A CUDA kernel gets {most:,} unless it asks for more."
            yield Remark("dynamic-shared-memory", message)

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


def _axis_faults(name: str, kind: str, extents: Sequence[int], limits: Sequence[int]) -> Iterator[Remark]:
    """The innermost loop is x, whatever its variable is called."""
    for axis, extent, limit in zip("xyz", extents, limits, strict=False):
        if extent > limit:
            yield Remark(kind, f"{name} has {extent:,} {kind} along {axis}, and the limit is {limit:,}.")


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

    def _shared_bytes(self) -> dict[FuncSymbol, int]:
        program = self._run.request.program
        shared: dict[FuncSymbol, int] = {}
        for realize, copies in self.shared.items():
            func = realize.function.symbol
            shared[func] = shared.get(func, 0) + math.prod(self.sizes[realize]) * copies * point_bytes(program, func)
        return shared

    def least_shared_bytes(self) -> int:
        """The most that is live at once, from a Func's first store to its last use. No overlay can need less."""
        stages = [each.stage for each in self._inside if isinstance(each, st.Store)]
        live = [0] * len(stages)
        for func, size in self._shared_bytes().items():
            uses = [i for i, stage in enumerate(stages) if stage.function.symbol is func or func in stage.touched]
            for position in range(min(uses, default=0), max(uses, default=-1) + 1):
                live[position] += size
        return max(live, default=0)

    def described(self) -> dict[str, Any]:
        program = self._run.request.program
        blocks = self._loops(LoopKind.GPU_BLOCK)[::-1]
        grid = [self.trips.get(loop, 0) for loop in blocks]
        block = [1]
        for loop in self._loops(*_THREADS):
            depth = _depth(loop.body)
            block += [1] * (depth + 1 - len(block))
            block[depth] = max(block[depth], self.trips.get(loop, 0))
        shared = self._shared_bytes()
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
