"""A Program's algorithm as both forms of the oracle read it: stages of primitive operators."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

from oracle.composites import definitions_of, in_primitives
from refhalide.ir.definition import Definition
from refhalide.ir.expr import (
    BufferField,
    Call,
    Const,
    FuncSymbol,
    Load,
    Node,
    Op,
    ParamValue,
    ReductionVar,
    Var,
    postorder,
    rewrite,
)
from refhalide.ir.operators import EFFECTS
from refhalide.ir.program import Function, Program, Request
from refhalide.ir.types import Scalar
from refhalide.support.errors import show_point

Point = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Stage:
    """A Func as it stands after one of its definitions. `before` is the stage that an update changes.

    `ends` has the min and then the extent of each reduction variable, innermost first.
    """

    function: Function
    index: int
    definition: Definition
    ends: tuple[Node, ...]
    before: "Stage | None"

    @property
    def func(self) -> FuncSymbol:
        return self.function.symbol

    @property
    def chain(self) -> "list[Stage]":
        """The stages of the Func up to this one."""
        chain = [self]
        while chain[-1].before:
            chain.append(chain[-1].before)
        return chain[::-1]

    @cached_property
    def pure_positions(self) -> list[int]:
        args = zip(self.definition.args, self.function.args, strict=True)
        return [i for i, (arg, name) in enumerate(args) if isinstance(arg, Var) and arg.name == name]

    @cached_property
    def variables(self) -> list[str]:
        """The pure variables, and then the reduction variables."""
        return [self.function.args[i] for i in self.pure_positions] + [r.name for r in self.definition.ranges]

    @cached_property
    def guard(self) -> list[Node]:
        """The nodes of the predicate, operands first."""
        return postorder([self.definition.predicate] if self.definition.predicate else [])

    @cached_property
    def body(self) -> list[Node]:
        """The nodes of the site and the values, operands first."""
        return postorder([*self.definition.args, *self.definition.values])

    def describe(self, variables: Sequence[int]) -> str:
        label = self.func.label
        if self.index == 0:
            return show_point(label, variables)
        bound = [f"{name.replace('$', '.')} = {value}" for name, value in zip(self.variables, variables, strict=False)]
        return f"{label}.update({self.index - 1})" + (f" at {', '.join(bound)}" if bound else "")


# Kept, so that a stage and its nodes are the same objects on all data. A stage does not refer to its Program.
_stages: WeakKeyDictionary[Program, Mapping[FuncSymbol, Stage]] = WeakKeyDictionary()


def last_stages(program: Program) -> Mapping[FuncSymbol, Stage]:
    """The last stage of each Func that the outputs need, producers first."""
    if program not in _stages:
        _stages[program] = _last_stages(program)
    return _stages[program]


def _last_stages(program: Program) -> Mapping[FuncSymbol, Stage]:
    stages: dict[FuncSymbol, Stage] = {}
    for func in program.algorithm:
        function = program.functions[func]
        for index, written in enumerate(definitions_of(function)):
            definition = written.with_roots(primitive(written.roots))
            ends = primitive([end for each in written.ranges for end in (each.min, each.extent)])
            stages[func] = Stage(function, index, definition, ends, stages.get(func))
    return stages


def primitive(roots: Sequence[Node]) -> tuple[Node, ...]:
    """With the oracle's own rules for composites, and one node for all that are written the same."""
    known: dict[Any, Node] = {}
    return rewrite(rewrite(roots, in_primitives), lambda node: known.setdefault(_spelling(node), node))


def _spelling(node: Node) -> Any:
    match node:
        case Const():
            # As text, since 0.0 equals -0.0.
            return Const, node.type, repr(node.value)
        case Var() | ReductionVar():
            return type(node), node.name
        case Call():
            return node.func, node.index, node.args
        case Load():
            return node.image, node.args
        case Op() if node.name not in EFFECTS:
            return type(node), node.name, node.type, node.args
    return node


def given_value(node: Node, request: Request) -> Scalar:
    """The value of a constant, a Param or a buffer's min, extent or stride."""
    match node:
        case Const():
            return node.value
        case ParamValue():
            return request.params[node.param]
        case BufferField():
            arrays = dict(request.inputs)
            for func, images in request.program.buffers.items():
                arrays.update(zip([image.symbol for image in images], request.outputs[func], strict=True))
            return arrays[node.image].field(node.field, node.dimension)
    raise AssertionError(f"unknown node {type(node)}")
