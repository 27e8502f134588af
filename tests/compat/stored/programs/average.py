"""What average.c must compute."""

import halide as hl

SIZE = [300, 8]
x, y = hl.Var("x"), hl.Var("y")
a, b = hl.ImageParam(hl.UInt(8), 2, "a"), hl.ImageParam(hl.UInt(8), 2, "b")
mean = hl.Func("mean")
mean[x, y] = hl.u8((hl.u16(a[x, y]) + b[x, y] + 1) / 2)
