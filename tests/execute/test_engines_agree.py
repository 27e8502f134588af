"""The batch engine must be the same replay as the stepping engine: values, counts, allocations and findings."""

import math

import numpy as np
import pytest

import oracle
import refhalide as hl
from conformance.fuzz.generation.profiles import PROFILES
from conformance.fuzz.generation.requests import numbered_request
from conformance.recipes.recording import recipe_of
from conformance.recipes.script import script_of
from refhalide.execute import Finding, replay
from refhalide.execute.batch import loops

x, y, xo, xi, yo, yi = hl.vars("x y xo xi yo yi")
PIXELS = np.random.default_rng(0).integers(0, 256, (23, 37), np.uint8)
# Stepping is slow, and larger programs show nothing new.
MOST_STORES = 5000


def outcome(func, size, engine, sanitize):
    request = func._request(size)
    result = replay(request, sanitize, engine=engine)
    counts = {
        name: (each.stores, each.loads, each.prefetched, each.peak_bytes, each.folds, *map(points, regions(each)))
        for name, each in result.funcs.items()
    }
    values = [array.data.tolist() for arrays in request.outputs.values() for array in arrays]
    return result.engine, (values, counts, result.inputs)


def regions(stats):
    return stats.allocation, stats.computed and stats.computed[1], stats.allocated and stats.allocated[1]


def points(extents):
    return extents and math.prod(extents)


@pytest.mark.parametrize(
    ("profile", "first"), [("loops", 0), ("loops", 40), ("loops", 80), ("schedules", 0), ("schedules", 40)]
)
def test_random_schedules(monkeypatch, profile, first):
    compared = 0
    for case in range(first, first + 40):
        # Tiny batches put the seams between them everywhere.
        monkeypatch.setattr(loops, "BATCH_POINTS", [1 << 19, 40, 300][case % 3])
        script = script_of(recipe_of(numbered_request(PROFILES[profile], 1, case)))
        exec(script.replace("import halide", "import refhalide"), built := {})
        func, size = built["build"](), built["SIZE"]
        try:
            engine, batched = outcome(func, size, "batch", sanitize=case % 2 == 0)
        except hl.HalideError as error:
            assert not isinstance(error, Finding), script
            continue
        assert engine == "batch" or "memoize" in script, script
        if engine == "batch" and sum(counts[0] for counts in batched[1].values()) < MOST_STORES:
            assert batched == outcome(func, size, "step", sanitize=False)[1], script
            compared += 1
    assert compared >= 12


def histogram(f, source):
    r = hl.RDom([(0, 37), (0, 23)])
    r.where(source[r.x, r.y] != 7)
    f[x, y] = 0
    f[source[r.x, r.y] % 9, y] += y + r.x


def float_sum_in_order(f, source):
    r = hl.RDom([(0, 37), (0, 23)])
    f[x, y] = hl.f32(x)
    f[x, y] += hl.f32(1e4) / hl.f32(source[r.x + x, r.y + y] | 1)


def last_writer_wins(f, source):
    r = hl.RDom([(0, 37)])
    f[x, y] = -1
    f[source[r.x, y] % 9, y] = r.x


def pointer_chase(f, source):
    r = hl.RDom([(0, 30)])
    f[x, y] = hl.i32(source[x, y])
    f[r.x % 9, y] = f[f[r.x % 9, y] % 9, y] + r.x


def scan_of_tuples(f, source):
    r = hl.RDom([(1, 6)])
    f[x, y] = (hl.i32(source[x, y]), y)
    f[x, r.x] = (f[x, r.x - 1][1], f[x, r.x][0] + f[x, r.x - 1][0])


def some_undef(f, source):
    f[x, y] = (x, y)
    f[x, y] = (hl.select(source[x, y] > 99, f[x, y][1], hl.undef(hl.Int(32))), f[x, y][0])


def argmax_of_a_window(f, source):
    r = hl.RDom([(-2, 5), (-1, 3)])
    f[x, y] = hl.argmax(source[x + r.x, y + r.y])


def lookup_through_poison(f, source):
    which, table, looked_up = hl.funcs("which table looked_up")
    which[x, y] = hl.i32(source[x, y]) % 5
    table[x] = x * x
    looked_up[x, y] = table[which[x, y]]
    f[x, y] = looked_up[x, y]
    which.compute_root()
    table.compute_root()
    looked_up.compute_root().split(x, xo, xi, 4, hl.TailStrategy.RoundUp)


def sliding_strips(f, source):
    rows = hl.Func("rows")
    rows[x, y] = hl.u16(source[x - 30, y]) + source[x / 2, y]
    f[x, y] = rows[x, y - 1] + rows[x, y + 1]
    f.split(y, yo, yi, 3).parallel(yo).prefetch(rows, yi, yi, 1)
    rows.store_at(f, yo).compute_at(f, yi)


def checked(f, source):
    f[x, y] = hl.require(x < 9, source[hl.unsafe_promise_clamped(x * 2, 0, 16), y])


ALGORITHMS = [
    histogram, float_sum_in_order, last_writer_wins, pointer_chase, scan_of_tuples, some_undef, argmax_of_a_window,
    lookup_through_poison, sliding_strips, checked,
]  # fmt: skip


@pytest.mark.parametrize("sanitize", [False, True])
@pytest.mark.parametrize("batch_points", [1 << 19, 20])
@pytest.mark.parametrize("define", ALGORITHMS)
def test_what_random_schedules_do_not_reach(monkeypatch, define, batch_points, sanitize):
    monkeypatch.setattr(loops, "BATCH_POINTS", batch_points)
    f = hl.Func("f")
    define(f, hl.BoundaryConditions.repeat_edge(hl.Buffer(PIXELS)))
    size = [3, 2] if define is float_sum_in_order else [9, 7]
    engine, batched = outcome(f, size, "batch", sanitize)
    assert engine == "batch"
    assert batched == outcome(f, size, "step", sanitize)[1]
    truth = oracle.realize(f, size)
    assert batched[0] == [np.asarray(each).T.tolist() for each in (truth if isinstance(truth, tuple) else [truth])]


def test_a_retry_starts_from_the_callers_buffer():
    """The first attempt gives up at the poison index, after the update has already run once."""
    f, g = hl.funcs("f g")
    lookup_through_poison(g, hl.BoundaryConditions.repeat_edge(hl.Buffer(PIXELS)))
    f[x, y] = hl.undef(hl.Int(32))
    f[x, y] += 1
    f[x, y] += g[x, y]
    g.compute_at(f, hl.Var.outermost())
    for name in ("looked_up", "which", "table"):
        inner = next(func for symbol, func in hl.Pipeline(f)._funcs().items() if symbol.label == name)
        inner.compute_at(f, hl.Var.outermost())
    result = np.full((7, 9), 100, np.int32)
    replay(f._request(result), engine="batch")
    assert result.tolist() == (101 + (PIXELS[:7, :9].astype(int) % 5) ** 2).tolist()


@pytest.mark.parametrize("engine", ["batch", "step"])
def test_a_schedule_past_the_memory_limit_is_refused(monkeypatch, engine):
    monkeypatch.setenv("REFHALIDE_MEMORY_MB", "1")
    f, g = hl.funcs("f g")
    f[x] = x
    g[x] = f[x * 100_000]
    f.compute_root()
    with pytest.raises(hl.HalideError, match=r"allocation of 300001 for f is refused.*REFHALIDE_MEMORY_MB"):
        replay(g._request([4]), engine=engine)
    with pytest.raises(hl.HalideError, match=r"buffer of size \[300000\] is refused"):
        g.realize([300_000])


def test_a_batch_of_large_allocations_stays_within_the_limit(monkeypatch):
    monkeypatch.setenv("REFHALIDE_MEMORY_MB", "16")
    f, g = hl.funcs("f g")
    f[x] = x
    g[x] = f[x] * 2
    f.compute_at(g, x).bound_storage(x, 100_000)
    request = g._request([200])
    assert replay(request, engine="batch").engine == "batch"
    assert np.asarray(request.result).tolist() == list(range(0, 400, 2))


@pytest.mark.parametrize("engine", ["step", "batch"])
def test_a_read_that_an_extent_of_one_holds_still(engine):
    src, f = hl.ImageParam(hl.Int(32), 1, "src"), hl.Func("f")
    src.set(hl.Buffer(np.int32([7])))
    f[x] = 9 * hl.BoundaryConditions.repeat_edge(src)[x]
    assert outcome(f, [1], engine, True)[1][0] == [[63]]
