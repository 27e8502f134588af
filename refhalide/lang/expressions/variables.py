"""Var, RVar and RDom."""

import operator
from collections.abc import Iterator
from typing import Any

from refhalide.ir import expr as ir
from refhalide.ir.printing import show
from refhalide.ir.schedule import OUTERMOST, LoopName
from refhalide.ir.types import I32
from refhalide.lang.context import fresh_name, misuse, user_line
from refhalide.lang.expressions.coercion import as_node, boolean, index, items_of, losslessly, op
from refhalide.lang.expressions.expr import Expr, Operand
from refhalide.lang.handles import linked
from refhalide.lang.unsupported import INTERNAL, refused

PLACEHOLDER = "_"


def implicit_index(name: str) -> int:
    return int(name[1:]) if name.startswith("_") and name[1:].isdecimal() else -1


class Var(Operand):
    """A pure variable: an int32 coordinate of a Func, and the name of its loop. Vars of one name are the same Var."""

    def __init__(self, name: str = "") -> None:
        if "." in name:
            raise misuse(f"The Var name {name!r} has a dot, which separates the parts of a loop's name.")
        self._node = ir.Var(name or fresh_name("v"))

    def _as_node(self) -> ir.Node:
        return self._node

    def name(self) -> str:
        """Its name, which is made up if none was given."""
        return self._node.name

    def same_as(self, other: "Var") -> bool:
        """Whether the two have one name."""
        return self.name() == other.name()

    def is_implicit(self) -> bool:
        """Whether it is one of `hl._0`, `hl._1` and so on."""
        return self.implicit_index() >= 0

    def implicit_index(self) -> int:
        """The n of `hl._n`, or -1 for any other Var."""
        return implicit_index(self.name())

    def is_placeholder(self) -> bool:
        """Whether it is `hl._`."""
        return self.name() == PLACEHOLDER

    @staticmethod
    def implicit(n: int) -> "Var":
        """The variable `hl._n`, one of those that `hl._` stands for."""
        return Var(f"_{n}")

    @staticmethod
    def outermost() -> "Var":
        """The name of the loop of one iteration that surrounds each stage."""
        return Var(OUTERMOST)

    def __str__(self) -> str:
        return self.name()

    def __repr__(self) -> str:
        return f"<halide.Var '{self.name()}'>"


class RVar(Operand):
    """A variable of an RDom, or a bare name for a loop that splitting or fusing makes from one."""

    def __init__(self, name: "str | RDom" = "") -> None:
        only = name._only() if isinstance(name, RDom) else None
        self._name: str = only._name if only else str(name) or fresh_name("r")
        self._node: ir.ReductionVar | None = only._node if only else None

    def _as_node(self) -> ir.ReductionVar:
        if self._node is None:
            raise misuse(
                f"The RVar {self._name} belongs to no RDom, so it can name a loop but not stand in an expression."
            )
        return self._node

    def _range(self) -> ir.ReductionRange:
        return next(r for r in self._as_node().domain.ranges if r.name == self._name)

    def name(self) -> str:
        """Its name, such as `r$x`."""
        return self._name

    def min(self) -> Expr:
        """Its first value. Undefined if it belongs to no RDom."""
        return Expr(self._node and self._range().min)

    def extent(self) -> Expr:
        """The number of its values. Undefined if it belongs to no RDom."""
        return Expr(self._node and self._range().extent)

    def __repr__(self) -> str:
        ends = f"{show(self._range().min)}, {show(self._range().extent)}" if self._node else "(undefined), (undefined)"
        return f"<halide.RVar {self._name}({ends})>"


def rvar_of(domain: ir.Domain, position: int) -> RVar:
    rvar = RVar(domain.ranges[position].name)
    rvar._node = ir.ReductionVar(rvar.name(), domain)
    return rvar


class Range:
    """A `min` and an `extent`."""

    def __init__(self, min: Any = None, extent: Any = None) -> None:
        if isinstance(min, tuple) and extent is None:
            min, extent = min
        self.min, self.extent = Expr(min), Expr(extent)

    def __iter__(self) -> Iterator[Expr]:
        return iter((self.min, self.extent))


class RDom(Operand):
    """A box of points for an update to visit, given as (min, extent) pairs or as an image whose shape it takes."""

    def __init__(self, region: Any = (), name: str = "", *, buffer: Any = None, image_param: Any = None) -> None:
        region = buffer or image_param or region
        if hasattr(region, "dim"):
            name = region.name()
            region = [(region.dim(i).min(), region.dim(i).extent()) for i in range(region.dimensions())]
        name = name or fresh_name("r")
        ranges = []
        for position, (low, extent) in enumerate(region):
            axis = "xyzw"[position] if position < 4 else position
            ranges.append(ir.ReductionRange(f"{name}${axis}", _fixed_bound(low), _fixed_bound(extent)))
        self._domain = linked(ir.Domain(name, user_line(), tuple(ranges)), self)
        self._vars = [rvar_of(self._domain, position) for position in range(len(ranges))]
        self._predicate: ir.Node | None = None
        self._used = False
        unbound = [RVar(f"{name}${axis}") for axis in "xyzw"[len(ranges) :]]
        self.x, self.y, self.z, self.w = [*self._vars, *unbound][:4]

    def _only(self) -> RVar:
        if len(self._vars) != 1:
            raise misuse(f"This RDom has {len(self._vars)} dimensions, so name one of them, as in r.x.")
        return self._vars[0]

    def _as_node(self) -> ir.Node:
        return self._only()._as_node()

    def where(self, predicate: Any) -> None:
        """Leaves out the points where `predicate` is false."""
        if self._used:
            raise misuse("This RDom is already used in a definition, so where() comes too late. Call it first.")
        condition = boolean("The predicate of where()", predicate)
        self._predicate = op("and", self._predicate, condition) if self._predicate else condition

    def defined(self) -> bool:
        """Whether it has any dimension."""
        return bool(self._vars)

    def same_as(self, other: "RDom") -> bool:
        """Whether the two are one RDom."""
        return self is other

    def dimensions(self) -> int:
        """The number of its variables."""
        return len(self._vars)

    def __len__(self) -> int:
        return len(self._vars)

    def __getitem__(self, position: int) -> RVar:
        if not 0 <= operator.index(position) < len(self._vars):
            raise KeyError(f"This RDom has {len(self._vars)} dimensions, so there is no r[{position}].")
        return self._vars[position]

    def __iter__(self) -> Iterator[RVar]:
        return iter(self._vars)

    domain = refused("domain", INTERNAL)

    def __repr__(self) -> str:
        if not self._vars:
            return "<halide.RDom RDom()>"
        lines = "".join(f"  {r.name}({show(r.min)}, {show(r.extent)})\n" for r in self._domain.ranges)
        return f"<halide.RDom RDom(\n{lines})>"


class VarOrRVar:
    """Either kind of loop variable. Directives take a Var or an RVar just as well."""

    def __init__(self, var: Any, is_rvar: bool = False) -> None:
        if isinstance(var, str):
            var = RVar(var) if is_rvar else Var(var)
        elif isinstance(var, RDom):
            var = var._only()
        self.is_rvar = loop_name(var).is_rvar
        self.var: Var = Var() if self.is_rvar else var
        self.rvar: RVar = var if self.is_rvar else RVar()

    def name(self) -> str:
        """The name of the variable that it holds."""
        return self.rvar.name() if self.is_rvar else self.var.name()


def _fixed_bound(value: Any) -> ir.Node:
    bound = index("An RDom's min or extent", losslessly(I32, as_node(value)) or value)
    for node in ir.postorder([bound]):
        if isinstance(node, ir.Var | ir.ReductionVar | ir.Call):
            raise misuse(f"An RDom's bounds cannot depend on {show(node)}. Make it large enough and use where().")
    return bound


def loop_name(var: Any) -> LoopName:
    if isinstance(var, VarOrRVar):
        return LoopName(var.name(), var.is_rvar)
    var = var._only() if isinstance(var, RDom) else var
    if not isinstance(var, Var | RVar):
        raise TypeError(f"Expected a Var or an RVar, and got {type(var).__name__}.")
    return LoopName(var.name(), isinstance(var, RVar))


def coordinates(what: str, key: Any, dimensions: int | None) -> tuple[ir.Node, ...]:
    """The indices in `key`. Where the number of dimensions is known, `hl._` stands for those not given."""
    nodes = [index(f"An index of {what}", item) for item in items_of(key)]
    places = [i for i, node in enumerate(nodes) if isinstance(node, ir.Var) and node.name == PLACEHOLDER]
    if len(places) > 1:
        raise misuse(f"An access to {what} can have only one hl._ in it.")
    if dimensions is None:
        return tuple(nodes)
    if places:
        nodes[places[0] : places[0] + 1] = [ir.Var(f"_{i}") for i in range(dimensions - len(nodes) + 1)]
    if len(nodes) != dimensions:
        raise misuse(f"{what} has {dimensions} dimensions, and is accessed with {len(nodes)} indices.")
    return tuple(nodes)
