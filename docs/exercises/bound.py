"""This schedule was moved inside a loop, and something was left behind."""

import halide as hl

SIZE = [64, 64]
x, y = hl.vars("x y")


def build():
    ramp, out = hl.Func("ramp"), hl.Func("out")
    ramp[x, y] = x * x + y
    out[x, y] = ramp[x, y] + 1
    out.bound(x, 0, 64)

    # Your schedule.
    ramp.bound(x, 0, 64).compute_at(out, x)
    return out
