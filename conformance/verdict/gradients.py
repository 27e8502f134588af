"""Holds a derivative pipeline to the oracle's finite differences."""

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

import refhalide as hl
from oracle.queries import fill
from refhalide.interop.hlpipe import deserialize_pipeline
from refhalide.ir import expr as ir
from refhalide.ir.definition import Definition
from refhalide.ir.program import Array, Realizable, Request
from refhalide.ir.types import F64, ScalarType
from refhalide.support.errors import UnsupportedError, UsageError, show_point

# In float64, a step of this relative size leaves about 1e-10 of rounding and less of curvature.
_STEP = 2.0**-20
# What float32 may lose, as a share of the terms that a slope is the sum of.
_CANCELLATION = 1e-5
_ROUNDING = 16 * float(np.finfo(np.float64).eps)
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
    atol: float = 0,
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
    if points < 1 or not 0 <= rtol < 1 or not atol >= 0:
        raise UsageError("points must be at least 1, rtol from 0 to below 1, and atol at least 0.")
    if adjoint is not None and np.shape(adjoint) != arrays[0].data.shape[::-1]:
        raise UsageError(
            f"The adjoint's shape is {np.shape(adjoint)}, and the output's is {arrays[0].data.shape[::-1]}."
        )
    values = request.inputs.get(symbol) or Array(np.array(request.params[symbol]), ())
    given = _derivative_values(derivative, f, values)
    output_at, weights = _as_function(request, symbol), np.asarray(1 if adjoint is None else adjoint, float).T
    middle, slopes = output_at(values.data.astype(float)), {}
    for index in _chosen(values.data.shape, points):
        with np.errstate(all="ignore"):
            probe = _Probe(output_at, middle, weights, values.data.astype(float), index)
        point = tuple(map(sum, zip(index, values.mins, strict=True)))
        slope = Slope(point, float(given[index]), probe.left, probe.right)
        slopes[slope] = probe.agrees_with(slope.given, rtol, atol) if probe.is_smooth(rtol) else None
    return _report(symbol.name, slopes, values.data.size, f"{rtol:g} of their size" + f", plus {atol:g}" * bool(atol))


class _Probe:
    """The slope on each side of one element, over a step and over half of one.

    As the step halves, curvature halves the gap between the sides, a kink keeps it, and a jump doubles the slopes.
    """

    def __init__(
        self,
        output_at: Callable[[NDArray[Any]], NDArray[Any]],
        middle: NDArray[Any],
        weights: NDArray[Any],
        values: NDArray[Any],
        index: tuple[int, ...],
    ) -> None:
        start, sides, self._noise, self._terms = float(values[index]), [], 0.0, 0.0
        for share in (-1, 1, -0.5, 0.5):
            values[index] = start + (step := share * _STEP * max(1, abs(start)))
            # Subtracting before summing keeps the rounding of unaffected outputs out.
            change = output_at(values) - middle
            sides.append(float(np.sum(weights * change)) / step)
            self._noise = max(self._noise, _ROUNDING * float(np.sum(abs(weights * middle * (change != 0)))) / abs(step))
            self._terms = float(np.sum(abs(weights * change))) / abs(step)
        far_left, far_right, self.left, self.right = sides
        self._slope, self._far_gap = (self.left + self.right) / 2, abs(far_right - far_left)
        self._doubt = abs(self._slope - (far_left + far_right) / 2)

    def is_smooth(self, rtol: float) -> bool:
        gap, slack = abs(self.right - self.left), rtol * abs(self._slope) + self._noise
        is_joined = gap <= slack or gap <= 0.75 * self._far_gap
        # Where the slope is zero, a higher derivative alone parts the two steps, by far less than one.
        return math.isfinite(gap + self._doubt) and is_joined and self._doubt <= slack + _STEP**1.5

    def agrees_with(self, given: float, rtol: float, atol: float) -> bool:
        allowed = rtol * abs(self._slope) + atol + _CANCELLATION * self._terms + self._noise + self._doubt
        return abs(given - self._slope) <= allowed


def _derivative_values(derivative: Any, f: Any, values: Array) -> NDArray[Any]:
    if isinstance(derivative, str | os.PathLike):
        pipeline = hl.Pipeline(f) if isinstance(f, hl.Func) else f
        derivative = deserialize_pipeline(derivative, pipeline._inputs())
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


def _report(name: str, slopes: Mapping[Slope, bool | None], total: int, tolerance: str) -> GradientReport:
    """`slopes` says whether each agrees, or has None where the function is not smooth."""
    kinks = [each for each, agrees in slopes.items() if agrees is None]
    smooth = [each for each, agrees in slopes.items() if agrees is not None]
    wrong = [each for each in smooth if not slopes[each]]
    verdict = "mismatch" if wrong else "match" if smooth else "nothing compared"
    lines = [
        f"gradient: {verdict}",
        f"  {len(smooth) - len(wrong)} of {len(smooth)} slopes agree with the oracle's differences in float64, to "
        f"{tolerance}. {len(slopes)} of the {total:,} elements of {name} were tried.",
    ]
    for each in wrong[:_MOST_SHOWN]:
        slope = (each.left + each.right) / 2
        lines.append(f"  At {show_point(name, each.point)} the derivative gives {each.given:g}, and it is {slope:g}.")
    lines += [f"  The function is not smooth at {len(kinks)}, which were not compared:"] * bool(kinks)
    for each in kinks[:_MOST_SHOWN]:
        lines.append(f"    {show_point(name, each.point)}: {each.left:g} from the left, {each.right:g} from the right.")
    return GradientReport(len(smooth), tuple(wrong), tuple(kinks), "\n".join(lines))
