"""`random_*` hashes two counters of the process, so each program runs as if in a fresh one."""

import functools
import itertools
import textwrap

import numpy as np
import pytest

import refhalide as hl
from conformance.backends.halide import client
from refhalide.lang import context

HEAD = """\
import numpy as np

def run(hl):
    return [np.array(each) for each in build(hl).realize([4, 3])]

def build(hl):
    x, y, f, g, out = hl.Var("x"), hl.Var("y"), hl.Func("f"), hl.Func("g"), hl.Func("out")
    r = hl.RDom([(1, 3), (0, 2)], "r")
    build.image = image = hl.Buffer(hl.Int(32), [2, 2])
    image.fill(0)
"""
PROGRAMS = {
    "each kind, in turn": """
        out[x, y] = (hl.random_uint(), hl.random_float(), hl.random_int(), hl.random_float(), hl.random_uint())""",
    "seeds": "out[x, y] = (hl.random_uint(5), hl.random_uint(5), hl.random_float(x - y), hl.random_int(-1))",
    "one Expr in two definitions": """
        e = hl.random_uint()
        f[y, x] = e
        out[x, y] = (e, e, f[x - 2, y])""",
    "updates": """
        f[x, y] = hl.u32(0)
        f[x, y] = f[x, y] + hl.random_uint()
        f[x, r.y] = f[x, r.y] ^ hl.random_uint() ^ hl.u32(r.x)
        f[r.x, hl.random_int() % 3] = hl.random_uint()
        out[x, y] = (f[x, y], hl.random_uint())""",
    "a predicate": """
        r.where(hl.random_float() < 0.5)
        f[x, y] = 0
        f[x, y] += 1 << (r.x + 4 * r.y)
        out[x, y] = (f[x, y], hl.random_uint())""",
    "inline reductions": """
        out[x, y] = (hl.sum(hl.random_uint() + hl.u32(r.x + x)), hl.argmax(r.x + y)[0], hl.random_uint())""",
    "an implied pure definition": """
        f[x, y] += hl.random_uint()
        out[x, y] = (f[x, y], hl.random_uint())""",
    "inputs": """
        hl.Func(hl.ImageParam(hl.UInt(8), 2)), hl.Param(hl.Int(32)), hl.Func(image)
        out[x, y] = (image[0, 0], hl.random_uint())""",
    "wrappers": """
        f[x, y] = hl.random_uint()
        g[x, y] = f[x, y]
        f.clone_in(g), g.in_(), hl.ImageParam(hl.UInt(8), 2).in_()
        out[x, y] = (g[x, y], hl.random_uint())""",
    "boundary conditions": """
        f[x, y] = x
        bounded = hl.ImageParam(hl.UInt(8), 2)
        for name in ("repeat_edge", "repeat_image", "mirror_image", "mirror_interior"):
            extend = getattr(hl.BoundaryConditions, name)
            extend(image), extend(bounded), extend(bounded, [(0, 2)]), extend(f, [(0, 2)])
        out[x, y] = (x, hl.random_uint())""",
    "a constant exterior": """
        f[x, y] = x
        extend = hl.BoundaryConditions.constant_exterior
        extend(image, 0), extend(f, 0, [(0, 2)]), extend(hl.ImageParam(hl.Int(32), 2), 0)
        out[x, y] = (x, hl.random_uint())""",
}


@pytest.fixture(autouse=True)
def fresh_counters(monkeypatch):
    for name in vars(context):
        if name.endswith("_made"):
            monkeypatch.setattr(context, name, itertools.count())


@functools.cache
def in_fresh_halide(script):
    return client.call(script, "run", cold=True)


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_values_are_those_of_halide(name, realize, halide):
    script = HEAD + textwrap.indent(textwrap.dedent(PROGRAMS[name]) + "\nreturn out\n", "    ")
    expected = in_fresh_halide(script)
    names = {}
    exec(script, names)
    for actual, wanted in zip(realize(names["build"](hl), [4, 3]), expected, strict=True):
        np.testing.assert_array_equal(actual, wanted, strict=True)


def test_the_first_value_of_a_process_is_fixed_and_stays_across_runs(realize):
    f = hl.Func()
    f[hl.Var(), hl.Var()] = hl.random_uint()
    assert realize(f, [1, 1])[0, 0] == realize(f, [3, 2])[0, 0] == 3355082590
