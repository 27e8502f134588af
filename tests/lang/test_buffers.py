"""Buffer, and `realize` into buffers."""

import gc
import weakref

import numpy as np
import pytest

import refhalide as hl

x, y = hl.vars("x y")


def ramp():
    f = hl.Func("ramp")
    f[x, y] = x + 10 * y
    return f


def test_a_buffer_shares_its_array_with_the_axes_reversed():
    array = np.arange(6, dtype="i2").reshape(2, 3)
    buffer = hl.Buffer(array)
    assert (buffer.width(), buffer.height(), buffer.dim(1).stride(), buffer.type()) == (3, 2, 3, hl.Int(16))
    buffer[2, 1] = -7
    array[0, 1] = 9
    assert (array[1, 2], buffer[1, 0]) == (-7, 9)
    assert np.shares_memory(np.asarray(buffer), array)
    assert not np.shares_memory(np.asarray(buffer.copy()), array)


def test_crops_keep_coordinates_and_translations_move_them():
    array = np.arange(12).reshape(3, 4)
    buffer = hl.Buffer(array)
    buffer.set_min([10, -1])
    crop = buffer.cropped([(11, 2), (0, 2)])
    assert (crop.left(), crop.right(), crop.top(), crop.bottom(), crop[12, 1]) == (11, 12, 0, 1, 10)
    crop.translate([-11, 5])
    crop[0, 5] = 99
    assert (array[1, 1], buffer.left()) == (99, 10)
    with pytest.raises(hl.HalideError, match="leaves"):
        buffer.crop(0, 9, 2)


def test_slices_transposes_and_copies():
    array = np.arange(24).reshape(2, 3, 4)
    buffer = hl.Buffer(array)
    assert np.array_equal(buffer.sliced(1, 2), array[:, 2, :])
    assert np.array_equal(buffer.transposed(0, 2), array.T)
    assert np.array_equal(buffer.transposed([1, 2, 0]), array.transpose(1, 2, 0))
    assert buffer.embedded(0, 7)[7, 3, 2, 1] == 23
    target = hl.Buffer(np.zeros((2, 3, 4), array.dtype))
    target.copy_from(buffer.translated(0, 3))
    assert np.array_equal(target, np.concatenate([0 * array[..., :3], array[..., :1]], axis=2))


@pytest.mark.parametrize("point", [(-1, 0), (3, 0), (0, 2)])
def test_a_point_outside_is_an_index_error(point):
    with pytest.raises(IndexError):
        hl.Buffer(hl.UInt(8), [3, 2])[point]


@pytest.mark.parametrize("point", [(0,), (0, 0, 0)])
def test_the_wrong_number_of_indices_is_a_value_error(point):
    with pytest.raises(ValueError, match="has 2 dimensions"):
        hl.Buffer(hl.UInt(8), [3, 2])[point]


def test_an_expression_keeps_its_array_alive(realize):
    array = np.full(4, 7, "i4")
    alive, f = weakref.ref(array), hl.Func()
    f[x] = hl.Buffer(array)[x]
    del array
    gc.collect()
    assert alive() is not None
    assert realize(f, [4]).tolist() == [7] * 4


def test_an_input_is_read_at_its_own_coordinates_and_afresh_each_run(realize):
    array, f = np.array([5, 6, 7], "u1"), hl.Func()
    buffer = hl.Buffer(array)
    buffer.set_min([-1])
    f[x] = buffer[x - 1]
    assert realize(f, [3]).tolist() == [5, 6, 7]
    array[1] = 0
    assert realize(f, [3]).tolist() == [5, 0, 7]


def test_a_strided_input_needs_its_stride_constraint_lifted(realize):
    source, f = hl.ImageParam(hl.Int(32), 1, "source"), hl.Func()
    f[x] = source[x]
    source.set(hl.Buffer(np.arange(6, dtype="i4")[::2]))
    with pytest.raises(hl.HalideError, match="stride"):
        f.realize([3])
    source.dim(0).set_stride(hl.Expr())
    assert realize(f, [3]).tolist() == [0, 2, 4]


def test_sizes_are_x_first(realize):
    assert realize(ramp(), [3, 2]).tolist() == [[0, 1, 2], [10, 11, 12]]


def test_realize_fills_a_window_of_an_array_and_nothing_else(realize):
    array = np.full((3, 4), -1, "i4")
    assert realize(ramp(), array[1:, 1:3]) is None
    assert array.tolist() == [[-1, -1, -1, -1], [-1, 0, 1, -1], [-1, 10, 11, -1]]


def test_realize_on_a_shifted_domain(realize):
    buffer, f, producer = hl.Buffer(hl.Int(32), [2, 2]), hl.Func(), ramp().compute_root()
    buffer.set_min([-3, 5])
    f[x, y] = producer[x + 1, y] * 2
    realize(f, buffer)
    assert np.array(buffer).tolist() == [[96, 98], [116, 118]]


def test_undef_leaves_what_the_buffer_held(realize):
    array, f = np.array([1, 2, 3, 4], "i4"), hl.Func()
    f[x] = hl.undef(hl.Int(32))
    f[x] = hl.select(x % 2 == 0, f[x] * 10, hl.undef(hl.Int(32)))
    realize(f, array)
    assert array.tolist() == [10, 2, 30, 4]


def test_a_pipeline_fills_outputs_of_different_shapes(realize):
    first, second = ramp(), hl.Func()
    second[x] = (hl.u8(ramp()[x, 3]), x > 0)
    arrays = [np.zeros((1, 2), "i4"), np.zeros(3, "u1"), np.zeros(3, bool)]
    realize(hl.Pipeline([first, second]), arrays)
    assert [array.tolist() for array in arrays] == [[[0, 1]], [30, 31, 32], [False, True, True]]


def test_a_pipeline_returns_a_buffer_for_each_output(realize):
    f, g = hl.funcs("f g")
    f[x] = x * 2
    g[x] = hl.f32(x) / 2
    assert [array.tolist() for array in realize(hl.Pipeline([f, g]), [3])] == [[0, 2, 4], [0, 0.5, 1]]


@pytest.mark.parametrize(
    ("target", "message"),
    [(np.zeros((2, 2), "u1"), "is int32, and its buffer is uint8"), ([2], "has 2 dimensions"), ([2, -1], "refused")],
)
def test_a_target_that_does_not_fit_is_refused(target, message, realize):
    with pytest.raises(hl.HalideError, match=message):
        realize(ramp(), target)


def test_unbound_and_mistyped_inputs_say_what_to_change(realize):
    source, gain, f = hl.ImageParam(hl.UInt(8), 1, "source"), hl.Param(hl.UInt(8), "gain"), hl.Func()
    f[x] = source[x] * gain
    with pytest.raises(hl.HalideError, match=r"source\.set\(buffer\)"):
        realize(f, [1])
    with pytest.raises(hl.HalideError, match="is uint8, and was given a buffer of float64"):
        source.set(np.ones(1))
    source.set(np.ones((1, 1), "u1"))
    with pytest.raises(hl.HalideError, match="has 1 dimensions, and its image has 2"):
        realize(f, [1])
    source.set(np.full(1, 3, "u1"))
    with pytest.raises(hl.HalideError, match=r"gain\.set\(value\)"):
        realize(f, [1])
    gain.set(100)
    assert realize(f, [1]).tolist() == [44]
