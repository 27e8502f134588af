"""The pixel form recomputes some points of every stage from its producers' tables, and must get the same."""

import itertools
import math
import random
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from oracle.algorithm import Point, Stage
from oracle.arrays.errors import FormsDisagree
from oracle.arrays.flaws import severity_in
from oracle.arrays.regions import Region, point_in
from oracle.arrays.stores import Writer
from oracle.arrays.tables import Table
from oracle.arrays.values import Value
from oracle.evaluate import Reader
from oracle.stages import Interpreter, Slice, Values, steps_of
from oracle.undefined import UNDEF, Severity, Undefined
from refhalide.ir.expr import FuncSymbol, Node, Op
from refhalide.ir.program import Request
from refhalide.support.errors import show_point

_POINTS = 4
# Of one slice of an update. Past this many nodes, only its first steps are checked.
_MOST_NODES = 1000


class _Inconclusive(Exception):
    """The bits of a NaN were looked at, and they are not defined."""


class SpotChecker(Interpreter):
    def __init__(
        self, request: Request, stages: Mapping[FuncSymbol, Stage], tables: Mapping[FuncSymbol, Table]
    ) -> None:
        super().__init__(request, stages)
        self._tables = tables

    def at(self, stage: Stage, point: Point) -> Values:
        return stored_at(stage, self._tables[stage.func], point)

    def evaluate(
        self, nodes: Sequence[Node], stage: Stage, variables: Point, read: Reader
    ) -> tuple[dict[Node, Any], Undefined | None]:
        values, failure = super().evaluate(nodes, stage, variables, read)
        for node in nodes:
            is_bit_cast = isinstance(node, Op) and node.name in ("reinterpret", "extract_bits", "concat_bits")
            if is_bit_cast and any(values[arg] != values[arg] for arg in node.args):
                raise _Inconclusive
        return values, failure

    def on_print(self, node: Op, operands: Sequence[Any]) -> None:
        """The array form has printed it."""

    def check_pure(self, stage: Stage, table: Table) -> None:
        """At the first point, the last, and some between."""
        for point in _some_points(table.region):
            try:
                compare(stage, point, self.compute(stage, point), stored_at(stage, table, point))
            except _Inconclusive:
                continue

    def check_update(self, writer: Writer, ranges: Sequence[range], run: Callable[[int], object]) -> int:
        """`run` does that many first steps in the array form, which are checked in one slice. It returns how many."""
        stage = writer.stage
        count = min(math.prod(map(len, ranges)), 1 + _MOST_NODES // len(stage.guard + stage.body))
        pure = _some_points(writer.pure)[-1]
        try:
            expected: Slice | None = self.run(stage, pure, itertools.islice(steps_of(ranges), count))
        except (_Inconclusive, _Missing):
            # The array form has yet to find out which points the Func's own values choose.
            expected = None
        run(count)
        if expected:
            _compare_slice(writer, pure, expected)
        return count


class _Missing(FormsDisagree):
    pass


def _some_points(region: Region) -> list[Point]:
    between = random.Random(region.size).choices(range(region.size), k=_POINTS - 2)
    return [point_in(region, position) for position in dict.fromkeys([0, region.size - 1, *between])]


def _position(region: Region, point: Point) -> int | None:
    found = region.locate([Value(np.array([coordinate])) for coordinate in point])
    return None if found is None else int(found.item())


def stored_at(stage: Stage, table: Table, point: Point) -> Values:
    position = _position(table.region, point)
    if position is None:
        raise _Missing(f"only the pixel form reads {show_point(stage.func.label, point)}")
    flaws = [planes["flaw"].item(position) if "flaw" in planes else 0 for planes in table.elements]
    return tuple(
        _undefined(flaw) if flaw else planes["data"].item(position)
        for planes, flaw in zip(table.elements, flaws, strict=True)
    )


def _undefined(flaw: int) -> Undefined:
    return UNDEF if severity_in(flaw) is Severity.UNDEF else Undefined(severity_in(flaw))


def _compare_slice(writer: Writer, pure: Point, expected: Slice) -> None:
    failure = 0 if writer.failures is None else writer.failures.item(_position(writer.pure, pure) or 0)
    if expected.failure or failure:
        compare(writer.stage, pure, (expected.failure or "defined",), (_undefined(failure) if failure else "defined",))
        return
    for site, values in expected.stored.items():
        compare(writer.stage, site, values, stored_at(writer.stage, writer.table, site))


def _comparable(value: Any) -> Any:
    """Equal for two values that are the same: every NaN is alike, and the two zeros are not."""
    if isinstance(value, Undefined):
        return value.severity.name
    return repr(value) if isinstance(value, float) else value


def compare(stage: Stage, point: Point, expected: Values, actual: Values) -> None:
    by_pixel, by_array = ([_comparable(value) for value in each] for each in (expected, actual))
    if by_pixel != by_array:
        where = show_point(stage.func.label, point) + (f" in update {stage.index - 1}" if stage.index else "")
        raise FormsDisagree(f"{where} is {by_pixel} in the pixel form, and {by_array} in the array form")
