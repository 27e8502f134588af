"""Reuse buffers. A window that moves by one with each iteration is kept in a buffer that shifts, and only its leading
edge is read from the source.

    for y in [0, 3]:                      store lines [0, 5] x [0, 2]:
      for x in [0, 3]:                      for y in [-2, 3]:
        g(x, y) = f(x, y) + f(x, y + 2)       for x in [0, 5]: lines(x, 0) = lines(x, 1); ...; lines(x, 2) = f(x, y + 2)
                                              if 0 <= y:
                                                for x in [0, 3]: g(x, y) = lines(x, 0) + lines(x, 2)

It rewrites a stage's finished loops. Bounds inference has already found the window, and the source is read over the
same box as before, so nothing around the stage changes.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from refhalide.ir.expr import FuncSymbol
from refhalide.ir.program import Function
from refhalide.ir.schedule import Loop, LoopKind, Reuse, TailStrategy
from refhalide.lower import statements as st
from refhalide.lower.graph import Graph, Target
from refhalide.lower.printer import show_term
from refhalide.lower.stages import Box, Stage, Stages
from refhalide.support.errors import ScheduleError
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.terms import TRUE, ZERO, Term, const, make, symbol, walk


@dataclass(eq=False)
class _Buffer:
    """`window` is what one iteration of `loop` reads of `root`, the Func or input at the start of the chain.

    It moves along `axis`. Along that, and the axes of the buffers that feed it, the buffer starts at `origins`.
    """

    function: Function
    loop: st.For
    root: Target
    feeder: "_Buffer | None"
    window: Box
    axis: int
    width: int
    origins: Mapping[int, Term]

    def local(self, point: Sequence[Term]) -> tuple[Term, ...]:
        return tuple(alg.sub(at, self.origins.get(d, ZERO)) for d, at in enumerate(point))

    def local_box(self, box: Box) -> Box:
        return list(zip(*(self.local(ends) for ends in zip(*box, strict=True)), strict=True))


def add_reuse_buffers(body: st.Block, stages: Stages) -> st.Block:
    if not any(schedule.reuses for schedule in stages.by_schedule):
        return body
    paths = dict(st.with_paths(body))

    def rule(loop: st.Statement) -> st.Block | None:
        if not isinstance(loop, st.For) or not loop.reuses:
            return None
        buffers = _Planner(loop, paths, stages).buffers()
        return _Rewriter(buffers).block([_with_producers_done(loop, rule)], ())

    return st.rewritten(body, rule)


def _with_producers_done(loop: st.For, rule: Callable[[st.Statement], st.Block | None]) -> st.Statement:
    """The Funcs that are computed inside it may have buffers of their own."""

    def of_producers(statement: st.Statement) -> st.Block | None:
        return st.rewritten([statement], rule) if isinstance(statement, st.Produce) else None

    return st.inside(loop, lambda block: st.rewritten(block, of_producers))


class _Planner:
    """Of the stage whose outermost loop with a reuse buffer is `outermost`."""

    def __init__(self, outermost: st.For, paths: Mapping[st.Statement, Sequence[st.Statement]], stages: Stages) -> None:
        self._paths = paths
        self._graph = stages.graph
        inside = list(st.within([outermost]))
        [func] = outermost.writes
        self._store = next(each for each in inside if isinstance(each, st.Store) and each.stage.function.symbol is func)
        own = [each for each in inside if isinstance(each, st.For) and each.writes == outermost.writes]
        self._loops = {reuse.buffer: loop for loop in own for reuse in loop.reuses}
        self._schedule = next(each for each, stage in stages.by_schedule.items() if stage is self._store.stage)

    def buffers(self) -> list[_Buffer]:
        """Each after those that feed it."""
        ends: dict[Target, _Buffer] = {}
        for reuse in self._schedule.reuses:
            feeder = ends.pop(reuse.target, None)
            root = feeder.root if feeder else self._graph.callee(self._store.stage.function.symbol, reuse.target)
            if other := next((each for each in ends.values() if each.root is root), None):
                name = other.function.symbol.label
                raise self._refusal(reuse, f"it already reads {root.label} through {name}. Reuse {name} instead.")
            ends[reuse.buffer] = self._planned(reuse, root, feeder)
        return [buffer for last in ends.values() for buffer in _chain(last)]

    def _refusal(self, reuse: Reuse, reason: str) -> ScheduleError:
        return ScheduleError(f"{self._store.stage.title}.reuse_at is refused: {reason}", reuse.source)

    def _planned(self, reuse: Reuse, root: Target, feeder: _Buffer | None) -> _Buffer:
        refuse = partial(self._refusal, reuse)
        loop, stage = self._loops[reuse.buffer], self._store.stage
        around = {each.var: each for each in self._paths[loop] if isinstance(each, st.For)}
        inside = list(st.within(loop.body))
        if not loop.loop.kind.is_ordered:
            raise refuse(f"the iterations of the {loop.loop.kind.value} loop {loop.title} do not follow one another.")
        if feeder and feeder.loop.var not in around:
            raise refuse(f"{loop.title} is not inside {feeder.loop.title}, at which {reuse.target.label} shifts.")
        for production in [each for each in inside if isinstance(each, st.Produce)]:
            for slide in production.slides:
                if slide.is_rewound and (early := {**around, loop.var: loop}.get(slide.var)):
                    name = production.function.symbol.label
                    raise refuse(
                        f"the window of {name} starts {early.title} early, before the source is there to read."
                    )
        if any(tail.split.tail is TailStrategy.PredicateLoads for tail in self._store.tails):
            raise refuse("a PredicateLoads tail masks what it would read. Use GuardWithIf.")
        if _last_unguarded(loop) is None:
            raise refuse(f"a condition skips iterations of {loop.title} other than its last ones.")
        if any(isinstance(each, st.Produce | st.Realize) and each.function.symbol is root for each in inside):
            raise refuse(f"{root.label} is computed inside {loop.title}. Compute it further out.")
        loads = [term for each in inside if isinstance(each, st.Store) for term in _terms(each) if _reads(term, root)]
        window = loop.touched.of(root) if loop.touched else None
        if not loads or window is None or root is stage.function.symbol:
            raise refuse(_unread(stage.function, root, self._graph))
        for load in loads:
            if not all(atom.op == "symbol" or not atom.free for index in load.args for atom in alg.parts(index)[0]):
                raise refuse(
                    f"the index of {show_term(load)} is not linear. For a boundary condition, compute the padded Func "
                    "at root and reuse that."
                )
        axis, width = _movement(window, loop.var, root.label, loop.title, refuse)
        if feeder and axis in feeder.origins:
            raise refuse(f"{reuse.target.label} already shifts along that dimension.")
        origins = {**(feeder.origins if feeder else {}), axis: window[axis][0]}
        return _Buffer(self._graph.program.functions[reuse.buffer], loop, root, feeder, window, axis, width, origins)


def _chain(last: _Buffer) -> list[_Buffer]:
    return [*_chain(last.feeder), last] if last.feeder else [last]


def _last_unguarded(loop: st.For) -> Term | None:
    """Past a tail's guard the source need not exist, so the loop must end there. None for any other guard."""
    body = [each for each in loop.body if not isinstance(each, st.Check)]
    last, inner = loop.max, body[0] if len(body) == 1 else None
    for test in alg.conjuncts(inner.condition) if isinstance(inner, st.If) else ():
        if loop.var in test.free:
            step = alg.parts(test.args[0])[0].get(loop.var, 0) if test.op == "le" and test.args[1] is ZERO else 0
            rest = alg.total([(test.args[0], -1), (loop.var, step)]) if step > 0 else loop.var
            if loop.var in rest.free:
                return None
            last = alg.minimum(last, alg.div(rest, const(step)))
    return last


def _unread(function: Function, root: Target, graph: Graph) -> str:
    if root is function.symbol:
        return f"the stage writes {root.label}, so a copy of it would go stale."
    if isinstance(root, FuncSymbol) and graph.is_inlined(graph.program.functions[root]):
        return f"{root.label} is inlined, so there is nothing to read. Give it a compute_root."
    hint = f" For an update, use {function.symbol.label}.update()." * (len(function.definitions) > 1)
    return f"nothing inside that loop reads {root.label}.{hint}"


def _movement(window: Box, var: Term, name: str, loop: str, refuse: Callable[[str], ScheduleError]) -> tuple[int, int]:
    """The dimension along which the window moves, and its width there."""
    moving = [d for d, (low, high) in enumerate(window) if var in low.free | high.free]
    if len(moving) != 1:
        raise refuse(f"{loop} moves along {len(moving)} dimensions of {name}, and must move along one.")
    low, high = window[moving[0]]
    steps = {alg.sub(alg.substitute(end, var, alg.add(var, 1)), end) for end in (low, high)}
    width = alg.extent(low, high)
    if len(steps) > 1 or any(step.op != "const" for step in steps) or width.op != "const":
        raise refuse(f"the window that it reads of {name} changes its size or pace along {loop}, as under a tail.")
    if (stride := steps.pop().data) != 1:
        raise refuse(f"{name} is read with a stride of {stride} along {loop}, and only 1 can be reused.")
    if width.data < 2:
        raise refuse(f"one iteration of {loop} and the next read nothing of {name} in common, so there is no overlap.")
    return moving[0], int(width.data)


def _terms(store: st.Store) -> list[Term]:
    return walk([*store.stage.site, *store.stage.values, *store.stage.defined, store.enabled])


def _reads(term: Term, target: Target) -> bool:
    return term.op == "load" and term.data[0] is target


class _Rewriter:
    def __init__(self, buffers: Sequence[_Buffer]) -> None:
        self._buffers = buffers

    def block(self, body: st.Block, live: Sequence[_Buffer]) -> st.Block:
        """`live` are the buffers of the loops around it, outermost first."""

        def rule(statement: st.Statement) -> st.Block | None:
            if isinstance(statement, st.Store):
                return [_redirected(statement, {buffer.root: buffer for buffer in live})]
            if isinstance(statement, st.For) and self._at(statement):
                return self._lengthened(statement, live, [], TRUE)
            return None

        return st.rewritten(body, rule)

    def _at(self, loop: st.For) -> list[_Buffer]:
        return [buffer for buffer in self._buffers if buffer.loop.var is loop.var]

    def _lengthened(
        self, loop: st.For, live: Sequence[_Buffer], first: Sequence[st.Statement], is_full: Term
    ) -> list[st.Statement]:
        """`first` runs at the top of each iteration, and the rest only where the outer buffers are `is_full`."""
        here, loop = self._at(loop), replace(loop, max=_last_unguarded(loop) or loop.max)
        starts = {buffer: alg.add(loop.min, 1 - buffer.width) for buffer in here}
        start, has_filled = alg.add(loop.min, 1 - max(buffer.width for buffer in here)), alg.le(loop.min, loop.var)

        def once_started(buffer: _Buffer, body: st.Block) -> st.Block:
            return _when(TRUE if starts[buffer] is start else alg.le(starts[buffer], loop.var), body)

        inner = loop.body[0] if len(loop.body) == 1 else None
        fed = {each.feeder: each for each in self._at(inner)} if isinstance(inner, st.For) else {}
        if isinstance(inner, st.For) and all(buffer in fed for buffer in here):
            # Each column of a line buffer then shifts as its window takes it in, so that one loop does all the work.
            widest = max(each.width for each in self._at(inner))
            columns = [
                statement
                for buffer in here
                for statement in _when(
                    TRUE
                    if fed[buffer].width == widest
                    else alg.le(alg.add(inner.min, 1 - fed[buffer].width), inner.var),
                    once_started(buffer, _shift(buffer, _leading_edge(fed[buffer]))),
                )
            ]
            body = self._lengthened(inner, [*live, *here], columns, has_filled)
        else:
            body = [statement for buffer in here for statement in once_started(buffer, _shift(buffer, buffer.window))]
            body += _when(has_filled, self.block(loop.body, [*live, *here]))
        result: list[st.Statement] = [replace(loop, min=start, body=[*first, *_when(is_full, body)])]
        for buffer in reversed(here):
            box = buffer.local_box(buffer.window)
            result = [st.Realize(buffer.function, result, box, tuple(alg.extent(*span) for span in box))]
        # An empty loop must stay empty.
        return _when(alg.le(loop.min, loop.max), result)


def _when(condition: Term, body: st.Block) -> list[st.Statement]:
    return list(body) if condition is TRUE else [st.If(condition, body)]


def _leading_edge(buffer: _Buffer) -> Box:
    return [(high, high) if d == buffer.axis else (low, high) for d, (low, high) in enumerate(buffer.window)]


def _shift(buffer: _Buffer, part: Box) -> list[st.Statement]:
    """Moves this part of the window on by one, and reads its leading edge from the source."""
    function, axis, box = buffer.function, buffer.axis, buffer.local_box(part)
    names = [{"_0": "x", "_1": "y", "_2": "c"}.get(name, name) for name in function.args]
    loops = {d: symbol(name) for d, name in enumerate(names) if d == axis or box[d][0] is not box[d][1]}
    point = [loops.get(d, low) for d, (low, _) in enumerate(box)]

    def along(position: Term) -> list[Term]:
        return [position if d == axis else at for d, at in enumerate(point)]

    def around(d: int, last: Term, body: st.Block) -> st.For:
        kind = LoopKind.UNROLLED if d in buffer.origins else LoopKind.SERIAL
        title = f"{function.symbol.label}.{names[d]}"
        return st.For(Loop(names[d], kind=kind), title, loops[d], box[d][0], last, (function.symbol,), body)

    last = const(buffer.width - 1)
    wanted = [alg.add(at, buffer.origins.get(d, ZERO)) for d, at in enumerate(along(last))]
    feeder = buffer.feeder
    source, where = (feeder.function.symbol, feeder.local(wanted)) if feeder else (buffer.root, tuple(wanted))
    body: list[st.Statement] = [
        around(axis, alg.add(last, -1), [_copy(function, 0, point, function.symbol, along(alg.add(point[axis], 1)))]),
        _copy(function, 1, along(last), source, where),
    ]
    for d in [d for d in loops if d != axis]:
        body = [around(d, box[d][1], body)]
    return [st.Produce(function, [box], body)]


def _copy(function: Function, index: int, site: Sequence[Term], source: Target, point: Sequence[Term]) -> st.Store:
    values = [make("load", type_, tuple(point), (source, element)) for element, type_ in enumerate(function.types)]
    variables = {name: symbol(name) for name in function.args}
    stage = Stage(
        function, index, function.definitions[0], variables, {}, {}, list(site), values, [TRUE] * len(values),
        TRUE, [], TRUE, {}, touched={source: []},
    )  # fmt: skip
    return st.Store(stage, dict(zip(variables.values(), site, strict=True)))


def _redirected(store: st.Store, buffers: Mapping[Target, _Buffer]) -> st.Store:
    made: dict[Term, Term] = {}
    for term in _terms(store):
        args = tuple([made[arg] for arg in term.args])
        if term.op == "load" and (buffer := buffers.get(term.data[0])):
            made[term] = make("load", term.type, buffer.local(args), (buffer.function.symbol, term.data[1]))
        else:
            made[term] = term if args == term.args else alg.apply(term.op, term.type, args, term.data)
    stage = store.stage
    site, values, defined = ([made[term] for term in terms] for terms in (stage.site, stage.values, stage.defined))
    touched = {buffers[each].function.symbol if each in buffers else each: box for each, box in stage.touched.items()}
    stage = replace(stage, site=site, values=values, defined=defined, touched=touched)
    return replace(store, stage=stage, enabled=made[store.enabled])
