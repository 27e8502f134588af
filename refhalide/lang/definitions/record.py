"""The rules that a definition must obey, and the record of a Func that is still being defined and scheduled."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from refhalide.ir.definition import Definition
from refhalide.ir.expr import Call, Const, Domain, FuncSymbol, Node, Op, ReductionVar, Var, postorder, rewrite
from refhalide.ir.printing import show
from refhalide.ir.schedule import Directive, FuncSchedule, StageSchedule, StorageDim
from refhalide.ir.types import I32, ScalarType
from refhalide.lang import context
from refhalide.lang.context import fresh_name, misuse, unique_name, user_line
from refhalide.lang.definitions.loop_level import LoopLevel
from refhalide.lang.expressions.types import public_type
from refhalide.lang.expressions.variables import PLACEHOLDER, implicit_index
from refhalide.lang.handles import handle_of, linked
from refhalide.lang.inputs.params import OutputImageParam
from refhalide.schedule.directives import plain_schedule
from refhalide.support.limits import MAX_EXPRESSION_DEPTH

_directives_made = itertools.count()


def func_name(name: str) -> str:
    """A name that no other Func has."""
    if "." in name:
        raise misuse(f"The Func name {name!r} has a dot, which separates the parts of a loop's name.")
    return unique_name(name) if name else fresh_name("f")


class FuncRecord:
    """What every handle on one Func shares."""

    def __init__(self, name: str) -> None:
        self.symbol = linked(FuncSymbol(name, user_line()), self)
        self.args: tuple[str, ...] = ()
        self.types: tuple[ScalarType, ...] = ()
        self.rank: int | None = None
        self.definitions: list[Definition] = []
        self.schedule = FuncSchedule()
        self.levels: dict[str, LoopLevel] = {}
        self.directives: list[tuple[int, Directive]] = []
        self.buffers: list[OutputImageParam] = []
        self.used_by: FuncSymbol | None = None

    def record(self, directive: Directive) -> None:
        self.directives.append((next(_directives_made), directive))

    def output_buffers(self) -> list[OutputImageParam]:
        if self.rank is None:
            raise misuse(f"{self.symbol.label} has no definition.")
        if not self.buffers:
            names = [f"{self.symbol.label}.{i}" for i in range(len(self.types))]
            for name, type_ in zip(names if len(names) > 1 else [self.symbol.label], self.types, strict=True):
                self.buffers.append(OutputImageParam(public_type(type_), self.rank, name))
        return self.buffers

    def define(self, point: Sequence[Node], values: Sequence[Node], domain: Domain | None = None) -> None:
        """Adds the pure definition, or the next update. `domain` is looped over even if nothing mentions it."""
        name = self.symbol.label
        if self.used_by:
            raise misuse(f"{name} is already used by {self.used_by.label}, so it cannot get another definition.")
        point = _with_implicit_variables(point, values)
        self._check_signature(point, values)
        nodes = postorder([*point, *values])
        _check_depth(name, nodes)
        definition = (
            self._update(point, values, nodes, domain) if self.definitions else self._pure(point, values, nodes)
        )
        self.add(_with_random_state(definition))

    def add(self, definition: Definition, schedule: StageSchedule | None = None) -> None:
        if not self.definitions:
            self.args = tuple(arg.name for arg in definition.args if isinstance(arg, Var))
            self.types = tuple(value.type for value in definition.values)
            self.rank = len(definition.args)
            self.schedule = replace(self.schedule, storage=tuple(StorageDim(arg) for arg in self.args))
        for node in definition.nodes:
            if isinstance(node, Call) and node.func is not self.symbol:
                handle_of(node.func).used_by = self.symbol
        self.definitions.append(definition)
        stage = schedule or plain_schedule(self.symbol, definition)
        self.schedule = replace(self.schedule, stages=(*self.schedule.stages, stage))

    def _check_signature(self, point: Sequence[Node], values: Sequence[Node]) -> None:
        name = self.symbol.label
        types = tuple(value.type for value in values)
        if not values:
            raise misuse(f"{name} cannot be defined as an empty Tuple.")
        if self.rank is not None and len(point) != self.rank:
            raise misuse(f"{name} has {self.rank} dimensions, and this definition has {len(point)}.")
        if self.types and types != self.types:
            have, got = (", ".join(t.name for t in ts) for ts in (self.types, types))
            raise misuse(f"{name} holds {have}, and this definition gives {got}. Cast the value.")

    def _pure(self, point: Sequence[Node], values: Sequence[Node], nodes: list[Node]) -> Definition:
        name = self.symbol.label
        names = [arg.name for arg in point if isinstance(arg, Var)]
        if len(set(names)) < len(point):
            raise misuse(f"The first definition of {name} must have a different Var for each index.")
        for node in nodes:
            if isinstance(node, ReductionVar):
                raise misuse(f"The first definition of {name} cannot use {show(node)}. Use an update, or hl.sum().")
            if isinstance(node, Var) and node.name not in names:
                raise misuse(f"The definition of {name} uses {node.name}, which is not one of its variables.")
            if isinstance(node, Call) and node.func is self.symbol:
                raise misuse(f"The first definition of {name} cannot read {name}.")
        return Definition(tuple(point), tuple(values), user_line())

    def _update(
        self, point: Sequence[Node], values: Sequence[Node], nodes: list[Node], domain: Domain | None
    ) -> Definition:
        name = self.symbol.label
        domain = only_domain(f"An update of {name}", nodes) or domain
        rdom = handle_of(domain) if domain else None
        predicate = None if rdom is None else rdom._predicate
        if predicate:
            nodes = postorder([*point, *values, predicate])
            only_domain(f"An update of {name}", nodes)
        pure = {i: arg.name for i, arg in enumerate(point) if isinstance(arg, Var) and arg.name == self.args[i]}
        for node in nodes:
            if isinstance(node, Var) and node.name not in pure.values():
                raise misuse(
                    f"This update of {name} uses {node.name}, which must then stand alone on the left, in the place "
                    "that it has in the first definition."
                )
            if isinstance(node, Call) and node.func is self.symbol:
                for position, var in pure.items():
                    if not isinstance(arg := node.args[position], Var) or arg.name != var:
                        raise misuse(
                            f"This update of {name} is pure in {var}, so it can read itself only at {var}, and not "
                            f"at {show(arg)}. Use an RDom for a scan."
                        )
        if rdom is not None:
            rdom._used = True
        return Definition(tuple(point), tuple(values), user_line(), domain, predicate)


def only_domain(what: str, nodes: Sequence[Node]) -> Domain | None:
    domains = list(dict.fromkeys(node.domain for node in nodes if isinstance(node, ReductionVar)))
    if len(domains) > 1:
        raise misuse(f"{what} uses two RDoms, {domains[0].name} and {domains[1].name}. Use one with more dimensions.")
    return domains[0] if domains else None


def _with_implicit_variables(point: Sequence[Node], values: Sequence[Node]) -> Sequence[Node]:
    """`hl._` on the left stands for the implicit variables that the definition uses."""
    for position, arg in enumerate(point):
        if isinstance(arg, Var) and arg.name == PLACEHOLDER:
            used = [implicit_index(node.name) for node in postorder([*point, *values]) if isinstance(node, Var)]
            return [*point[:position], *(Var(f"_{i}") for i in range(max(used) + 1)), *point[position + 1 :]]
    return point


def _check_depth(name: str, nodes: list[Node]) -> None:
    if len(nodes) <= MAX_EXPRESSION_DEPTH:
        return
    depths: dict[Node, int] = {}
    for node in nodes:
        depths[node] = 1 + max([depths[arg] for arg in node.args], default=0)
        if depths[node] > MAX_EXPRESSION_DEPTH:
            raise misuse(
                f"The definition of {name} nests deeper than the limit of {MAX_EXPRESSION_DEPTH:,}. Use an RDom."
            )


def _with_random_state(definition: Definition) -> Definition:
    number = next(context.definitions_made)
    if not any(isinstance(node, Op) and node.name == "random" for node in definition.nodes):
        return definition
    variables: list[Node] = [arg for arg in definition.args if isinstance(arg, Var)]
    if definition.domain:
        variables += [ReductionVar(r.name, definition.domain) for r in definition.ranges]
    state = (Const(I32, number), *reversed(variables))

    def seeded(node: Node) -> Node:
        return replace(node, args=(*node.args, *state)) if isinstance(node, Op) and node.name == "random" else node

    return definition.with_roots(rewrite(definition.roots, seeded))
