"""A user's tests of the `golden` fixture. With CHANGE=1, one value of each array is off."""

import os

import numpy as np
import pytest

import refhalide as hl

CHANGE = int(os.environ.get("CHANGE", "0"))
TYPES = "bool uint8 uint16 uint32 uint64 int8 int16 int32 int64 float16 float32 float64"
SHAPES = [(), (5,), (2, 5, 6), (3, 5, 6), (4, 5, 6), (5, 6, 3), (5, 6, 4), (4, 6, 3), (5, 6, 1), (2, 2, 2, 2)]


def ramp(shape, dtype="uint8", change=CHANGE):
    values = np.arange(np.prod(shape, dtype=int)) * 37 % 101
    values[0] += 9 * change
    return (values * (601 if dtype == "uint16" else 1)).astype(dtype).reshape(shape)


@pytest.mark.parametrize("dtype", TYPES.split())
def test_type(golden, dtype):
    golden.check(ramp((3, 4), dtype))


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: "x".join(map(str, shape)) or "scalar")
def test_shape(golden, shape):
    golden.check(ramp(shape))


def test_deep_colour(golden):
    golden.check(ramp((5, 6, 3), "uint16"))


def test_special_floats(golden):
    golden.check(np.float32([np.nan, np.inf, -np.inf, 0.0 if CHANGE else -0.0]))


def test_buffer(golden):
    x, y, f = hl.Var("x"), hl.Var("y"), hl.Func("f")
    f[x, y] = hl.u8(x + 10 * y + CHANGE)
    golden.check(f.realize([4, 3]))


def test_several(golden):
    golden.check(ramp((2, 2), change=0))
    golden.check(ramp((2, 3), change=0))
    golden.check(ramp((2, 4), change=0), "edges")
    golden.check(ramp((2, 5)), name="Not safe: a/b")


@pytest.mark.parametrize("text", ["Upper", "a b/c", "con", "n" * 90], ids=str)
def test_name(golden, text):
    golden.check(ramp((2, 2)))


class TestInAClass:
    def test_method(self, golden):
        golden.check(ramp((2, 2)))


@pytest.mark.parametrize("limit", ["atol", "ulp", "pixels", "psnr"])
def test_limit(golden, request, limit):
    values = np.full((2, 3), 0.5, "float32")
    if not request.config.getoption("--golden-update"):
        values[0, : 1 + CHANGE] += 0.25 if CHANGE else 2**-24
    golden.check(values, **{limit: {"atol": 0.01, "ulp": 2, "pixels": 1, "psnr": 60}[limit]})
