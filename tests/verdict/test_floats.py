"""Float verdicts with no tolerance given. The ports are plain numpy, right or with one mistake."""

import numpy as np
import pytest

import conformance
import refhalide as hl

pytestmark = pytest.mark.filterwarnings("ignore:The literal")
x, y = hl.Var("x"), hl.Var("y")
NOISE = np.random.default_rng(0).random(400).astype("f4")
BYTES = np.arange(256, dtype="u1")


def pointwise(formula, data=NOISE):
    out = hl.Func("out")
    out[x] = formula(hl.Buffer(data, "src")[x])
    return out


def verdict(f, values, fast_math=True, **options):
    return conformance.check(f, values.shape[::-1], lambda: values, fast_math=fast_math, **options).results[0]


def decided(f, values, **options):
    result = verdict(f, values, **options)
    assert result.undecided_points == 0, result.message
    return result.status


def single(values):
    return np.asarray(values).astype("f4")


WIDE = NOISE.astype("f8")
REWRITES = {
    "fused": (lambda a: a * a - 0.25, WIDE * WIDE - 0.25),
    "reciprocal": (lambda a: a / 7, NOISE * np.float32(1 / 7)),
    "regrouped": (lambda a: (a + 100) - 100 + a * 99, NOISE * 100),
    "distributed": (lambda a: (a - 0.5) * 0.1, NOISE * np.float32(0.1) - np.float32(0.05)),
    "wider": (lambda a: hl.sqrt(a + 1) - hl.sqrt(a), np.sqrt(WIDE + 1) - np.sqrt(WIDE)),
    "saturated": (lambda a: hl.min(a * 49, 10), np.minimum(NOISE, np.float32(10 / 49)) * 49),
    "correlated": (lambda a: hl.exp(a) * 1000 - hl.exp(a) * 999, np.exp(WIDE)),
}


@pytest.mark.parametrize(("formula", "port"), REWRITES.values(), ids=REWRITES)
def test_fast_math_allows_a_rewrite_that_is_true_of_real_numbers_and_no_other(formula, port):
    f = pointwise(formula)
    assert decided(f, single(port)) == "match"
    assert decided(f, single(port * 1.002)) == "mismatch"


def test_denormals_may_be_flushed():
    tiny = single([1e-40, 1e-25, 0.5])
    assert decided(pointwise(lambda a: a * a, tiny), single([0, 0, 0.25])) == "match"
    assert decided(pointwise(lambda a: a * 1e30, tiny), single([0, 1e5, 5e29])) == "match"
    assert decided(pointwise(lambda a: a * 1e30, tiny), single([0, 0, 5e29])) == "mismatch"


def test_strict_float_is_honoured_under_fast_math():
    f = pointwise(lambda a: hl.strict_float((a + 100) - 100))
    assert decided(f, (NOISE + 100) - 100) == "match"
    assert decided(f, NOISE) == "mismatch"


def test_arithmetic_that_is_exact_in_any_order_has_no_leeway():
    f = pointwise(lambda a: hl.u8((hl.f32(a) * 3 + 1) / 4), BYTES)
    right = ((BYTES.astype(int) * 3 + 1) // 4).astype("u1")
    assert decided(f, right) == "match"
    assert verdict(f, right - (BYTES == 5)).mismatches == 1


def test_a_byte_may_be_off_by_one_only_at_a_rounding_boundary():
    f = pointwise(lambda a: hl.u8(hl.f32(a) * 0.1 + 20), BYTES)
    right = BYTES // 10 + 20
    at_boundary = BYTES % 10 == 0
    assert decided(f, right - at_boundary) == "match"
    assert verdict(f, right - 1).mismatches == np.count_nonzero(~at_boundary)
    assert verdict(f, right + 1).mismatches == 256


def test_an_index_at_a_boundary_may_read_either_entry():
    table = np.random.default_rng(1).permutation(30).astype("i4") + 1000
    f = pointwise(lambda a: hl.Buffer(table)[hl.i32(hl.f32(a) * 0.1)] * 2, BYTES)
    earlier = np.maximum(BYTES.astype(int) - 1, 0) // 10
    assert decided(f, table[BYTES // 10] * 2) == decided(f, table[earlier] * 2) == "match"
    assert verdict(f, table[np.maximum(BYTES.astype(int) - 2, 0) // 10] * 2).mismatches == 25


def test_an_index_and_its_fraction_move_together():
    table = single(np.random.default_rng(2).random(30))

    def interpolated(a):
        place, entries = hl.f32(a) * 0.1, hl.Buffer(table)
        return hl.lerp(entries[hl.i32(place)], entries[hl.i32(place) + 1], place - hl.floor(place))

    right = single(np.interp(BYTES / 10, np.arange(30), table))
    assert decided(pointwise(interpolated, BYTES), right) == "match"
    assert verdict(pointwise(interpolated, BYTES), right + np.float32(1e-3)).mismatches == 256


def test_a_comparison_at_its_threshold_may_go_either_way():
    f = pointwise(lambda a: hl.select(hl.f32(a) * 0.1 > 7, hl.u8(200), hl.u8(9)), BYTES)
    for first in (70, 71):
        result = verdict(f, np.where(first <= BYTES, 200, 9).astype("u1"))
        assert (result.status, result.undecided_points) == ("match", 1)
    assert verdict(f, np.where(BYTES >= 72, 200, 9).astype("u1")).mismatches == 1


def test_a_histogram_may_put_a_value_at_a_boundary_in_either_bin():
    f, r = hl.Func("f"), hl.RDom([(0, 256)])
    f[x] = 1000
    f[hl.i32(hl.f32(hl.Buffer(BYTES)[r]) * 0.1 + 1)] += 1
    for shift in (0, 1):
        assert decided(f, 1000 + np.bincount((BYTES.astype(int) + 10 - shift) // 10).astype("i4")) == "match"
    assert decided(f, 1000 + np.bincount((BYTES.astype(int) + 7) // 10).astype("i4")) == "mismatch"


def test_a_predicate_at_its_threshold_may_go_either_way():
    f, r = hl.Func("f"), hl.RDom([(0, 256)])
    r.where(hl.f32(hl.Buffer(BYTES)[r]) * 0.1 <= 7)
    f[x] = 0
    f[x] = r.x
    assert [verdict(f, np.array([last], "i4")).status for last in (68, 69, 70, 71)] == [
        *("mismatch", "match", "match", "mismatch")
    ]


def recursive(step, signal):
    f, r = hl.Func("f"), hl.RDom([(2, len(signal) - 2)])
    f[x] = hl.Buffer(signal)[x]
    f[r] = step(f[r], f[r - 1], f[r - 2])
    return f


def filtered(step, signal):
    values = signal.astype("f8")
    for i in range(2, len(values)):
        values[i] = step(values[i], values[i - 1], values[i - 2])
    return single(values)


FILTERS = {
    "running sum": lambda k: lambda new, last, _: last + new * k,
    "first order": lambda k: lambda new, last, _: last + (new - last) * (0.5 * k),
    "resonant": lambda k: lambda new, last, older: new * 0.125 + last * (1.875 * k) - older * 0.96875,
}


@pytest.mark.parametrize("step", FILTERS.values(), ids=FILTERS)
def test_a_recursive_filter_keeps_narrow_intervals(step):
    signal = np.tile(NOISE, 3)
    f = recursive(step(1), signal)
    result = verdict(f, filtered(step(1), signal))
    assert (result.status, result.undecided_points) == ("match", 0)
    assert "estimated" not in result.message
    assert decided(f, filtered(step(1.001), signal)) == "mismatch"


def test_a_filter_whose_state_is_a_tuple_keeps_narrow_intervals():
    f, r, turn = hl.Func("f"), hl.RDom([(1, 399)]), complex(0.75, 0.625)
    f[x] = (hl.Buffer(NOISE)[x], 0.0)
    real, imaginary = f[r - 1]
    f[r] = (f[r][0] + real * turn.real - imaginary * turn.imag, real * turn.imag + imaginary * turn.real)
    for factor, status in [(turn, "match"), (turn * 1.001, "mismatch")]:
        values = np.convolve(WIDE, factor ** np.arange(400))[:400]
        [result] = conformance.check(
            f, [400], lambda v=values: [single(v.real), single(v.imag)], fast_math=True
        ).results
        assert (result.status, result.undecided_points, "estimated" in result.message) == (status, 0, False)


def test_errors_that_cancel_across_steps_are_estimated_by_trial_which_never_accuses():
    image = np.random.default_rng(3).random((40, 40)).astype("f4")
    f, r = hl.Func("f"), hl.RDom([(0, 40), (0, 40)])
    f[x, y] = 0.0
    f[r.x, r.y] = hl.Buffer(image)[r.x, r.y] + f[r.x - 1, r.y] + f[r.x, r.y - 1] - f[r.x - 1, r.y - 1]
    right = single(image.astype("f8").cumsum(0).cumsum(1))
    result = verdict(f, right)
    assert result.status == "match"
    assert result.undecided_points < 16
    assert "estimated by trial" in result.message
    right[20:, 20:] *= 2
    right[:20, 20:] *= 2
    right[20:, :20] *= 2
    assert verdict(f, right).status != "match"


def test_chaos_is_unavailable_and_names_the_func():
    def logistic(_, last, __):
        return 3.9 * last * (1 - last)

    out = hl.Func("out")
    out[x] = recursive(logistic, NOISE)[x] * 2
    result = verdict(out, filtered(logistic, NOISE) * 2)
    assert result.status == "unavailable"
    assert 300 < result.undecided_points < 400
    assert "The intervals blow up in f.\n  at " in result.message
    assert result.as_data()["undecided_points"] == result.undecided_points
    assert verdict(out, filtered(logistic, NOISE) * 2 + 1).status == "mismatch"


@pytest.mark.parametrize("backend", ["replay", "halide"])
def test_a_regrouped_sum_is_judged_by_the_same_bound(halide, backend):
    f, r, inner = hl.Func("f"), hl.RDom([(0, 400)]), hl.RVar("inner")
    f[x] = 0.0
    f[x] += hl.Buffer(NOISE)[r] * (x + 1)
    f.update().split(r.x, r.x, inner, 8).rfactor(inner, y)
    [result] = conformance.check(f, [20], backend).results
    assert result.status == "match"
    assert "a regrouped reduction" in result.message
    assert decided(f, single(WIDE[1:].sum() * np.arange(1, 21)), fast_math=False) == "mismatch"


def test_the_replay_stays_exact():
    [result] = conformance.check(pointwise(lambda a: hl.exp(a) / 3), [400], fast_math=True).results
    assert result.message == "out equals the oracle at all 400 points."


def test_a_mismatch_gives_the_value_the_interval_and_the_error():
    result = verdict(pointwise(lambda a: a / 3, single([3])), single([1.25]))
    assert "out(0): expected 1.0, got 1.25, which is outside [0.9999996, 1.0000005] and off by 0.25" in result.message


def test_a_mismatch_names_fast_math_only_if_rounding_explains_it():
    f = pointwise(lambda a: a / 7)
    assert "--fast-math" in verdict(f, NOISE * np.float32(1 / 7), fast_math=False).message
    assert "--fast-math" not in verdict(f, NOISE / 7.01, fast_math=False).message


def test_a_given_tolerance_replaces_the_intervals():
    f, port = pointwise(lambda a: a / 7), NOISE * np.float32(1 / 7)
    assert [verdict(f, port, **given).status for given in ({"ulp": 0}, {"atol": 1e-12})] == ["mismatch"] * 2
    assert verdict(f, port + 0.5, atol=0.6).status == "match"


def test_an_integer_pipeline_computes_no_intervals(monkeypatch):
    monkeypatch.delattr("oracle.intervals.outputs.IntervalEngine")
    assert decided(pointwise(lambda a: a / 3, BYTES), BYTES // 3) == "match"
    with pytest.raises(NameError):
        verdict(pointwise(lambda a: a / 3), NOISE / 3)


SPANS = {
    **dict.fromkeys(["sin", "cos", "tan", "atan", "sinh", "cosh", "tanh", "asinh", "fast_sin", "fast_cos"], (-20, 20)),
    **dict.fromkeys(["asin", "acos", "atanh"], (-0.999, 0.999)),
    **dict.fromkeys(["exp", "fast_exp"], (-80, 80)),
    **dict.fromkeys(["log", "fast_log", "fast_inverse", "fast_inverse_sqrt", "sqrt"], (0.001, 30)),
    **dict.fromkeys(["pow", "fast_pow", "atan2"], (0.001, 30)),
    "acosh": (1, 100),
    "erf": (-6, 6),
}


@pytest.mark.parametrize("fast_math", [False, True])
def test_halide_keeps_within_the_bound_of_each_function(halide, fast_math):
    outputs = []
    for name, (low, high) in SPANS.items():
        first = hl.Buffer(single(np.linspace(low, high, 20_000)))[x]
        operands = [first, hl.f32(x % 61 - 30) / 4] if name in ("pow", "fast_pow", "atan2") else [first]
        outputs.append(hl.Func(f"of_{name}"))
        outputs[-1][x] = getattr(hl, name)(*operands)
        outputs[-1].vectorize(x, 8)
    conformance.assert_conforms(hl.Pipeline(outputs), [20_000], "halide", fast_math=fast_math)


def test_a_share_that_cancels_leaves_its_rounding_behind():
    """Whichever way `exp` errs, the sum and the products round anew."""
    a = hl.exp(hl.Buffer(NOISE, "src")[x])
    f = hl.Func("f")
    f[x] = (a + 0.93) * 0.4213 - a * 0.4213
    for steps in (-1, 0, 1):
        near = (np.exp(NOISE).view("i4") + steps).view("f4")
        port = (near + np.float32(0.93)) * np.float32(0.4213) - near * np.float32(0.4213)
        assert decided(f, port, fast_math=False) == "match"


@pytest.mark.parametrize(("negated", "status"), [(lambda a: -a, "match"), (lambda a: a * -1.0 + 0.0, "mismatch")])
def test_the_negative_of_zero_may_have_either_sign(negated, status):
    x, f = hl.Var("x"), hl.Func("f")
    f[x] = negated(hl.f32(x))
    [result] = conformance.check(f, [2], lambda: np.float32([-0.0, -1])).results
    assert result.status == status


def test_a_negation_excuses_only_the_zeros_that_follow_from_it():
    x, negated, f = hl.Var("x"), hl.Func("negated"), hl.Func("f")
    negated[x] = -hl.f32(x)
    f[x] = negated[x], hl.f32(x)
    [result] = conformance.check(f, [1], lambda: [np.float32([-0.0])] * 2).results
    assert (result.mismatches, "Zeros of the other sign" in result.message) == (1, True)
