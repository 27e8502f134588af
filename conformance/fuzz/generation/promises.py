"""Directives that promise something about a region: `bound`, `bound_extent`, `bound_storage` and `fold_storage`.

A promise that is too small is illegal, so these are read off the loop nest of the schedule that they are added to.
"""

from collections.abc import Callable, Iterator

import refhalide as hl
from conformance.fuzz.generation.dice import Dice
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
    statements = [each for each in _statements(nest.body) if isinstance(each, st.Realize | st.Produce)]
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


def _statements(block: st.Block) -> Iterator[st.Statement]:
    for statement in block:
        yield statement
        for part in ("body", "then", "otherwise"):
            yield from _statements(getattr(statement, part, ()))
