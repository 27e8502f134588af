"""A request, written out as a script, builds the same program again."""

import importlib.util
import random

import numpy as np
import pytest

import conformance
import refhalide as hl
from conformance.fuzz.generation.dice import Dice
from conformance.fuzz.generation.profiles import profile_for
from conformance.fuzz.generation.requests import random_request
from conformance.recipes.building import request_of
from conformance.recipes.recording import recipe_of
from conformance.spec.binding import bind
from conformance.spec.loading import load_spec
from refhalide import gallery
from refhalide.execute import replay
from refhalide.ir.expr import Op, expanded, postorder

x, y, xo, xi, u = hl.vars("x y xo xi u")
BACKENDS = ["halide"] * bool(importlib.util.find_spec("halide"))


def observed(request):
    """The values, and enough of the work and the operators to tell one program from another."""
    measured = replay(request, measure=True)
    nodes = [node for f in request.program.functions.values() for each in f.definitions for node in each.nodes]
    return (
        [array.data.tobytes() for arrays in request.outputs.values() for array in arrays],
        sorted((each.stores, each.loads) for each in measured.funcs.values()),
        # A script writes out what a boundary condition or an inline reduction stands for.
        {node.name for node in postorder(expanded(nodes)) if isinstance(node, Op)},
        {directive.name for directive in request.program.directives},
    )


def assert_rebuilt(request):
    assert observed(request_of(recipe_of(request))) == observed(request)


@pytest.mark.parametrize("seed", range(40))
def test_random_programs(seed):
    assert_rebuilt(random_request(Dice(random.Random(seed).randrange), profile_for("any")))


@pytest.mark.parametrize("entry", [entry for entry in gallery.SCHEDULES if entry != "local_laplacian"])
def test_the_gallery(entry):
    assert_rebuilt(bind(load_spec(entry), {}, (40, 34, 3)[: 3 if entry == "camera" else 2])[0])


def odd_expressions():
    f, table = hl.Func("f"), hl.Buffer(np.array([5, 6, 7], np.uint64))
    half, wide = hl.cast(hl.Float(16), x), hl.Param(hl.Float(64), "wide")
    wide.set(0.125)
    f[x] = (
        (x - (x - 3)) * (2 - x) / (x % 3 + 1),
        ((x < 2) == (x > 0)) | ~(x == 3),
        hl.u8(200) - hl.u8(x) << 1,
        table[hl.i32(1)] + hl.u64(2**63 + 5),
        hl.f64(x) * wide + hl.f64(0.3),
        hl.f32(half + hl.cast(hl.Float(16), 0.5)),
        hl.min(hl.f32(x), hl.f32(float("inf"))) * -0.0,
        hl.require(x >= 0, x, 'it\'s "negative"\n:', x),
        hl.extract_bits(hl.UInt(8), hl.concat_bits([hl.u8(x), hl.u8(9)]), 4),
    )
    return f


def hostile_names():
    var, f, g = hl.Var("lambda"), hl.Func("np"), hl.Func("build")
    src = hl.ImageParam(hl.Int(32), 1, "hl")
    src.set(np.arange(9, dtype=np.int32))
    f[var] = src[var]
    g[hl.Var("v0")] = f[hl.Var("v0")]
    g.vectorize(hl.Var("v0"), 2)
    f.compute_root()
    return g


def late_levels_and_wrappers():
    src, (f, g), level = hl.ImageParam(hl.Int(32), 1, "src"), hl.funcs("f g"), hl.LoopLevel()
    src.set(np.arange(20, dtype=np.int32))
    src.dim(0).set_min(0)
    r = hl.RDom([(0, 6)])
    r.where(r != 2)
    f[x] = 0
    f[x] += src.in_()[x + r]
    g[x] = f[x]
    f.update().split(r, hl.RVar("ro"), hl.RVar("ri"), 2).rfactor(hl.RVar("ri"), u).compute_at(level)
    f.in_(g).compute_root()
    f.compute_root()
    src.in_().compute_root()
    level.set(hl.LoopLevel(f, x))
    pipeline = hl.Pipeline(g)
    pipeline.add_requirement(src.width() > 3, "too narrow:", src.width())
    return pipeline


def a_long_sum():
    f = hl.Func("f")
    f[x] = sum((hl.u32(x) ^ k for k in range(400)), hl.u32(0))
    return f


@pytest.mark.parametrize("build", [odd_expressions, hostile_names, late_levels_and_wrappers, a_long_sum])
def test_awkward_programs(build):
    assert_rebuilt(build()._request([5]))
    conformance.assert_conforms(build(), [5], ["replay", *BACKENDS])


def test_a_name_is_never_run_as_code(capsys):
    src, f = hl.ImageParam(hl.Int(32), 0, '"); print("ran'), hl.Func("a\nprint('ran')\\")
    src.set(np.array(3, np.int32))
    f[()] = src[()]
    assert_rebuilt(f._request([]))
    assert capsys.readouterr().out == ""


def test_a_reduction_that_does_not_mention_its_domain_still_loops():
    f = hl.Func("f")
    f[x] = hl.sum(hl.RDom([(0, 3)]), x)
    replay(rebuilt := request_of(recipe_of(f._request([4]))))
    assert np.asarray(rebuilt.result).tolist() == [0, 3, 6, 9]
    conformance.assert_conforms(f, [4], ["replay", *BACKENDS])
