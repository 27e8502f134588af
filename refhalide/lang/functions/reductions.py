"""Inline reductions: each defines a small Func with an update, and is a call to it."""

from collections.abc import Callable
from typing import Any

from refhalide.ir import expr as ir
from refhalide.lang.context import misuse
from refhalide.lang.definitions.record import only_domain
from refhalide.lang.expressions import maths
from refhalide.lang.expressions.coercion import as_node, constant, op
from refhalide.lang.expressions.expr import Expr
from refhalide.lang.expressions.special import select
from refhalide.lang.expressions.variables import RDom, rvar_of
from refhalide.lang.functions.func import Func
from refhalide.lang.handles import handle_of


class _Reduction:
    """Variables other than the reduced ones become the new Func's own, in order of appearance."""

    def __init__(self, kind: str, args: tuple[Any, ...], named: dict[str, Any]) -> None:
        given = list(args)
        if "rdom" in named:
            given.insert(0, named["rdom"])
        if "expr" in named:
            given.append(named["expr"])
        name = given.pop() if isinstance(given[-1], str) else named.get("name", kind)
        value = as_node(given[-1])
        explicit = len(given) == 2 and isinstance(given[0], RDom)
        domain = given[0]._domain if explicit else only_domain(f"hl.{kind}", ir.postorder([value]))
        if domain is None:
            raise misuse(f"The expression in hl.{kind} must use an RDom, or be given one as the first argument.")
        self.domain: ir.Domain = domain
        predicate = handle_of(domain)._predicate
        outer: dict[str, ir.Node] = {}
        for node in ir.postorder([value, predicate] if predicate else [value]):
            if isinstance(node, ir.Var) or (isinstance(node, ir.ReductionVar) and node.domain is not domain):
                outer.setdefault(node.name, node)

        def freed(node: ir.Node) -> ir.Node:
            return ir.Var(node.name) if isinstance(node, ir.ReductionVar) and node.domain is not domain else node

        self.value = Expr(op(kind, *ir.rewrite([value], freed)))
        self.type = value.type
        self.func = Func(name)
        self.point = [ir.Var(name) for name in outer]
        self.call = list(outer.values())

    def run(self, start: Any, step: Callable[[Any], Any]) -> Any:
        self.func[self.point] = start
        values = step(self.func[self.point])
        nodes = [as_node(value) for value in (values if isinstance(values, tuple) else [values])]
        self.func._record.define(self.point, nodes, self.domain)
        result = self.func[self.call]
        return tuple(result) if len(result) > 1 else Expr(result)


def sum(*args: Any, **named: Any) -> Expr:
    """`sum(expr)` or `sum(rdom, expr)`, with an optional name. The result has the type of `expr`."""
    r = _Reduction("sum", args, named)
    return Expr(r.run(constant(r.type, 0), lambda total: total + r.value))


def product(*args: Any, **named: Any) -> Expr:
    """The product of an expression over its RDom. It takes what `sum` takes."""
    r = _Reduction("product", args, named)
    return Expr(r.run(constant(r.type, 1), lambda total: total * r.value))


def minimum(*args: Any, **named: Any) -> Expr:
    """The least value of an expression over its RDom. It takes what `sum` takes."""
    r = _Reduction("minimum", args, named)
    return Expr(r.run(ir.Const(r.type, r.type.max), lambda least: maths.min(least, r.value)))


def maximum(*args: Any, **named: Any) -> Expr:
    """The greatest value of an expression over its RDom. It takes what `sum` takes."""
    r = _Reduction("maximum", args, named)
    return Expr(r.run(ir.Const(r.type, r.type.min), lambda greatest: maths.max(greatest, r.value)))


def _search(r: _Reduction, worst: Any, beats: Callable[[Expr, Expr], Expr]) -> tuple[Expr, ...]:
    where = [rvar_of(r.domain, position) for position in range(len(r.domain.ranges))]
    start = (*[0] * len(where), ir.Const(r.type, worst))
    return tuple(r.run(start, lambda best: select(beats(r.value, best[len(where)]), (*where, r.value), best)))


def argmin(*args: Any, **named: Any) -> tuple[Expr, ...]:
    """The coordinates of the first least value, and then the value."""
    r = _Reduction("argmin", args, named)
    return _search(r, r.type.max, lambda value, best: value < best)


def argmax(*args: Any, **named: Any) -> tuple[Expr, ...]:
    """The coordinates of the first greatest value, and then the value."""
    r = _Reduction("argmax", args, named)
    return _search(r, r.type.min, lambda value, best: value > best)
