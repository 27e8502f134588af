"""Tolerances, and what a verdict says about a mismatch."""

from types import SimpleNamespace

import numpy as np
import pytest

import conformance
import refhalide as hl
from conformance.backends.replay import ReplayBackend
from refhalide.support.errors import UsageError

x, y = hl.Var("x"), hl.Var("y")


def compared(right, got, dtype, **options):
    f = hl.Func("f")
    f[x] = hl.Buffer(np.array([right], dtype))[x]
    return conformance.check(f, [1], lambda: np.array([got], dtype), **options).results[0]


@pytest.mark.parametrize(
    ("right", "got", "dtype", "options", "status"),
    [
        (1, 1 + 2**-22, "f4", {"ulp": 2}, "match"),
        (1, 1 + 2**-22, "f4", {"ulp": 1}, "mismatch"),
        (1, 1.25, "f4", {"atol": 0.25}, "match"),
        (1, 1.25, "f4", {"atol": 0.24, "ulp": 9}, "mismatch"),
        (0, 255, "u1", {"atol": 1}, "mismatch"),
        (-128, 127, "i1", {"atol": 254}, "mismatch"),
        (-1, 1, "i1", {"atol": 2}, "match"),
        (2**63 + 2, 2**63, "u8", {"atol": 1}, "mismatch"),
        (5, 6, "i4", {"ulp": 9, "fast_math": True}, "mismatch"),
        (0.0, -0.0, "f4", {}, "mismatch"),
        (0.0, -0.0, "f4", {"fast_math": True}, "match"),
        (1, 1 + 2**-23, "f4", {"fast_math": True}, "mismatch"),
        (np.nan, -np.nan, "f4", {}, "match"),
        (np.nan, 0, "f4", {"atol": 1e30, "ulp": 2**30, "fast_math": True}, "mismatch"),
        (np.inf, 3e38, "f4", {"atol": 1e300, "ulp": 2**30}, "mismatch"),
        (np.inf, -np.inf, "f8", {"atol": 1e300}, "mismatch"),
        (np.inf, np.inf, "f4", {"atol": 1}, "match"),
    ],
)
def test_what_counts_as_equal(right, got, dtype, options, status):
    result = compared(right, got, dtype, **options)
    assert result.status == status
    if status == "match" and options.keys() & {"ulp", "atol"}:
        assert "Points that needed it" in result.message


@pytest.mark.parametrize("options", [{"ulp": -1}, {"atol": -1}, {"atol": np.nan}, {"atol": np.inf}, {"timeout": 0}])
def test_a_senseless_limit_is_refused(options):
    with pytest.raises(UsageError, match=next(iter(options))):
        compared(1, 1, "f4", **options)


def patterns(where):
    f = hl.Func("f")
    f[x, y] = 0
    f.vectorize(x, 8)

    def port():
        out = np.zeros((20, 45), np.int32)
        out[where] = 1
        return out

    lines = conformance.check(f, [45, 20], port).results[0].message.splitlines()
    return [line for line in lines if line.startswith(("All", "They"))]


@pytest.mark.parametrize(
    ("where", "lines"),
    [
        (np.s_[[0, 1, 18, 19]], ["All are within 2 of the border.", "They are only at y = 0, 1, 18 and 19."]),
        (np.s_[:, 40:], ["All are in the last tile of a split by 8, which does not divide the 45 values of x."]),
        (np.s_[:, 3::4], ["They repeat every 4 along x: x % 4 is 3."]),
        (np.s_[:, np.isin(np.arange(45) % 8, [0, 5])], ["They repeat every 8 along x: x % 8 is 0 or 5."]),
        (np.s_[5:15, 10:30], []),
        (
            np.s_[[3, 9, 7, 15], [5, 13, 22, 38]],
            ["They are only at x = 5, 13, 22 and 38.", "They are only at y = 3, 7, 9 and 15."],
        ),
        (np.random.default_rng(0).random((20, 45)) < 0.2, []),
    ],
)
def test_a_mismatch_says_where_it_clusters(where, lines):
    assert patterns(where) == lines


def chain():
    first, second, out = hl.funcs("first second out")
    first[x] = x * 3
    second[x] = first[x] + first[x + 1]
    second[x] += hl.i32(hl.popcount(hl.u8(x)))
    out[x] = second[x - 2] + second[x + 2]
    first.compute_root()
    second.store_root().compute_at(out, x)
    return out


def wrong_with(text):
    """A compiler that goes wrong on any program with `text` in it."""
    return SimpleNamespace(compiles=True, run=lambda job: [a + (text in job.script) for a in ReplayBackend().run(job)])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("x * 3", "The first stage to go wrong is first:"),
        ("first[x + 1]", "The first stage to go wrong is second:"),
        ("popcount", "The first stage to go wrong is second.update(0):"),
        ("store_root", "It goes wrong where second is placed"),
        ("second[x - 2]", "the first stage to go wrong is out,"),
    ],
)
def test_the_first_wrong_stage_is_found(text, said):
    assert said in conformance.check(chain(), [9], wrong_with(text)).results[0].message
