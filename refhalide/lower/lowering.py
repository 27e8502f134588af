"""The passes in order."""

from collections.abc import Iterator
from weakref import WeakKeyDictionary

from refhalide.ir.expr import Node
from refhalide.ir.program import Program
from refhalide.ir.types import BOOL
from refhalide.lower.devices import check_gpu_loops
from refhalide.lower.emission import Emitter
from refhalide.lower.graph import Graph
from refhalide.lower.inlining import Inliner
from refhalide.lower.placement import Placement, ignored_directives
from refhalide.lower.regions import Regions
from refhalide.lower.reuse import check_own_loops
from refhalide.lower.sliding import Notes, slide_windows
from refhalide.lower.stages import Stages
from refhalide.lower.statements import Check, LoopNest, check
from refhalide.support.limits import deep_recursion
from refhalide.support.source import SourceLine
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.terms import ONE, make

# A nest does not refer to its Program, so the two are freed together.
_lowered: WeakKeyDictionary[Program, LoopNest] = WeakKeyDictionary()


def lower(program: Program) -> LoopNest:
    """The nest holds for every size and every value of the Params: what depends on them is left as a term."""
    if program not in _lowered:
        _lowered[program] = _lower(program)
    return _lowered[program]


def _lower(program: Program) -> LoopNest:
    with deep_recursion():
        graph = Graph(program)
        inliner = Inliner(graph)
        stages = Stages(graph, inliner)
        placement = Placement(graph, stages)
        for nest in placement.nests:
            check_gpu_loops(nest)
            check_own_loops(nest)
        regions = Regions(graph, stages, placement)
        notes: Notes = {}
        needed = {func: regions.needed(placement.root, func) for func in reversed(stages.realized)}
        slide_windows(graph, stages, placement, regions, notes)
        body, accesses = Emitter(graph, stages, placement, regions, notes).site(placement.root)
        buffers = [*program.images.values(), *(buffer for each in program.buffers.values() for buffer in each)]
        return LoopNest(
            [*_preconditions(program, inliner, placement), *body],
            {target: box for target, _ in accesses.boxes if (box := accesses.of(target)) is not None},
            stages.readers,
            needed,
            [
                (
                    buffer.symbol,
                    c.field.field,
                    c.field.dimension,
                    inliner.field(buffer.symbol, c.field.field, c.field.dimension),
                    c.source,
                )
                for buffer in buffers
                for c in buffer.constraints
            ],
            {func: list(dict.fromkeys(said)) for func, said in notes.items()},
            _caveats(graph, placement),
        )


def _preconditions(program: Program, inliner: Inliner, placement: Placement) -> list[Check]:
    checks = []
    for param in program.params.values():
        value = make("param", param.symbol.type, (), param.symbol)
        for limit, op, word in ((param.min, "ge", "least"), (param.max, "le", "most")):
            if limit:
                test, text = alg.apply(op, BOOL, (value, inliner.fixed(limit))), f"The Param {param.symbol.name} is "
                checks.append(
                    check(
                        test, param.symbol.source, text, value, f", and must be at {word} ", inliner.fixed(limit), "."
                    )
                )
    for requirement in map(inliner.fixed, program.requirements):
        (text, source), shown = requirement.data, iter(requirement.args[2:])
        pieces = [part for piece in text for part in (" ", next(shown) if piece is None else piece)]
        checks.append(check(requirement.args[0], source, "Requirement failed:", *pieces))
    for what, node, source in _positive_amounts(program, placement):
        if (amount := inliner.fixed(node)).op != "const":
            checks.append(check(alg.le(ONE, amount), source, f"{what} must be positive, and it is ", amount, "."))
    return checks


def _positive_amounts(program: Program, placement: Placement) -> Iterator[tuple[str, Node, SourceLine | None]]:
    for nest in placement.nests:
        for step in nest.splits.factors:
            yield f"{nest.stage.title}.split is refused: the factor", step.factor, step.source
    for func in placement.productions:
        schedule = program.functions[func].schedule
        amounts = [("align_bounds", bound.modulus, bound.source) for bound in schedule.bounds]
        amounts += [("align_storage", dim.alignment, dim.source) for dim in schedule.storage]
        amounts += [("fold_storage", dim.fold, dim.source) for dim in schedule.storage]
        amounts.append(("ring_buffer", schedule.ring_buffer, func.source))
        yield from [(f"{func.label}.{name} is refused: its size", node, line) for name, node, line in amounts if node]


def _caveats(graph: Graph, placement: Placement) -> list[str]:
    caveats = [
        f"The schedule of {nest.stage.title} regroups a float reduction, which may change its rounding."
        for nest in placement.nests
        if nest.schedule.reassociated and any(type_.is_float for type_ in nest.stage.function.types)
    ]
    for function in [graph.program.functions[func] for func in graph.order]:
        if graph.is_inlined(function) and ignored_directives(function):
            caveats.append(f"{function.symbol.label} is inlined, so its splits and bounds do nothing.")
    return list(dict.fromkeys(caveats))
