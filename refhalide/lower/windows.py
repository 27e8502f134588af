"""Whether a Func's window may slide over a loop, and which way."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from refhalide.ir.expr import FuncSymbol
from refhalide.ir.schedule import OUTERMOST
from refhalide.lower import statements as st
from refhalide.lower.definitions import Definitions, meanings_of
from refhalide.lower.stages import Box, Stages
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.intervals import Span, sweep
from refhalide.symbolic.monotonicity import step_bounds
from refhalide.symbolic.terms import Term


class NoSlide(Exception):
    """Carries the reason, in words."""


class Window:
    """One production, as `loop` sees it. `path` has the statements between the two, and `box` is its last region.

    An inner loop with one iteration counts as its value, which `single_iterations` has by variable.
    """

    def __init__(
        self,
        loop: st.For,
        production: st.Produce,
        path: Sequence[st.Statement],
        stages: Stages,
        outer: Definitions,
        redefined: Mapping[Term, Term],
    ) -> None:
        self._loop = loop
        self._production = production
        self._func = production.function.symbol
        self._path = path
        self._stages = stages
        self._inner = [each for each in path if isinstance(each, st.For) and each.loop.name != OUTERMOST]
        self.inner_variables = {each.var for each in self._inner}
        self.single_iterations: dict[Term, Term] = {}
        self._expand = outer
        for statement in path:
            if isinstance(statement, st.Bounds):
                meanings = meanings_of(statement.regions)
                self._expand = Definitions(
                    {name: redefined.get(name, end) for name, end in meanings.items()}, self._expand
                )
            elif statement in self._inner and isinstance(statement, st.For) and len(statement.writes) == 1:
                low, high = self._range(statement)
                if low is high:
                    self.single_iterations[statement.var] = low
                    self._expand = Definitions({statement.var: low}, self._expand)
        self.box = self._expanded(production.regions[-1])

    def movement(self, taken: Collection[int]) -> tuple[int, bool]:
        """The dimension in which it slides, which is not one of `taken`, and whether upwards. Raises NoSlide."""
        var, names = self._loop.var, self._production.function.args
        if not names:
            raise NoSlide("it has no dimensions")
        self._check_every_iteration_is_alike()
        moving = [d for d, (low, high) in enumerate(self.box) if var in low.free | high.free]
        if len(moving) > 1:
            raise NoSlide(f"its window moves in both {names[moving[0]]} and {names[moving[1]]}")
        dimension = moving[0] if moving else len(names) - 1
        if dimension in taken:
            raise NoSlide(f"it already slides in {names[dimension]} over another loop")
        for stage in self._stages.of[self._func]:
            for d, (low, high) in enumerate(self.box):
                if d not in stage.pure and (d == dimension or self.inner_variables & (low.free | high.free)):
                    raise NoSlide(f"{stage.title} does not store at {names[d]} itself")
        low, high = self.box[dimension]
        upwards = step_bounds(low, var)[0] >= 0
        if not upwards and step_bounds(high, var)[1] > 0:
            raise NoSlide(f"its window cannot be proved to move one way in {names[dimension]}")
        before = alg.Substitution({var: alg.add(var, -1)})
        if any(gap.op == "const" and gap.data > 0 for gap in (alg.sub(low, before(high)), alg.sub(before(low), high))):
            raise NoSlide("one iteration's window does not overlap the next")
        self._check_producers_keep_up(dimension, upwards)
        return dimension, upwards

    def tile_limits(self, sliding: int) -> Iterator[tuple[int, Span]]:
        """In a dimension that does not slide, garbage from one tile's tail could land on what another tile keeps.

        These are the spans that a producer further out covers, in each dimension in which it is tiled.
        """
        for position, level, _ in self._levels_with_a_producer():
            tiles = {each.var for each in self._path[:position] if isinstance(each, st.For)}
            for d, span in enumerate(level.windows[self._func]):
                if d != sliding and any(tiles & self._expand(end).free for end in span):
                    yield d, span

    def _check_every_iteration_is_alike(self) -> None:
        """Whatever runs the production in one iteration must have run it in the one before."""
        var = self._loop.var
        innermost = next((each for each in reversed(self._path) if isinstance(each, st.For)), self._loop)
        is_apart = (
            len(innermost.writes) < len(self._loop.writes)
            or self._production.function.schedule.compute.kind == "inline"
        )
        if len(self._loop.writes) > 1 and is_apart:
            raise NoSlide("compute_with shares that loop, so its consumer may sit out some iterations")
        place = self._loop.title
        for statement in self._path:
            if isinstance(statement, st.Produce) and statement.function.schedule.memoized:
                raise NoSlide(f"{statement.function.symbol.label} is memoized, so it may sit out some iterations")
            if isinstance(statement, st.For):
                place = statement.title
                low, high = self._range(statement)
                if var in low.free | high.free and statement.var not in self.single_iterations:
                    raise NoSlide(f"the range of the inner loop {place} depends on it")
            for guard in alg.conjuncts(self._expand(statement.condition)) if isinstance(statement, st.If) else ():
                if var in guard.free and not (guard.op == "le" and step_bounds(guard.args[0], var)[0] >= 0):
                    raise NoSlide(f"a condition in {place} may skip an iteration that later ones would rely on")

    def _check_producers_keep_up(self, dimension: int, upwards: bool) -> None:
        """A consumer's tail can pull the window ahead of what a producer further out has computed, into garbage."""
        for position, level, source in self._levels_with_a_producer():
            reach = self._expanded(self._production.window)[dimension]
            for loop in [each for each in reversed(self._path[position:]) if isinstance(each, st.For)]:
                [reach] = sweep([reach], {loop.var: self._range(loop)})
            low, high = self._expanded(level.windows[self._func])[dimension]
            if not (alg.at_most(reach[1], high) if upwards else alg.at_most(low, reach[0])):
                raise NoSlide(f"a consumer's tail would make it keep values that {source.label} does not cover")

    def _levels_with_a_producer(self) -> Iterator[tuple[int, st.Bounds, FuncSymbol]]:
        """Each level outside the production's own, with its place in the path and a producer of the Func there."""
        levels = [(position, each) for position, each in enumerate(self._path) if isinstance(each, st.Bounds)]
        for position, level in reversed(levels[:-1]):
            sources = [each.func for each in level.regions if self._stages.graph.depends_on(self._func, each.func)]
            if sources and self._func in level.windows:
                yield position, level, sources[-1]

    def _range(self, loop: st.For) -> Span:
        return self._expand(loop.min), self._expand(loop.max)

    def _expanded(self, box: Box) -> Box:
        return [(self._expand(low), self._expand(high)) for low, high in box]
