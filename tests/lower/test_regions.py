"""What is computed of each Func, and what is allocated for it."""

import functools

import numpy as np
import pytest
from engines import sanitized
from scripted import Refused, evaluate

import refhalide as hl
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.terms import symbol, walk

ROOT = "f[x] = x; f.compute_root(); "
BYTE = "v = buffer([3, 200], 'u1')[x]; "
WORD = "v = buffer([3, 4])[x]; "


@pytest.mark.parametrize(
    ("script", "extent", "computed", "allocated"),
    [
        ("g[x] = f[x - x]", 3, "-2..2", "-2..2"),
        ("g[x] = f[2 * x - x]", 3, "-2..4", "-2..4"),
        ("g[x] = f[(x - 2) * (x - 2)]", 5, "-4..4", "-4..4"),
        ("g[x] = f[x] + 0 * f[x + 10]", 2, "0..11", "0..11"),
        ("g[x] = f[x % 4]", 1, "0..3", "0..3"),
        ("g[x] = f[x & 3]", 1, "0..3", "0..3"),
        ("g[x] = f[hl.i32(hl.u8(x))]", 1, "0..255", "0..255"),
        ("g[x] = f[x % 4]; f.compute_at(g, x)", 1, "0..3", "0..3"),
        ("g[x] = f[x & 3]; f.compute_at(g, x)", 1, "0..3", "0..3"),
        ("g[x] = f[hl.i32(hl.u8(x))]; f.compute_at(g, x)", 1, "0..255", "0..255"),
        ("g[x] = hl.select(x < 2, f[x], 0)", 6, "0..1", "0..5"),
        ("g[x] = hl.select(x == 3, f[x], 0)", 6, "3..3", "0..5"),
        ("g[x] = hl.select((x > 1) & (x < 4), f[x], 0)", 6, "0..5", "0..5"),
        ("g[x] = hl.select(x % 2 == 0, f[x], 0)", 6, "0..5", "0..5"),
        ("g[x] = hl.select(buffer([1, 0, 0, 0, 0, 0])[x] > 0, f[x], 0)", 6, "0..5", "0..5"),
        ("g[x] = hl.select(x < 2, f[x], f[x + 10])", 1, "0..10", "0..10"),
        ("g[x] = hl.select(param(0) > 0, f[x], 0)", 6, "", "0..5"),
        (BYTE + "g[x] = f[v]", 2, "0..255", "0..255"),
        (BYTE + "g[x] = f[v / 16]", 2, "0..15", "0..15"),
        (BYTE + "g[x] = f[hl.i32(v) + 1]", 2, "1..256", "1..256"),
        (WORD + "g[x] = f[v % 8]", 2, "0..7", "0..7"),
        (WORD + "g[x] = f[hl.clamp(v, 2, 6)]", 2, "2..6", "2..6"),
        (WORD + "h[x] = hl.clamp(v, 2, 6); h.compute_root(); g[x] = f[h[x]]", 2, "2..6", "2..6"),
        ("h[x] = x % 3; h.compute_root(); g[x] = f[h[x]]", 1, "0..2", "0..2"),
        ("g[x] = f[x]; f.bound(x, -1, 5)", 3, "-1..3", "-1..3"),
        ("g[x] = f[x]; f.align_bounds(x, 4, 1)", 3, "-3..4", "-3..4"),
        ("g[x] = f[x]; f.align_extent(x, 4)", 3, "0..3", "0..3"),
        ("g[x] = f[x]; f.bound_extent(x, 5)", 3, "0..4", "0..4"),
    ],
)
def test_the_region_of_a_producer(engine, script, extent, computed, allocated):
    outcome = engine.run(ROOT + script, [extent])
    assert (outcome.computed("f"), outcome.allocated("f")) == (computed, allocated)


@pytest.mark.parametrize(
    ("update", "stores", "allocated"),
    [
        ("r = hl.RDom([(0, 10)]); r.where(r.x < 3); f[r.x] += 1", "0 1 2 0 1 2", "0..2"),
        ("r = hl.RDom([(0, 6)]); r.where(r.x * r.x < 5); f[r.x] += 1", "0 1 2 3 4 5 0 1 2", "0..5"),
        ("r = hl.RDom([(0, 3)]); f[r.x] = 7", "0 0 1 2", "0..2"),
        ("r = hl.RDom([(0, 3)]); f[r.x] += f[r.x + 2]", "0 1 2 3 4 0 1 2", "0..4"),
    ],
)
def test_each_stage_has_its_own_region(engine, update, stores, allocated):
    outcome = engine.run(ROOT + update + "; g[x] = f[x]", [1])
    assert (outcome.stores("f"), outcome.allocated("f")) == (stores, allocated)


@pytest.mark.parametrize(
    "script",
    [
        WORD + "g[x] = f[v]",
        WORD + "g[x] = f[hl.i32(hl.sin(v) * 4)]",
        "h[x] = x; h.compute_root(); g[x] = f[h[x]]",
        "h[x] = 0; h[x] += 1; h.compute_root(); g[x] = f[h[x]]",
    ],
)
def test_an_unbounded_index_is_refused(engine, script):
    with pytest.raises(Refused, match=r"bound"):
        engine.run(ROOT + script, [2])


@pytest.mark.parametrize("directive", ["align_storage(x, 8)", "bound_storage(x, 8)"])
def test_padding_changes_only_the_allocation(engine, directive):
    script = f"f[x, y] = x + y; g[x, y] = f[x, y]; f.compute_root().{directive}"
    outcome = engine.run(script, [3, 2])
    assert (outcome.stores("f"), outcome.allocated("f")) == ("0,0 1,0 2,0 0,1 1,1 2,1", "0..2,0..1")
    assert sanitized(script, [3, 2])["f"].allocation == (8, 2)


def test_a_bounded_extent_covers_both_what_an_update_stores_and_what_is_read(ours):
    """Halide refuses this, since the two regions together are wider than the bound."""
    script = ROOT + "r = hl.RDom([(0, 3)]); f[r.x] += 1; g[x] = f[x + 4]; f.bound_extent(x, 4)"
    assert ours.run(script, [2]).values == [4, 5]


IMAGE = "i = hl.ImageParam(hl.Int(32), 1, 'i'); "
QUERY = "; g.infer_input_bounds([{}]); answer = i.get().dim(0).min(), i.get().dim(0).max()"


@pytest.mark.parametrize(
    ("script", "extent", "region"),
    [
        ("g[x] = i[x - 1] + i[x + 2]", 3, (-1, 4)),
        ("g[x] = i[x - x]", 3, (0, 0)),
        ("g[x] = i[2 * x - x]", 3, (0, 2)),
        ("g[x] = hl.select(x < 2, i[x], 0)", 6, (0, 5)),
        ("g[x] = hl.select(param(0) > 0, i[x], 0)", 6, (0, 5)),
        ("g[x] = i[x * param(3)]", 3, (0, 6)),
        ("g[x] = i[hl.clamp(x, 1, 2)]", 6, (1, 2)),
        ("g[x] = i[x]; g.split(x, xo, xi, 4, RoundUp)", 6, (0, 7)),
        ("g[x] = i[x]; g.vectorize(x, 4)", 3, (-1, 2)),
        ("g[x] = i[x]; g.vectorize(x, 4, PredicateLoads)", 6, (0, 7)),
        ("f[x] = i[x]; g[x] = f[x]; f.compute_root().split(x, xo, xi, 4, RoundUp)", 6, (0, 7)),
        ("p[x] = i[x]; f[x] = p[x]; g[x] = f[x]; p.compute_root(); f.compute_root().unroll(x, 4, RoundUp)", 6, (0, 5)),
        ("g[x] = i[x + 1]; i.dim(0).set_extent(8)", 3, (1, 8)),
        ("g[x] = i[x]; i.dim(0).set_bounds(-2, 10)", 3, (-2, 7)),
        ("g[x] = i[x]; i.set(buffer(range(9)))", 3, (0, 8)),
        ("g[x] = i[x]; i.set(buffer(range(9))); i.reset()", 3, (0, 2)),
    ],
)
def test_infer_input_bounds(engine, script, extent, region):
    assert engine.call(evaluate, IMAGE + script + QUERY.format(extent)) == region


def test_a_failed_bounds_query_is_a_value_error(engine):
    with pytest.raises(ValueError, match="bound"):
        engine.call(evaluate, IMAGE + "g[x] = i[i[x]]" + QUERY.format(3))


@pytest.mark.parametrize(
    ("script", "extent", "stores"),
    [
        ("f[x] = x; g[x] = f[x]; f.compute_root(); g.unroll(x, 4, RoundUp)", 3, "f0 f1 f2 f3 g0 g1 g2 g3"),
        ("f[x] = x; g[x] = f[x]; f.compute_root(); g.unroll(x, 4)", 3, "f-1 f0 f1 f2 g-1 g0 g1 g2"),
        ("g[x] = x; g.bound(x, 0, 4)", 3, "g0 g1 g2 g3"),
        ("g[x] = x; g.bound(x, -1, 4)", 2, "g-1 g0 g1 g2"),
        ("g[x] = x; g[3] = 9", 2, "g0 g1 g2 g3 g3"),
        ("g[x] = x; g[0] = g[-2]", 2, "g-2 g-1 g0 g1 g0"),
        ("g[x] = (x, -x); g.unroll(x, 2, RoundUp)", 1, "g0 g1"),
    ],
)
def test_realize_enlarges_the_output_and_crops_it(engine, script, extent, stores):
    assert engine.run(script, [extent]).stores() == stores


BOUND = "i = hl.ImageParam(hl.Int(32), 2, 'i'); a = np.arange(24, dtype='i4').reshape(4, 6); g[x, y] = i[x, y]; "


@pytest.mark.parametrize(
    "script",
    [
        "i.set(hl.Buffer(a)); i.dim(0).set_bounds(0, 6).dim(1).set_stride(6)",
        "i.set(hl.Buffer(a)); i.dim(0).set_extent(i.dim(0).extent() / 2 * 2)",
        "i.set(hl.Buffer(a)); i.dim(1).set_stride(i.dim(0).extent())",
        "b = a[:, ::2]; i.set(hl.Buffer(b)); i.dim(0).set_stride(2)",
        "b = a[:, ::2]; i.set(hl.Buffer(b)); i.dim(0).set_stride(hl.Expr())",
        "i.set(hl.Buffer(a)); g.output_buffer().dim(0).set_bounds(0, 2); g.vectorize(x)",
    ],
)
def test_buffer_constraints_that_hold(engine, script):
    assert [row[0] for row in engine.run(BOUND + script, [2, 2]).values] == [0, 6]


@pytest.mark.parametrize(
    ("script", "field"),
    [
        ("i.set(hl.Buffer(a)); i.dim(0).set_min(-1)", "min"),
        ("i.set(hl.Buffer(a)); i.dim(1).set_extent(5)", "extent"),
        ("i.set(hl.Buffer(a)); i.dim(0).set_extent(i.dim(0).extent() / 4 * 4)", "extent"),
        ("i.set(hl.Buffer(a)); i.dim(1).set_stride(8)", "stride"),
        ("b = a[:, ::2]; i.set(hl.Buffer(b))", "stride"),
        ("i.set(hl.Buffer(a)); g.output_buffer().dim(0).set_extent(1)", "extent|accessed"),
        ("i.set(hl.Buffer(a)); g.output_buffer().dim(1).set_stride(3)", "stride"),
    ],
)
def test_buffer_constraints_that_do_not(engine, script, field):
    with pytest.raises(Refused, match=field):
        engine.run(BOUND + script, [2, 2], supplied=True)


@pytest.mark.parametrize(
    "constraint",
    [
        "dim(0).set_extent(4)",
        "dim(0).set_bounds(-1, 4)",
        "dim(0).set_extent((g.output_buffer().width() + 3) / 4 * 4)",
        "dim(1).set_stride(5)",
        "dim(0).set_stride(2).dim(1).set_stride(1)",
    ],
)
def test_realize_makes_an_output_that_meets_its_constraints(ours, real, constraint):
    script = f"g[x, y] = x + 10 * y; g.output_buffer().{constraint}"
    assert ours.run(script, [2, 2]) == real.run(script, [2, 2])


def test_minima_of_many_terms_do_not_multiply_when_nested():
    """Each loop around a fused tail substitutes one minimum into another."""
    names = [symbol(f"s{i}") for i in range(12)]
    term = var = symbol("v")
    for _ in range(5):
        term = alg.substitute(functools.reduce(alg.minimum, [alg.add(var, each) for each in names]), var, term)
        term = functools.reduce(alg.minimum, [term, *names])
    assert max(len(each.args) for each in walk([term])) < 20
    assert len(walk([term])) < 400


@pytest.mark.parametrize("slides", [False, True])
@pytest.mark.parametrize("is_flipped", [False, True])
def test_a_producer_under_a_guard_needs_no_input_past_it(slides, is_flipped):
    data, (x, xi), (f, g) = np.arange(25, dtype=np.int32) ** 2, hl.vars("x xi"), hl.funcs("f g")
    f[x] = hl.Buffer(data)[24 - x if is_flipped else x]
    g[x] = f[x] - f[x + 2]
    g.split(x, x, xi, 5, hl.TailStrategy.GuardWithIf)
    f.compute_at(g, xi).store_at(g, x if slides else xi)
    read = data[::-1] if is_flipped else data
    np.testing.assert_array_equal(np.asarray(g.realize([23])), read[:-2] - read[2:])
