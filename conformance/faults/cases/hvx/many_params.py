"""A pipeline with 32 Params, and a stack allocation whose size is known only at run time."""

import halide as hl
import numpy as np

SIZE = [128, 2]


def build():
    x, y = hl.vars("x y")
    f, out = map(hl.Func, ["f", "out"])
    keys = [hl.Param(hl.Int(32), f"key{index:02}", index) for index in range(32)]
    f[x, y] = hl.u8(x + y)
    out[x, y] = sum((f[x, y + index % 3] ^ hl.u8(key) for index, key in enumerate(keys)), hl.u8(0))
    out.vectorize(x, 128)
    f.compute_at(out, y).store_in(hl.MemoryType.Stack).vectorize(x, 128)
    return out


def expected():
    y, x = np.mgrid[:2, :128]
    return sum((x + y + index % 3) ^ index for index in range(32)).astype(np.uint8)
