"""Values of Halide 21 that the other tests step around, not all of them faults. Ours are worked by hand or by numpy."""

import math

import numpy as np
import operator_table as table
import pytest
from operator_checks import in_halide, ulps, where_defined

import refhalide as hl
from conformance.backends.halide import client

# text, operand types, operands, the right value
FAULTS = [
    ("a <= b", ("f32", "f32"), (0, math.nan), False),
    ("a >= b", ("f64", "f64"), (0, math.nan), False),
    ("sqrt(a)", ("f16",), (-1,), math.nan),
    ("round(a)", ("f16",), (math.inf,), math.inf),
    ("round(a)", ("bf16",), (2.0**31,), 2.0**31),
    ("saturating_cast(F64, a)", ("f32",), (math.nan,), math.nan),
    ("cast(BF16, a)", ("i32",), (2**24 + 2**16 + 1,), 2**24 + 2**17),
    ("extract_bits(I16, a, b)", ("i8", "i8"), (-1, -1), 255 << 1),
    ("extract_bits(U8, a, b)", ("u8", "u8"), (1, 128), 0),
    ("lerp(a, b, c)", ("u8", "u8", "u64"), (128, 0, 2**60 + 2**36 + 1), 120),
    ("exp(a)", ("f32",), (2.0**31,), math.inf),
    ("log(a)", ("f32",), (math.inf,), math.inf),
    ("erf(a)", ("f32",), (2.0**31,), 1),
    ("pow(a, b)", ("f32", "f32"), (0, -1), math.inf),
]
CASES = [
    (text, types, [np.full(16, value, table.dtype(name)) for name, value in zip(types, operands, strict=True)])
    for text, types, operands, _ in FAULTS
]


@pytest.mark.parametrize("row", range(len(FAULTS)), ids=[f"{text} {types[0]}" for text, types, *_ in FAULTS])
def test_refhalide_gives_the_right_value(row):
    np.testing.assert_array_equal(where_defined(*CASES[row])[1], FAULTS[row][-1])
    np.testing.assert_array_equal(table.compute(hl, [CASES[row]])[0][1], FAULTS[row][-1])


def test_halide_still_gives_another(halide_21):
    results = zip(FAULTS, in_halide("compute", CASES), strict=True)
    assert not [fault for fault, (_, actual) in results if not ulps(actual, np.full_like(actual, fault[-1])).any()]


SCATTER = """
import numpy as np

DATA = (np.arange(20).reshape(4, 5) * 3 % 7).astype("f4")

def build(hl):
    x, y, f, g = hl.Var("x"), hl.Var("y"), hl.Func("f"), hl.Func("g")
    r, s = hl.RDom([(1, 3), (0, 2)]), hl.RDom([(0, 4)])
    b = hl.BoundaryConditions.mirror_image(hl.Buffer(DATA))
    f[x, y] = x + 10 * y
    f[hl.u8_sat(b[y, s.x]), y] = hl.i32(b[y + 2, s.x])
    g[x, y] = f[x, x - 1] - hl.sum(f[r.x, r.y])
    return f, g

def run(hl, at_root):
    f, g = build(hl)
    if at_root:
        f.compute_root()
    return np.array(g.realize([4, 2]))[0].tolist()
"""


def scatter_in_numpy(data):
    columns = np.pad(data, [(0, 0), (1, 0)], "symmetric").astype(int)
    f = np.add.outer(np.arange(7), 10 * np.arange(-1, 3))
    for s, y in np.ndindex(4, 4):
        f[columns[s, y], y] = columns[s, y + 2]
    return (f.diagonal() - f[1:4, 1:3].sum()).tolist()


def test_an_unscheduled_scatter_read_twice(realize):
    exec(SCATTER, names := {})
    assert realize(names["build"](hl)[1], [4, 2])[0].tolist() == scatter_in_numpy(names["DATA"])


def test_halide_gets_that_scatter_right_only_at_root(halide_21):
    exec(SCATTER, names := {})
    answers = [client.call(SCATTER, "run", at_root) for at_root in (False, True)]
    assert [answer == scatter_in_numpy(names["DATA"]) for answer in answers] == [False, True]
