"""Bytes are interpolated, with a guarded tail."""

import halide as hl
import numpy as np

SIZE = [256]
DATA = (np.arange(258) * 37).astype(np.uint8)


def build():
    x = hl.Var("x")
    out = hl.Func("out")
    src = hl.ImageParam(hl.UInt(8), 1, "src")
    src.set(hl.Buffer(DATA).copy())
    out[x] = hl.lerp(src[x], src[x + 1], src[x + 2])
    out.vectorize(x, 128, hl.TailStrategy.GuardWithIf)
    return out


def expected():
    zero, one, weight = (DATA[start : start + 256].astype(int) for start in range(3))
    return ((zero * (255 - weight) + one * weight + 127) // 255).astype(np.uint8)
