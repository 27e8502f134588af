"""A solution to window.py, with its budget and hint."""

import halide as hl

SIZE = [256, 256]
BUDGET = {"work": 2.01, "memory": 4096}
HINT = "Storage that lies outside the loop keeps the rows of the iteration before."

x, y = hl.vars("x y")


def build():
    src = hl.ImageParam(hl.Float(32), 2, "src")
    edged = hl.BoundaryConditions.repeat_edge(src)
    blur_x, blur_y = hl.Func("blur_x"), hl.Func("blur_y")
    blur_x[x, y] = edged[x - 1, y] + edged[x, y] + edged[x + 1, y]
    blur_y[x, y] = (blur_x[x, y - 1] + blur_x[x, y] + blur_x[x, y + 1]) / 9

    blur_x.store_root().compute_at(blur_y, y)
    return blur_y
