# Halide 21.0.0 (x86-64-linux-tune_znver3-avx-avx2-f16c-fma-sse41):
# out differs at 1 of 1 points, within [0, 0].
import halide as hl
import numpy as np

SIZE = [1]
b0 = hl.Buffer(np.full((2,), 32767, "int16")).copy()
b0.set_min([-1])

def build():
    x = hl.Var("x")
    out = hl.Func("out")
    out[x] = (b0[x] + 4) >> 3
    out.vectorize(x, 2)
    return out

def expected():
    return np.array([-4096], "int16")

if __name__ == "__main__":
    got = build().realize(SIZE, hl.Target("host-strict_float"))
    np.testing.assert_array_equal(np.asarray(got), expected())
