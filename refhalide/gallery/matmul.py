"""A matrix product: 64 of the image's columns times 64 of its rows."""

import refhalide as hl

x, y, k, xo, yo, xi, yi, part = (hl.Var(name) for name in ("x", "y", "k", "xo", "yo", "xi", "yi", "part"))

# A fixed inner dimension suits an image of any shape, and keeps the work in proportion to its pixels.
DEPTH = 64


def algorithm() -> tuple[hl.Func, hl.Func, hl.Func, hl.Func, hl.RDom]:
    """Returns the two factors, their product, the output, and the domain of the sum."""
    src = hl.ImageParam(hl.UInt(8), 2, "src")
    edged = hl.BoundaryConditions.repeat_edge(src)
    left, right, product, scaled = (hl.Func(name) for name in ("left", "right", "product", "scaled"))
    # Integers, because rfactor reorders the sum, and a float sum would round differently.
    left[k, y] = hl.i32(edged[k * src.width() / DEPTH, y])
    right[x, k] = hl.i32(edged[x, k * src.height() / DEPTH])
    inner = hl.RDom([(0, DEPTH)], "inner")
    product[x, y] = 0
    product[x, y] += left[inner.x, y] * right[x, inner.x]
    scaled[x, y] = hl.u8(product[x, y] / (DEPTH * 255))
    return left, right, product, scaled, inner


def root() -> hl.Func:
    """One dot product after another."""
    left, right, product, scaled, _ = algorithm()
    for stage in (left, right, product):
        stage.compute_root()
    return scaled


def factored() -> hl.Func:
    """32x8 tiles, in which rfactor makes each dot product two independent sums."""
    left, right, product, scaled, inner = algorithm()
    left.compute_root()
    right.compute_root()
    scaled.tile(x, y, xo, yo, xi, yi, 32, 8).vectorize(xi, 8).parallel(yo)
    half, term = hl.RVar("half"), hl.RVar("term")
    halves = product.update().split(inner.x, half, term, DEPTH // 2).rfactor(half, part)
    for stage in (halves, product):
        stage.compute_at(scaled, xo).vectorize(x, 8)
    halves.update().reorder(x, part, term, y).vectorize(x, 8).unroll(part)
    product.update().vectorize(x, 8)
    return scaled
