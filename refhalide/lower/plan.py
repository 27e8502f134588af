"""The skeleton of a loop nest: which loops there are and what is computed and stored in each, before any bounds."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from refhalide.ir.expr import FuncSymbol
from refhalide.ir.schedule import Level, Loop, Specialization, StageSchedule
from refhalide.lower.splits import Iteration, Splits
from refhalide.lower.stages import Stage
from refhalide.symbolic.intervals import Span
from refhalide.symbolic.terms import Term


@dataclass(eq=False)
class Site:
    """The inside of a loop. Without a `loop` it is the root, or the place around a stage's store.

    `nests` has the stage whose loop it is, and any that `compute_with` added. `guards` must hold to enter the body.
    """

    parent: "Site | None"
    loop: Loop | None = None
    var: Term | None = None
    nests: "list[Nest]" = field(default_factory=list)
    guards: "list[tuple[Nest, Term]]" = field(default_factory=list)
    stored: list[FuncSymbol] = field(default_factory=list)
    produced: "list[Production]" = field(default_factory=list)
    body: "list[Site]" = field(default_factory=list)

    def outwards(self) -> "Iterator[Site]":
        site: Site | None = self
        while site:
            yield site
            site = site.parent

    def matches(self, level: Level) -> bool:
        if level.kind == "root":
            return self.parent is None
        return self.loop is not None and any(
            nest.stage.function.symbol is level.func
            and level.stage in (None, nest.stage.index)
            and nest.loops[self].is_called(level.var)
            for nest in self.nests
        )

    def __str__(self) -> str:
        if self.loop is None:
            return "root" if self.parent is None else "the innermost loop"
        return f"{self.nests[0].stage.title}.{self.loop.name.rpartition('.')[2].replace('$', '.')}"


@dataclass(eq=False)
class Nest:
    """The loops of one stage, outermost first. `shifts` moves a loop that is shared with another stage."""

    production: "Production"
    stage: Stage
    schedule: StageSchedule
    splits: Splits
    loops: dict[Site, Loop]
    own_vars: dict[Site, Term]
    leaf: Site
    iteration: Iteration
    shifts: "dict[Site, tuple[Nest, int] | None]" = field(default_factory=dict)

    def range_of(self, site: Site) -> Span:
        return self.splits.ranges[self.loops[site].name]


@dataclass(eq=False)
class Choice:
    """A stage with specializations: the first whose condition holds is run, or else `otherwise`."""

    stage: Stage
    schedule: StageSchedule
    branches: "list[tuple[Specialization, Choice | None]]"
    otherwise: Nest | None


@dataclass(eq=False)
class Production:
    """One place where a Func is computed. The first of a `compute_with` group holds the `steps` of them all."""

    func: FuncSymbol
    site: Site
    storage: Site
    group: "list[Production]" = field(default_factory=list)
    steps: list[Choice] = field(default_factory=list)
