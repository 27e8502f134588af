"""Random schedules of a whole program: where each Func is computed and stored, and the directives on its storage."""

from dataclasses import dataclass, field, replace
from random import Random

from .algorithms import random_algorithm
from .loops import Loop, Nest, transform
from .program import Directive, Func, Program

PROFILES = ("core", "extended")


def generate(seed: int, case: int, profile: str = "core") -> Program:
    """One numbered program. It depends on nothing but the arguments."""
    if profile not in PROFILES:
        raise ValueError(f"profile is {profile!r}; expected one of {PROFILES}")
    rng = Random(f"{profile} {seed} {case}")
    slide = rng.random() < 0.41
    while True:
        program = random_algorithm(rng)
        program = replace(program, schedule=_Scheduler(rng, program, profile == "extended", slide).run())
        if program.stores_outside == slide:
            return program


@dataclass(frozen=True)
class _Site:
    """A loop at which a producer can be placed."""

    func: str
    var: str
    kind: str = field(compare=False)

    @property
    def concurrent(self) -> bool:
        return self.kind in ("parallel", "vectorize")


@dataclass
class _Node:
    """A Func to schedule. `path` is the loops around its production, outermost first, or None while it is inline."""

    name: str
    axes: tuple[str, ...]
    nests: list[Nest]
    path: list[_Site] | None = None

    def reads(self, name: str) -> bool:
        return any(name in nest.reads for nest in self.nests)


def _node(func: Func) -> _Node:
    axes = func.stages[0].index
    nests = []
    for number, stage in enumerate(func.stages):
        loops = [Loop(f"{stage.rdom}.{axis}", reduction=True) for axis in "xy"[: len(stage.ranges)]]
        loops += [Loop(axis) for axis in axes if axis in stage.index]
        reads = {tap.source for tap in stage.taps} - {func.name}
        nests.append(Nest(func.name, number, loops, reads, commutes=stage.operator == "+="))
    return _Node(func.name, axes, nests)


def _common(paths: list[list[_Site]]) -> list[_Site]:
    """The sites on every path. One is concurrent if it is so on any of them."""
    return [
        max((path[path.index(site)] for path in paths), key=lambda same: same.concurrent)
        for site in paths[0]
        if all(site in path for path in paths)
    ]


class _Scheduler:
    """Schedules consumers before producers, since a producer's legal sites are its consumers' final loops."""

    def __init__(self, rng: Random, program: Program, extended: bool, slide: bool) -> None:
        self.rng, self.size, self.extended, self.slide = rng, program.size, extended, slide
        self.nodes = [_node(func) for func in program.funcs]
        self.directives: list[Directive] = []

    def run(self) -> tuple[Directive, ...]:
        if self.sometimes(0.5):
            self.rfactor()
        if self.sometimes(0.25):
            self.wrap()
        *producers, output = self.nodes
        output.path = []
        self.schedule_loops(output)
        self.bounds(output)
        while producers:
            node = producers.pop()
            if producers and self.can_fuse(node, producers[-1]) and self.sometimes(0.7):
                self.compute_with(node, producers.pop())
            elif self.rng.random() > (0.18 if len(node.nests) == 1 else 0.08):
                self.place(node, _common(self.uses(node)))
                self.schedule_loops(node)
                self.bounds(node)
        return tuple(self.directives)

    def sometimes(self, odds: float) -> bool:
        """Whether to use one of the directives that only the extended profile has."""
        return self.extended and self.rng.random() < odds

    def emit(self, node: _Node, method: str, *args: object, binds: str = "") -> None:
        self.directives.append(Directive(node.name, method, tuple(map(str, args)), binds=binds))

    def flush(self, nest: Nest) -> None:
        self.directives += nest.directives
        nest.directives = []

    def uses(self, node: _Node) -> list[list[_Site]]:
        """The loops around each stage that reads the Func, looking through inlined consumers."""
        paths = []
        for consumer in self.nodes:
            for nest in consumer.nests:
                if node.name not in nest.reads:
                    continue
                if consumer.path is None:
                    paths += self.uses(consumer)
                else:
                    paths.append(consumer.path + [_Site(nest.func, v.name, v.kind) for v in reversed(nest.loops)])
        return paths

    def depth(self, sites: list[_Site]) -> int:
        """How many of the sites will enclose the computation."""
        vector = next((i for i, site in enumerate(sites) if site.kind == "vectorize"), len(sites))
        limit = len(sites) if self.rng.random() < 0.1 else vector
        return self.rng.randint(1, limit) if limit and self.rng.random() > (0.1 if self.slide else 0.3) else 0

    def level(self, node: _Node, verb: str, path: list[_Site]) -> None:
        if not path:
            self.emit(node, f"{verb}_root")
        else:
            self.emit(node, verb if verb == "hoist_storage" else f"{verb}_at", path[-1].func, path[-1].var)

    def outside(self, path: list[_Site]) -> list[_Site]:
        """A shorter path that crosses no concurrent loop; the same path if there is none."""
        lowest = max((i + 1 for i, site in enumerate(path) if site.concurrent), default=0)
        return path[: self.rng.randrange(lowest, len(path))] if lowest < len(path) else path

    def place(self, node: _Node, sites: list[_Site]) -> None:
        rng = self.rng
        node.path = stored = sites[: self.depth(sites)]
        self.level(node, "compute", node.path)
        if self.slide and rng.random() < 0.75:
            stored = self.outside(node.path)
        if stored != node.path:
            self.level(node, "store", stored)
            if self.sometimes(0.25):
                self.emit(node, "fold_storage", rng.choice(node.axes), rng.choice((4, 6, 8, 16)))
        elif self.sometimes(0.06):
            self.emit(node, "memoize")
        if self.sometimes(0.12) and (hoisted := self.outside(stored)) != stored:
            self.level(node, "hoist_storage", hoisted)
        if self.sometimes(0.1):
            self.emit(node, "align_storage", rng.choice(node.axes), rng.choice((3, 4, 8)))
        if self.sometimes(0.06):
            self.emit(node, "bound_storage", rng.choice(node.axes), rng.choice((32, 48)))
        if self.sometimes(0.12) and len(node.axes) > 1:
            self.emit(node, "reorder_storage", *reversed(node.axes))
        if self.sometimes(0.08):
            self.emit(node, "store_in", f"hl.MemoryType.{rng.choice(('Stack', 'Heap'))}")
        if self.sometimes(0.25) and not node.path:
            self.prefetch(node)

    def schedule_loops(self, node: _Node) -> None:
        for nest in list(node.nests):
            nests = [nest]
            if self.sometimes(0.08):
                condition = self.rng.choice(("k3 > 2", "k3 > 5"))
                nest.emit("specialize", condition)
                nests.append(nest.copy(node.name, condition))
                node.nests.append(nests[-1])
            for each in nests:
                transform(self.rng, each, self.size, extended=self.extended, threads=True)
                self.flush(each)

    def bounds(self, node: _Node) -> None:
        if not self.sometimes(0.22):
            return
        rng = self.rng
        axis = rng.randrange(len(self.size))
        # A producer's region is not worked out here, so its bounds are generous guesses.
        low, extent = (0, self.size[axis]) if node is self.nodes[-1] else (-9, 2 * self.size[axis] + 20)
        method, *args = rng.choice(
            (
                ("bound", low, extent),
                ("bound_extent", extent),
                ("align_bounds", rng.choice((2, 3, 4)), rng.choice((0, 0, 1))),
                ("align_extent", rng.choice((2, 3, 4))),
            )
        )
        self.emit(node, str(method), node.axes[axis], *args)

    def prefetch(self, node: _Node) -> None:
        nests = [nest for c in self.nodes if c.path is not None for nest in c.nests if node.name in nest.reads]
        if nests:
            nest = self.rng.choice(nests)
            var = nest.loops[-1].name
            strategy = self.rng.choice(("Clamp", "GuardWithIf", "NonFaulting"))
            nest.emit("prefetch", node.name, var, var, self.rng.randint(1, 2), f"hl.PrefetchBoundStrategy.{strategy}")
            self.flush(nest)

    def wrap(self) -> None:
        node, consumer = self.rng.choice([(p, c) for p in self.nodes for c in self.nodes if c.reads(p.name)])
        shared = sum(other.reads(node.name) for other in self.nodes) > 1
        if shared and self.rng.random() < 0.7:
            name = f"{node.name}_clone_in_{consumer.name}"
            nests = [nest.copy(name) for nest in node.nests]
            self.emit(node, "clone_in", consumer.name, binds=name)
        else:
            name = f"{node.name}_in_{consumer.name}"
            nests = [Nest(name, 0, [Loop(axis) for axis in node.axes], {node.name})]
            self.emit(node, "in_", consumer.name, binds=name)
        for nest in consumer.nests:
            nest.reads = {name if read == node.name else read for read in nest.reads}
        self.nodes.insert(self.nodes.index(node) + 1, _Node(name, node.axes, nests))

    def rfactor(self) -> None:
        sums = [(n, nest) for n in self.nodes for nest in n.nests if nest.commutes and nest.loops[0].reduction]
        if not sums:
            return
        node, nest = self.rng.choice(sums)
        if self.rng.random() < 0.6:
            nest.emit("split", nest.loops[0].name, "rxo", "rxi", 2)
            nest.swap(nest.loops[0], Loop("rxi", reduction=True, extent=2, inner=True), Loop("rxo", reduction=True))
        kept = self.rng.choice([loop for loop in nest.loops if loop.reduction])
        name, axes = f"{node.name}_intm", (*node.axes, "u")
        nest.emit("rfactor", kept.name, "u", binds=name)
        self.flush(nest)
        pure = Nest(name, 0, [Loop(axis) for axis in axes], set())
        partial = Nest(name, 1, [Loop("u") if loop == kept else loop for loop in nest.loops], nest.reads)
        nest.loops, nest.reads = [kept, *map(Loop, node.axes)], {name}
        self.nodes.insert(self.nodes.index(node), _Node(name, axes, [pure, partial]))

    @staticmethod
    def can_fuse(a: _Node, b: _Node) -> bool:
        """Neighbours in producer order are independent unless one reads the other directly."""
        return len(a.nests) == len(b.nests) == 1 and a.axes == b.axes and not a.reads(b.name)

    def compute_with(self, parent: _Node, child: _Node) -> None:
        sites = _common(self.uses(parent) + self.uses(child))
        parent.path = child.path = sites[: self.depth(sites)]
        nest = parent.nests[0]
        transform(self.rng, nest, self.size, extended=False, threads=False)
        child.nests[0].loops = list(nest.loops)
        for node in (parent, child):
            self.level(node, "compute", parent.path)
            self.directives += [replace(directive, func=node.name) for directive in nest.directives]
        nest.directives = []
        align = self.rng.choice(("Auto", "AlignStart", "AlignEnd", "NoAlign"))
        self.emit(child, "compute_with", parent.name, self.rng.choice(nest.loops).name, f"hl.LoopAlignStrategy.{align}")
