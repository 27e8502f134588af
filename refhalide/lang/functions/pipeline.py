"""Pipeline: output Funcs, bound to their inputs and handed to the executor."""

from collections.abc import Sequence
from typing import Any

from refhalide.ir.expr import FuncSymbol, Node
from refhalide.ir.program import Program
from refhalide.lang.context import misuse
from refhalide.lang.expressions.coercion import as_node
from refhalide.lang.expressions.special import require
from refhalide.lang.functions.func import Func
from refhalide.lang.handles import handle_of
from refhalide.lang.running.compiling import Compilable
from refhalide.lang.running.freezing import freeze
from refhalide.lang.unsupported import AUTOSCHEDULER, refused


class Pipeline(Compilable):
    """One or more output Funcs that are computed together."""

    def __init__(self, outputs: Func | Sequence[Func] = ()) -> None:
        self._outputs = [outputs] if isinstance(outputs, Func) else list(outputs)
        if not all(isinstance(output, Func) for output in self._outputs):
            raise TypeError(f"A Pipeline takes a Func or a list of them, and got {outputs!r}.")
        self._requirements: list[Node] = []

    def outputs(self) -> list[Func]:
        """The output Funcs, in order."""
        return list(self._outputs)

    def defined(self) -> bool:
        """Whether it has any output."""
        return bool(self._outputs)

    def get_func(self, index: int) -> Func:
        """The Funcs of the pipeline are numbered from the inputs to the outputs."""
        return list(self._funcs().values())[index]

    def add_requirement(self, condition: Any, *args: Any) -> None:
        """Makes a run fail, and show `args`, unless `condition` holds."""
        self._requirements.append(as_node(require(condition, 0, *args)))

    def invalidate_cache(self) -> None:
        """Nothing is kept between runs, so every run already sees the current schedule."""

    def _freeze(self) -> Program:
        if not self._outputs:
            raise misuse("This Pipeline has no outputs.")
        return freeze([func._record for func in self._outputs], self._requirements)

    def _funcs(self) -> dict[FuncSymbol, Func]:
        return {symbol: Func._of(handle_of(symbol)) for symbol in self._freeze().functions}

    def _inputs(self) -> dict[str, Any]:
        """The Params and ImageParams, by name."""
        program = self._freeze()
        symbols = [*program.params, *(image for image in program.images if image.role == "input")]
        return {symbol.name: handle_of(symbol) for symbol in symbols}

    apply_autoscheduler = refused("apply_autoscheduler", AUTOSCHEDULER)

    def __repr__(self) -> str:
        if not self._outputs:
            return "<halide.Pipeline Pipeline()>"
        return f"<halide.Pipeline [{','.join(repr(func.name()) for func in self._outputs)}]>"
