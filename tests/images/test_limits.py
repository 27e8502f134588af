"""Comparing two images, and `refhalide compare`."""

import json
import math

import numpy as np
import pytest

from conformance.images.limits import Limits, compare
from conformance.images.reading import read_image
from conformance.images.writing import write_image
from refhalide.support.errors import UsageError


def changed(*gaps):
    """100 RGB pixels of 16 bits, the first few raised in two channels."""
    before = np.full((3, 10, 10), 300, np.uint16)
    after = before.copy()
    after[:2, 0, : len(gaps)] += np.array(gaps, np.uint16)
    return before, after


# Two of 300 values are off by 10.
PSNR = 10 * math.log10(65535**2 / (200 / 300))


@pytest.mark.parametrize(
    ("gaps", "limits", "passes", "said"),
    [
        ([], {}, True, "All 100 pixels are equal."),
        ([1], {}, False, "1 of 100 pixels differ. Limits in force: exact."),
        ([0, 1], {}, False, "(x=1, y=0, c=0): expected 300, got 301"),
        ([59700], {"atol": 255}, False, "The largest difference is 59,700"),
        ([2, 2], {"atol": 2}, True, "Limits in force: atol 2."),
        ([2, 3], {"atol": 2}, False, "1 are beyond the limit on values, and at most 0 may."),
        ([2, 3], {"atol": 2, "pixels": 1}, True, "atol 2, pixels 1"),
        ([1, 1, 1], {"pixels": 2}, False, "3 differ, and at most 2 may."),
        ([1], {"ulp": 4}, False, "1 differ"),
        ([10], {"psnr": PSNR - 0.01}, True, f"the PSNR is {PSNR:.2f} dB"),
        ([10], {"psnr": PSNR + 0.01}, False, "The PSNR must be at least"),
        ([10], {"psnr": 20, "atol": 9}, False, "beyond the limit"),
        ([10], {"psnr": 200, "atol": 10}, False, "The PSNR must be at least 200 dB."),
    ],
)
def test_a_verdict_states_the_limit_and_the_figure(gaps, limits, passes, said):
    found = compare(*changed(*gaps), Limits.of(limits))
    assert (found.passes, said in found.message) == (passes, True), found.message


@pytest.mark.parametrize(
    ("right", "got", "limits", "passes"),
    [
        (1, 1 + 2**-22, {"ulp": 2}, True),
        (1, 1 + 2**-22, {"ulp": 1}, False),
        (0.0, -0.0, {}, False),
        (0.0, -0.0, {"atol": 0}, True),
        (0.0, -0.0, {"psnr": 90}, True),
        (np.nan, -np.nan, {}, True),
        (np.nan, 0, {"atol": 1e30}, False),
        (np.nan, 0, {"psnr": 0}, False),
        (np.inf, 3e38, {"psnr": 0}, False),
        (0, 1e-30, {"psnr": 601}, False),
        (0, 3e38, {"psnr": 0}, False),
    ],
)
def test_floats(right, got, limits, passes):
    assert compare(np.array(right, "f4"), np.array(got, "f4"), Limits.of(limits)).passes == passes


@pytest.mark.parametrize("other", [np.zeros((1, 2, 3), "u1"), np.zeros((3, 2), "u1"), np.zeros((2, 3), "u2")])
def test_no_limit_allows_another_shape_or_type(other):
    found = compare(np.zeros((2, 3), "u1"), other, Limits(atol=9, pixels=99))
    assert (found.passes, "changed: expected 3x2 of uint8" in found.message) == (False, True)


@pytest.mark.parametrize(
    "limits", [{"rtol": 1}, {"atol": -1}, {"atol": math.nan}, {"pixels": 0.5}, {"ulp": True}, {"psnr": "9"}]
)
def test_a_senseless_limit_is_refused(limits):
    with pytest.raises(UsageError, match=next(iter(limits))):
        Limits.of(limits)


def test_the_command(cli, tmp_path):
    for name, array in zip(("a b.PNG", "é.npy"), changed(0, 0, 1), strict=True):
        write_image(tmp_path / name, array)
    done = cli("compare", "a b.PNG", "é.npy", "--diff=diff.png", "--json")
    assert (done.exit_code, json.loads(done.stdout)["figures"]["pixels"]) == (1, 1)
    picture = read_image(tmp_path / "diff.png")
    assert (picture[:, 0, 2] != picture[:, 9, 9]).any()
    assert cli("compare", "a b.PNG", "é.npy", "--atol=1").exit_code == 0
    assert cli("compare", "a b.PNG", "missing.png").exit_code == 2
    assert cli("compare", "a b.PNG", "é.npy", "--diff=a b.PNG").exit_code == 2
