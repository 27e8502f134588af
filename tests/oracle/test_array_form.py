"""The array form against plain numpy, at sizes where a Python step for each pixel would never finish."""

import tracemalloc

import numpy as np
import pytest

import oracle
import refhalide as hl
from oracle.arrays import integers, stores
from oracle.arrays.errors import FormsDisagree

x, y = hl.vars("x y")
WIDTH, HEIGHT = 640, 400
PIXELS = np.random.default_rng(0).integers(256, size=(HEIGHT, WIDTH), dtype=np.uint8)
SIGNAL = PIXELS.reshape(-1)
REALS = (SIGNAL / np.float32(255) - np.float32(0.3)).astype(np.float32)


def realized(f, size=()):
    result = oracle.realize(f, size)
    return [np.asarray(each) for each in result] if isinstance(result, tuple) else np.asarray(result)


@pytest.fixture
def batches(monkeypatch):
    """The number of lanes in each batch that an update evaluates."""
    sizes, evaluate = [], stores.Writer.evaluate

    def counted(writer, lanes, *arguments, **options):
        sizes.append(lanes.size)
        return evaluate(writer, lanes, *arguments, **options)

    monkeypatch.setattr(stores.Writer, "evaluate", counted)
    return sizes


def everywhere():
    return hl.RDom([(0, WIDTH), (0, HEIGHT)], "r")


def test_a_histogram_takes_a_few_batches(batches):
    r, counts = everywhere(), hl.Func()
    counts[x] = 0
    counts[hl.Buffer(PIXELS)[r.x, r.y]] += 1
    assert np.array_equal(realized(counts, [256]), np.bincount(SIGNAL))
    assert len(batches) < 20


def test_a_float_sum_rounds_in_the_order_written(batches):
    r, total, data = hl.RDom([(0, REALS.size)]), hl.Func(), hl.Buffer(REALS)
    total[()] = 0.0
    total[()] = total[()] + data[r] - data[r] * data[r]
    terms = np.stack([REALS, -(REALS * REALS)], axis=1).reshape(-1)
    assert realized(total) == np.cumsum(terms, dtype=np.float32)[-1] != terms.sum()
    assert len(batches) < 20


def test_a_long_scan_takes_a_few_batches(batches):
    r, f = hl.RDom([(1, SIGNAL.size - 1)]), hl.Func()
    f[x] = hl.i32(hl.Buffer(SIGNAL)[x])
    f[r] += f[r - 1]
    assert np.array_equal(realized(f, [SIGNAL.size]), np.cumsum(SIGNAL))
    assert len(batches) < 20


def test_an_integral_image_in_one_update_runs_by_diagonals(batches):
    r, f = everywhere(), hl.Func()
    f[x, y] = 0
    f[r.x, r.y] = hl.Buffer(PIXELS)[r.x, r.y] + f[r.x - 1, r.y] + f[r.x, r.y - 1] - f[r.x - 1, r.y - 1]
    assert np.array_equal(realized(f, [WIDTH, HEIGHT]), PIXELS.cumsum(0).cumsum(1))
    assert len(batches) < 2 * (WIDTH + HEIGHT)


def test_a_read_of_the_row_above_and_to_the_right_waits_for_it():
    r, f = hl.RDom([(1, 58), (1, 39)]), hl.Func()
    f[x, y] = hl.Buffer(PIXELS)[x, y]
    f[r.x, r.y] += f[r.x - 1, r.y] / 2 + f[r.x + 1, r.y - 1] / 3 + f[r.x + 1, r.y] / 5
    expected = PIXELS[:40, :60].astype(int)
    for j in range(1, 40):
        for i in range(1, 59):
            row = expected[j]
            row[i] = (row[i] + row[i - 1] // 2 + expected[j - 1, i + 1] // 3 + row[i + 1] // 5) % 256
    assert np.array_equal(realized(f, [60, 40]), expected)


def test_a_histogram_that_saturates_runs_by_occurrence(batches):
    r, counts = everywhere(), hl.Func()
    site = hl.Buffer(PIXELS)[r.x, r.y] * hl.u16(7) + r.x % 4
    counts[x] = hl.u8(0)
    counts[site] = hl.saturating_add(counts[site], hl.u8(1))
    sites = PIXELS.astype(int) * 7 + np.arange(WIDTH) % 4
    assert np.array_equal(realized(counts, [1800]), np.minimum(255, np.bincount(sites.ravel(), minlength=1800)))
    assert len(batches) < 1000


def test_a_search_skips_the_steps_that_change_nothing(batches):
    r, best = everywhere(), hl.Func()
    data = np.random.default_rng(1).random((HEIGHT, WIDTH), np.float32)
    best[()] = hl.argmax(hl.Buffer(data)[r.x, r.y])
    assert realized(best) == [data.argmax() % WIDTH, data.argmax() // WIDTH, data.max()]
    assert len(batches) < 500


def test_the_step_at_which_a_sum_overflows_is_named():
    r, total = everywhere(), hl.Func("total")
    total[()] = 0
    total[()] += hl.i32(hl.Buffer(PIXELS)[r.x, r.y]) * 100
    row, column = divmod(np.argmax(np.cumsum(SIGNAL, dtype=np.int64) * 100 >= 2**31), WIDTH)
    with pytest.raises(hl.UndefinedError, match=rf"total\.update\(0\) at r\.x = {column}, r\.y = {row} is undefined"):
        oracle.realize(total)


def test_a_sum_that_overflows_and_comes_back_is_undefined():
    r, total = hl.RDom([(0, 5000)], "r"), hl.Func("total")
    total[()] = 0
    total[()] += hl.select(r < 2500, 10**6, -(10**6))
    with pytest.raises(hl.UndefinedError, match=r"r\.x = 2147 is undefined"):
        oracle.realize(total)


def test_a_sum_may_stay_near_its_limit():
    r, total = hl.RDom([(0, 5001)]), hl.Func()
    total[()] = 2**31 - 10
    total[()] += 9 - 18 * (r % 2)
    assert realized(total) == 2**31 - 1


@pytest.mark.parametrize(("last", "expected"), [(0.0, "0.0"), (-0.0, "-0.0"), (np.nan, "nan"), (5.0, "5.0")])
def test_a_float_minimum_takes_the_second_operand_at_a_tie_or_a_nan(last, expected):
    data = np.ones(3000, np.float32)
    data[[100, 2000, -2, -1]] = 0.0, -0.0, np.nan if last == 5 else -last, last
    least = hl.Func()
    least[()] = hl.minimum(hl.Buffer(data)[hl.RDom([(0, 3000)])])
    assert str(realized(least)) == expected


def test_points_that_lie_far_apart_are_not_boxed():
    keys = np.random.default_rng(2).integers(-(2**30), 2**30, size=(3, 5000), dtype=np.int32)
    f, out, table = hl.Func(), hl.Func(), hl.Buffer(keys)
    z, r = hl.Var("z"), hl.RDom([(0, 3)])
    f[x, y, z] = x ^ y
    f[x, y, z] += (z + r) % 10
    out[x] = f[table[x, 0], table[x, 1], table[x, 2]]
    assert np.array_equal(realized(out, [5000]), (keys[0] ^ keys[1]) + sum((keys[2] + i) % 10 for i in range(3)))


def test_repeated_subsampling_asks_only_for_what_it_reads():
    f = hl.lambda_func(x, x % 1009)
    for _ in range(6):
        f = hl.lambda_func(x, f[x * 13])
    assert np.array_equal(realized(f, [400]), np.arange(400) * 13**6 % 1009)


def test_a_func_whose_own_values_choose_where_it_reads():
    r, walk = hl.RDom([(1, 30)]), hl.Func()
    walk[x] = x * 5 + 1000
    walk[r] = walk[walk[r - 1] % 9973 + 100]
    expected = [1000]
    for _ in range(30):
        expected.append((expected[-1] % 9973 + 100) * 5 + 1000)
    assert realized(walk, [31]).tolist() == expected


def chain(stages):
    f = hl.lambda_func(x, y, hl.u32(x * 3 + y))
    for _ in range(stages):
        f = hl.lambda_func(x, y, f[x + 1, y] + f[x, y + 1] * 3)
    return f


def chain_in_numpy(stages, size):
    data = np.add.outer(np.arange(size + stages), 3 * np.arange(size + stages)).astype(np.uint32)
    for _ in range(stages):
        data = data[:-1, 1:] + data[1:, :-1] * 3
    return data


def test_a_stage_is_freed_once_its_consumers_are_done():
    f = chain(200)
    tracemalloc.start()
    result = realized(f, [300, 300])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(result, chain_in_numpy(200, 300))
    assert peak < 10 * 4 * 500 * 500


def test_outputs_are_computed_in_pieces_to_keep_within_the_memory_limit(monkeypatch):
    wide, out, r = hl.Func(), hl.Func(), hl.RDom([(0, 100)])
    z = hl.Var("z")
    wide[x, y, z] = hl.u32(x * y + z)
    out[x, y] = hl.sum(wide[x, y, r])
    monkeypatch.setenv("REFHALIDE_MEMORY_MB", "4")
    tracemalloc.start()
    result = realized(out, [300, 300])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(result, 100 * np.multiply.outer(np.arange(300), np.arange(300)) + 4950)
    assert peak < 6 << 20


def test_a_sum_of_thousands_of_terms_keeps_only_a_few_alive():
    f = hl.Func()
    f[x, y] = sum((x * k + y for k in range(1, 3000)), x * 0)
    assert np.array_equal(realized(f, [100, 100]), np.add.outer(2999 * np.arange(100), 4498500 * np.arange(100)))


def test_each_print_is_shown_once(capsys):
    f = hl.Func()
    f[x] = hl.print_when(x != 1, x * 2, "twice", x)
    oracle.realize(f, [3])
    assert capsys.readouterr().out == "0 twice 0\n4 twice 2\n"


@pytest.mark.parametrize("in_update", [False, True])
def test_a_wrong_rule_of_the_array_form_is_caught_by_the_pixel_form(monkeypatch, in_update):
    monkeypatch.setitem(integers.RULES, "halving_add", integers.RULES["rounding_halving_add"])
    f, r = hl.Func("f"), hl.RDom([(0, 100_000)])
    f[x] = x if in_update else hl.halving_add(x, x + 1)
    if in_update:
        f[x] += hl.halving_add(r, r + 1) % 3
    with pytest.raises(FormsDisagree, match="fault of refhalide: f"):
        oracle.realize(hl.lambda_func(x, f[x] * 2), [5])


def test_a_scan_does_not_meet_a_trap_that_it_overwrites_before_reading():
    r, f, out = hl.RDom([(0, 40)]), hl.Func(), hl.Func()
    f[x] = hl.require(x != 2, x)
    f[r] = f[r - 1] + 2
    out[x] = f[x + 30]
    assert realized(out, [3]).tolist() == [61, 63, 65]
