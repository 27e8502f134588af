"""The corners of the Python API: loose arguments, keywords, Buffers, and agreement with the real bindings."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import refhalide as hl
from conformance.scripts import halide_io
from conformance.scripts.running import running

x, y, xi, yi = hl.vars("x y xi yi")


def test_a_script_prints_the_same_on_real_halide(halide, capsys):
    script = Path(__file__).with_name("parity_script.py")
    real = subprocess.run([sys.executable, script], capture_output=True, check=True, text=True).stdout
    with running(script, "__main__"):
        ours = capsys.readouterr().out
    assert ours.splitlines() == real.splitlines() != []


def test_targets_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("HL_TARGET", "arm-64-android")
    monkeypatch.setenv("HL_JIT_TARGET", "host-opencl")
    assert str(hl.get_target_from_environment()) == "arm-64-android"
    wanted = hl.get_host_target()
    wanted.set_features([hl.TargetFeature.OpenCL, hl.TargetFeature.JIT])
    assert hl.get_jit_target_from_environment() == wanted != hl.get_host_target()


class Pair:
    """Its items never run out, so only its length can end it."""

    def __len__(self):
        return 2

    def __getitem__(self, position):
        return x * (position + 1)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (Pair(), [[0, 1], [0, 2]]),
        ([x, 7], [[0, 1], [7, 7]]),
        (range(2), [[0, 0], [1, 1]]),
        (np.array([3, 4]), [[3, 3], [4, 4]]),
    ],
)
def test_any_sequence_is_a_tuple(realize, value, expected):
    f = hl.Func()
    f[x] = value
    assert np.array_equal(realize(f, [2]), expected)


@pytest.mark.parametrize("point", [[1, 2], range(1, 3), np.array([1, 2]), (np.int64(1), np.uint8(2))])
def test_any_sequence_is_a_point_or_a_size(point):
    f = hl.lambda_func(x, y, 10 * x + y)
    assert hl.evaluate(f[point]) == f.realize([2, 3])[point] == 12
    assert np.array(f.realize(point)).tolist() == [[0], [1]]


def test_an_array_that_could_be_filled_is_not_a_size():
    one = np.array([5], "int32")
    assert hl.lambda_func(x, x + 7).realize(one) is None
    assert one.tolist() == [7]


def loop_nest(schedule, capsys):
    f, g = hl.funcs("f g")
    g[x, y] = x + y
    f[x, y] = g[x, y] * 2
    schedule(f, g)
    f.print_loop_nest()
    return capsys.readouterr().err


@pytest.mark.parametrize(
    ("loose", "plain"),
    [
        (lambda f, g: g.compute_at(loop_level=hl.LoopLevel(f, y)), lambda f, g: g.compute_at(f, y)),
        (lambda f, g: g.compute_at(var=y, f=f), lambda f, g: g.compute_at(f, y)),
        (lambda f, g: g.in_(fs=[f]).compute_root(), lambda f, g: g.in_([f]).compute_root()),
        (lambda f, g: f.gpu_tile(x, y, y_size=2, x_size=4, ty=yi, tx=xi), lambda f, g: f.gpu_tile(x, y, xi, yi, 4, 2)),
        (lambda f, g: f.gpu(thread_x=x, block_x=y), lambda f, g: f.gpu(y, x)),
        (lambda f, g: f.tile([x, y], [xi, yi], np.array([4, 2])), lambda f, g: f.tile(x, y, xi, yi, 4, 2)),
        (lambda f, g: f.reorder([hl.VarOrRVar(y), hl.VarOrRVar("x", False)]), lambda f, g: f.reorder(y, x)),
        (lambda f, g: g.in_().copy_to_host().compute_root(), lambda f, g: g.in_().compute_root()),
    ],
)
def test_directives_take_halides_keywords(loose, plain, capsys):
    assert loop_nest(loose, capsys) == loop_nest(plain, capsys) != loop_nest(lambda f, g: None, capsys)


def test_only_an_update_in_place_may_read_an_undefined_func(realize):
    f = hl.Func(required_type=hl.Int(32), required_dimensions=1, name="f")
    pending = f[x] + 5
    with pytest.raises(hl.HalideError, match="f is read before"):
        f[x + 1] = pending
    f[x] = pending
    with pytest.raises(hl.HalideError, match="f is read before"):
        f[x] = pending
    assert realize(f, [2]).tolist() == [5, 5]


def test_an_element_of_a_tuple_knows_its_place():
    f = hl.Func()
    f[x] = (x, x * 1.5)
    assert type(f[2][1]) is hl.FuncTupleElementRef
    assert (f[2][1].index(), hl.evaluate(f[2][1] + f[2][0])) == (1, 5.0)


@pytest.mark.parametrize("type_", [hl.Handle(), hl.Int(32, 4), hl.Type()], ids=str)
@pytest.mark.parametrize(
    "use", [lambda t: hl.cast(t, x), hl.Param, lambda t: hl.Buffer(t, [1]), lambda t: hl.ImageParam(t, 1)]
)
def test_no_value_has_a_handle_or_vector_type(type_, use):
    with pytest.raises(hl.UnsupportedError, match=f"Values of type {type_}"):
        use(type_)


@pytest.mark.parametrize(
    "use",
    [
        np.array,
        lambda b: b[0],
        lambda b: b.fill(1),
        lambda b: b.copy(),
        lambda b: hl.lambda_func(x, x).realize(b),
        lambda b: hl.evaluate(b[hl.Expr(0)]),
    ],
)
def test_a_bounds_query_has_no_contents_until_it_is_allocated(use):
    query = hl.Buffer.make_bounds_query(hl.Int(32), [3])
    with pytest.raises(hl.HalideError, match="is a bounds query"):
        use(query)
    query.allocate()
    use(query)


def test_deallocating_keeps_the_shape_and_leaves_the_array_alone():
    array = np.ones((2, 3), "int16")
    buffer = hl.Buffer(buffer=array, reverse_axes=False).translated(np.array([4, 5]))
    shape = repr(buffer)
    buffer.deallocate()
    assert repr(buffer) == shape
    buffer.allocate()
    assert (repr(buffer), buffer.all_equal(0), array.sum()) == (shape, True, 6)


def test_a_parameter_is_a_view_of_its_input():
    gain, image = hl.Param(hl.Int(32), "gain"), hl.ImageParam(hl.Int(32), 1, "image")
    gain.parameter().set_scalar(3)
    image.parameter().set_buffer(hl.Buffer(np.array([1, 2], "int32")))
    f = hl.lambda_func(x, image[x] * gain)
    assert list(f.realize([2])) == [3, 6]
    image.parameter().set_extent_constraint(0, 5)
    with pytest.raises(hl.HalideError, match="must have extent 5"):
        f.realize([2])
    with pytest.raises(hl.HalideError, match="gain is a scalar"):
        gain.parameter().buffer()


def test_imageio_refuses_what_it_would_ignore(tmp_path):
    image, path = np.arange(90, dtype="uint8").reshape(3, 5, 6), tmp_path / "a.png"
    halide_io.imwrite(path, hl.Buffer(image), format="PNG")
    assert np.array_equal(halide_io.imread(path), image)
    for options in ({"format": "jpeg"}, {"compress_level": 1}):
        with pytest.raises(hl.UnsupportedError, match="not supported"):
            halide_io.imwrite(path, image, **options)
