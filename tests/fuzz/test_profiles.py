"""Each profile reaches what it is for."""

import pytest

import refhalide as hl
from conformance.fuzz.generation.profiles import PROFILES
from conformance.fuzz.generation.requests import numbered_request
from conformance.recipes.recording import recipe_of
from conformance.recipes.script import script_of
from refhalide.ir.expr import Call, Const, Load, Op, ParamValue, ReductionVar, Var, postorder
from refhalide.lower.lowering import lower

ORDERED = {"add", "sub", "mul", "div", "mod", "min", "max", "abs", "absd", "cast", "select", "undef"}
OPERATORS = {
    "float": ORDERED | {"ceil", "floor", "round", "trunc", "sqrt"},
    "bool": {"eq", "ne", "lt", "le", "gt", "ge", "and", "or", "xor", "not", "select", "undef"},
    "integer": ORDERED
    | {"and", "or", "xor", "not", "shift_left", "shift_right"}
    | {"popcount", "count_leading_zeros", "count_trailing_zeros"}
    | {"div_round_to_zero", "mod_round_to_zero", "reinterpret", "concat_bits", "lerp", "mux", "saturating_cast"}
    | {"saturating_add", "saturating_sub", "halving_add", "halving_sub", "rounding_halving_add", "rounding_shift_right"}
    | {"widening_add", "widening_sub", "widening_mul", "widening_shift_left"}
    | {"mul_shift_right", "rounding_mul_shift_right"},
}
TYPES = {f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)}
TYPES |= {"bool", "bfloat16", "float16", "float32", "float64"}
OF_LOOPS = {"split", "fuse", "reorder", "vectorize", "unroll", "parallel"}
OF_LOOPS |= {"compute_at", "compute_root", "store_at", "store_root"}
BEYOND_LOOPS = {"align_bounds", "align_extent", "align_storage", "bound", "bound_extent", "bound_storage", "clone_in"}
BEYOND_LOOPS |= {"compute_with", "fold_storage", "hoist_storage", "hoist_storage_root", "in_", "memoize", "prefetch"}
BEYOND_LOOPS |= {"reorder_storage", "rfactor", "specialize", "store_in", "atomic"}


def holds(kinds, *roots):
    return any(isinstance(node, kinds) for node in postorder(roots))


def traits(func, update):
    """What kind of update it is, told from its expressions."""
    reads = [node for node in update.nodes if isinstance(node, Call) and node.func is func]
    # Nodes need not be shared, so indices are compared as text.
    is_elsewhere = any(repr(list(map(hl.Expr, read.args))) != repr(list(map(hl.Expr, update.args))) for read in reads)
    found = {
        "pointwise": not update.domain and all(isinstance(arg, Var) for arg in update.args),
        "window": update.domain and all(isinstance(arg, Var) for arg in update.args),
        "one place": any(isinstance(arg, Const) for arg in update.args),
        "scan": is_elsewhere and not holds(Call, *update.args),
        "scatter": not is_elsewhere and holds(ReductionVar, *update.args) and not holds(Call, *update.args),
        "histogram": not is_elsewhere and holds(Call, *update.args),
        "permutation": is_elsewhere and holds(Call, *update.args),
        "no pure variable": len(update.args) > 1 and not holds(Var, *update.args),
        "Tuple": len(update.values) > 1,
        "predicate on data": update.predicate and holds(Call | Load, update.predicate),
        "empty": any(isinstance(each.extent, Const) and each.extent.value == 0 for each in update.ranges),
    }
    return {name for name, is_so in found.items() if is_so}


def reach_of_updates(functions):
    return {name for each in functions for update in each.definitions[1:] for name in traits(each.symbol, update)}


def test_algorithms_reach_every_type_operator_and_kind_of_update():
    requests = [numbered_request(PROFILES["algorithms"], 0, number) for number in range(400)]
    functions = [each for request in requests for each in request.program.functions.values()]
    nodes = [node for each in functions for definition in each.definitions for node in definition.nodes]
    reached = {kind: set() for kind in OPERATORS}
    for node in nodes:
        if isinstance(node, Op):
            reached["float" if node.type.is_float else "bool" if node.type.is_bool else "integer"].add(node.name)
    assert {kind: OPERATORS[kind] - reached[kind] for kind in OPERATORS} == {kind: set() for kind in OPERATORS}
    assert {type_.name for each in functions for type_ in each.types} == TYPES
    assert any(isinstance(node, ParamValue) and node.type.name != "int32" for node in nodes)
    labels = {each.symbol.label for each in functions}
    assert {*hl.BoundaryConditions.__all__, "sum", "product", "minimum", "maximum", "argmin", "argmax"} <= labels
    assert reach_of_updates(functions) == {
        *("pointwise", "window", "one place", "scan", "scatter", "histogram", "permutation", "no pure variable"),
        *("Tuple", "predicate on data", "empty"),
    }


def reach_of_schedule(request):
    recipe = recipe_of(request)
    found = {feature for step in recipe.steps for feature in step.features()}
    found |= reach_of_updates(request.program.functions.values())
    for step in recipe.steps:
        if step.name == "prefetch" and step.args[0].target in recipe.funcs:
            found.add("prefetch of a Func")
        if step.name.startswith(("align_bounds", "align_extent")) and step.stage.target in recipe.outputs:
            found.add("aligned output")
    try:
        notes = [note for each in lower(request.program).notes.values() for note in each]
    except hl.ScheduleError:
        return found | {"refused"}
    return found | {start for start in ("It slides", "It is folded") for note in notes if note.startswith(start)}


def reach(profile, wanted):
    """Draws until all that is wanted has been reached, and gives all that was."""
    reached = set()
    for number in range(400):
        reached |= reach_of_schedule(numbered_request(PROFILES[profile], 0, number))
        if reached >= wanted:
            return reached
    pytest.fail(f"Never reached: {wanted - reached}")


def test_loops_reach_every_tail_and_sliding_and_no_directive_beyond_loops():
    wanted = {*OF_LOOPS, *hl.TailStrategy.__members__, "It slides", "It is folded", "refused"}
    assert not reach("loops", wanted | {"pointwise", "window", "scan", "scatter"}) & BEYOND_LOOPS


def test_schedules_reach_the_other_directives():
    assert (
        reach("schedules", {*BEYOND_LOOPS, "partition", "rename", "prefetch of a Func", "aligned output"}) >= OF_LOOPS
    )


@pytest.mark.parametrize("profile", PROFILES)
def test_an_example_does_not_depend_on_what_came_before(profile):
    first, other, again = (script_of(recipe_of(numbered_request(PROFILES[profile], seed, 4))) for seed in (3, 4, 3))
    assert first == again != other
