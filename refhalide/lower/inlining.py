"""From definitions to terms: inlined Funcs are expanded, hints are dropped, and `undef` becomes a condition."""

from collections.abc import Mapping, Sequence

from refhalide.ir import expr as ir
from refhalide.ir.operators import EFFECTS, Trait, having
from refhalide.ir.types import I32
from refhalide.lower.graph import Graph
from refhalide.lower.imitation.indices import cancelled, would_cancel
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.constants import folded
from refhalide.symbolic.terms import FALSE, TRUE, Term, const, make, walk

Known = Mapping[Term, Term]
_NOTHING: Known = {}
_HINTS = having(Trait.HINT | Trait.COMPOSITE)


class Inliner:
    """An inlined Func is expanded once for each distinct point, so a chain of stencils does not grow exponentially.

    `interior` collects the conditions under which a clamp of a `likely` index changes nothing.
    """

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._expanded: dict[tuple[ir.FuncSymbol, tuple[Term, ...]], list[Term]] = {}
        self._orders: dict[tuple[ir.Node, ...], list[ir.Node]] = {}
        self.interior: list[Term] = []
        program = graph.program
        self._promised: dict[tuple[ir.ImageSymbol, str, int], ir.Node] = {
            (c.field.image, c.field.field, c.field.dimension): c.value
            for image in [*program.images.values(), *(b for buffers in program.buffers.values() for b in buffers)]
            for c in image.constraints
        }

    def start_stage(self) -> None:
        self._expanded, self.interior = {}, []

    def fixed(self, node: ir.Node, known: Known = _NOTHING) -> Term:
        """An expression that has no variables and calls no Func."""
        return folded(self.terms(None, [node], {}, known)[0])

    def field(self, image: ir.ImageSymbol, field: str, dimension: int) -> Term:
        """Part of a buffer's shape, or the value that a constraint promises for it."""
        key = (image, field, dimension)
        promise = self._promised.pop(key, None)
        if promise is None:
            return make("field", I32, (), key)
        value = self.fixed(promise)
        self._promised[key] = promise
        return value

    def terms(
        self, func: ir.FuncSymbol | None, roots: Sequence[ir.Node], variables: Mapping[str, Term], known: Known
    ) -> list[Term]:
        key = tuple(roots)
        if key not in self._orders:
            self._orders[key] = ir.postorder(roots)
        done: dict[ir.Node, Term] = {}
        for node in self._orders[key]:
            term = self._term(func, node, tuple([done[arg] for arg in node.args]), variables, known)
            done[node] = known.get(term, term)
            match node:
                case ir.Op(name="max", args=(ir.Op(name="min", args=(ir.Op(name="likely") as index, high)), low)):
                    if alg.is_index(done[index]):
                        self.interior += [alg.le(done[low], done[index]), alg.le(done[index], done[high])]
        return [done[root] for root in roots]

    def _term(
        self,
        func: ir.FuncSymbol | None,
        node: ir.Node,
        args: tuple[Term, ...],
        variables: Mapping[str, Term],
        known: Known,
    ) -> Term:
        match node:
            case ir.Op(name=name) if name in _HINTS:
                return args[0]
            case ir.Op(name=name):
                if name == "select" and args[0].op == "const":
                    return args[1] if args[0].data else args[2]
                if name in ("add", "sub") and would_cancel(name, args):
                    return make(name, I32, args)
                return alg.apply(name, node.type, args, (node.text, node.source) if name in EFFECTS else None)
            case ir.Const():
                return const(node.value, node.type)
            case ir.Var(name=name) | ir.ReductionVar(name=name):
                return variables[name]
            case ir.ParamValue():
                return make("param", node.type, (), node.param)
            case ir.BufferField():
                return self.field(node.image, node.field, node.dimension)
            case ir.Call() | ir.Load():
                named, index = (node.func, node.index) if isinstance(node, ir.Call) else (node.image, 0)
                target = self._graph.callee(func, named) if func else named
                if isinstance(target, ir.ImageSymbol):
                    return make("load", node.type, tuple([cancelled(arg) for arg in args]), (target, 0))
                function = self._graph.program.functions[target]
                if not self._graph.is_inlined(function):
                    return make("load", node.type, args, (target, index))
                if (target, args) not in self._expanded:
                    point = dict(zip(function.args, args, strict=True))
                    self._expanded[target, args] = self.terms(
                        target, function.schedule.stages[0].definition.values, point, known
                    )
                return self._expanded[target, args][index]
        raise AssertionError(f"unknown node {type(node)}")


def without_undef(roots: Sequence[Term]) -> list[tuple[Term, Term]]:
    """For each root: the term with zero for `undef`, and the condition under which it is not undef."""
    terms = walk(roots)
    if not any(term.op == "undef" for term in terms):
        return [(root, TRUE) for root in roots]
    done: dict[Term, tuple[Term, Term]] = {}
    for term in terms:
        values, defined = tuple([done[arg][0] for arg in term.args]), [done[arg][1] for arg in term.args]
        value = term if values == term.args else make(term.op, term.type, values, term.data)
        if term.op == "undef":
            done[term] = const(0.0 if term.type.is_float else 0, term.type), FALSE
        elif term.op == "select":
            done[term] = value, alg.both(defined[0], alg.select(values[0], defined[1], defined[2]))
        else:
            done[term] = value, alg.both(*defined)
    return [done[root] for root in roots]
