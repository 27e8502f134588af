"""Which reduction variables of an update have iterations that cannot affect one another."""

from collections.abc import Sequence

from refhalide.ir.definition import Definition
from refhalide.ir.expr import Call, Const, FuncSymbol, Node, Op, ReductionVar, value_numbers

# Coefficients by variable name or value number. The constant term is under None.
_Linear = dict[str | int | None, int]


def independent_variables(func: FuncSymbol, definition: Definition) -> set[str]:
    """The variables for which two different values never store to one point, nor store where the other reads."""
    numbers = value_numbers(definition.roots)
    forms: dict[Node, _Linear] = {}
    varying: set[int] = set()
    for node, number in numbers.items():
        forms[node] = _linear(node, number, forms)
        reads_self = isinstance(node, Call) and node.func is func
        if isinstance(node, ReductionVar) or reads_self or any(numbers[arg] in varying for arg in node.args):
            varying.add(number)
    spans = {
        r.name: (int(r.min.value), int(r.min.value + r.extent.value) - 1)
        for r in definition.ranges
        if isinstance(r.min, Const) and isinstance(r.extent, Const)
    }
    accesses = [definition.args, *(node.args for node in numbers if isinstance(node, Call) and node.func is func)]

    def never_meets(var: str, access: Sequence[Node]) -> bool:
        pairs = zip(definition.args, access, strict=True)
        return any(_apart(var, forms[stored], forms[other], varying, spans) for stored, other in pairs)

    return {r.name for r in definition.ranges if all(never_meets(r.name, access) for access in accesses)}


def stores_one_value(func: FuncSymbol, definition: Definition) -> bool:
    """Whether every step that stores to a site stores the same value there, so that their order cannot matter."""
    numbers = value_numbers(definition.roots)
    site = {numbers[arg] for arg in definition.args}
    varying: set[Node] = set()
    for node, number in numbers.items():
        if isinstance(node, Call) and node.func is func:
            return False
        if number not in site and (isinstance(node, ReductionVar) or varying.intersection(node.args)):
            varying.add(node)
    return varying.isdisjoint(definition.values)


def _linear(node: Node, number: int, forms: dict[Node, _Linear]) -> _Linear:
    match node:
        case Const(value=int(value)):
            return {None: value}
        case ReductionVar(name=name):
            return {name: 1}
        case Op(name="add" | "sub", args=(a, b)) if not node.type.wraps and len(forms[a]) + len(forms[b]) < 32:
            sign = 1 if node.name == "add" else -1
            total = {key: forms[a].get(key, 0) + sign * forms[b].get(key, 0) for key in forms[a].keys() | forms[b]}
            return {key: factor for key, factor in total.items() if factor}
        case Op(name="mul", args=(Const(value=int(scale)), a) | (a, Const(value=int(scale)))) if not node.type.wraps:
            return {key: factor * scale for key, factor in forms[a].items() if scale}
        case _:
            return {number: 1}


def _apart(var: str, store: _Linear, access: _Linear, varying: set[int], spans: dict[str, tuple[int, int]]) -> bool:
    """Whether these two indices differ whenever they are taken at different values of `var`."""
    keys = (store.keys() | access) - {None}
    variables = {key for key in keys if isinstance(key, str)}
    if any(key in varying or store.get(key) != access.get(key) for key in keys - variables):
        return False
    offset = store.get(None, 0) - access.get(None, 0)
    if variables <= spans.keys():
        ends = [sorted(side.get(v, 0) * sign * end for end in spans[v])
                for v in variables for side, sign in ((store, 1), (access, -1))]  # fmt: skip
        if not sum(low for low, _ in ends) <= -offset <= sum(high for _, high in ends):
            return True
    if var not in variables or any(store.get(v) != access.get(v) for v in variables):
        return False
    if variables == {var}:
        return offset == 0 or offset % store[var] != 0
    # Digits of a mixed-radix number, as in r.x + 4 * r.y, pick out one point each.
    reach = 0
    for digit in sorted(variables, key=lambda v: abs(store[v])):
        if abs(store[digit]) <= reach or digit not in spans:
            return False
        reach += abs(store[digit]) * (spans[digit][1] - spans[digit][0])
    return offset == 0
