"""Each stage of each realized Func as terms, and what it reads for a given box of its variables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from refhalide.ir import expr as ir
from refhalide.ir.definition import Definition
from refhalide.ir.program import Function
from refhalide.ir.schedule import StageSchedule
from refhalide.lower.graph import Graph, Target
from refhalide.lower.imitation.indices import is_tightened_by_simplifying
from refhalide.lower.inlining import Inliner, Known, without_undef
from refhalide.support.errors import AnalysisLimit, HalideError, boundary_advice
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.constants import folded, largest_sample
from refhalide.symbolic.correlations import CorrelatedIntervals, DecidedIntervals, has_a_threshold, may_be_correlated
from refhalide.symbolic.intervals import Interval, Intervals, Span, narrowed, of_type, sweep, union
from refhalide.symbolic.terms import FALSE, TRUE, Term, symbol, walk

Box = list[Span]
# An index that no sample takes past this is taken to have a bound.
_LARGEST_INDEX = 1 << 17


@dataclass(eq=False)
class Stage:
    """The boxes are in terms of `ends`, a pair of symbols for the least and greatest value of each variable.

    `required` must be computed before the stage runs. `touched` is read, maybe in an arm that is not chosen, so it
    must be allocated. `wanted` is the condition under which a Func's values are used at all.
    """

    function: Function
    index: int
    definition: Definition
    variables: dict[str, Term]
    ends: dict[str, Span]
    ranges: dict[str, Span]
    site: list[Term]
    values: list[Term]
    defined: list[Term]
    predicate: Term
    interior: list[Term]
    active: Term
    known: Known
    provided: Box = field(default_factory=list)
    required: dict[Target, Box] = field(default_factory=dict)
    touched: dict[Target, Box] = field(default_factory=dict)
    wanted: dict[Target, Term] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return self.function.symbol.label + (f".update({self.index - 1})" if self.index else "")

    @property
    def is_blank(self) -> bool:
        """A first definition that is all `undef` touches nothing. It only says that the updates begin from nothing."""
        has_updates = len(self.function.schedule.stages) > 1
        return self.index == 0 and has_updates and all(each is FALSE for each in self.defined)

    @property
    def pure(self) -> dict[int, str]:
        """The dimensions in which the stage stores at its own variable."""
        return {
            d: name for d, name in enumerate(self.function.args) if name in self.variables and name not in self.ranges
        }

    def spans(self, region: Box) -> dict[str, Span]:
        """The range of each variable, if the stage is computed over that region."""
        return {name: region[d] for d, name in self.pure.items()} | self.ranges

    def over(self, spans: Mapping[str, Span]) -> alg.Substitution:
        return alg.Substitution(
            {end: value for name in self.ends for end, value in zip(self.ends[name], spans[name], strict=True)}
        )


class Stages:
    """Every stage, and each specialization of one, simplified by what its condition makes known.

    If it `refines`, intervals fold constants of every type, and mind correlated terms where Halide does. It
    `is_refined` if that made any difference.
    """

    def __init__(self, graph: Graph, inliner: Inliner, refines: bool = True) -> None:
        self.graph = graph
        self.is_refined = False
        self._refines = refines
        # Those whose bounds may have correlated terms.
        self._correlated: set[Target] = set()
        self.inliner = inliner
        self.functions = {func: graph.program.functions[func] for func in graph.order}
        self.realized = [func for func, function in self.functions.items() if not graph.is_inlined(function)]
        self.by_schedule: dict[StageSchedule, Stage] = {}
        self.of: dict[ir.FuncSymbol, list[Stage]] = {}
        self.readers: dict[Target, list[Stage]] = {}
        self._value_ranges: dict[tuple[ir.FuncSymbol, int], Interval] = {}
        for func in self.realized:
            self.of[func] = []
            for index, schedule in enumerate(self.functions[func].schedule.stages):
                self._add(self.functions[func], index, schedule, TRUE, {})

    def asked_of(self, func: ir.FuncSymbol) -> Box | None:
        """The region of an output's buffer."""
        if func not in self.graph.program.buffers:
            return None
        buffer, field_of = self.graph.program.buffers[func][0].symbol, self.inliner.field
        mins = [field_of(buffer, "min", d) for d in range(buffer.dimensions)]
        return [(low, alg.last(low, field_of(buffer, "extent", d))) for d, low in enumerate(mins)]

    def swept(self, target: Target, box: Box, scope: Mapping[Term, Span]) -> Box:
        """As `sweep`, for a box of that Func or input."""
        plain = sweep(box, scope)
        if target not in self._correlated:
            return plain
        tight = CorrelatedIntervals(scope)
        found = [
            (tight.of(low)[0] or a, tight.of(high)[1] or b) for (low, high), (a, b) in zip(box, plain, strict=True)
        ]
        self.is_refined |= found != plain
        return found

    def _add(self, function: Function, index: int, schedule: StageSchedule, active: Term, known: Known) -> None:
        for choice in schedule.specializations:
            condition = self.inliner.fixed(choice.condition)
            if choice.schedule:
                self._add(
                    function, index, choice.schedule, alg.both(active, condition), {**known, **_implied(condition)}
                )
            active = alg.both(active, alg.negation(condition))
            known = {**known, **_implied(alg.negation(condition))}
        self.by_schedule[schedule] = self._stage(function, index, schedule.definition, active, known)
        self.of[function.symbol].append(self.by_schedule[schedule])

    def _stage(self, function: Function, index: int, definition: Definition, active: Term, known: Known) -> Stage:
        self.inliner.start_stage()
        names = [arg.name for arg in definition.args if isinstance(arg, ir.Var)] + [r.name for r in definition.ranges]
        owner = f"{function.symbol.label}.{index}"
        variables = {name: symbol(name, owner) for name in names}
        ranges = {}
        for r in definition.ranges:
            low = self.inliner.fixed(r.min)
            ranges[r.name] = low, alg.last(low, self.inliner.fixed(r.extent))
        rank, count = len(definition.args), len(definition.values)
        roots = without_undef(self.inliner.terms(function.symbol, definition.roots, variables, known))
        site, values = roots[:rank], roots[rank : rank + count]
        stage = Stage(
            function,
            index,
            definition,
            variables,
            {name: (symbol(f"{name}.min", owner), symbol(f"{name}.max", owner)) for name in variables},
            ranges,
            [term for term, _ in site],
            [term for term, _ in values],
            [alg.both(defined, *[each for _, each in site]) for _, defined in values],
            roots[-1][0] if definition.predicate else TRUE,
            list(dict.fromkeys(self.inliner.interior)),
            active,
            known,
        )
        self._footprints(stage)
        for target in stage.touched:
            self.readers.setdefault(target, []).append(stage)
        return stage

    def _footprints(self, stage: Stage) -> None:
        where = frozenset(c for c in alg.conjuncts(stage.predicate) if not c.reads)
        scopes: dict[frozenset[Term], tuple[Intervals, ...]] = {}

        def box(target: Target, point: Sequence[Term], conditions: frozenset[Term]) -> Box:
            if conditions not in scopes:
                scope = {stage.variables[name]: ends for name, ends in stage.ends.items()}
                for condition in sorted(conditions, key=lambda term: term.order):
                    # A split's guard, as `rfactor` leaves, would tie ranges together in a way that later sweeps lose.
                    if len(condition.free) > 1 and any(
                        abs(k) > 1 for arg in condition.args for k in alg.parts(arg)[0].values()
                    ):
                        continue
                    others = Intervals(scope)
                    scope = {var: narrowed(var, span, condition, others) for var, span in scope.items()}
                kinds = Intervals, DecidedIntervals, CorrelatedIntervals
                scopes[conditions] = tuple(kind(scope, self._loaded, fold=self._folded) for kind in kinds)
            return [self._span(stage, target, d, index, scopes[conditions]) for d, index in enumerate(point)]

        stage.provided = box(stage.function.symbol, stage.site, where)
        roots = [*stage.site, *stage.values, *stage.defined, stage.predicate]
        for term, (conditions, wanted) in _contexts(roots).items():
            if term.op == "load":
                target = term.data[0]
                stage.touched[target] = union(stage.touched.get(target), box(target, term.args, where))
                if isinstance(target, ir.FuncSymbol):
                    stage.required[target] = union(
                        stage.required.get(target), box(target, term.args, where | conditions)
                    )
                    stage.wanted[target] = alg.either(stage.wanted.get(target, FALSE), wanted)

    def _span(self, stage: Stage, target: Target, d: int, index: Term, kinds: Sequence[Intervals]) -> Span:
        """Halide simplifies what it asks of an input, and what it computes of a Func only in a specialized stage."""
        plain, decided, tight = kinds
        low, high = interval = plain.of(index)
        if self._refines and isinstance(target, ir.FuncSymbol) and index.depth > 1:
            if stage.known and may_be_correlated(index) and is_tightened_by_simplifying(index):
                low, high = tight.of(index)
            elif has_a_threshold(index):
                low, high = decided.of(index)
            if (low, high) != interval:
                self.is_refined = True
                self._correlated.add(target)
        if self._refines and isinstance(target, ir.ImageSymbol):
            if is_correlated := index.depth > 1 and may_be_correlated(index):
                low, high = tight.of(index)
                self.is_refined |= (low, high) != interval
            # A `where` ties the range of one variable to another.
            if is_correlated or stage.predicate.free:
                self._correlated.add(target)
        if low is None or high is None:
            raise _unbounded(stage, target, d, index)
        return low, high

    def _folded(self, term: Term) -> Term:
        self.is_refined |= self._refines
        return folded(term) if self._refines else term

    def _loaded(self, load: Term) -> Interval:
        """A pure Func's values are bounded over all of its inputs."""
        func, index = load.data
        if not self.of.get(func) or len(self.of[func]) > 1:
            return of_type(load.type)
        if (func, index) not in self._value_ranges:
            stage = self.of[func][0]
            anywhere = Intervals(dict.fromkeys(stage.variables.values(), (None, None)), self._loaded, fold=self._folded)
            self._value_ranges[func, index] = anywhere.of(stage.values[index])
        return self._value_ranges[func, index]


def _implied(condition: Term) -> Known:
    """The terms whose values are known wherever `condition` holds."""
    known: dict[Term, Term] = {}
    for part in [condition, *alg.conjuncts(condition)]:
        known |= {part: TRUE, alg.negation(part): FALSE}
        if part.op == "eq" and part.args[1].op == "const" and not part.args[1].type.is_float:
            known[part.args[0]] = part.args[1]
    return {term: value for term, value in known.items() if term.op != "const"}


def _contexts(roots: Sequence[Term]) -> dict[Term, tuple[frozenset[Term], Term]]:
    """For each term that reads: the simple conditions that hold wherever it is chosen, and when it is chosen at all."""
    contexts = dict.fromkeys(roots, (frozenset[Term](), TRUE))
    terms = walk(roots)
    for term in reversed(terms):
        conditions, wanted = contexts[term]
        for position, arg in enumerate(term.args):
            context = conditions, wanted
            if term.op == "select" and position and not term.args[0].reads:
                test = term.args[0] if position == 1 else alg.negation(term.args[0])
                context = conditions | {test}, alg.both(wanted, test)
            if arg in contexts:
                context = context[0] & contexts[arg][0], alg.either(context[1], contexts[arg][1])
            contexts[arg] = context
    return {term: contexts[term] for term in terms}


def _unbounded(stage: Stage, target: Target, dimension: int, index: Term) -> HalideError:
    source = stage.definition.source
    if largest_sample(index, is_small=lambda leaf: leaf.op != "load") <= _LARGEST_INDEX:
        return AnalysisLimit(
            f"that the index of {target.label} in dimension {dimension} has a bound in {stage.title}", source
        )
    advice = boundary_advice(target.label) if isinstance(target, ir.ImageSymbol) else "Clamp the index."
    return HalideError(
        f"{stage.title} accesses {target.label} with an index in dimension {dimension} that has no bound. {advice}",
        source,
    )


def named_box(title: str, names: Sequence[str]) -> Box:
    """New symbols for the ends of a region."""
    prefix = title.replace(".", "$")
    return [(symbol(f"{prefix}${name}$min"), symbol(f"{prefix}${name}$max")) for name in names]
