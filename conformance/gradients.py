"""Holds a derivative pipeline to the oracle's finite differences."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

import refhalide as hl
from conformance.errors import UsageError
from oracle.queries import fill
from refhalide.interop.hlpipe import deserialize_pipeline
from refhalide.ir import expr as ir
from refhalide.ir.definition import Definition
from refhalide.ir.errors import UnsupportedError, show_point
from refhalide.ir.program import Array, Realizable, Request
from refhalide.ir.types import F64, ScalarType

# In float64, a step of this relative size leaves about 1e-10 of rounding and less of curvature.
_STEP = 2.0**-20
# Of the largest slope. A float32 derivative loses this much to cancellation where the slope is near zero.
_FLOOR = 1e-5
_MOST_SHOWN = 5


class Slope(NamedTuple):
    """At `point` of the input: what the derivative pipeline gives, and the differences taken on each side."""

    point: tuple[int, ...]
    given: float
    left: float
    right: float


@dataclass(frozen=True)
class GradientReport:
    """True only if some slope was compared and none is `wrong`. Those that are `not_smooth` were not compared."""

    compared: int
    wrong: tuple[Slope, ...]
    not_smooth: tuple[Slope, ...]
    message: str

    def __bool__(self) -> bool:
        return self.compared > 0 and not self.wrong

    def __str__(self) -> str:
        return self.message


def check_gradient(
    f: Realizable,
    derivative: Realizable | str | os.PathLike[str],
    wrt: hl.ImageParam | hl.Param | hl.Buffer,
    sizes: Any = (),
    *,
    adjoint: ArrayLike | None = None,
    points: int = 64,
    rtol: float = 1e-3,
) -> GradientReport:
    """Checks that `derivative` is the gradient, with respect to `wrt`, of the sum of `adjoint * f` over `sizes`.

    `adjoint` has numpy's axes, and defaults to ones. `derivative` may be an .hlpipe file, whose inputs are matched
    to `f`'s by name. At most `points` elements of `wrt` are tried: its corners, and seeded others.
    """
    request, symbol = f._request(sizes), getattr(wrt, "_symbol", None)
    arrays = [array for each in request.outputs.values() for array in each]
    if symbol is None or (symbol not in request.inputs and symbol not in request.params):
        raise UsageError("wrt must be an ImageParam, a Param or a Buffer that the pipeline reads.")
    if len(arrays) != 1 or arrays[0].data.dtype.kind != "f" or not symbol.type.is_float:
        raise UsageError(f"A gradient needs one output of floats, and {symbol.name} must hold floats too.")
    if points < 1 or not 0 <= rtol < 1:
        raise UsageError("points must be at least 1, and rtol from 0 to below 1.")
    if adjoint is not None and np.shape(adjoint) != arrays[0].data.shape[::-1]:
        raise UsageError(
            f"The adjoint's shape is {np.shape(adjoint)}, and the output's is {arrays[0].data.shape[::-1]}."
        )
    values = request.inputs.get(symbol) or Array(np.array(request.params[symbol]), ())
    given = _derivative_values(derivative, request, values)
    output_at, weights = _as_function(request, symbol), np.asarray(1 if adjoint is None else adjoint, float).T
    middle, slopes = output_at(values.data.astype(float)), []
    for index in _chosen(values.data.shape, points):
        sides = []
        for sign in (-1, 1):
            moved = values.data.astype(float)
            moved[index] += (step := sign * _STEP * max(1, abs(moved[index])))
            # Subtracting before summing keeps the rounding of unaffected outputs out.
            sides.append(float(np.sum(weights * (output_at(moved) - middle))) / step)
        slopes.append(Slope(tuple(map(sum, zip(index, values.mins, strict=True))), float(given[index]), *sides))
    return _report(symbol.name, slopes, values.data.size, rtol)


def _derivative_values(derivative: Any, request: Request, values: Array) -> NDArray[Any]:
    if isinstance(derivative, str | os.PathLike):
        inputs = [*request.params, *(each for each in request.inputs if each.role == "input")]
        derivative = deserialize_pipeline(derivative, {each.name: each.owner for each in inputs})
    outputs = [derivative] if isinstance(derivative, hl.Func) else derivative.outputs()
    if len(outputs) != 1 or outputs[0].outputs() != 1 or outputs[0].dimensions() != values.data.ndim:
        raise UsageError(f"The derivative must have one output, of {values.data.ndim} dimensions like wrt.")
    buffer = hl.Buffer(outputs[0].type(), values.data.shape)
    buffer.set_min(values.mins)
    fill(derivative._request(buffer))
    return buffer._data


def _chosen(shape: tuple[int, ...], count: int) -> list[tuple[int, ...]]:
    """Corners first, since boundary conditions are where a derivative goes wrong."""
    size = math.prod(shape)
    corners = [tuple(c * (n - 1) for c, n in zip(each, shape, strict=True)) for each in np.ndindex(*[2] * len(shape))]
    drawn = np.random.default_rng(0).choice(size, min(count, size), replace=False)
    others = [tuple(map(int, np.unravel_index(each, shape))) for each in drawn]
    return sorted(list(dict.fromkeys([*corners, *others]))[:count], key=lambda index: index[::-1])


def _as_function(request: Request, symbol: Any) -> Callable[[NDArray[Any]], NDArray[Any]]:
    """From the values of `symbol` to the oracle's output, with every float widened to float64."""
    functions = {
        func: replace(each, types=tuple(map(_wide, each.types)), definitions=tuple(map(_widened, each.definitions)))
        for func, each in request.program.functions.items()
    }
    wide = replace(request, program=replace(request.program, functions=functions))
    [(func, [shape])] = request.outputs.items()

    def output_at(values: NDArray[Any]) -> NDArray[Any]:
        output = Array(np.zeros(shape.data.shape), shape.mins)
        if symbol in wide.params:
            moved = replace(wide, params={**wide.params, symbol: float(values)})
        else:
            moved = replace(wide, inputs={**wide.inputs, symbol: replace(wide.inputs[symbol], data=values)})
        fill(replace(moved, outputs={func: (output,)}))
        return output.data

    return output_at


def _wide(type_: ScalarType) -> ScalarType:
    return F64 if type_.is_float else type_


def _widened(definition: Definition) -> Definition:
    def rule(node: Any) -> ir.Node:
        is_about_bits = isinstance(node, ir.Op) and node.name in ("reinterpret", "extract_bits", "concat_bits")
        if is_about_bits and any(each.type.is_float for each in (node, *node.args)):
            raise UnsupportedError("The pipeline handles the bits of a float, so it has no float64 form.", node.source)
        widened: ir.Node = replace(node, type=F64) if node.type.is_float else node
        return widened

    return definition.with_roots(ir.rewrite(definition.roots, rule))


def _report(name: str, slopes: list[Slope], total: int, rtol: float) -> GradientReport:
    # A jump gives one huge slope, which must not excuse errors elsewhere.
    finite = [min(abs(each.left), abs(each.right)) for each in slopes if math.isfinite(each.left + each.right)]
    floor = _FLOOR * max(finite, default=0)

    def is_close(a: float, b: float) -> bool:
        return math.isfinite(a + b) and abs(a - b) <= rtol * max(abs(a), abs(b)) + floor

    # Where the slope is zero, curvature alone parts the two sides, by about a step.
    kinks = [
        each for each in slopes if not (is_close(each.left, each.right) or abs(each.left - each.right) < 8 * _STEP)
    ]
    smooth = [each for each in slopes if each not in kinks]
    wrong = [each for each in smooth if not is_close(each.given, (each.left + each.right) / 2)]
    verdict = "mismatch" if wrong else "match" if smooth else "nothing compared"
    lines = [
        f"gradient: {verdict}",
        f"  {len(smooth) - len(wrong)} of {len(smooth)} slopes agree with the oracle's differences in float64, to "
        f"{rtol:g} of their size plus {floor:.2g}. {len(slopes)} of the {total:,} elements of {name} were tried.",
    ]
    for each in wrong[:_MOST_SHOWN]:
        slope = (each.left + each.right) / 2
        lines.append(f"  At {show_point(name, each.point)} the derivative gives {each.given:g}, and it is {slope:g}.")
    lines += [f"  The function is not smooth at {len(kinks)}, which were not compared:"] * bool(kinks)
    for each in kinks[:_MOST_SHOWN]:
        lines.append(f"    {show_point(name, each.point)}: {each.left:g} from the left, {each.right:g} from the right.")
    return GradientReport(len(smooth), tuple(wrong), tuple(kinks), "\n".join(lines))
