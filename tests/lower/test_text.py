"""The text of traces and of print_loop_nest, against real Halide's."""

import pytest
from engines import cases
from scripted import loop_nest

STENCIL = "f[x] = x * x; g[x] = f[x] + f[x + 1]; "
STENCIL_2D = "f[x, y] = x * x + y; g[x, y] = f[x, y] + f[x + 1, y + 1]; "
SUM = "r = hl.RDom([(1, 3), (0, 2)], 'r'); g[x] = 7; g[x] += r.x * r.y + x; "
IMAGE = "i = hl.ImageParam(hl.Int(32), 1, 'i'); i.set(buffer([3, 1, 4])); "
UNREAD = pytest.mark.xfail(strict=True, reason="Halide gives no Tag line to an output whose only trace is of loads")
EVERYTHING = ("loads", "stores", "realizations")

TRACES = {
    "scalars": (STENCIL + "f.compute_root()", [2]),
    "vectors": (STENCIL_2D + "f.compute_root(); g.vectorize(x, 2)", [2, 1]),
    "broadcast load": ("f[x] = x; g[x] = f[0] + x; f.compute_root(); g.vectorize(x, 2)", [2]),
    "inlined": (STENCIL, [2]),
    "window": (STENCIL + "f.store_root().compute_at(g, x)", [2]),
    "update": ("f[x] = x; f[x] += 3; g[x] = f[x]; f.compute_root()", [2]),
    "repeated load": ("f[x] = x; g[x] = f[x] + f[x]; f.compute_root()", [1]),
    "both arms": ("f[x] = x; g[x] = hl.select(x % 2 == 0, f[x], f[x + 1]); f.compute_root()", [2]),
    "nested loads": ("f[x] = x; h[x] = x % 2; g[x] = f[h[x]]; f.compute_root(); h.compute_root()", [2]),
    "no dimensions": ("f[()] = 3; g[()] = f[()] + 1; f.compute_root()", []),
    "tuple": ("f[x] = (x, x / 3.0); g[x] = (f[x][1], f[x][0]); f.compute_root()", [2]),
    "floats": ("g[x] = hl.mux(x, [hl.f32(1) / 3, hl.f32(-2.5), hl.f32(2.0**40), hl.f32(2.0**-24)])", [4]),
    "doubles": ("g[x] = hl.f64(x - 1) * 1e10 / 3", [3]),
    "halves": ("g[x] = hl.cast(hl.Float(16), x) / 4", [2]),
    "wide and narrow integers": ("g[x] = (hl.u64(x) - 1, hl.i8(x) - 1, hl.u8(x) - 1, hl.i64(x - 1) << 40)", [1]),
    "bools": ("g[x] = x > 0", [2]),
    "image": (IMAGE + "g[x] = i[x] + i[x + 1]; i.trace_loads()", [2]),
    "tags": (STENCIL + "f.compute_root().add_trace_tag('one').add_trace_tag('two'); g.add_trace_tag('three')", [1]),
    "two outputs": ("f[x] = x; g[x] = f[x] + 1; out = hl.Pipeline([f, g])", [1]),
}


@cases(
    TRACES,
    {
        "nested loads": "Halide logs a load twice when it is the index of a traced load",
        "two outputs": "Halide has no Consume events for an output that another output reads",
        "tuple": "Halide stores each independent element before it loads for the next",
    },
)
def test_a_whole_trace(ours, real, name):
    assert ours.run(*TRACES[name], traces=EVERYTHING).trace == real.run(*TRACES[name], traces=EVERYTHING).trace


@pytest.mark.parametrize("traces", [(), pytest.param(("loads",), marks=UNREAD), ("stores",), ("realizations",)])
def test_each_kind_of_trace_alone(ours, real, traces):
    assert ours.run(*TRACES["update"], traces=traces).trace == real.run(*TRACES["update"], traces=traces).trace


NESTS = {
    "inlined": STENCIL_2D,
    "root": STENCIL_2D + "f.compute_root()",
    "tiles": STENCIL_2D + "g.tile(x, y, xo, yo, xi, yi, 4, 2).parallel(yo).unroll(yi); f.compute_at(g, xo)",
    "vector": STENCIL + "g.vectorize(x, 4, GuardWithIf)",
    "nested splits": STENCIL + "g.split(x, xo, xi, 8).split(xi, xio, xii, 2).unroll(xii)",
    "fused": STENCIL_2D + "g.fuse(x, y, t).parallel(t)",
    "renamed": STENCIL_2D + "g.rename(x, t).reorder(y, t)",
    "bounded": STENCIL + "g.bound(x, 2, 5); f.compute_root()",
    "param factor": STENCIL + "g.split(x, xo, xi, param(2))",
    "reduction": SUM,
    "split reduction": SUM + "g.update().split(r.x, ro, ri, 2).reorder(x, ri)",
    "unscheduled update": "f[x] = x; f[x] += 1; g[x] = f[x] + f[x + 1]",
    "tuple": "f[x] = (x, x); g[x] = f[x][0]; f.compute_root()",
    "specialized": STENCIL + "g.specialize(param(True)).vectorize(x, 2)",
    "stored further out": "f[x] = x; g[x] = f[2 * x] + f[2 * x + 1]; f.store_root().compute_at(g, x)",
    "one point": "f[x] = x; g[x] = f[x]; f.compute_at(g, x)",
    "window": STENCIL + "f.store_root().compute_at(g, x)",
    "shared loop": "f[x] = x; h[x] = x; g[x] = f[x] + h[x]; f.compute_root(); h.compute_root().compute_with(f, x)",
}


@cases(
    NESTS,
    {
        "window": "Halide prints a loop that starts early as `x.`",
        "shared loop": "Halide prints a shared loop as `fused.x`",
    },
)
def test_print_loop_nest(ours, real, name):
    assert ours.call(loop_nest, NESTS[name]) == real.call(loop_nest, NESTS[name])
