"""An interpreter that also remembers what each value was computed from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from oracle.formula import UNDEF, Evaluator, Undefined
from oracle.interpreter import Interpreter, Point, Stage, Values
from oracle.operations import Rule
from refhalide.ir.expr import Call, Load
from refhalide.ir.program import Request
from refhalide.support.errors import show_point
from refhalide.support.source import SourceLine


@dataclass(eq=False, repr=False)
class Derivation:
    """A value of a Func or an input, and the values that it was computed from.

    `value` is a tuple for a Tuple, and None where it is undefined. `step` names the update that stored it, if one did.
    """

    name: str
    point: Point
    value: Any
    source: SourceLine | None = None
    step: str = ""
    reads: "list[Derivation]" = field(default_factory=list)

    def __repr__(self) -> str:
        return f"{show_point(self.name, self.point)} = {'undefined' if self.value is None else self.value}"

    def __str__(self) -> str:
        return self.tree()

    def tree(self, depth: int = 6) -> str:
        """The derivation as indented text. A value that is used twice is spelled out once."""
        return "\n".join(self._lines(0, depth, set()))

    def _lines(self, level: int, depth: int, shown: "set[Derivation]") -> Iterator[str]:
        cut = "" if not self.reads else "(as above)" if self in shown else "..." if level == depth else ""
        yield "  " * level + "  ".join(filter(None, [repr(self), self.step, str(self.source or ""), cut]))
        if not cut:
            shown.add(self)
            for read in self.reads:
                yield from read._lines(level + 1, depth, shown)


class Historian(Interpreter):
    def __init__(self, request: Request) -> None:
        self._stores: dict[tuple[Stage, Point], Derivation] = {}
        self._reads: list[list[Derivation]] = [[]]
        super().__init__(request)

    def last_store(self, stage: Stage | None, point: Point) -> Derivation | None:
        while stage is not None and (stage, point) not in self._stores:
            stage = stage.before
        return self._stores[stage, point] if stage else None

    def reader(self, stage: Stage, node: Call | Load) -> Rule:
        read = super().reader(stage, node)

        def recorded(*point: int) -> Any:
            value = read(*point)
            if isinstance(node, Load):
                origin: Derivation | None = Derivation(node.image.label, point, value)
            else:
                origin = self.last_store(stage if node.func is stage.function.symbol else self.funcs[node.func], point)
            if origin is not None and origin not in self._reads[-1]:
                self._reads[-1].append(origin)
            return value

        return recorded

    def writer(self, stage: Stage, formula: Evaluator) -> Evaluator:
        count = len(stage.function.types)

        def recorded(variables: Sequence[int]) -> Values:
            self._reads.append([])
            try:
                results = formula(variables)
            finally:
                reads = self._reads.pop()
            point = tuple(results[:-count] if stage.index else variables)
            values = tuple(None if isinstance(value, Undefined) else value for value in results[-count:])
            if not stage.index or any(value is not UNDEF for value in results[-count:]):
                self._stores[stage, point] = Derivation(
                    stage.function.symbol.label,
                    point,
                    values if count > 1 else values[0],
                    stage.definition.source,
                    f"by {stage.describe(variables)}" if stage.index else "",
                    reads,
                )
            return results

        return recorded
