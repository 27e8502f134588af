"""Recognising updates that fold values together with an associative operator, and so may be regrouped."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import permutations

from refhalide.ir.definition import Definition
from refhalide.ir.expr import Call, Const, FuncSymbol, Node, Op, value_numbers
from refhalide.ir.types import Scalar, ScalarType

_IDENTITIES: dict[str, Callable[[ScalarType], Scalar]] = {
    "add": lambda t: 0,
    "saturating_add": lambda t: 0,
    "mul": lambda t: 1,
    "min": lambda t: t.max,
    "max": lambda t: t.min,
    "or": lambda t: 0,
    "xor": lambda t: 0,
    "and": lambda t: -1 if t.is_int else t.max,
}


@dataclass(frozen=True)
class Fold:
    """The update is `f = combine(f, items)`, and `combine(identity, items)` is `items`."""

    identity: tuple[Const, ...]
    items: tuple[Node, ...]
    combine: Callable[[Sequence[Node], Sequence[Node]], tuple[Node, ...]]
    commutative: bool


def as_fold(func: FuncSymbol, definition: Definition) -> Fold | None:
    update = _Update(func, definition)
    if not update.reads_only_its_point:
        return None
    return update.elementwise() or update.extremum_with_payload() or update.complex_product()


def _constant(type_: ScalarType, value: Scalar) -> Const:
    return Const(type_, float(value) if type_.is_float else value)


class _Update:
    def __init__(self, func: FuncSymbol, definition: Definition) -> None:
        self.values = definition.values
        self.numbers = value_numbers(definition.roots)
        self.own = {node: node.index for node in self.numbers if isinstance(node, Call) and node.func is func}
        self.recursive: set[Node] = set()
        for node in self.numbers:
            if node in self.own or any(arg in self.recursive for arg in node.args):
                self.recursive.add(node)
        point = [self.numbers[arg] for arg in definition.args]
        self.reads_only_its_point = all(
            [self.numbers[arg] for arg in call.args] == point for call in self.own
        ) and not self.recursive.intersection([*definition.args, definition.predicate])

    def elementwise(self) -> Fold | None:
        parts = [part for index, value in enumerate(self.values) if (part := self._one_operator(index, value))]
        if len(parts) < len(self.values):
            return None
        return Fold(
            tuple(_constant(item.type, _IDENTITIES[name](item.type)) for name, item in parts),
            tuple(item for _, item in parts),
            lambda xs, ys: tuple(Op(x.type, (x, y), name) for (name, _), x, y in zip(parts, xs, ys, strict=True)),
            commutative=True,
        )

    def _one_operator(self, index: int, node: Node) -> tuple[str, Node] | None:
        """Splits `(f op a) op b` into the operator and `a op b`."""
        steps: list[tuple[str, Node]] = []
        while node not in self.own:
            if not isinstance(node, Op) or len(node.args) != 2 or sum(a in self.recursive for a in node.args) != 1:
                return None
            spine, other = node.args if node.args[0] in self.recursive else node.args[::-1]
            if node.name == "sub" and spine is not node.args[0]:
                return None
            steps.append((node.name, other))
            node = spine
        names = {name for name, _ in steps}
        operator = "add" if names == {"add", "sub"} else names.pop() if len(names) == 1 else None
        saturates_both_ways = operator == "saturating_add" and node.type.is_int
        if self.own[node] != index or operator not in _IDENTITIES or saturates_both_ways:
            return None
        item: Node = _constant(node.type, 0)
        for position, (name, other) in enumerate(reversed(steps)):
            item = other if position == 0 and name != "sub" else Op(node.type, (item, other), name)
        return operator, item

    def extremum_with_payload(self) -> Fold | None:
        """argmin and argmax: one element is the least or greatest so far, and the others follow it."""
        items: list[Node] = []
        rules: set[tuple[int, int, bool]] = set()
        for index, value in enumerate(self.values):
            if not isinstance(value, Op) or value.name not in ("min", "max", "select"):
                return None
            kept, item = self._own_and_item(value.args[-2:])
            if kept != index or item is None:
                return None
            items.append(item)
            if value.name != "select":
                rules.add((index, self.numbers[item], value.name == "min"))
                continue
            test = value.args[0]
            if not isinstance(test, Op) or test.name not in ("lt", "le", "gt", "ge"):
                return None
            key, rival = self._own_and_item(test.args)
            if key is None or rival is None:
                return None
            rival_is_less = (test.args[0] is rival) == (test.name in ("lt", "le"))
            rules.add((key, self.numbers[rival], rival_is_less == (value.args[1] is item)))
        key, rival_number, least = rules.pop()
        if rules or self.numbers[items[key]] != rival_number:
            return None
        extreme = items[key].type.max if least else items[key].type.min
        identity = tuple(_constant(item.type, extreme if i == key else 0) for i, item in enumerate(items))

        def combine(xs: Sequence[Node], ys: Sequence[Node]) -> tuple[Node, ...]:
            def choice(node: Node, index: int) -> Node:
                assert isinstance(node, Op)
                pair = [xs[index] if arg in self.own else ys[index] for arg in node.args[-2:]]
                test = [choice(node.args[0], key)] if node.name == "select" else []
                return Op(node.type, (*test, *pair), node.name)

            return tuple(choice(value, index) for index, value in enumerate(self.values))

        return Fold(identity, tuple(items), combine, commutative=len(items) == 1)

    def complex_product(self) -> Fold | None:
        factors: dict[tuple[int, int | None], Node] = {}
        for index, (value, name) in enumerate(zip(self.values, ("sub", "add"), strict=False)):
            if len(self.values) != 2 or not isinstance(value, Op) or value.name != name:
                return None
            for position, product in enumerate(value.args):
                own, item = self._own_and_item(product.args if getattr(product, "name", "") == "mul" else ())
                if item is None or (name == "sub" and own != position):
                    return None
                factors[index, own] = item
        real, imaginary = factors[0, 0], factors[0, 1]
        crossed = [self.numbers.get(factors.get((1, own), real)) for own in (1, 0)]
        if crossed != [self.numbers[real], self.numbers[imaginary]]:
            return None

        def combine(xs: Sequence[Node], ys: Sequence[Node]) -> tuple[Node, ...]:
            def times(i: int, j: int) -> Node:
                return Op(real.type, (xs[i], ys[j]), "mul")

            return Op(real.type, (times(0, 0), times(1, 1)), "sub"), Op(real.type, (times(0, 1), times(1, 0)), "add")

        identity = (_constant(real.type, 1), _constant(real.type, 0))
        return Fold(identity, (real, imaginary), combine, commutative=True) if len(factors) == 4 else None

    def _own_and_item(self, pair: Sequence[Node]) -> tuple[int | None, Node | None]:
        """Of two operands: the element of the Func that one is, and the other if it does not read the Func."""
        for own, item in permutations(pair, 2):
            if own in self.own and item not in self.recursive:
                return self.own[own], item
        return None, None
