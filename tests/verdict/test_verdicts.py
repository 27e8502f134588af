"""conformance.check, mostly against backends with a fault planted in them."""

from types import SimpleNamespace

import numpy as np
import pytest

import conformance
import refhalide as hl
from conformance.support.differences import differing
from oracle.queries import fill
from refhalide.ir.types import BF16, F16, F32, F64, U64
from refhalide.support.errors import UsageError

x, y = hl.Var("x"), hl.Var("y")


def func(value, name="out"):
    f = hl.Func(name)
    f[x, y] = value
    return f


@pytest.fixture
def tampered():
    """Checks `f` on a backend that gets it right and then lets `damage` loose on the outputs, indexed [x, y]."""

    def check(f, sizes, damage, **options):
        def run(job):
            fill(job._request)
            damage(*(array.data for array in job._outputs))
            job.note("A caveat.")
            return [array.data.T for array in job._outputs]

        return conformance.check(f, sizes, SimpleNamespace(run=run, name="tampered"), **options).results[0]

    return check


def nudge(steps):
    def damage(*arrays):
        for array in arrays:
            array.view(f"u{array.itemsize}")[1, 1] += steps

    return damage


def test_a_scheduled_stencil_matches():
    g = func(x * 10 + y, "g")
    f = func(g[x - 1, y] + g[x, y + 1])
    g.compute_at(f, y)
    [result] = conformance.assert_conforms(f.vectorize(x, 4), [7, 5]).results
    assert (result.backend, result.status, result.mismatches) == ("replay", "match", 0)
    assert result.message == "out equals the oracle at all 35 points."


def test_a_mismatch_gives_the_first_points_the_count_and_the_box(tampered):
    def damage(out):
        out[2:5, 1:3] = -1
        out[0, 3] = -2

    target = hl.Buffer(hl.Int(32), [6, 5])
    target.set_min([10, -2])
    result = tampered(func(100 * x + y), target, damage)
    assert (result.status, result.mismatches) == ("mismatch", 7)
    assert result.message.splitlines() == [
        "out differs at 7 of 30 points, within [10, 14] x [-1, 1]:",
        "  out(12, -1): expected 1199, got -1",
        "  out(13, -1): expected 1299, got -1",
        "  out(14, -1): expected 1399, got -1",
        "  out(12, 0): expected 1200, got -1",
        "  out(13, 0): expected 1300, got -1",
        "  and 2 more",
        "The largest difference is 1,401.",
        "They are only at x = 10, 12, 13 and 14.",
        "A caveat.",
    ]
    assert not np.asarray(target).any()


def test_every_output_and_tuple_element_is_compared(tampered):
    pipeline = hl.Pipeline([func((x, hl.u8(y)), "pair"), func(x > y, "other")])

    def damage(_, second, other):
        second[1, 2] = 9
        other[0, 0] = True

    result = tampered(pipeline, [3, 3], damage)
    assert result.mismatches == 2
    assert "pair.1(1, 2): expected 2, got 9" in result.message
    assert "other(0, 0): expected False, got True" in result.message


@pytest.mark.parametrize("value", [7, 0.5])
def test_a_scalar_output(tampered, value):
    f = hl.Func("total")
    f[()] = value
    assert conformance.check(f)
    assert f"total(): expected {value}, got 0" in tampered(f, [], lambda out: out.fill(0)).message


@pytest.mark.parametrize("value", [0, hl.f32(0), hl.f32(float("nan")), hl.sin(x * 0.0), x < 0])
def test_a_backend_that_stores_nothing_never_matches(value):
    idle = SimpleNamespace(run=lambda job: job._outputs[0].data.T)
    assert conformance.check(func(value), [3, 2], idle).results[0].mismatches == 6


def test_supplied_contents_show_through_undef():
    f = func(hl.select(x == 1, 5, hl.undef(hl.Int(32))))
    assert conformance.check(f, np.full((2, 3), 9, np.int32))


@pytest.mark.parametrize("type_", [F16, F32, F64])
@pytest.mark.parametrize(
    ("expected", "actual", "exactly", "within_4"),
    [
        (np.nan, -np.nan, True, True),
        (np.nan, 1, False, False),
        (np.inf, np.nan, False, False),
        (np.inf, np.inf, True, True),
        (np.inf, -np.inf, False, False),
        (np.inf, "max", False, False),
        (0.0, -0.0, False, True),
        (0.0, "smallest_subnormal", False, True),
        (0.0, "tiny", False, False),
        (2.0, -2.0, False, False),
        ("min", "max", False, False),
    ],
)
def test_special_floats(type_, expected, actual, exactly, within_4):
    limits = np.finfo(type_.dtype)
    a, b = (np.array([getattr(limits, v) if isinstance(v, str) else v], type_.dtype) for v in (expected, actual))
    for pair in (a, b), (b, a):
        assert (not differing(*pair, type_)[0], not differing(*pair, type_, 4)[0]) == (exactly, within_4)


def test_wide_integers_do_not_pass_through_floats():
    assert differing(np.array([2**63], np.uint64), np.array([2**63 + 1], np.uint64), U64).all()


def test_a_bfloat16_step_is_its_own():
    near = np.array([1 + 2**-7, 1 + 2**-6], np.float32)
    assert differing(np.ones(2, np.float32), near, BF16, 1).tolist() == [False, True]


def test_a_transcendental_has_an_interval_that_the_verdict_states(tampered):
    f = func(func(hl.exp(x + y), "inner")[x, y] * 2)
    result = tampered(f, [3, 3], nudge(4))
    assert result.status == "match"
    assert "Its intervals allow for exp. Half are at most " in result.message
    assert "Points that needed one: 1." in result.message
    assert tampered(f, [3, 3], nudge(16)).status == "mismatch"


@pytest.mark.parametrize(
    "value",
    [hl.sqrt(x + y) / 3, hl.i32(hl.exp(x + y)), hl.f32(hl.i32(hl.exp(x))), hl.select(hl.sin(x) > 0, 1.5, 2.5)],
    ids=["ieee", "integer", "by way of an integer", "only selected"],
)
def test_everything_else_is_exact(tampered, value):
    result = tampered(func(value), [3, 3], nudge(1))
    assert result.status == "mismatch"


def test_an_interval_belongs_to_one_element_of_a_tuple(tampered):
    f = func((hl.exp(x), hl.f32(1), hl.f32(2), hl.f32(3)))
    r = hl.RDom([(0, 2)])
    f[x, y] = (f[x, y][0], f[x, y][0] + r.x, f[x, y][1], f[x, y][3])
    result = tampered(f, [3, 3], nudge(1))
    assert result.mismatches == 1
    assert "out.3 differs" in result.message


def test_an_illegal_schedule_is_refused():
    g = func(x + y, "g")
    f = func(g[x, y])
    g.compute_at(f, hl.Var("nowhere"))
    [result] = conformance.check(f, [4, 4]).results
    assert result.status == "refused"
    assert "nowhere" in result.message


def test_a_race_is_a_fault_even_when_the_values_agree():
    f, r = hl.Func("count"), hl.RDom([(0, 8)])
    f[x] = 0
    f[r.x % 2] += 1
    f.update().allow_race_conditions().parallel(r.x)
    assert conformance.check(f, [2]).results[0].status == "fault"


def test_an_undefined_program_is_not_a_backends_fault():
    with pytest.raises(hl.UndefinedError, match=r"out\(2, 0\)"):
        conformance.check(func(x * 2**30), [4, 1])


@pytest.mark.parametrize("backend", ["hls", "command:no-such-program"])
def test_an_absent_backend_is_never_a_pass(backend, monkeypatch):
    monkeypatch.setenv("REFHALIDE_CXX", "no-such-compiler")
    report = conformance.check(func(x), [2, 2], ["replay", backend])
    assert [(r.backend, r.status) for r in report.results] == [("replay", "match"), (backend, "unavailable")]
    assert not report
    with pytest.raises(AssertionError, match="unavailable"):
        conformance.assert_conforms(func(x), [2, 2], backend)


@pytest.mark.parametrize(("sizes", "backend"), [([0, 4], "replay"), ([2, 2], []), ([2, 2], "reply")])
def test_a_check_of_nothing_is_an_error(sizes, backend):
    with pytest.raises(UsageError):
        conformance.check(func(x), sizes, backend)
