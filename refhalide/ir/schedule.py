"""Schedules as data: the directives that the user gave, and the loops and storage that they add up to."""

import enum
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from refhalide.ir.definition import Definition
from refhalide.ir.expr import FuncSymbol, ImageSymbol, Node
from refhalide.support.source import SourceLine

OUTERMOST = "__outermost"

TailStrategy = enum.Enum(
    "TailStrategy",
    "RoundUp GuardWithIf Predicate PredicateLoads PredicateStores ShiftInwards ShiftInwardsAndBlend RoundUpAndBlend "
    "Auto",
    start=0,
)
MemoryType = enum.Enum("MemoryType", "Auto Heap Stack Register GPUShared GPUTexture LockedCache VTCM", start=0)
Partition = enum.Enum("Partition", "Auto Never Always", start=0)
PrefetchBoundStrategy = enum.Enum("PrefetchBoundStrategy", "Clamp GuardWithIf NonFaulting", start=0)
LoopAlignStrategy = enum.Enum("LoopAlignStrategy", "AlignStart AlignEnd NoAlign Auto", start=0)
DeviceAPI = enum.Enum("DeviceAPI", "None Host Default_GPU CUDA Vulkan OpenCL Metal Hexagon", start=0)


class LoopName(NamedTuple):
    name: str
    is_rvar: bool

    def __str__(self) -> str:
        return self.name.replace("$", ".")


@dataclass(frozen=True)
class StageName:
    """`branch` holds the conditions of the specializations that lead to it."""

    target: FuncSymbol | ImageSymbol
    index: int = 0
    branch: tuple[Node, ...] = ()


@dataclass(frozen=True)
class Directive:
    """One scheduling call as it was made, so that a schedule can be printed, or applied to another implementation.

    An argument is a number, text, an enum, a Node, a LoopName, a Level, a StageName, None, or a tuple of these.
    `branch` holds the conditions of the specializations that lead to the schedule that the call changed. `made` is the
    Func that `in_`, `clone_in` or `rfactor` returned.
    """

    name: str
    func: FuncSymbol
    stage: int | None
    branch: tuple[Node, ...]
    args: tuple[Any, ...]
    options: dict[str, Any]
    source: SourceLine | None
    made: FuncSymbol | None = None


class LoopKind(enum.Enum):
    SERIAL = "for"
    UNROLLED = "unrolled"
    PARALLEL = "parallel"
    VECTORIZED = "vectorized"
    GPU_BLOCK = "gpu_block"
    GPU_THREAD = "gpu_thread"
    GPU_LANE = "gpu_lane"

    @property
    def is_ordered(self) -> bool:
        return self in (LoopKind.SERIAL, LoopKind.UNROLLED)


class Role(enum.IntEnum):
    """What a loop runs over, from the least constrained to the most."""

    PURE = 0
    INDEPENDENT_REDUCTION = 1
    ORDERED_REDUCTION = 2


@dataclass(frozen=True)
class Loop:
    """`name` records the loop's history, as in `x.xo.xoi`. The user's name for it is the last part.

    A pipelined loop has the `interval` that was asked for. One that `is_hidden` has a name that the user never gave.
    """

    name: str
    role: Role = Role.PURE
    kind: LoopKind = LoopKind.SERIAL
    device: DeviceAPI | None = None
    partition: Partition = Partition.Auto
    source: SourceLine | None = None
    interval: int | None = None
    is_hidden: bool = False

    def is_called(self, name: str) -> bool:
        return self.name == name or self.name.endswith("." + name)


@dataclass(frozen=True)
class Split:
    old: str
    outer: str
    inner: str
    factor: Node
    tail: TailStrategy
    source: SourceLine | None


@dataclass(frozen=True)
class Fuse:
    inner: str
    outer: str
    fused: str


@dataclass(frozen=True)
class Rename:
    old: str
    new: str


Rewrite = Split | Fuse | Rename


@dataclass(frozen=True)
class Level:
    """A place in the loop nest: inside a Func's loop, or `root`, or `inline` at each use."""

    kind: Literal["inline", "root", "loop"]
    func: FuncSymbol | None = None
    var: str = ""
    stage: int | None = None
    source: SourceLine | None = None

    def __str__(self) -> str:
        return f"{self.func.label}.{self.var.replace('$', '.')}" if self.func else self.kind


@dataclass(frozen=True)
class Prefetch:
    target: FuncSymbol | ImageSymbol
    at: str
    start: str
    offset: Node
    strategy: PrefetchBoundStrategy
    source: SourceLine | None


@dataclass(frozen=True)
class Reuse:
    """Inside the loop `var`, reads of `target` go to `buffer`, which shifts along with it."""

    target: FuncSymbol | ImageSymbol
    var: str
    buffer: FuncSymbol
    source: SourceLine | None


@dataclass(frozen=True)
class ComputeWith:
    level: Level
    alignment: tuple[tuple[str, LoopAlignStrategy], ...]


@dataclass(frozen=True)
class Specialization:
    """`schedule` is used when `condition` holds. Without a schedule, reaching it is the error `failure`."""

    condition: Node
    schedule: "StageSchedule | None"
    source: SourceLine | None
    failure: str = ""


@dataclass(frozen=True, eq=False)
class StageSchedule:
    """`loops` is innermost first. `definition` is what they run, which `rfactor` makes differ from the algorithm's."""

    definition: Definition
    loops: tuple[Loop, ...]
    rewrites: tuple[Rewrite, ...] = ()
    specializations: tuple[Specialization, ...] = ()
    compute_with: ComputeWith | None = None
    prefetches: tuple[Prefetch, ...] = ()
    reuses: tuple[Reuse, ...] = ()
    atomic: bool = False
    trusted_associative: bool = False
    allow_races: bool = False
    reassociated: bool = False
    touched: bool = False


@dataclass(frozen=True)
class Bound:
    """A constraint on the computed region in one dimension."""

    var: str
    source: SourceLine | None
    min: Node | None = None
    extent: Node | None = None
    modulus: Node | None = None
    remainder: Node | None = None


@dataclass(frozen=True)
class StorageDim:
    var: str
    alignment: Node | None = None
    bound: Node | None = None
    fold: Node | None = None
    fold_forward: bool = True
    source: SourceLine | None = None


@dataclass(frozen=True)
class Banks:
    """One axis of a buffer, divided among memories. A complete partition has no `factor`."""

    axis: int
    kind: Literal["complete", "block", "cyclic"]
    factor: int = 0


@dataclass(frozen=True)
class Banking:
    """`axes` number those of `shape` if the buffer is reshaped, and otherwise its dimensions."""

    shape: tuple[int, ...] | None = None
    axes: tuple[Banks, ...] = ()
    source: SourceLine | None = None

    def __bool__(self) -> bool:
        return self.shape is not None or bool(self.axes)


@dataclass(frozen=True)
class Wrapper:
    """Calls from `consumer`, or from every Func if it is None, go to `func` instead."""

    consumer: FuncSymbol | None
    func: FuncSymbol
    source: SourceLine | None


@dataclass(frozen=True, eq=False)
class FuncSchedule:
    """`storage` is innermost first. A transfer is a Func that DMA copies."""

    stages: tuple[StageSchedule, ...] = ()
    storage: tuple[StorageDim, ...] = ()
    compute: Level = Level("inline")
    store: Level | None = None
    hoist: Level | None = None
    bounds: tuple[Bound, ...] = ()
    estimates: tuple[Bound, ...] = ()
    wrappers: tuple[Wrapper, ...] = ()
    memory: MemoryType = MemoryType.Auto
    memoized: bool = False
    is_async: bool = False
    ring_buffer: Node | None = None
    is_transfer: bool = False
    is_reuse_buffer: bool = False
    banking: Banking = Banking()
    traces: frozenset[str] = frozenset()
    trace_tags: tuple[str, ...] = ()
