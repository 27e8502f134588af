"""Every tail and every shuffle of a Tuple, on each engine. Left to choose, a replay tries only one of the two."""

import itertools
from dataclasses import dataclass

import pytest

import conformance
import refhalide as hl
from refhalide.execute import replay

x, y, xo, xi = hl.vars("x y xo xi")
PURE_TAILS = ("ShiftInwards", "PredicateLoads", "PredicateStores")
UPDATE_TAILS = ("GuardWithIf", "Predicate", "RoundUp", "RoundUpAndBlend", "ShiftInwardsAndBlend")


@dataclass(frozen=True)
class OnEngine:
    engine: str
    compiles = True

    def run(self, job):
        assert replay(job._request, sanitize=True, engine=self.engine).engine == self.engine
        return [array.data.T for array in job._outputs]


@pytest.mark.parametrize("engine", ["step", "batch"])
@pytest.mark.parametrize("tail", [*PURE_TAILS, *UPDATE_TAILS])
def test_a_tail_at_every_remainder(tail, engine):
    for width, is_vector in itertools.product(range(3, 8), (True, False)):
        f, g = hl.Func("f"), hl.Func("g")
        g[x, y] = x * 3 + y
        if tail in UPDATE_TAILS:
            g[x, y] = g[x, y] * 5 + 1
        f[x, y] = g[x, y] + g[x, y + 1] * 7
        g.compute_root()
        stage = g.update() if tail in UPDATE_TAILS else g
        stage.split(x, xo, xi, 4, hl.TailStrategy[tail])
        if is_vector:
            stage.vectorize(xi)
        conformance.assert_conforms(f, [width, 2], OnEngine(engine), full=True)


@pytest.mark.parametrize("engine", ["step", "batch"])
def test_an_update_reads_a_whole_tuple_before_it_stores(engine):
    for order in itertools.product(range(3), repeat=3):
        f = hl.Func("f")
        f[x, y] = (x, y + 10, x * y + 20)
        # Bare reads, which an engine may hold as views of the storage that it is about to overwrite.
        f[x, y] = tuple(f[x, y][element] for element in order)
        conformance.assert_conforms(f, [5, 3], OnEngine(engine), full=True)
