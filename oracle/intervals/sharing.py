"""Which errors are worth following by name: those that reach one operator along two paths, and so may cancel."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from oracle.intervals.values import FloatValue, summed
from refhalide.ir.expr import Node, Op, postorder

_LINEAR = frozenset({"add", "sub", "mul", "div", "cast", "strict_float"})
# Each costs a few passes over the data at every node.
_MOST_SHARES = 48


class Sharing:
    """For the nodes under some roots. The shares of the `followed` nodes are kept as far as the roots.

    A set of nodes is held as the bits of an int.
    """

    def __init__(self, roots: Sequence[Node], followed: Collection[Node]) -> None:
        nodes = postorder(roots)
        uses = Counter([*roots, *[arg for node in nodes for arg in node.args]])
        self.shared = {node for node in nodes if uses[node] > 1}
        named = [node for node in nodes if node.type.is_float and (node in self.shared or node in followed)]
        self._bits = {node: 1 << position for position, node in enumerate(named)}
        carried: dict[Node, int] = {}
        meeting: dict[Node, int] = {}
        for node in nodes:
            paths = [carried[arg] for arg in _linear_operands(node)]
            is_square = isinstance(node, Op) and node.name == "mul" and node.args[0] is node.args[1]
            meeting[node] = paths[0] & paths[1] if len(paths) == 2 and not is_square else 0
            carried[node] = self._bits.get(node, 0) | (paths[0] | paths[-1] if paths else 0)
        self._needed = dict.fromkeys(nodes, 0)
        for root in roots:
            self._needed[root] = sum(self._bits.get(node, 0) for node in followed)
        for node in reversed(nodes):
            for arg in _linear_operands(node):
                self._needed[arg] |= self._needed[node] | meeting[node]

    def passed_on(self, node: Node, value: FloatValue) -> FloatValue:
        """With a name for its radius if that will meet itself, and without the names that will not.

        Its own rounding gets no name, since a compiler may round each use of it in another way.
        """
        needed = self._needed[node]
        is_named = bool(needed & self._bits.get(node, 0))
        if value.shares or is_named:
            kept = [each for each in value.shares if needed & self._bits[each]][-_MOST_SHARES:]
            shares = {each: value.shares[each] for each in kept}
            radius = summed([value.radius, *[np.abs(each) for key, each in value.shares.items() if key not in shares]])
            if is_named and radius is not None:
                value = replace(value, radius=None, shares=shares | {node: radius})
            elif len(shares) < len(value.shares):
                value = replace(value, radius=radius, shares=shares)
        return value.settled if node in self.shared else value


def _linear_operands(node: Node) -> Sequence[Node]:
    is_linear = isinstance(node, Op) and node.name in _LINEAR and node.type.is_float and node.args[0].type.is_float
    return node.args if is_linear else ()
