"""From terms to the front end's expressions. Going through its functions checks the types in a damaged file."""

import math
import operator
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from refhalide.interop.hlpipe.tables import Damaged
from refhalide.interop.hlpipe.terms import Term
from refhalide.ir import expr as ir
from refhalide.ir.operators import OPERATORS, Trait, having
from refhalide.lang.expressions import intrinsics, maths, special
from refhalide.lang.expressions.coercion import as_node, constant
from refhalide.lang.expressions.expr import Expr
from refhalide.lang.expressions.types import public_type
from refhalide.support.errors import UnsupportedError

Rule = Callable[..., Any]


def _named(module: Any, names: str) -> dict[str, Rule]:
    return {name: getattr(module, name) for name in names.split()}


_OPERATORS: dict[str, Rule] = {
    **_named(operator, "add sub mul mod eq ne lt le gt ge"),
    **_named(maths, "min max"),
    "div": operator.truediv,
    "and": operator.and_,
    "or": operator.or_,
    "not": maths.logical_not,
    "select": special.select,
}
_INTRINSICS: dict[str, Rule] = {
    **_named(maths, "abs absd lerp round div_round_to_zero mod_round_to_zero"),
    **_named(special, "likely likely_if_innermost unsafe_promise_clamped strict_float"),
    **{name: function for name, function in vars(intrinsics).items() if name in OPERATORS},
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "bitwise_not": operator.invert,
    "shift_left": operator.lshift,
    "shift_right": operator.rshift,
    "memoize_expr": special.memoize_tag,
    "mux": lambda which, *values: special.mux(which, values),
    "concat_bits": lambda *parts: intrinsics.concat_bits(parts),
    "promise_clamped": maths.clamp,
}
_GIVEN_A_TYPE: dict[str, Rule] = {
    **_named(maths, "cast reinterpret saturating_cast"),
    "extract_bits": intrinsics.extract_bits,
    "undef": special.undef,
}
# These end in the width of their float, as in sqrt_f32.
_MATHS: dict[str, Rule] = {name: getattr(maths, name) for name in having(Trait.REAL)}
_FLOAT_CONSTANTS = {"inf": math.inf, "neg_inf": -math.inf, "nan": math.nan}


class Scope(Protocol):
    def resolve(self, term: Term, args: list[Expr]) -> Any:
        """A variable, or a read of a Func, an input or a buffer."""

    def extern_call(self, term: Term, variables: Mapping[str, Any]) -> Expr:
        """What stands for a call to native code."""


class Translator:
    """`variables` are those of one definition, by their names in the file.

    rfactor promises that a split variable is in range, and adds a predicate that makes it so. Where the predicate
    holds, the promise is a clamp, which also bounds what is read. In the predicate itself, it must leave the value
    alone. So a predicate's translator is given another for its `indices`.

    A scatter or a gather stands for its operand number `lane`.
    """

    def __init__(
        self, scope: Scope, variables: Mapping[str, Any] = {}, indices: "Translator | None" = None, lane: int = 0
    ) -> None:
        self._lane = lane
        self._scope, self._variables, self._indices = scope, variables, indices
        self._done: dict[Term, Expr] = {}

    def __call__(self, term: Term) -> Expr:
        if (made := self._done.get(term)) is None:
            try:
                made = self._done[term] = Expr(as_node(self._made(term)))
            except (TypeError, ValueError):
                raise Damaged(f"{term.name or term.kind} has the wrong operands") from None
            if term.type and as_node(made).type is not term.type:
                raise Damaged(f"{term.name or term.kind} is {made.type()}, and is marked as {term.type}")
        return made

    def optional(self, term: Term | None) -> Expr:
        return self(term) if term else Expr()

    def message(self, term: Term) -> list[Any]:
        """The pieces of what `print` or a failed requirement shows, without the spaces that Halide put between them."""
        while term.kind == "extern" and term.args:
            term = term.args[-1]
        pieces = term.args if term.name == "stringify" and term.kind == "intrinsic" else (term,)
        shown = [each.name.strip() if each.kind == "string" else self(each) for each in pieces]
        return [each for each in shown if not isinstance(each, str) or each]

    def _made(self, term: Term) -> Any:
        match term:
            case Term(kind="variable", detail=None) if term.name in self._variables:
                return self._variables[term.name]
            case Term(kind="intrinsic", name="require", args=(condition, value, message)):
                return special.require(self(condition), self(value), *self.message(message))
            case Term(kind="intrinsic", name="return_second", args=(Term(name="halide_print") as message, _)):
                return special.print(*self.message(message))
            case Term(kind="intrinsic", name="if_then_else", args=(when, Term(name="return_second") as printed, _)):
                return special.print_when(self(when), *self.message(printed.args[0] if printed.args else printed))
            case Term(kind="intrinsic", name="promise_clamped", args=(value, _, _)) if self._indices:
                return self(value)
            case Term(kind="intrinsic", name="scatter_gather"):
                return self(term.args[self._lane])
            case Term(kind="func" | "input" | "buffer") if self._indices:
                return self._indices(term)
            case Term(kind=kind) if kind in _OPERATORS:
                return self._operator(kind, term)
            case Term(kind="intrinsic", name=name) if name.removeprefix("strict_") in _OPERATORS:
                return special.strict_float(self._operator(name.removeprefix("strict_"), term))
        return self._typed(term)

    def _operator(self, name: str, term: Term) -> Any:
        args = [self(each) for each in term.args]
        if len({each.type() for each in args[-2:]}) > 1:
            raise Damaged(f"the operands of {name} differ in type")
        return _OPERATORS[name](*args)

    def _typed(self, term: Term) -> Any:
        name, stem = term.name or term.kind, term.name.rpartition("_f")[0]
        is_known = {"intrinsic": name in _INTRINSICS | _GIVEN_A_TYPE, "extern": stem in _MATHS | _FLOAT_CONSTANTS}
        if term.kind == "extern" and term.type and not is_known["extern"]:
            return self._scope.extern_call(term, self._variables)
        if term.kind == "intrinsic" and not is_known["intrinsic"]:
            raise UnsupportedError(f"It calls the intrinsic {name}, which is not supported.")
        if term.type is None:
            raise UnsupportedError(f"It uses a pointer or a string ({name}), which is not supported.")
        args = [self(each) for each in term.args]
        match term.kind:
            case "number":
                return constant(term.type, term.detail)
            case "extern":
                return _MATHS[stem](*args) if stem in _MATHS else ir.Const(term.type, _FLOAT_CONSTANTS[stem])
            case "cast" | "reinterpret" | "intrinsic":
                rule = _GIVEN_A_TYPE.get(name)
                return rule(public_type(term.type), *args) if rule else _INTRINSICS[name](*args)
        return self._scope.resolve(term, args)
