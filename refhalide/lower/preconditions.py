"""The checks that run before any loop: of Params' ranges, of requirements, and of factors known only then."""

from collections.abc import Iterator

from refhalide.ir.expr import Node
from refhalide.ir.program import Program
from refhalide.ir.types import BOOL
from refhalide.lower.placement import Placement
from refhalide.lower.stages import Stages
from refhalide.lower.statements import Check, check
from refhalide.support.source import SourceLine
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.terms import ONE, make


def preconditions(stages: Stages, placement: Placement) -> list[Check]:
    program, inliner = stages.graph.program, stages.inliner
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
