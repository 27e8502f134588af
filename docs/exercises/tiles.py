"""blur_x takes as much memory as the image. Keep it to 8 KiB, and repeat little of its work."""

import halide as hl

SIZE = [256, 256]
x, y = hl.vars("x y")


def build():
    src = hl.ImageParam(hl.Float(32), 2, "src")
    edged = hl.BoundaryConditions.repeat_edge(src)
    blur_x, blur_y = hl.Func("blur_x"), hl.Func("blur_y")
    blur_x[x, y] = edged[x - 1, y] + edged[x, y] + edged[x + 1, y]
    blur_y[x, y] = (blur_x[x, y - 1] + blur_x[x, y] + blur_x[x, y + 1]) / 9

    # Your schedule.
    blur_x.compute_root()
    return blur_y
