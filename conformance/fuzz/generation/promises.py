"""Directives that promise something about a region: `bound`, `bound_extent`, `bound_storage` and `fold_storage`,
and constraints on buffers.

A promise that is too small is illegal, so these are read off the loop nest of the schedule that they are added to.
"""

from collections.abc import Callable

import refhalide as hl
from conformance.fuzz.generation.dice import Dice
from refhalide.ir.program import Request
from refhalide.lower import statements as st
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.terms import Term


def add_a_promise(
    dice: Dice, pipeline: hl.Pipeline, nest: st.LoopNest, bind: Callable[[Term], Term], is_exact: bool
) -> bool:
    """`bind` fills in what is known of the sizes, and `is_exact` says that the outputs were not enlarged.

    Returns whether there was anything to promise.
    """
    choices: dict[str, list[tuple[hl.Func, tuple[object, ...]]]] = {}
    funcs = pipeline._funcs()
    statements = [each for each in st.within(nest.body) if isinstance(each, st.Realize | st.Produce)]
    for statement in statements:
        function = statement.function
        # A Func that is produced in several places has a region in each.
        if sum(type(each) is type(statement) and each.function is function for each in statements) > 1:
            continue
        func = funcs[function.symbol]
        is_aligned = bool(function.schedule.bounds)
        for d, (var, (low, high)) in enumerate(zip(func.args(), statement.box, strict=True)):
            first = bind(low)
            extent = bind(alg.extent(low, high))
            found: dict[str, tuple[object, ...]] = {}
            if isinstance(statement, st.Realize) and d in statement.folds and statement.folds[d].op == "const":
                # An explicit fold would be taken at an outer loop that the automatic one passed over.
                if any(f"not folded in {var.name()} " in note for note in nest.notes[function.symbol]):
                    continue
                found["fold_storage"] = (statement.folds[d].data + dice.below(3),)
            elif extent.op != "const" or extent.data < 1 or is_aligned:
                continue
            elif isinstance(statement, st.Realize):
                found["bound_storage"] = (extent.data + dice.below(3),)
            # Once the outputs are enlarged, no region is the one that a bound would be checked against.
            elif function.schedule.store is None and is_exact:
                found["bound_extent"] = (extent.data,)
                if first.op == "const":
                    found["bound"] = (first.data, extent.data)
            for name, args in found.items():
                choices.setdefault(name, []).append((func, (var, *args)))
    if not choices:
        return False
    name = dice.weighted({name: 6 if name == "fold_storage" else 1 for name in choices})
    func, args = dice.pick(choices[name])
    getattr(func, name)(*args)
    return True


def insist_on_a_fold(dice: Dice, pipeline: hl.Pipeline, nest: st.LoopNest, bind: Callable[[Term], Term]) -> bool:
    """Folds a window that slides and is not folded, by a factor that holds all of it. Returns whether there was one."""
    allocations = {each.function: each for each in st.within(nest.body) if isinstance(each, st.Realize)}
    choices = [
        (each.function, slide, extent.data)
        for each in st.within(nest.body)
        if isinstance(each, st.Produce)
        for slide in each.slides
        if not allocations[each.function].folds
        and (extent := bind(allocations[each.function].extents[slide.dimension])).op == "const"
    ]
    if choices:
        function, slide, extent = dice.pick(choices)
        func = pipeline._funcs()[function.symbol]
        func.fold_storage(
            func.args()[slide.dimension], max(1, extent) + dice.below(9), slide.upwards or dice.percent(50)
        )
    return bool(choices)


def constrain_a_buffer(dice: Dice, pipeline: hl.Pipeline, request: Request) -> None:
    """Promises a min or an extent that an input or an output has."""
    handles = pipeline._inputs()
    buffers = [([handles[each.name]], array) for each, array in request.inputs.items() if each.role == "input"]
    buffers += [
        (func.output_buffers(), each[0])
        for func, each in zip(pipeline.outputs(), request.outputs.values(), strict=True)
    ]
    elements, array = dice.pick(buffers)
    for dimension in range(array.data.ndim):
        for field in [each for each in ("min", "extent") if dice.percent(60)]:
            for element in elements:
                getattr(element.dim(dimension), f"set_{field}")(array.field(field, dimension))
