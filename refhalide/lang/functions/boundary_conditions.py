"""Funcs that extend an image beyond its edges.

`bounds` lists (min, extent) for the first dimensions, with `(hl.Expr(), hl.Expr())` to leave one unbounded. An image
supplies its own. The interior is marked `likely`, as in Halide, so that a backend is handed the same program.
"""

from collections.abc import Callable
from typing import Any

from refhalide.lang import context
from refhalide.lang.context import misuse
from refhalide.lang.expressions import maths
from refhalide.lang.expressions.coercion import as_node, cast_node, op
from refhalide.lang.expressions.expr import Expr
from refhalide.lang.expressions.special import elements, likely, select
from refhalide.lang.expressions.variables import Var
from refhalide.lang.functions.func import Func
from refhalide.lang.functions.image_param import ImageParam
from refhalide.lang.inputs.buffer import Buffer, as_buffer

__all__ = ["constant_exterior", "mirror_image", "mirror_interior", "repeat_edge", "repeat_image"]
_Span = tuple[Expr, Expr]


def _source(name: str, f: Any, bounds: Any) -> tuple[Any, list[Var], dict[int, _Span]]:
    source = f if isinstance(f, Func | ImageParam) else as_buffer(f)
    rank = source.dimensions()
    if bounds is None:
        if isinstance(source, Func):
            raise TypeError(f"A Func has no edges of its own, so {name} needs bounds: a (min, extent) per dimension.")
        bounds = [(source.dim(d).min(), source.dim(d).extent()) for d in range(rank)]
    if len(bounds) > rank:
        raise misuse(f"{name} is given {len(bounds)} bounds for {source.name()}, which has {rank} dimensions.")
    spans = {d: (Expr(low), Expr(extent)) for d, (low, extent) in enumerate(bounds)}
    if any(low.defined() != extent.defined() for low, extent in spans.values()):
        raise misuse(f"Each bound of {name} needs both a min and an extent, or neither.")
    point = source.args() if isinstance(source, Func) else [Var.implicit(d) for d in range(rank)]
    return source, point, {d: span for d, span in spans.items() if span[0].defined()}


def _remapped(name: str, f: Any, bounds: Any, inside: Callable[[Var, Expr, Expr], Expr]) -> Func:
    source, point, spans = _source(name, f, bounds)
    if isinstance(source, Buffer) or bounds is None:
        # Halide first wraps the image in a Func, which moves its random numbers on.
        next(context.definitions_made)
    extended = Func(name)
    indices: list[Any] = list(point)
    for d, span in spans.items():
        operands = point[d], *span
        indices[d] = Expr(op(name, as_node(inside(*operands)), *map(as_node, operands)))
    extended[point] = source[indices]
    return extended


def _nearest(x: Var, low: Expr, extent: Expr) -> Expr:
    return maths.clamp(likely(x), low, low + extent - 1)


def _outside(x: Var, low: Expr, extent: Expr) -> Expr:
    return (x < low) | (x >= low + extent)


def _beyond_edges(wrapped: Callable[[Expr, Expr, Expr], Expr]) -> Callable[[Var, Expr, Expr], Expr]:
    def inside(x: Var, low: Expr, extent: Expr) -> Expr:
        return Expr(select(_outside(x, low, extent), wrapped(x - low, low, extent), likely(_nearest(x, low, extent))))

    return inside


def repeat_edge(f: Any, bounds: Any = None) -> Func:
    """Extends `f` with its nearest pixel: `a a | a b c | c c`."""
    return _remapped("repeat_edge", f, bounds, _nearest)


def repeat_image(f: Any, bounds: Any = None) -> Func:
    """Extends `f` by tiling it: `b c | a b c | a b`."""
    return _remapped("repeat_image", f, bounds, _beyond_edges(lambda offset, low, extent: offset % extent + low))


def _reflected(offset: Expr, low: Expr, extent: Expr, period: Expr, mirror: Expr) -> Expr:
    """In each period, the places `phase` and `mirror - phase` show the same pixel, and the lesser is in the image."""
    phase = offset % period
    # The clamp changes no value. It shows bounds inference that the result lies inside.
    return maths.clamp(low + maths.min(phase, mirror - phase), low, low + extent - 1)


def mirror_image(f: Any, bounds: Any = None) -> Func:
    """Extends `f` by reflection, with each edge pixel repeated: `b a | a b c | c b`."""

    def with_edges_repeated(offset: Expr, low: Expr, extent: Expr) -> Expr:
        return _reflected(offset, low, extent, period=2 * extent, mirror=2 * extent - 1)

    return _remapped("mirror_image", f, bounds, _beyond_edges(with_edges_repeated))


def mirror_interior(f: Any, bounds: Any = None) -> Func:
    """Extends `f` by reflection about its edge pixels: `c b | a b c | b a`."""

    def with_edges_shared(offset: Expr, low: Expr, extent: Expr) -> Expr:
        return _reflected(offset, low, extent, period=2 * (extent - 1), mirror=2 * (extent - 1))

    return _remapped("mirror_interior", f, bounds, _beyond_edges(with_edges_shared))


def constant_exterior(f: Any, exterior: Any, bounds: Any = None) -> Func:
    """Extends `f` with `exterior`: `k k | a b c | k k`. For a Tuple, `exterior` is a Tuple too."""
    _, point, spans = _source("constant_exterior", f, bounds)
    outside = Expr(False)
    for d, span in spans.items():
        outside = outside | _outside(point[d], *span)
    extended = Func("constant_exterior")
    interior = repeat_edge(f, bounds)[point]
    chosen = map(as_node, select(outside, tuple(elements(exterior)), tuple(map(likely, interior))))
    edges = [as_node(each) for d, span in spans.items() for each in (point[d], *span)]
    extended[point] = tuple(
        op("constant_exterior", expansion, as_node(inner), cast_node(expansion.type, as_node(outer)), *edges)
        for expansion, inner, outer in zip(chosen, interior, elements(exterior), strict=True)
    )
    return extended


def __dir__() -> list[str]:
    return __all__
