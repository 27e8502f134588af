"""The intervals of a request's outputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from oracle.algorithm import last_stages
from oracle.arrays.outputs import Report, output_tables
from oracle.arrays.values import Data, Mask, Planes
from oracle.intervals.engine import IntervalEngine
from oracle.intervals.leeway import Leeway, Reach
from oracle.intervals.subsets import Ends, float_ends, integer_ends
from oracle.intervals.values import bounds_in
from oracle.intervals.widths import Widths, width_of
from refhalide.ir.expr import FuncSymbol
from refhalide.ir.program import Element, Request
from refhalide.support.errors import HalideError

# A share of the points.
FEW = 0.01
# An estimate is this many times as far as the farthest of this many runs.
_SAFETY, _RUNS = 3, 4


@dataclass(frozen=True)
class Intervals:
    """For one output, or one element of its Tuple. The arrays have Halide's order of axes.

    `causes` opened them. `origin` is the Func in which those that are `undecided` blew up.

    Where many are undecided, `estimate` has intervals found by trial. They are narrower, but not proved, so they can
    confirm a value and cannot accuse one.
    """

    planes: Planes
    causes: frozenset[str]
    undecided: Mask | None
    origin: FuncSymbol
    estimate: "Intervals | None" = None
    estimated: int = 0

    def confirmed(self, values: Data, unequal: Mask) -> "Intervals":
        """With the estimate at the undecided points whose values it holds. If it misses many, it is not used."""
        if self.estimate is None or self.undecided is None:
            return self
        is_narrow = self.undecided if self.estimate.undecided is None else self.undecided & ~self.estimate.undecided
        is_missed = self.estimate.excludes(values, unequal & is_narrow)
        if is_missed.sum() > FEW * is_narrow.sum():
            return self
        is_used = is_narrow & ~is_missed
        planes = {name: np.where(is_used, self.estimate.planes[name], plane) for name, plane in self.planes.items()}
        return Intervals(planes, self.causes, self.undecided & ~is_used, self.origin, estimated=int(is_used.sum()))

    @property
    @np.errstate(all="ignore")
    def widths(self) -> Data:
        widths = width_of(self.planes)
        return np.zeros(self.planes["data"].shape, np.float32) if widths is None else widths

    @np.errstate(all="ignore")
    def ends(self, points: Mask | tuple[Any, ...]) -> Ends:
        """For floats, they are NaN where any value is allowed."""
        planes = {name: np.asarray(plane[points]) for name, plane in self.planes.items()}
        if "radius" in planes:
            return float_ends(planes["data"], planes["radius"])
        return integer_ends(**planes) if "below" in planes else (planes["data"], planes["data"])

    @np.errstate(all="ignore")
    def excludes(self, values: Data, points: Mask) -> Mask:
        """Of some points, at which the values are not the oracle's, those at which they are outside the interval."""
        (low, high), values = self.ends(points), values[points]
        is_inside = (low <= values) & (values <= high)
        if "radius" in self.planes:
            # An interval that reaches past the type's greatest number holds its infinity.
            is_inside |= np.isinf(values) & (
                (low.astype(values.dtype) == values) | (high.astype(values.dtype) == values)
            )
            is_inside |= ~np.isfinite(self.planes["radius"][points])
        outside = np.zeros(points.shape, bool)
        outside[points] = ~is_inside
        return outside


def intervals_of(request: Request, leeway: Leeway, report: Report = lambda share: None) -> Mapping[Element, Intervals]:
    """Of a request whose every point is defined. Only the elements that the leeway reaches have any."""
    reached = Reach(last_stages(request.program), leeway).elements
    elements = [each for each in request.elements() if reached[each.func, each.index]]
    if not elements:
        return {}

    def planes_of(widths: Widths, chance: np.random.Generator | None) -> dict[Element, Planes]:
        tables = output_tables(request, report, partial(IntervalEngine, leeway, widths, chance))
        return {
            each: {
                name: data.T.reshape(each.of(request).data.shape)
                for name, data in tables[each.func].elements[each.index].items()
            }
            for each in elements
        }

    widths = Widths(request)
    with np.errstate(all="ignore"):
        found = {
            each: Intervals(planes, reached[each.func, each.index], widths.undecided(planes), widths.origin(each.func))
            for each, planes in planes_of(widths, None).items()
        }
        if all(each.undecided is None or each.undecided.mean() < FEW for each in found.values()):
            return found
        try:
            runs = [planes_of(Widths(request), np.random.default_rng(seed)) for seed in range(_RUNS)]
        except HalideError:
            # A run that strays may reach an undefined point, or take too long.
            return found
        return {each: _with_estimate(found[each], [run[each] for run in runs], widths) for each in elements}


def _with_estimate(proved: Intervals, runs: Sequence[Planes], widths: Widths) -> Intervals:
    """Errors that cancel across Funcs or steps, as in solving a linear system, do so in each run."""
    if proved.undecided is None:
        return proved
    data = proved.planes["data"]
    strays = [np.abs(run["data"].astype(np.float64) - data) + sum(bounds_in(run).values()) for run in runs]
    radius = _SAFETY * np.max(strays, axis=0)
    if data.dtype.kind != "f":
        # Every run may have fallen on one side of a rounding boundary.
        radius += 1
    planes = {"data": data, **dict.fromkeys(bounds_in(proved.planes), radius)}
    return replace(proved, estimate=replace(proved, planes=planes, undecided=widths.undecided(planes)))
