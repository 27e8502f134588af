import halide as hl
import numpy as np

SIZE = [8]
x, out = hl.Var("x"), hl.Func("out")
src = hl.Buffer(np.int16([32767, 32766, 0, 1, 2, 3, 4, 5])).copy()
out[x] = (src[x] + 4) >> 3
out.vectorize(x, 8)

if __name__ == "__main__":
    print(np.asarray(out.realize(SIZE)))
