"""The pixel form again, remembering what each value was computed from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from oracle.algorithm import Point, Stage
from oracle.evaluate import Reader
from oracle.stages import Interpreter, Values
from oracle.undefined import UNDEF, Undefined
from refhalide.ir.expr import Call, FuncSymbol, Load, Node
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


class Recorder(Interpreter):
    def __init__(self, request: Request, stages: Mapping[FuncSymbol, Stage]) -> None:
        super().__init__(request, stages)
        self._stores: dict[tuple[Stage, Point], Derivation] = {}
        self._last_reads: list[Derivation] = []

    def last_store(self, stage: Stage | None, point: Point) -> Derivation | None:
        while stage is not None and (stage, point) not in self._stores:
            stage = stage.before
        return self._stores[stage, point] if stage else None

    def evaluate(
        self, nodes: Sequence[Node], stage: Stage, variables: Point, read: Reader
    ) -> tuple[dict[Node, Any], Undefined | None]:
        values, failure = super().evaluate(nodes, stage, variables, read)
        origins: list[Derivation | None] = []
        for node in nodes:
            point = tuple(values[arg] for arg in node.args)
            if isinstance(node, Load) and not isinstance(values[node], Undefined):
                origins.append(Derivation(node.image.label, point, values[node]))
            elif isinstance(node, Call):
                origins.append(self.last_store(stage if node.func is stage.func else self.stages[node.func], point))
        self._last_reads = [origin for origin in dict.fromkeys(origins) if origin]
        return values, failure

    def on_store(self, stage: Stage, variables: Point, site: Point, values: Values) -> None:
        if stage.before and all(value is UNDEF for value in values):
            return
        shown = tuple(None if isinstance(value, Undefined) else value for value in values)
        self._stores[stage, site] = Derivation(
            stage.func.label,
            site,
            shown if len(shown) > 1 else shown[0],
            stage.definition.source,
            f"by {stage.describe(variables)}" if stage.before else "",
            self._last_reads,
        )
