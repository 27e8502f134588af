"""Programs that are deep, long or heavily shared run without a RecursionError or a blow-up."""

import numpy as np
import pytest

import refhalide as hl
from refhalide.support.limits import MAX_EXPRESSION_DEPTH, MAX_FUNCS

x = hl.Var("x")


def test_a_sum_of_3000_terms(realize):
    data, f = np.arange(3004, dtype="i4") ** 2 % 97, hl.Func()
    source = hl.Buffer(data)
    f[x] = sum(source[x + i] for i in range(3000))
    assert realize(f, [4]).tolist() == [data[i : i + 3000].sum() for i in range(4)]


@pytest.mark.parametrize("stored", [False, True], ids=["inlined", "compute_root"])
@pytest.mark.parametrize("reach", [0, 1], ids=["pointwise", "stencil"])
def test_a_chain_of_200_stages(stored, reach, realize):
    expected, f = np.arange(204, dtype="u4"), hl.Func()
    f[x] = hl.u32(x)
    for _ in range(200):
        producer, f = f.compute_root() if stored else f, hl.Func()
        f[x] = producer[x] * 3 + producer[x + reach] + 1
        expected = expected * 3 + np.roll(expected, -reach) + 1
    assert realize(f, [4]).tolist() == expected[:4].tolist()


def test_40_nested_squarings_of_a_shared_expression(realize):
    value, f = hl.u64(x) * 2 + 3, hl.Func()
    for _ in range(40):
        value = value * value
    f[x] = value
    assert realize(f, [4]).tolist() == [pow(2 * i + 3, 2**40, 2**64) for i in range(4)]
    assert len(repr(value)) < 1000


def test_a_scan_of_100000_elements(realize):
    r, f = hl.RDom([(1, 99_999)]), hl.Func()
    f[x] = x % 7
    f[r] = f[r - 1] + f[r]
    np.testing.assert_array_equal(realize(f, [100_000]), np.cumsum(np.arange(100_000) % 7))


def test_an_expression_beyond_the_depth_limit_is_refused():
    value = hl.Expr(x)
    for _ in range(MAX_EXPRESSION_DEPTH):
        value = value + 1
    with pytest.raises(hl.HalideError, match="deeper than the limit"):
        hl.Func()[x] = value


def test_a_pipeline_beyond_the_func_limit_is_refused(realize):
    f = hl.Func(1)
    for _ in range(MAX_FUNCS):
        f = hl.Func(f[()] + 1)
    with pytest.raises(hl.HalideError, match="more than the limit"):
        realize(f)
