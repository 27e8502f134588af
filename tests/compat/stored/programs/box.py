"""The algorithm that the ports beside this file are held to."""

import halide as hl

x, y = hl.Var("x"), hl.Var("y")
src = hl.ImageParam(hl.UInt(8), 2, "src")
edged = hl.BoundaryConditions.repeat_edge(src)
box = hl.Func("box")
box[x, y] = hl.u8((hl.u16(edged[x - 1, y]) + edged[x, y] + edged[x + 1, y] + 1) / 3)
