"""The value of an expression, for every row of a scope."""

import contextlib
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from refhalide.interop.stmt import accesses, runtime, vectors
from refhalide.interop.stmt import syntax as sx
from refhalide.interop.stmt.memory import Grid
from refhalide.interop.stmt.scope import WARP, Scope, Unbound
from refhalide.interop.stmt.survey import BARRIER, WARP_SHUFFLE
from refhalide.interop.stmt.values import UNDEF, CannotRun, Value, alike, integer, poison_where, worst
from refhalide.ir.operators import Trait, having
from refhalide.ir.types import BOOL, I32, U8, U64, ScalarType
from refhalide.kernels import fixed_point
from refhalide.kernels.casts import choose
from refhalide.kernels.table import kernel_for
from refhalide.support.errors import HalideError

Rule = Callable[[sx.Call, Scope], Value]
_ARITHMETIC = {"+": "add", "-": "sub", "*": "mul", "/": "div", "%": "mod", "min": "min", "max": "max"}
_COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_SAME = ("abs", "absd", "lerp", "round", "saturating_cast", "div_round_to_zero", "mod_round_to_zero")
_INTRINSICS = {
    **{name: name for name in [*fixed_point.BUILDERS, *_SAME]},
    **{f"bitwise_{name}": name for name in ("and", "or", "xor", "not")},
    **{f"strict_{name}": name for name in [*_ARITHMETIC.values(), *_COMPARISONS.values()]},
    "sorted_avg": "halving_add",
}
_HINTS = ("likely", "likely_if_innermost", "promise_clamped", "unsafe_promise_clamped", "memoize_expr")
_CONSTANTS = {"inf": np.inf, "neg_inf": -np.inf, "nan": np.nan}
_OF_FLOATS = re.compile(r"(\w+)_f(?:16|32|64)")
# Any aligned address will do for a pointer that is not null.
_ADDRESS = 1 << 12


def evaluate(node: sx.Expr, scope: Scope) -> Value:
    if type(node) is sx.Call:
        if node.name not in _ARITHMETIC and (grid := grid_called(scope, node.name)):
            return _read(node, grid, scope)
        return _rule_for(node.name)(node, scope)
    if type(node) is sx.Name:
        return scope[node.name]
    if type(node) is sx.Literal:
        return Value(node.value, node.type)
    if type(node) is sx.Load:
        return _load(node, scope)
    assert isinstance(node, sx.LetIn)
    outer = scope.names.get(node.name)
    scope.bind(node.name, evaluate(node.value, scope))
    value = evaluate(node.body, scope)
    del scope.names[node.name]
    if outer:
        scope.names[node.name] = outer
    return value


def grid_called(scope: Scope, name: str) -> Grid | None:
    found = scope.names.get(f"{name}(grid)")
    return found[0].data if found else None


def condition(node: sx.Expr, scope: Scope) -> Value:
    value = evaluate(node, scope).typed(BOOL)
    if value.type is not BOOL:
        raise CannotRun(f"a condition has the type {value.type}")
    return value


def access_to(site: sx.Load, predicate: Value | None, scope: Scope) -> accesses.Access:
    index = evaluate(site.index, scope).typed(I32)
    active = scope.active(index.lanes)
    if predicate:
        active = predicate.data if active is None else active & predicate.data
        index = Value(index.data, index.type, index.lanes, worst([index.poison, predicate.poison]))
    # Only a dense access makes use of the claim.
    is_ramp = isinstance(site.index, sx.Call) and site.index.name == "(ramp)"
    return accesses.flat_access(scope, site.name, index, active, site.alignment if is_ramp else None)


def refusal(error: sx.Expr, scope: Scope, failing: Any) -> HalideError:
    """For the first row in which a check is `failing`."""
    row = int(np.broadcast_to(failing.any(0) if failing.ndim == 2 else failing, scope.rows.size).argmax())
    scope = replace(scope.only(np.array([row])), mask=None).inner()
    while isinstance(error, sx.LetIn):
        scope.bind(error.name, evaluate(error.value, scope))
        error = error.body
    if not isinstance(error, sx.Call):
        return HalideError(f"Halide refuses it: an assertion fails.\n{scope.machine.quote()}")
    return runtime.refusal(error.name, [np.ravel(each.data)[0] for each in _arguments(error, scope)])


def _arguments(node: sx.Call, scope: Scope) -> list[Value]:
    return [evaluate(each, scope) for each in node.args]


def _load(node: sx.Load, scope: Scope) -> Value:
    predicate = condition(node.predicate, scope) if node.predicate else None
    value = accesses.load(access_to(node, predicate, scope))
    if predicate and not predicate.data.all():
        code = scope.machine.poison(
            "poison", "mask", lambda: f"It is a lane that a masked load of {node.name} left out."
        )
        value.poison = worst([value.poison, poison_where(~predicate.data, code)])
    return value


def _read(node: sx.Call, grid: Grid, scope: Scope) -> Value:
    coordinates = [each.typed(I32) for each in _arguments(node, scope)]
    value = accesses.load(accesses.grid_access(scope, grid, coordinates, scope.active(1)))
    return Value(value.data != 0, BOOL, 1, value.poison) if node.type is BOOL and value.type is U8 else value


def _applied(name: str, result: ScalarType | None, args: Sequence[Value]) -> Value:
    types = tuple([each.type for each in args])
    if result is None or None in types:
        raise CannotRun(f"{name} is applied to a pointer")
    data = kernel_for(name, result, types)(*[each.data for each in args])
    return Value(data, result, max([each.lanes for each in args]), worst([each.poison for each in args]))


def _arithmetic(name: str, node: sx.Call, scope: Scope) -> Value:
    left, right = alike(_arguments(node, scope))
    value = _applied(name, left.type, (left, right))
    value.is_untyped = left.is_untyped
    return value


def _comparison(name: str, node: sx.Call, scope: Scope) -> Value:
    left, right = alike(_arguments(node, scope))
    if left.type is None:
        return Value(np.bool_((left.data is right.data) == (name == "eq")), BOOL)
    return _applied(name, BOOL, (left, right))


def _logic(name: str, node: sx.Call, scope: Scope) -> Value:
    """A clean operand that decides the result makes it clean."""
    args = [condition(each, scope) for each in node.args]
    value = _applied(name, BOOL, args)
    for each in args if value.poison is not None and name != "not" else ():
        decides = (each.data == (name == "or")) & (np.True_ if each.poison is None else each.poison == 0)
        value.poison = value.poison * ~decides
    return value


def _intrinsic(name: str, node: sx.Call, scope: Scope) -> Value:
    args = _arguments(node, scope)
    if node.type and any(each.is_untyped for each in args):
        return Value(node.type.dtype.type(0), node.type, node.lanes, worst(each.poison for each in args))
    if name.endswith("_round_to_zero") and node.type and node.type.is_uint:
        name = name.removesuffix("_round_to_zero")
    return _applied(name, node.type, args)


def _cast(node: sx.Call, scope: Scope) -> Value:
    [value] = _arguments(node, scope)
    source, type_ = value.type, node.type
    if source is None or type_ is None:
        return value
    result = _applied("cast", type_, [value])
    if source.is_float and not type_.is_float:
        whole = np.trunc(value.data.astype(np.float64))
        is_undefined = ~((whole >= type_.min) & (whole < float(type_.max + 1)))
        if is_undefined.any():
            said = f"It is a cast to {type_} of a {source} that does not fit, which Halide leaves undefined."
            code = scope.machine.poison("poison", "cast", lambda: said)
            result.poison = worst([result.poison, poison_where(is_undefined, code)])
    return result


def _reinterpret(node: sx.Call, scope: Scope) -> Value:
    [value] = _arguments(node, scope)
    if node.type is None:
        return value if value.type is None else Value(None, None)
    if value.type is None:
        return Value(np.uint64(0 if value.data is None else _ADDRESS), U64)
    if value.is_untyped:
        return Value(node.type.dtype.type(0), node.type, node.lanes, np.max(value.poison))
    if value.lanes != node.lanes:
        return vectors.regrouped(value, node.type, node.lanes)
    return _applied("reinterpret", node.type, [value])


def _chosen(test: Value, then: Value, otherwise: Value) -> Value:
    then, otherwise = alike([then, otherwise])
    poison = test.poison
    if then.poison is not None or otherwise.poison is not None:
        arms = [np.uint16(0) if each.poison is None else each.poison for each in (then, otherwise)]
        poison = worst([poison, choose(test.data, *arms)])
    data, lanes = choose(test.data, then.data, otherwise.data), max(test.lanes, then.lanes)
    return Value(data, then.type, lanes, poison, then.is_untyped)


def _select(node: sx.Call, scope: Scope) -> Value:
    test, then, otherwise = node.args
    return _chosen(condition(test, scope), evaluate(then, scope), evaluate(otherwise, scope))


def _if_then_else(node: sx.Call, scope: Scope) -> Value:
    """Unlike `select`, it does not evaluate the arm that is not chosen. With one arm, the other is zero."""
    test, mask = condition(node.args[0], scope), scope.active(node.lanes)
    if test.data.ndim == 0 and test.poison is None and (test.data or len(node.args) == 3):
        return evaluate(node.args[1 if test.data else 2], scope)
    masks = [each if mask is None else mask & each for each in (test.data, ~test.data)]
    arms = [evaluate(arm, replace(scope, mask=each)) for arm, each in zip(node.args[1:], masks, strict=False)]
    then, otherwise = [*arms, Value(np.zeros_like(arms[0].data, shape=())[()], arms[0].type)][:2]
    return _chosen(test, then, otherwise)


def _mux(node: sx.Call, scope: Scope) -> Value:
    which, *arms, value = _arguments(node, scope)
    for position, arm in enumerate(arms):
        value = _chosen(Value(which.data == position, BOOL, which.lanes, which.poison), arm, value)
    return value


def _require(node: sx.Call, scope: Scope) -> Value:
    test, mask = condition(node.args[0], scope), scope.active(node.lanes)
    failing = ~test.data if mask is None else ~test.data & mask
    if failing.any():
        raise refusal(node.args[2], scope, failing)
    return evaluate(node.args[1], scope)


def _undefined(node: sx.Call, scope: Scope) -> Value:
    assert node.type
    if node.name == "undef":
        return Value(node.type.dtype.type(0), node.type, node.lanes, UNDEF)
    if node.name == "unreachable" and (scope.mask is None or scope.mask.any()):
        raise scope.machine.finding("unreachable", f"It reached code that is marked unreachable, {scope.place(0)}.")
    code = scope.machine.poison("poison", node.name, lambda: f"It is what Halide has folded to {node.name}.")
    return Value(node.type.dtype.type(0), node.type, node.lanes, code)


def _barrier(node: sx.Call, scope: Scope) -> Value:
    """The threads of a block run in step, so all have come here."""
    for level in scope.levels:
        if level.loop.kind == "gpu_thread":
            level.forget()
    return integer(0)


def _warp_shuffle(node: sx.Call, scope: Scope) -> Value:
    """A value from another thread of the warp. One that is not running gives poison."""
    value, amount, limits = _arguments(node, scope)[-3:]
    own = np.broadcast_to(scope[WARP].data, scope.rows.size)
    width = 32 - (limits.data >> 8)
    lane = own % width
    other = {"up": lane - amount.data, "down": lane + amount.data, "idx": amount.data % width}[node.name.split(".")[-2]]
    wanted = np.where((other >= 0) & (other < width), own - lane + other, own)
    rows = np.minimum(np.searchsorted(own, wanted), own.size - 1)
    result = value.changed(lambda a: a[rows] if np.ndim(a) else a, 1)
    code = scope.machine.poison("poison", "warp", lambda: "It is a shuffle from a thread that is not running.")
    result.poison = worst([result.poison, poison_where(own[rows] != wanted, code), amount.poison])
    return result


def _of_runtime(node: sx.Call, scope: Scope) -> Value:
    if node.name == "halide_memoization_cache_lookup":
        # Until storage is flattened, the buffers that it is given are only names.
        with contextlib.suppress(Unbound):
            return runtime.call(node, _arguments(node, scope), scope)
        return integer(1)
    return runtime.call(node, _arguments(node, scope), scope)


_RULES: dict[str, Rule] = {
    **{sign: partial(_arithmetic, name) for sign, name in _ARITHMETIC.items()},
    **{sign: partial(_comparison, name) for sign, name in _COMPARISONS.items()},
    **{sign: partial(_logic, name) for sign, name in {"&&": "and", "||": "or", "!": "not"}.items()},
    **{theirs: partial(_intrinsic, ours) for theirs, ours in _INTRINSICS.items()},
    **dict.fromkeys(_HINTS, lambda node, scope: evaluate(node.args[0], scope)),
    **dict.fromkeys(("undef", "unreachable", "signed_integer_overflow"), _undefined),
    "(cast)": _cast,
    "(reinterpret)": _reinterpret,
    "select": _select,
    "if_then_else": _if_then_else,
    "mux": _mux,
    "require": _require,
    "return_second": lambda node, scope: _arguments(node, scope)[1],
    BARRIER: _barrier,
}


@cache
def _rule_for(name: str) -> Rule:
    if name in _RULES:
        return _RULES[name]
    if name in vectors.OPERATORS:
        return lambda node, scope: vectors.OPERATORS[name](node, _arguments(node, scope))
    if name.startswith(WARP_SHUFFLE):
        return _warp_shuffle
    if runtime.is_idle(name):
        return lambda node, scope: runtime.returned(node, 0)
    if runtime.is_known(name):
        return _of_runtime
    function = found[1] if (found := _OF_FLOATS.fullmatch(name)) else ""
    if function in _CONSTANTS:
        return lambda node, scope: runtime.returned(node, _CONSTANTS[function])
    if function in having(Trait.REAL):
        return partial(_intrinsic, function)
    raise CannotRun(f"it calls {name}")
