"""`value_at`, `why`, and the reports of undefined behaviour."""

import inspect

import numpy as np
import pytest

import oracle
import refhalide as hl

x, y = hl.vars("x y")


def test_value_at_reaches_any_point_without_computing_the_rest():
    f, g = hl.funcs("f g")
    f[x, y] = hl.i64(x) * y
    g[x, y] = (f[x - 1, y] + f[x + 1, y], x < y, x / 2.0)
    assert oracle.value_at(f, (-(10**9), 10**9)) == -(10**18)
    assert [(type(value), value) for value in oracle.value_at(g, (3, 5))] == [(int, 30), (bool, True), (float, 1.5)]
    with pytest.raises(hl.HalideError, match="has 2 dimensions"):
        oracle.value_at(f, 3)


def test_value_at_ignores_an_illegal_schedule():
    f, g, h = hl.funcs("f g h")
    f[x] = x
    h[x] = x
    g[x] = f[x] + 1
    f.compute_at(h, x)
    assert oracle.value_at(g, 4) == 5


def test_why_gives_the_reads_behind_a_value():
    source, f, g = hl.Buffer(np.array([3, 5, 7], "i4"), "source"), hl.Func("twice"), hl.Func("pair")
    f[x] = source[x] * 2
    g[x] = f[x] + f[x + 1]
    derivation = oracle.why(g, 1)
    assert (derivation.name, derivation.point, derivation.value) == ("pair", (1,), 24)
    assert [(repr(read), repr(read.reads)) for read in derivation.reads] == [
        ("twice(1) = 10", "[source(1) = 5]"),
        ("twice(2) = 14", "[source(2) = 7]"),
    ]
    assert derivation.source.text == "g[x] = f[x] + f[x + 1]"
    assert [line.split(" = ")[0] for line in derivation.tree(1).splitlines()] == ["pair(1)", "  twice(1)", "  twice(2)"]


def test_why_follows_each_step_of_an_update():
    r, f = hl.RDom([(1, 3)], "r"), hl.Func("total")
    f[()] = 100
    f[()] += r
    steps = [oracle.why(f)]
    while steps[-1].reads:
        steps += steps[-1].reads
    assert [step.value for step in steps] == [106, 103, 101, 100]
    assert steps[1].step == "by total.update(0) at r.x = 2"


# Each is defined at x = 0 and x = 1, and undefined at x = 2.
UNDEFINED = {
    "overflows int32": lambda: x + (2**31 - 2),
    "overflows int64": lambda: hl.i64(x) * 2**62,
    "out of range for a cast to uint8": lambda: hl.u8(x * 200.0),
    "out of range for a cast to int32": lambda: hl.i32(1.0 / (x - 2)),
    "NaN has no saturating cast": lambda: hl.u8_sat(hl.sqrt(1.0 - x)),
    "shift by 8 is too wide for uint8": lambda: hl.u8(1) << hl.u8(x * 4),
    "shift by 32 is too wide for int32": lambda: x >> (x * -16),
    "by 0 toward zero traps": lambda: hl.div_round_to_zero(7, x - 2),
    "-128 by -1 toward zero traps": lambda: hl.mod_round_to_zero(hl.i8(-128), hl.i8(x - 3)),
    "promised [0, 1], and the value is 2": lambda: hl.unsafe_promise_clamped(x, 0, 1),
    "the weight 1.5 of a lerp": lambda: hl.lerp(hl.u8(0), hl.u8(9), x * 0.75),
    "2147483648 overflows int32": lambda: (-(2**31 - 2) - x) / -1,
    "4294967296 overflows int32": lambda: hl.i32(hl.i64(x / 2) << 32),
    "8589934592 overflows int32": lambda: hl.i32(hl.u64(x / 2) << 33),
    "fast_log takes only numbers above 0": lambda: hl.fast_log(2.0 - x),
    "fast_pow takes no base below 0": lambda: hl.fast_pow(1.0 - x, 2.0),
    "fast_exp takes no number whose result overflows": lambda: hl.fast_exp(x * 50.0),
    "only [0, 1]": lambda: hl.Buffer(np.zeros(2, "u1"))[x],
}


@pytest.mark.parametrize("reason", UNDEFINED)
def test_undefined_behaviour_is_reported_with_func_point_and_line(reason):
    culprit, consumer = hl.funcs("culprit consumer")
    culprit[x] = UNDEFINED[reason]()
    consumer[x] = culprit[x + 1] != 0
    oracle.realize(consumer, [1])
    with pytest.raises(hl.UndefinedError) as by_pixel:
        oracle.value_at(consumer, 1)
    with pytest.raises(hl.UndefinedError) as caught:
        oracle.realize(consumer, [2])
    assert str(caught.value) == str(by_pixel.value)
    assert reason in caught.value.message
    assert "culprit(2)" in caught.value.message
    assert tuple(caught.value.source) == (__file__, inspect.getsourcelines(UNDEFINED[reason])[1])


@pytest.mark.parametrize("value", [hl.Expr(2**31 - 1) + 1, x << 33, hl.u8(x) << 9], ids=["sum", "int32", "uint8"])
def test_constants_that_halide_refuses_to_fold_are_undefined(value):
    f = hl.Func()
    f[x] = value
    with pytest.raises(hl.UndefinedError, match=r"overflows|too wide"):
        oracle.value_at(f, 0)


def test_an_update_is_blamed_with_its_variables():
    r, f = hl.RDom([(1, 20)], "r"), hl.Func("factorial")
    f[x] = 1
    f[x] *= r
    with pytest.raises(hl.UndefinedError, match=r"factorial\.update\(0\) at x = 0, r\.x = 13 .* 6227020800"):
        oracle.value_at(f, 0)


def test_a_value_that_is_not_chosen_may_be_undefined(realize):
    f = hl.Func()
    f[x] = hl.select(x < 2, hl.u8(x * 200.0), 9)
    assert realize(f, [3]).tolist() == [0, 200, 9]


TRAPS = {
    "toward zero traps": lambda: hl.div_round_to_zero(7, x - 2),
    "promised": lambda: hl.unsafe_promise_clamped(x, 0, 1),
    "Requirement failed": lambda: hl.require(x < 2, x),
}


@pytest.mark.parametrize("place", ["in the arm", "in a Func under the arm", "overwritten"])
@pytest.mark.parametrize("reason", TRAPS)
def test_nothing_hides_what_may_stop_the_program(reason, place):
    f, g = hl.funcs("f g")
    g[x] = TRAPS[reason]()
    if place == "overwritten":
        g[2] = 0
    f[x] = hl.select(x < 2, TRAPS[reason]() if place == "in the arm" else g[x], 0)
    oracle.realize(f, [2])
    for ask in (lambda: oracle.realize(f, [3]), lambda: oracle.value_at(f, 2)):
        with pytest.raises(hl.HalideError, match=reason):
            ask()


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (lambda: hl.i32(hl.u32(x + 2**30) * 2), -(2**31)),
        (lambda: hl.i64(hl.u64(x + 1) << 63), -(2**63)),
        (lambda: hl.i16(hl.i64(x + 3) << 15), -(2**15)),
        (lambda: hl.i16(x - 2**15) / -1, -(2**15)),
        (lambda: (x - 2**30 - 2**30) % -1, 0),
        (lambda: hl.extract_bits(hl.UInt(8), hl.u8(x + 255), x + 8), 0),
        (lambda: hl.extract_bits(hl.UInt(16), hl.u8(x + 255), x - 9), 0xFE00),
        (lambda: hl.fast_pow(hl.f32(x), 2.5), 0),
    ],
)
def test_what_lies_just_inside_the_rules_is_defined(realize, value, expected):
    f = hl.lambda_func(x, value())
    assert realize(f, [1]).tolist() == [expected] == [oracle.value_at(f, 0)]


def test_select_does_not_guard_a_read(realize):
    f = hl.Func()
    f[x] = hl.select(x < 2, hl.Buffer(np.zeros(2, "i4"), "source")[x], 0)
    with pytest.raises(hl.HalideError, match=r"(?s)source.*\[0, 1\].*select does not guard a read"):
        realize(f, [3])


def test_reading_what_was_left_undef_is_undefined():
    f, g = hl.funcs("holes g")
    f[x] = hl.undef(hl.Int(32))
    f[0] = 4
    g[x] = f[x]
    assert oracle.value_at(g, 0) == 4
    with pytest.raises(hl.UndefinedError, match=r"holes\(1\) was left undef"):
        oracle.value_at(g, 1)


def test_a_failure_leaves_the_output_untouched():
    array, f = np.full(3, 5, "i4"), hl.Func()
    f[x] = x + (2**31 - 2)
    with pytest.raises(hl.UndefinedError):
        oracle.realize(f, array)
    assert array.tolist() == [5, 5, 5]
