"""A solution to tiles.py, with its budget and hint."""

import halide as hl

SIZE = [256, 256]
BUDGET = {"work": 2.1, "memory": 8192}
HINT = "Tile blur_y, and compute blur_x for one tile at a time. A taller tile repeats a smaller share of rows."

x, y = hl.vars("x y")


def build():
    src = hl.ImageParam(hl.Float(32), 2, "src")
    edged = hl.BoundaryConditions.repeat_edge(src)
    blur_x, blur_y = hl.Func("blur_x"), hl.Func("blur_y")
    blur_x[x, y] = edged[x - 1, y] + edged[x, y] + edged[x + 1, y]
    blur_y[x, y] = (blur_x[x, y - 1] + blur_x[x, y] + blur_x[x, y + 1]) / 9

    xo, yo, xi, yi = hl.vars("xo yo xi yi")
    blur_y.tile(x, y, xo, yo, xi, yi, 32, 32)
    blur_x.compute_at(blur_y, xo)
    return blur_y
