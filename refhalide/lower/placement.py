"""Builds the plan: gives each stage its loops, and puts each Func's computation and storage where its schedule says."""

from functools import partial

from refhalide.ir.expr import FuncSymbol
from refhalide.ir.program import Function, Program
from refhalide.ir.schedule import Level, LoopKind, Split, StageSchedule
from refhalide.lower.fusion import fuse_group
from refhalide.lower.graph import Graph, Target
from refhalide.lower.plan import Choice, Nest, Production, Site
from refhalide.lower.splits import Splits
from refhalide.lower.stages import Stages
from refhalide.support.errors import ScheduleError
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.terms import symbol

_ROOT = Level("root")


class Placement:
    """Consumers are placed first, so that each Func finds the loops that it is computed in."""

    def __init__(self, graph: Graph, stages: Stages) -> None:
        self.root = Site(None)
        self.productions: dict[FuncSymbol, list[Production]] = {}
        self.nests: list[Nest] = []
        self._graph, self._stages = graph, stages
        self._uses: dict[Target, list[Nest]] = {}
        for function in stages.functions.values():
            if function.schedule.compute.kind == "inline" and function.symbol not in graph.program.outputs:
                _check_inlined(graph.program, function, graph.is_inlined(function))
        for func in reversed(stages.realized):
            if func not in self.productions:
                self._place(graph.groups[func])

    def _compute_level(self, func: FuncSymbol) -> Level:
        schedule = self._stages.functions[func].schedule
        if func not in self._graph.program.outputs:
            return schedule.compute
        for what, level in (("compute_at", schedule.compute), ("store_at", schedule.store)):
            if level and level.kind == "loop":
                raise ScheduleError(
                    f"{func.label}.{what} is refused: an output is computed and stored at root.", level.source
                )
        return _ROOT

    def _place(self, group: list[FuncSymbol]) -> None:
        levels = [self._compute_level(func) for func in group]
        if len(group) > 1 and (len({(a.kind, a.func, a.var) for a in levels}) > 1 or levels[0].kind == "inline"):
            names = " and ".join(func.label for func in group)
            raise ScheduleError(
                f"{group[-1].label}.compute_with is refused: {names} must be computed at one level, and not inlined.",
                self._graph.program.line_of(group[-1], "compute_with"),
            )
        sites = dict.fromkeys(
            self._site_for(func, levels[0], use) for func in group for use in self._uses.get(func, [])
        )
        for func in group:
            self.productions[func] = []
        for site in [self.root] if set(group) & set(self._graph.program.outputs) else sites:
            members = [Production(func, site, self._storage_for(func, site)) for func in group]
            steps = {}
            for member in members:
                member.group = members
                self.productions[member.func].append(member)
                if member.func not in member.storage.stored:
                    member.storage.stored.insert(0, member.func)
                for index, schedule in enumerate(self._stages.functions[member.func].schedule.stages):
                    steps[member.func, index] = self._choice(member, schedule)
            members[0].steps = fuse_group(steps, lambda nest: self._nest(nest.production, nest.schedule))
            # An unscheduled Func goes right around the store that uses it, inside whatever else is there.
            site.produced.insert(len(site.produced) if levels[0].kind == "inline" else 0, members[0])

    def _site_for(self, func: FuncSymbol, level: Level, use: Nest) -> Site:
        if level.kind == "inline":
            return use.leaf
        for site in use.leaf.outwards():
            if site.matches(level):
                return site
        if level.func and level.func in self._stages.functions and level.func not in self._stages.of:
            raise ScheduleError(
                f"{func.label}.compute_at is refused: {level.func.label} is inlined, so it has no loops. "
                "Give it a compute_at or compute_root.",
                level.source,
            )
        around = [[site for site in nest.leaf.outwards() if site.loop] for nest in self._uses[func]]
        shared = [str(site) for site in around[0] if all(site in others for others in around)]
        choices = ", ".join([*(name for name in shared if not name.endswith("__outermost")), "root"])
        raise ScheduleError(
            f"{func.label}.compute_at is refused: {use.stage.title} uses it, and is not inside a loop {level}. "
            f"It can be computed at: {choices}.",
            level.source,
        )

    def _storage_for(self, func: FuncSymbol, compute: Site) -> Site:
        schedule = self._stages.functions[func].schedule
        line_of = self._graph.program.line_of
        store = _enclosing(func, "store_at", schedule.store, compute)
        hoist = _enclosing(func, "hoist_storage", schedule.hoist, store)
        if schedule.memoized and store is not compute:
            raise ScheduleError(
                f"{func.label}.memoize is refused: it must be stored where it is computed.", line_of(func, "memoize")
            )
        if schedule.memoized and func in self._graph.program.outputs:
            raise ScheduleError(f"{func.label}.memoize is refused: it is an output.", line_of(func, "memoize"))
        if schedule.ring_buffer and hoist is store:
            raise ScheduleError(
                f"{func.label}.ring_buffer is refused: it needs hoist_storage outside its storage.",
                line_of(func, "ring_buffer"),
            )
        return store

    def _choice(self, production: Production, schedule: StageSchedule) -> Choice:
        branches = [
            (each, self._choice(production, each.schedule) if each.schedule else None)
            for each in schedule.specializations
        ]
        fallback = self._nest(production, schedule) if all(taken for _, taken in branches) else None
        return Choice(self._stages.by_schedule[schedule], schedule, branches, fallback)

    def _nest(self, production: Production, schedule: StageSchedule) -> Nest:
        stage = self._stages.by_schedule[schedule]
        site, loops = production.site, {}
        for loop in reversed(schedule.loops):
            site = Site(site, loop, symbol(loop.name, stage.title))
            loops[site] = loop
        own_vars = {each: each.var for each in loops if each.var}
        splits = Splits(stage, schedule, partial(self._stages.inliner.fixed, known=stage.known))
        iteration = splits.iteration({loops[each].name: var for each, var in own_vars.items()})
        nest = Nest(production, stage, schedule, splits, loops, own_vars, Site(site), iteration)
        chain = [*loops, nest.leaf]
        for outer, inner in zip(chain, [*chain[1:], None], strict=True):
            outer.nests.append(nest)
            outer.body += [inner] if inner else []
        at_point = alg.Substitution({stage.variables[name]: value for name, value in iteration.values.items()})
        for guard in [*iteration.guards, *(at_point(c) for c in alg.conjuncts(stage.predicate) if not c.reads)]:
            # Each guard goes as far out as it can.
            next((each for each in reversed(loops) if each.var in guard.free), chain[0]).guards.append((nest, guard))
        for target in stage.touched:
            if target is not production.func:
                self._uses.setdefault(target, []).append(nest)
        self.nests.append(nest)
        return nest


def _enclosing(func: FuncSymbol, directive: str, level: Level | None, inner: Site) -> Site:
    if level is None or level.kind == "inline":
        return inner
    for site in inner.outwards():
        if site.matches(level):
            return site
        if site.loop and not site.loop.kind.is_ordered and any(outer.matches(level) for outer in site.outwards()):
            raise ScheduleError(
                f"{func.label}.{directive} is refused: the {site.loop.kind.value} loop {site} is between its "
                "storage and its computation, so that loop's iterations would race on it.",
                level.source,
            )
    raise ScheduleError(f"{func.label}.{directive} is refused: {level} is not at or outside {inner}.", level.source)


def _check_inlined(program: Program, function: Function, substituted: bool) -> None:
    schedule, name = function.schedule, function.symbol.label
    for directive, level in (("store_at", schedule.store), ("hoist_storage", schedule.hoist)):
        if level and level.kind != "inline":
            raise ScheduleError(
                f"{name}.{directive} is refused: {name} is inlined. Give it a compute_at.", level.source
            )
    if not substituted:
        return
    stage = schedule.stages[0]
    for loop in stage.loops:
        if loop.kind is not LoopKind.SERIAL:
            raise ScheduleError(
                f"A {loop.kind.value} loop in {name} is refused: it is inlined, so it has no loops.", loop.source
            )
    for directive, used in (
        ("specialize", stage.specializations),
        ("memoize", schedule.memoized),
        ("compute_with", stage.compute_with),
        ("hexagon_user_dma", schedule.is_transfer),
        ("reuse_at", stage.reuses),
        ("pipeline", any(loop.interval for loop in stage.loops)),
        ("reshape_storage", schedule.banking.shape),
        ("partition_storage", schedule.banking.axes),
    ):
        if used:
            raise ScheduleError(
                f"{name}.{directive} is refused: {name} is inlined. Give it a compute_at.",
                program.line_of(function.symbol, directive),
            )


def ignored_directives(function: Function) -> bool:
    """Whether an inlined Func has directives that then do nothing."""
    return bool(function.schedule.bounds) or any(
        isinstance(step, Split) for step in function.schedule.stages[0].rewrites
    )
