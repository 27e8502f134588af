"""A 3x3 convolution, with each way of reusing what it reads."""

import halide as hl

SIZE = [4, 4]
x, y = hl.vars("x y")


def algorithm():
    A, F, B = hl.ImageParam(hl.Int(32), 2, "A"), hl.ImageParam(hl.Int(32), 2, "F"), hl.Func("B")
    r = hl.RDom([(0, 3), (0, 3)], "r")
    B[x, y] = hl.sum(A[x + r.x, y + r.y] * F[r.x, r.y])
    return A, F, B


def plain():
    return algorithm()[2]


def window():
    A, _, B = algorithm()
    B.reuse_at(A, x, "window")
    return B


def lines():
    A, _, B = algorithm()
    B.reuse_at(A, y, "lines")
    return B


def both():
    A, _, B = algorithm()
    B.reuse_at(B.reuse_at(A, y, "lines"), x, "window")
    return B.pipeline(x)


def banked():
    A, F, B = algorithm()
    lines = B.reuse_at(A, y, "lines").partition_storage("complete", 1)
    B.reuse_at(lines, x, "window").partition_storage("complete")
    F.partition_storage("complete")
    return B.pipeline(x)
