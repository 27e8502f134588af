"""The trees that version 1 of the fingerprints hashes for the two mirror conditions. Nothing evaluates them.

A fingerprint is a hash of an algorithm's expressions, so stored goldens fix their shape for good, however the front end
has come to expand them since.
"""

import refhalide as hl
from refhalide.ir.expr import Node, Op
from refhalide.ir.operators import COMPOSITES
from refhalide.lang.expressions.coercion import as_node


def as_first_hashed(node: Node) -> Node:
    """A rule for `rewrite`, which replaces each composite operator by its expansion."""
    if not isinstance(node, Op) or node.name not in COMPOSITES:
        return node
    if node.name not in ("mirror_image", "mirror_interior"):
        return node.args[0]
    x, low, extent = map(hl.Expr, node.args[1:])
    if node.name == "mirror_image":
        phase = (x - low) % (2 * extent)
        outside = _clamp(hl.select(phase >= extent, 2 * extent - 1 - phase, phase) + low, low, extent)
    else:
        last = extent - 1
        outside = last - hl.abs((x - low) % (2 * last) - last) + low
    return as_node(hl.select((x < low) | (x >= low + extent), outside, hl.likely(_clamp(hl.likely(x), low, extent))))


def _clamp(value: hl.Expr, low: hl.Expr, extent: hl.Expr) -> hl.Expr:
    return hl.Expr(as_node(hl.clamp(value, low, low + extent - 1)).args[0])
