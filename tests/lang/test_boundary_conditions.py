"""Each boundary condition against `np.pad`."""

import numpy as np
import pytest

import refhalide as hl

MODES = {
    "repeat_edge": {"mode": "edge"},
    "repeat_image": {"mode": "wrap"},
    "mirror_image": {"mode": "symmetric"},
    "mirror_interior": {"mode": "reflect"},
    "constant_exterior": {"constant_values": 99},
}
MARGIN = 9
x, y = hl.vars("x y")


def extended(name, source, *bounds):
    return getattr(hl.BoundaryConditions, name)(source, *([99] if name == "constant_exterior" else []), *bounds)


@pytest.mark.parametrize("name", MODES)
@pytest.mark.parametrize("shape", [(3, 4), (1, 2)])
@pytest.mark.parametrize("kind", ["Buffer", "ImageParam", "Func"])
def test_all_sides_of_a_shifted_image(name, shape, kind, realize):
    array = np.arange(np.prod(shape), dtype="u1").reshape(shape)
    source = hl.Buffer(array).translated([5, -2])
    if kind == "ImageParam":
        buffer, source = source, hl.ImageParam(hl.UInt(8), 2)
        source.set(buffer)
    f = extended(name, hl.Func(source), [(5, shape[1]), (-2, shape[0])]) if kind == "Func" else extended(name, source)
    expected = np.pad(array, MARGIN, **MODES[name])
    actual = np.zeros_like(expected)
    realize(f, hl.Buffer(actual).translated([5 - MARGIN, -2 - MARGIN]))
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("name", MODES)
def test_a_dimension_can_stay_unbounded(name, realize):
    f = hl.Func()
    f[x, y] = x + 10 * y
    actual = realize(extended(name, f, [(hl.Expr(), hl.Expr()), (2, 3)]), [4, 8])
    np.testing.assert_array_equal(actual, np.pad(np.add.outer([20, 30, 40], range(4)), [(2, 3), (0, 0)], **MODES[name]))


def test_a_tuple_has_a_tuple_exterior(realize):
    f = hl.Func()
    f[x] = (x, hl.f32(x) / 2)
    actual = realize(hl.BoundaryConditions.constant_exterior(f, (-1, 9.0), [(1, 2)]), [4])
    assert [array.tolist() for array in actual] == [[-1, 1, 2, -1], [9, 0.5, 1, 9]]
