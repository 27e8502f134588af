"""How often each Func is worked out, whether or not it is stored."""

from collections.abc import Mapping

from refhalide.ir.definition import Definition
from refhalide.ir.expr import Call, FuncSymbol, value_numbers
from refhalide.ir.program import Program
from refhalide.lower.graph import Graph
from refhalide.lower.stages import Stage


def evaluations(program: Program, points: Mapping[Stage, float]) -> dict[FuncSymbol, float]:
    """`points` is how many each stage computes. An inlined Func counts at each call, even if two calls share it."""
    graph = Graph(program)
    counts = dict.fromkeys(graph.order, 0.0)

    def add_callees(func: FuncSymbol, definition: Definition, times: float) -> None:
        numbers = value_numbers(definition.roots)
        calls = {(n.func, *(numbers[arg] for arg in n.args)): n.func for n in definition.nodes if isinstance(n, Call)}
        for callee in (graph.callee(func, each) for each in calls.values()):
            if isinstance(callee, FuncSymbol) and graph.is_inlined(program.functions[callee]):
                counts[callee] += times

    for stage, times in points.items():
        # A reuse buffer is in no graph, and only moves values.
        if (func := stage.function.symbol) in counts:
            counts[func] += times
            add_callees(func, stage.definition, times)
    for func in reversed(graph.order):
        if graph.is_inlined(function := program.functions[func]):
            add_callees(func, function.schedule.stages[0].definition, counts[func])
    return counts


def users_own(program: Program, counts: Mapping[FuncSymbol, float]) -> dict[FuncSymbol, float]:
    """Without boundary conditions and the wrappers of inputs, whose variables are implicit."""
    return {func: count for func, count in counts.items() if "_0" not in program.functions[func].args[:1]}
