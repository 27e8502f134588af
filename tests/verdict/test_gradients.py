import textwrap

import numpy as np
import pytest

import conformance
import refhalide as hl

x, y = hl.vars("x y")
DATA = np.random.default_rng(0).random((4, 6), np.float32) + 0.5
FORWARD = """
    src, gain = hl.ImageParam(hl.Float(32), 2, "src"), hl.Param(hl.Float(32), "gain", 1.5)
    whole = hl.Func("whole")
    whole[x, y] = src[x, y]
    g[x, y] = whole[hl.clamp(x, 0, 5), y]
    r = hl.RDom([(0, 6), (0, 4)])
    f[()] = hl.f32(0)
    f[()] += hl.sin(g[r.x - 1, r.y] * g[r.x + 1, r.y]) * gain
"""


def forward():
    names = {"hl": hl, "x": x, "y": y, "f": hl.Func("f"), "g": hl.Func("g")}
    exec(textwrap.dedent(FORWARD), names)
    names["src"].set(DATA)
    return names


@pytest.mark.parametrize(("wrt", "handle"), [("src", "whole"), ("gain", "gain")])
def test_halides_own_derivative_passes(serialise, tmp_path, wrt, handle):
    path, names = tmp_path / "d.hlpipe", forward()
    path.write_bytes(serialise(f"{FORWARD}    out = hl.propagate_adjoints(f)[{handle}]"))
    report = conformance.check_gradient(names["f"], path, names[wrt])
    assert report, report
    assert report.compared == (24 if wrt == "src" else 1)


def squares(data=DATA):
    src, f = hl.ImageParam(hl.Float(32), 2, "src"), hl.Func("f")
    src.set(data)
    f[x, y] = src[x, y] * src[hl.max(x - 1, 0), y]
    return src, f


def test_a_derivative_that_forgets_the_edge_fails_there():
    (src, f), right, wrong = squares(), hl.Func("right"), hl.Func("wrong")
    wrong[x, y] = src[hl.max(x - 1, 0), y] + hl.select(x < 5, src[hl.min(x + 1, 5), y], 0.0)
    right[x, y] = wrong[x, y] + hl.select(x == 0, src[x, y], 0.0)
    assert conformance.check_gradient(f, right, src, [6, 4])
    report = conformance.check_gradient(f, wrong, src, [6, 4])
    assert not report
    assert [each.point for each in report.wrong] == [(0, row) for row in range(4)]
    assert report.wrong[0].right == pytest.approx(2 * DATA[0, 0] + DATA[0, 1], rel=1e-5)
    assert "At src(0, 0)" in str(report)


def test_the_adjoint_weighs_the_outputs():
    src, f, slope = hl.Buffer(DATA), hl.Func("f"), hl.Func("slope")
    f[x, y] = src[x, y] * src[x, y]
    slope[x, y] = 2 * src[x, y] * x
    assert conformance.check_gradient(f, slope, src, [6, 4], adjoint=np.tile(np.arange(6), (4, 1)))
    assert not conformance.check_gradient(f, slope, src, [6, 4])


@pytest.mark.parametrize(("values", "passes"), [([-1, 0, 2], True), ([0, 0, 0], False)])
def test_a_kink_is_reported_and_not_compared(values, passes):
    src, f, slope = hl.Buffer(np.float32(values)), hl.Func("f"), hl.Func("slope")
    f[x] = hl.abs(src[x])
    slope[x] = hl.select(src[x] < 0, -1.0, 1.0)
    report = conformance.check_gradient(f, slope, src, [3])
    assert bool(report) == passes
    assert [(each.point, each.left, each.right) for each in report.not_smooth] == [
        ((i,), -1, 1) for i, value in enumerate(values) if not value
    ]
    assert "not smooth" in str(report)


@pytest.mark.parametrize(
    ("function", "derivative", "values", "wrong", "not_smooth"),
    [
        # Neither a jump nor a steep point may excuse the others.
        (lambda v: hl.select(v == 0, 1.0, v * v), lambda v: -2 * v, [0, 0.5, 1, 2], 3, 1),
        (hl.exp, lambda v: hl.select(v > 9, hl.exp(v), 0.0), [15, 0.5, 1, 2], 3, 0),
        (lambda v: hl.select(v > 0, 1.0, v < 0, -1.0, 0.0) + v, lambda v: 0 * v + 1, [0, 1], 0, 1),
        (lambda v: hl.max(v, 0) / 2**20, lambda v: hl.f32(v > 0) / 2**20, [0, 1], 0, 1),
        (lambda v: v * v * v, lambda v: 3 * v * v, [0, 0], 0, 0),
        (lambda v: 10 * v * v, lambda v: 20 * v + 1, [0, 1e-4], 2, 0),
        (hl.log, lambda v: 1 / v, [1e-4, 5e-4], 0, 0),
    ],
)
def test_awkward_functions(function, derivative, values, wrong, not_smooth):
    src, f, slope = hl.Buffer(np.float32(values)), hl.Func("f"), hl.Func("slope")
    f[x], slope[x] = function(src[x]), derivative(src[x])
    report = conformance.check_gradient(f, slope, src, [len(values)])
    assert (len(report.wrong), len(report.not_smooth), bool(report)) == (wrong, not_smooth, not wrong)


def test_a_nan_is_no_match():
    (src, f), slope = squares(), hl.Func("slope")
    slope[x, y] = hl.sqrt(-src[x, y])
    assert len(conformance.check_gradient(f, slope, src, [6, 4], points=5).wrong) == 5


def test_an_input_that_is_not_read_is_refused():
    _, f = squares()
    with pytest.raises(hl.HalideError, match="that the pipeline reads"):
        conformance.check_gradient(f, f, hl.ImageParam(hl.Float(32), 2), [6, 4])
