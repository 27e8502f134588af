"""Terms as numbered slots, and the steps that fill them.

A value is a scalar, or a 1-D array with one entry per lane inside a vector loop. Indices are Python ints or int64
arrays, and every other value has its numpy type.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from refhalide.ir.expr import ImageSymbol, ParamSymbol
from refhalide.ir.program import Array
from refhalide.ir.types import I32, Scalar
from refhalide.kernels.table import kernel_for
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.terms import Term, const, walk

Values = list[Any]
Step = Callable[[Values], Any]


def as_index(value: Any) -> Any:
    """An integer value as a Python int or an int64 array."""
    return value.astype(np.int64) if value.__class__ is np.ndarray else int(value)


def _as_int32(value: Any) -> Any:
    return value.astype(np.int32) if value.__class__ is np.ndarray else np.int32((value + 2**31) % 2**32 - 2**31)


def _least(a: Any, b: Any) -> Any:
    return (a if a < b else b) if a.__class__ is b.__class__ is int else np.minimum(a, b)


def _greatest(a: Any, b: Any) -> Any:
    return (a if a > b else b) if a.__class__ is b.__class__ is int else np.maximum(a, b)


def _quotient(a: Any, b: Any) -> Any:
    return a // (abs(b) + (b == 0)) * ((b > 0) * 1 - (b < 0) * 1)


_INDEX_OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": lambda a, b: (a * b + 2**31) % 2**32 - 2**31,
    "div": _quotient,
    "mod": lambda a, b: a % (abs(b) + (b == 0)),
    "min": _least,
    "max": _greatest,
}


def constant_value(term: Term) -> Any:
    """What a constant's slot holds."""
    return term.data if term.type is I32 else term.type.dtype.type(term.data)


def step_for(term: Term, slots: Sequence[int]) -> Step:
    """The step that computes an arithmetic term from the slots of its operands."""
    if term.op == "linear":
        return _linear_step(list(zip(slots, term.data[0], strict=True)), term.data[1])
    if alg.is_index(term) and term.op in _INDEX_OPERATIONS:
        operation = _INDEX_OPERATIONS[term.op]
        if len(slots) > 2:
            return lambda values: reduce(operation, [values[slot] for slot in slots])
        return _calling(operation, slots)
    if term.op == "le" and all(alg.is_index(arg) for arg in term.args):
        return _calling(lambda a, b: np.True_ & (a <= b), slots)
    kernel = kernel_for(term.op, term.type, tuple(arg.type for arg in term.args))
    indices = [alg.is_index(arg) for arg in term.args]
    if not any(indices) and not alg.is_index(term):
        return _calling(kernel, slots)
    operands = list(zip(slots, indices, strict=True))
    gives_index = alg.is_index(term)

    def converting(values: Values) -> Any:
        result = kernel(*[_as_int32(values[slot]) if is_index else values[slot] for slot, is_index in operands])
        return as_index(result) if gives_index else result

    return converting


def typed(term: Term, value: Any) -> Any:
    """A slot's value in the term's own numpy type."""
    return _as_int32(value) if alg.is_index(term) else value


def _calling(function: Callable[..., Any], slots: Sequence[int]) -> Step:
    if len(slots) == 2:
        a, b = slots
        return lambda values: function(values[a], values[b])
    return lambda values: function(*[values[slot] for slot in slots])


def _linear_step(scaled: list[tuple[int, int]], offset: int) -> Step:
    if len(scaled) == 1:
        only, scale = scaled[0]
        return lambda values: values[only] * scale + offset

    def step(values: Values) -> Any:
        result = offset
        for slot, factor in scaled:
            result = result + values[slot] * factor
        return result

    return step


class Binding:
    """Fills in what is known only at run time: sizes, Params, and whatever follows from them alone."""

    def __init__(self, buffers: Mapping[ImageSymbol, Array], params: Mapping[ParamSymbol, Scalar]) -> None:
        # Whether a load at a constant index fell outside its input.
        self.has_read_outside = False
        self._buffers = buffers
        self._params = params
        self._bound: dict[Term, Term] = {}

    def __call__(self, root: Term) -> Term:
        if root not in self._bound:
            for term in walk([root]):
                if term not in self._bound:
                    self._bound[term] = self._bind(term, tuple([self._bound[arg] for arg in term.args]))
        return self._bound[root]

    def number(self, term: Term) -> int:
        """The value of an integer term that depends on sizes and Params alone."""
        value: int = self(term).data
        return value

    def _bind(self, term: Term, args: tuple[Term, ...]) -> Term:
        if term.op == "param":
            return const(self._params[term.data], term.type)
        if term.op == "field":
            image, field, dimension = term.data
            return const(self._buffers[image].field(field, dimension))
        if not args and term.op != "load":
            return term
        if term.reads or any(arg.op != "const" for arg in args):
            made = term if args == term.args else alg.apply(term.op, term.type, args, term.data)
            # A Param or a size can make a load's index constant, and the load then folds too.
            return self(made) if term.reads and not made.reads else made
        if term.op == "load":
            # A read outside is reported by the check of the inputs, which needs this term's value first.
            array = self._buffers[term.data[0]]
            index = tuple(arg.data - low for arg, low in zip(args, array.mins, strict=True))
            inside = all(0 <= offset < extent for offset, extent in zip(index, array.data.shape, strict=True))
            self.has_read_outside |= not inside
            value = array.data[index] if inside else term.type.dtype.type(0)
        else:
            value = step_for(term, range(len(args)))([constant_value(arg) for arg in args])
        return const(float(value) if term.type.is_float else int(value), term.type)
