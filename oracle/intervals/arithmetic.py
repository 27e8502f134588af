"""How errors pass through `+ - * /` and casts between floats, and what those add.

Each function takes the oracle's result, and returns it with its bound.
"""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from oracle.arrays.values import Data, Value
from oracle.intervals.grids import LEAST_NORMAL, Grid, grid_of_product, grid_of_sum
from oracle.intervals.values import FloatValue, Pending, summed
from refhalide.ir.expr import Node, Op
from refhalide.ir.types import F16

# The oracle's rounding, the implementation's, and that of a constant which was folded or written as a double.
_PRODUCT_ROUNDINGS = 3
# A reciprocal may itself be an estimate that was refined once.
_RECIPROCAL_ROUNDINGS = 3
_CAST_ROUNDINGS = 1
_TRACE = 2.0**-20


def _terms(node: Op, value: FloatValue) -> Pending:
    """A value as a sum, though it may be of one term."""
    if value.pending:
        return value.pending
    mass = value.magnitude + value.magnitude.dtype.type(value.offset) if value.offset else value.magnitude
    return Pending(node.type, mass, 0, value.depth, False)


def _rounded(
    node: Op, result: Value, radius: Data | None, shares: Mapping[Node, Data], pending: Pending, grid: Grid | None
) -> FloatValue:
    if grid and grid.fits(node.type):
        return FloatValue(result.data, result.flaw, radius, shares, pending._replace(is_loose=False), grid)
    return FloatValue(result.data, result.flaw, radius, shares, pending)


def _merged(a: Mapping[Node, Data], b: Mapping[Node, Data]) -> dict[Node, Data]:
    return {**a, **b, **{node: a[node] + b[node] for node in a.keys() & b.keys()}}


def _trace(a: Mapping[Node, Data], b: Mapping[Node, Data], is_loose: bool) -> Data | None:
    """Errors that cancel have still moved the roundings between, so the result must stay in doubt where they were."""
    return None if is_loose else summed([np.abs(a[node]) * _TRACE for node in a.keys() & b.keys()])


def _scaled(shares: Mapping[Node, Data], factor: Data | int) -> dict[Node, Data]:
    return {node: share * factor for node, share in shares.items()}


def add(node: Op, result: Value, a: FloatValue, b: FloatValue, is_loose: bool) -> FloatValue:
    left, right = _terms(node, a), _terms(node, b)
    is_loose = is_loose or left.is_loose or right.is_loose
    depth = max(int(left.depth), int(right.depth))
    pending = Pending(node.type, left.mass + right.mass, left.adds + right.adds + 1, depth, is_loose)
    shares = _merged(a.shares, _scaled(b.shares, -1) if node.name == "sub" else b.shares)
    radius = summed([a.radius, b.radius, _trace(a.shares, b.shares, is_loose)])
    return _rounded(node, result, radius, shares, pending, grid_of_sum(a.grid, b.grid))


def multiply(node: Op, result: Value, a: FloatValue, b: FloatValue, is_loose: bool) -> FloatValue:
    """A certain factor may be distributed over a sum, so that sum's rounding stays pending."""
    if not (_is_certain(a) or _is_certain(b)):
        a, b = (each.settled if each.pending and each.pending.adds else each for each in (a, b))
    underflows: list[object] = []
    with np.errstate(under="call", call=lambda *_: underflows.append(_)):
        left, right = _terms(node, a), _terms(node, b)
        mass = left.mass * right.mass
        shares = _merged(_scaled(a.shares, b.wide), _scaled(b.shares, a.wide))
        radius = summed([_product(a.radius, b.magnitude), _product(b.radius, a.magnitude), _product(a.total, b.total)])
    is_loose = is_loose or left.is_loose or right.is_loose
    radius = summed([radius, _product(_trace(a.shares, b.shares, is_loose), b.magnitude)])
    if underflows or node.type is F16:
        radius = summed([radius, _underflow(node, a, b, is_loose)])
    pending = Pending(node.type, mass, left.adds + right.adds, left.depth + right.depth + _PRODUCT_ROUNDINGS, is_loose)
    return _rounded(node, result, radius, shares, pending, grid_of_product(a.grid, b.grid))


def _is_certain(value: FloatValue) -> bool:
    return value.radius is None and not value.shares and not (value.pending and value.pending.adds)


def _product(a: Data | None, b: Data | None) -> Data | None:
    return None if a is None or b is None else a * b


def _underflow(node: Op, a: FloatValue, b: FloatValue, is_loose: bool) -> Data | None:
    """A product that underflows may be flushed or kept, and a later factor may magnify the difference."""
    doubt = summed([a.total, b.total])
    if doubt is None and not is_loose:
        return None
    left, right = (each.magnitude if each.total is None else each.magnitude + each.total for each in (a, b))
    may_differ = (left != 0) & (right != 0) & (is_loose or doubt != 0)
    return np.asarray(may_differ * left.dtype.type(2 * LEAST_NORMAL[node.type]))


def divide(node: Op, result: Value, a: FloatValue, b: FloatValue, is_loose: bool) -> FloatValue:
    b = b.settled
    inverse = 1 / b.wide
    radius = None
    if b.total is not None:
        scale = np.abs(inverse)
        relative = b.total * scale
        # What the tangent leaves out. It has no limit once the divisor may be zero.
        curvature = relative * relative / np.maximum(1 - relative, 0)
        radius = (curvature if b.radius is None else curvature + b.radius * scale) * scale
    shares = {each: share * inverse * -inverse for each, share in b.shares.items()}
    is_power_of_two = b.grid and b.data.size == 1 and abs(math.frexp(b.data.item())[0]) == 0.5
    grid = Grid(*[abs(inverse.item())] * 2) if is_power_of_two else None
    reciprocal = FloatValue(inverse, None, radius, shares, grid=grid, depth=b.depth + _RECIPROCAL_ROUNDINGS)
    return multiply(node, result, a, reciprocal, is_loose)


def convert(node: Op, result: Value, a: FloatValue, is_loose: bool) -> FloatValue:
    """A loose cast to a narrower type may be left out, as if the intermediate were wider."""
    a = a.settled
    plain = FloatValue(result.data, result.flaw, grid=a.grid, offset=a.offset, depth=a.depth)
    dtype = plain.wide.dtype
    shares = {each: share.astype(dtype, copy=False) for each, share in a.shares.items()}
    radius = None if a.radius is None else a.radius.astype(dtype, copy=False)
    if node.type.holds(node.args[0].type):
        return replace(plain, radius=radius, shares=shares)
    return after_cast(node, replace(plain, radius=radius, shares=shares), is_loose)


def after_cast(node: Op, value: FloatValue, is_loose: bool) -> FloatValue:
    """With the rounding to its type, for a value whose `grid` is that of the operand."""
    mass = value.magnitude
    if node.type is F16:
        # What was rounded to zero may have been up to half a step.
        mass = np.maximum(mass, np.float32(2.0**-24))
    pending = Pending(node.type, mass, 0, _CAST_ROUNDINGS, is_loose)
    return _rounded(node, value, value.radius, value.shares, pending, value.grid)
