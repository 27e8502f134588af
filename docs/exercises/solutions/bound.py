"""A solution to bound.py, with its budget and hint."""

import halide as hl

SIZE = [64, 64]
BUDGET = {"work": 2}
HINT = "Run refhalide explain on it with --model cpu, and read the advice."

x, y = hl.vars("x y")


def build():
    ramp, out = hl.Func("ramp"), hl.Func("out")
    ramp[x, y] = x * x + y
    out[x, y] = ramp[x, y] + 1
    out.bound(x, 0, 64)

    ramp.compute_at(out, x)
    return out
