"""The passes in order. Each is a function from statements to statements, which it leaves as they were."""

from collections.abc import Callable, Mapping
from weakref import WeakKeyDictionary

from refhalide.ir.expr import FuncSymbol
from refhalide.ir.program import Program
from refhalide.lower import statements as st
from refhalide.lower.allocation import accesses_of, infer_allocations
from refhalide.lower.bounds import infer_bounds, needed_regions
from refhalide.lower.constants import require_constants
from refhalide.lower.folding import fold_storage
from refhalide.lower.graph import Graph, variants
from refhalide.lower.inlining import Inliner
from refhalide.lower.nesting import nest_loops
from refhalide.lower.no_op_elimination import eliminate_no_ops, has_blends
from refhalide.lower.partitioning import partition_loops
from refhalide.lower.placement import ignored_directives
from refhalide.lower.registers import check_registers
from refhalide.lower.reuse import add_reuse_buffers
from refhalide.lower.simplification import simplify
from refhalide.lower.skipping import skip_stages
from refhalide.lower.sliding import slide_windows
from refhalide.lower.stages import Box, Stages
from refhalide.lower.storage import size_storage
from refhalide.lower.transfers import check_transfers
from refhalide.support.limits import deep_recursion

Pass = Callable[[st.Block, Stages], st.Block]
PASSES: Mapping[str, Pass] = {
    "nesting": lambda nothing, stages: nest_loops(stages),
    "bounds": infer_bounds,
    "sliding": slide_windows,
    "simplification": simplify,
    "allocation": infer_allocations,
    "folding": fold_storage,
    "skipping": skip_stages,
    "partitioning": partition_loops,
    "no-ops": eliminate_no_ops,
    "storage": size_storage,
    "constants": require_constants,
    "transfers": check_transfers,
    "registers": check_registers,
    "reuse": add_reuse_buffers,
}
# These change nothing that runs, unless a blend masks its stores.
_FOR_BLENDS = ("partitioning", "no-ops")

# What is kept does not refer to its Program, so the two are freed together.
_lowered: WeakKeyDictionary[Program, dict[bool, st.LoopNest]] = WeakKeyDictionary()
_needed: WeakKeyDictionary[Program, Mapping[FuncSymbol, Box]] = WeakKeyDictionary()


def lower(program: Program, refines: bool = True) -> st.LoopNest:
    """The nest holds for every size and every value of the Params: what depends on them is left as a term.

    Unless it `refines`, every region is what plain interval arithmetic gives.
    """
    nests = _lowered.setdefault(program, {})
    if refines not in nests:
        is_same = not refines and not lower(program).is_refined
        with deep_recursion():
            nests[refines] = nests[True] if is_same else _lower(stages_of(program, refines))
    return nests[refines]


def lowered_after(program: Program, last: str) -> st.Block:
    """The statements as the pass of that name leaves them."""
    body: st.Block = ()
    with deep_recursion():
        stages = stages_of(program)
        for name in list(PASSES)[: list(PASSES).index(last) + 1]:
            body = PASSES[name](body, stages)
    return body


def needed_of(program: Program) -> Mapping[FuncSymbol, Box]:
    """All that the pipeline needs of each Func that has loops, consumers first."""
    if program not in _needed:
        with deep_recursion():
            stages = stages_of(program)
            _needed[program] = needed_regions(nest_loops(stages), stages)
    return _needed[program]


def stages_of(program: Program, refines: bool = True) -> Stages:
    """What the passes may look up."""
    graph = Graph(program)
    return Stages(graph, Inliner(graph), refines)


def _lower(stages: Stages) -> st.LoopNest:
    body: st.Block = ()
    for name, run in PASSES.items():
        if name not in _FOR_BLENDS or has_blends(body):
            body = run(body, stages)
        if name == "allocation":
            accesses = accesses_of(body, stages)
    program = stages.graph.program
    notes: dict[FuncSymbol, dict[str, None]] = {}
    for realize in [each for each in st.within(body) if isinstance(each, st.Realize)]:
        notes.setdefault(realize.function.symbol, {}).update(dict.fromkeys(realize.notes))
    buffers = [*program.images.values(), *(buffer for each in program.buffers.values() for buffer in each)]
    fields = [
        (image.symbol, each.field.field, each.field.dimension, each) for image in buffers for each in image.constraints
    ]
    return st.LoopNest(
        body,
        {target: box for target, _ in accesses.boxes if (box := accesses.of(target)) is not None},
        stages.readers,
        stages.realized[::-1],
        [(image, field, d, stages.inliner.field(image, field, d), each.source) for image, field, d, each in fields],
        {func: list(said) for func, said in notes.items()},
        _caveats(stages),
        stages.is_refined,
    )


def _caveats(stages: Stages) -> list[str]:
    caveats = []
    for function in stages.functions.values():
        label = function.symbol.label
        if stages.graph.is_inlined(function) and ignored_directives(function):
            caveats.append(f"{label} is inlined, so its splits and bounds do nothing.")
        for schedule in [each for stage in function.schedule.stages for each in variants(stage)]:
            if schedule.reassociated and any(type_.is_float for type_ in function.types):
                title = stages.by_schedule[schedule].title
                caveats.append(f"The schedule of {title} regroups a float reduction, which may change its rounding.")
    return list(dict.fromkeys(caveats))
