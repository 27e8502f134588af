"""Which outputs cannot be held to the oracle's last bit, and how far they may stray."""

from dataclasses import dataclass

from refhalide.ir.expr import Call, FuncSymbol, Node, Op
from refhalide.ir.operators import Trait, having
from refhalide.ir.program import Function, Program

INEXACT = having(Trait.INEXACT)
# By width in bits. A 16-bit float is so coarse that only a rounding that falls the other way is excusable.
ULPS = {16: 1, 32: 4, 64: 4}

Element = tuple[FuncSymbol, int]


@dataclass(frozen=True)
class Tolerance:
    ulps: int
    causes: frozenset[str]


def tolerances(program: Program) -> dict[Element, Tolerance]:
    """The tolerance of each output element that has one.

    Only a value that stays a float all the way from an inexact operation has one. An integer is always compared
    exactly, and so is a float that such an operation only selects or indexes.
    """
    causes: dict[Element, frozenset[str]] = {}
    for function in program.functions.values():
        while _spread(function, causes):
            pass
    return {
        (func, index): Tolerance(ULPS[type_.bits], causes[func, index])
        for func in program.outputs
        for index, type_ in enumerate(program.functions[func].types)
        if causes.get((func, index))
    }


def inexact_operations(program: Program) -> list[str]:
    nodes = [node for function in program.functions.values() for each in function.definitions for node in each.nodes]
    return sorted(INEXACT & {node.name for node in nodes if isinstance(node, Op)})


def _spread(function: Function, causes: dict[Element, frozenset[str]]) -> bool:
    """Says whether anything was added: an update can pass inexactness from one element of a Tuple to another."""
    grew = False
    for definition in function.definitions:
        reaching: dict[Node, frozenset[str]] = {}
        for node in definition.nodes:
            if not node.type.is_float:
                reaching[node] = frozenset()
            elif isinstance(node, Call):
                reaching[node] = causes.get((node.func, node.index), frozenset())
            else:
                own = INEXACT & {node.name} if isinstance(node, Op) else frozenset()
                reaching[node] = own.union(*(reaching[arg] for arg in node.args))
        for index, value in enumerate(definition.values):
            known = causes.get((function.symbol, index), frozenset())
            causes[function.symbol, index] = known | reaching[value]
            grew |= not reaching[value] <= known
    return grew
