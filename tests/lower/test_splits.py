"""Splits, their tails, and the order of stores."""

import pytest
from scripted import Refused

PURE = "g[x] = x; "
ROOT = "f[x] = x; g[x] = f[x]; f.compute_root(); "
UPDATE = "g[x] = x; g[x] += 100; "
SUM = "r = hl.RDom([(0, 6)]); g[x] = 0; g[r.x] += r.x + 1; "
GRID = "g[x, y] = x + 10 * y; "
CHAIN = "p[x] = x; f[x] = p[x] + 1; g[x] = f[x]; p.compute_root(); f.compute_root(); "


@pytest.mark.parametrize(
    ("script", "extent", "func", "stores"),
    [
        (PURE + "g.split(x, xo, xi, 4)", 6, "g", "0 1 2 3 2 3 4 5"),
        (ROOT + "f.split(x, xo, xi, 4)", 6, "f", "0 1 2 3 2 3 4 5"),
        (PURE + "g.split(x, xo, xi, 4).split(xi, xio, xii, 3)", 4, "g", "0 1 2 1 2 3"),
        (PURE + "g.split(x, xo, xi, 2).split(xo, xoo, xoi, 2)", 6, "g", "0 1 2 3 4 5 4 5"),
        (PURE + "g.split(x, xo, xi, 2).split(xo, xoo, xoi, 3)", 8, "g", "0 1 2 3 4 5 2 3 4 5 6 7"),
        (
            "f[x] = x; f[x] += 1; g[x] = f[x]; f.compute_root().update().split(x, xo, xi, 4)",
            6,
            "f",
            "0 1 2 3 4 5 0 1 2 3 4 5 6 7",
        ),
        (UPDATE + "g.update().split(x, xo, xi, 4).split(xi, xio, xii, 3)", 4, "g", "0 1 2 3 0 1 2 3"),
        (SUM + "g.update().split(r.x, ro, ri, 4)", 6, "g", "0 1 2 3 4 5 0 1 2 3 4 5"),
    ],
)
def test_what_the_auto_tail_becomes(engine, script, extent, func, stores):
    assert engine.run(script, [extent]).stores(func) == stores


@pytest.mark.parametrize(
    ("tail", "extent", "stores", "f_allocated", "p_allocated"),
    [
        ("RoundUp", 6, "0 1 2 3 4 5 6 7", "0..7", "0..7"),
        ("RoundUp", 3, "0 1 2 3", "0..3", "0..3"),
        ("GuardWithIf", 6, "0 1 2 3 4 5", "0..5", "0..5"),
        ("GuardWithIf", 3, "0 1 2", "0..2", "0..2"),
        ("Predicate", 6, "0 1 2 3 4 5", "0..5", "0..5"),
        ("Predicate", 3, "0 1 2", "0..2", "0..2"),
        ("PredicateLoads", 6, "0 1 2 3 4 5 6 7", "0..7", "0..5"),
        ("PredicateLoads", 3, "0 1 2 3", "0..3", "0..2"),
        ("PredicateStores", 6, "0 1 2 3 4 5", "0..5", "0..7"),
        ("PredicateStores", 3, "0 1 2", "0..2", "0..3"),
        ("ShiftInwards", 6, "0 1 2 3 2 3 4 5", "0..5", "0..5"),
        ("ShiftInwards", 3, "-1 0 1 2", "-1..2", "-1..2"),
        ("ShiftInwardsAndBlend", 6, "0 1 2 3 4 5", "0..5", "0..5"),
        ("ShiftInwardsAndBlend", 3, "0 1 2", "-1..2", "-1..2"),
        ("RoundUpAndBlend", 6, "0 1 2 3 4 5", "0..7", "0..7"),
        ("RoundUpAndBlend", 3, "0 1 2", "0..3", "0..3"),
    ],
)
def test_tails_of_an_intermediate(engine, tail, extent, stores, f_allocated, p_allocated):
    outcome = engine.run(CHAIN + f"f.split(x, xo, xi, 4, {tail})", [extent])
    assert outcome.stores("f") == stores
    assert (outcome.allocated("f"), outcome.allocated("p")) == (f_allocated, p_allocated)
    assert outcome.computed("p") == f"0..{extent - 1}"


@pytest.mark.parametrize(
    ("tail", "extent"),
    [
        ("RoundUp", 6),
        ("PredicateLoads", 6),
        ("ShiftInwards", 3),
        ("ShiftInwardsAndBlend", 3),
        ("RoundUpAndBlend", 6),
    ],
)
def test_a_tail_that_leaves_the_output_needs_it_enlarged(engine, tail, extent):
    script = PURE + f"g.split(x, xo, xi, 4, {tail})"
    with pytest.raises(Refused, match=r"buffer"):
        engine.run(script, [extent], supplied=True)
    assert engine.run(script, [extent]).values == list(range(extent))


@pytest.mark.parametrize("tail", ["GuardWithIf", "Predicate", "PredicateStores"])
@pytest.mark.parametrize("extent", [3, 6])
def test_a_guarded_tail_fits_any_output(engine, tail, extent):
    outcome = engine.run(PURE + f"g.split(x, xo, xi, 4, {tail})", [extent], supplied=True)
    assert outcome.computed("g") == f"0..{extent - 1}"


def test_masked_loads_give_zero(engine):
    assert "Store f.0(7) = 1\n" in engine.run(CHAIN + "f.split(x, xo, xi, 4, PredicateLoads)", [6]).trace


@pytest.mark.parametrize(
    ("tail", "tiles"), [("RoundUp", "0..3 4..7"), ("GuardWithIf", "0..3 4..5"), ("ShiftInwards", "0..3 2..5")]
)
def test_a_producer_inside_the_split_follows_the_tail(engine, tail, tiles):
    script = f"f[x] = x; g[x] = f[x]; g.split(x, xo, xi, 4, {tail}); f.compute_at(g, xo)"
    assert engine.run(script, [6]).allocated("f") == tiles


def test_an_input_must_cover_overcomputed_loads(engine):
    with pytest.raises(Refused, match="-1"):
        engine.run("g[x] = buffer([1, 2, 3])[x]; g.vectorize(x, 4)", [3])


def test_a_vectorized_blend_rewrites_old_values(engine):
    trace = engine.run(UPDATE + "g.update().vectorize(x, 4, ShiftInwardsAndBlend)", [6]).trace
    assert "(<0, 1, 2, 3>) = <100, 101, 102, 103>\nStore g.0(<2, 3, 4, 5>) = <102, 103, 104, 105>\n" in trace


@pytest.mark.parametrize(
    ("script", "size", "stores"),
    [
        (PURE + "g.vectorize(x, 4)", [6], "g<0 1 2 3> g<2 3 4 5>"),
        (PURE + "g.vectorize(x, 4, GuardWithIf)", [6], "g<0 1 2 3> g4 g5"),
        (PURE + "g.vectorize(x, 4, Predicate)", [6], "g<0 1 2 3> g4 g5"),
        (PURE + "g.unroll(x, 4)", [6], "g0 g1 g2 g3 g2 g3 g4 g5"),
        (PURE + "g.parallel(x, 2)", [3], "g0 g1 g1 g2"),
        (PURE + "g.vectorize(x, 2).split(x, xo, xi, 2).vectorize(xi).serial(xi)", [4], "g<0 1> g<2 3>"),
        (PURE + "g.rename(x, t).split(t, xo, xi, 2).reorder(xo, xi)", [4], "g0 g2 g1 g3"),
        (PURE + "g.split(x, xo, xi, param(4))", [6], "g0 g1 g2 g3 g2 g3 g4 g5"),
        (PURE + "g.split(x, xo, xi, param(2) + 1, GuardWithIf).reorder(xo, xi)", [5], "g0 g3 g1 g4 g2"),
        (PURE + "g.split(x, xo, xi, g.output_buffer().width() / 2).reorder(xo, xi)", [4], "g0 g2 g1 g3"),
        (GRID + "g.split(y, yo, yi, 2).vectorize(yi)", [2, 2], "g<0,0 0,1> g<1,0 1,1>"),
        (GRID + "g.vectorize(x, 2).vectorize(y, 2)", [2, 2], "g<0,0 1,0 0,1 1,1>"),
        (GRID + "g.fuse(y, x, t)", [2, 2], "g0,0 g0,1 g1,0 g1,1"),
        (GRID + "g.reorder(y, x)", [2, 2], "g0,0 g0,1 g1,0 g1,1"),
        (GRID + "g.tile(x, y, xi, yi, 1, 2)", [2, 3], "g0,0 g0,1 g1,0 g1,1 g0,1 g0,2 g1,1 g1,2"),
        ("h[x] = x; f[x] = x; g[x] = h[x] + f[x]; h.compute_root(); f.compute_root()", [1], "f0 h0 g0"),
        ("f[x] = x; g[x] = f[x]; g[x] += f[x + 1]; f.compute_at(g, x)", [2], "f0 g0 f1 g1 f1 g0 f2 g1"),
        ("f[x] = x; f[x] += 1; g[x] = f[x] + f[x + 2]", [2], "f0 f1 f2 f0 f1 f2 g0 f1 f2 f3 f1 f2 f3 g1"),
        ("f[x] = x; f[x] += 1; g[x] = f[x]; g.vectorize(x, 2)", [2], "f<0 1> f<0 1> g<0 1>"),
    ],
)
def test_store_order(engine, script, size, stores):
    assert engine.run(script, size).stores() == stores


def test_trailing_digits_do_not_order_producers(engine):
    script = """
        a, b = hl.Func("stage1"), hl.Func("stage2")
        a[x] = x; b[x] = x; g[x] = b[x] + a[x]; a.compute_root(); b.compute_root()
    """
    assert engine.run(script, [1]).stores() == "stage20 stage10 g0"


def test_a_producer_at_a_split_of_a_fused_loop_computes_whole_rows(engine):
    script = "f[x, y] = x + y; g[x, y] = f[x, y]; g.fuse(x, y, t).split(t, xo, xi, 2); f.compute_at(g, xo)"
    assert engine.run(script, [3, 2]).allocated("f") == "0..2,0..0 0..2,0..1 0..2,1..1"
