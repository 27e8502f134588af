"""A solution to strips.py, with its budget and hint."""

import halide as hl

SIZE = [512, 512]
BUDGET = {"work": 2.1, "ms": 0.06}
HINT = "Split y into strips, and give each task a window of its own."

x, y = hl.vars("x y")


def build():
    src = hl.ImageParam(hl.Float(32), 2, "src")
    edged = hl.BoundaryConditions.repeat_edge(src)
    blur_x, blur_y = hl.Func("blur_x"), hl.Func("blur_y")
    blur_x[x, y] = edged[x - 1, y] + edged[x, y] + edged[x + 1, y]
    blur_y[x, y] = (blur_x[x, y - 1] + blur_x[x, y] + blur_x[x, y + 1]) / 9

    yo, yi = hl.vars("yo yi")
    blur_y.split(y, yo, yi, 64).parallel(yo).vectorize(x, 8)
    blur_x.store_at(blur_y, yo).compute_at(blur_y, yi).vectorize(x, 8)
    return blur_y
