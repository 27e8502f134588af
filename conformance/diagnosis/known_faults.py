"""The signs by which a failure is taken for one of Halide's known faults, or for something that it never promised."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from conformance.diagnosis.passes import CODE_GENERATION
from conformance.faults.catalogue import Fault, catalogue
from conformance.recipes.recipe import Recipe
from refhalide.interop.stmt.passes import FIRST
from refhalide.ir.definition import nodes_in
from refhalide.ir.expr import Op, ReductionVar, postorder
from refhalide.ir.schedule import TailStrategy
from refhalide.ir.types import F16, F64, U64, ScalarType


@dataclass(frozen=True)
class Signs:
    """`passes` are those that may be to blame, and `said` is the verdict with what the search for the pass found.

    `features` are the recipe's directives and tails, and `target` is what Halide compiled for.
    """

    recipe: Recipe
    features: Collection[str]
    passes: Collection[str]
    said: str
    target: str

    def has(self, *wanted: str) -> bool:
        """Each is a feature, or several with `|` between, of which one will do."""
        return all(any(name in self.features for name in each.split("|")) for each in wanted)

    def says(self, pattern: str) -> bool:
        """Whether the verdict has that regular expression."""
        return re.search(pattern, self.said) is not None


@dataclass(frozen=True)
class Known:
    """What a failure was taken for. It `is_certain` if the sign needs no shrinking to be believed."""

    name: str
    sentence: str
    is_certain: bool = False


def _reads_unwritten(signs: Signs) -> bool:
    return signs.says("where nothing was written")


def _has_two_storage_levels(signs: Signs) -> bool:
    return len({(step.name, step.args) for step in signs.recipe.steps if step.name in ("store_at", "store_root")}) > 1


def _compares_a_nan(signs: Signs) -> bool:
    compares = any(_uses(signs, name, lambda node: node.args[0].type.is_float) for name in ("le", "ge"))
    return compares and any(np.isnan(array.data).any() for _, array in signs.recipe.inputs.values())


def _ignores_its_domain(signs: Signs) -> bool:
    updates = [each for stages in signs.recipe.funcs.values() for each in stages if each.ranges]
    return any(not any(isinstance(n, ReductionVar) for n in postorder([*u.args, *u.values])) for u in updates)


def _starts_at_an_update(signs: Signs) -> bool:
    """The front end has written the pure definition, at the update's own line."""
    pairs = [stages[:2] for stages in signs.recipe.funcs.values() if len(stages) > 1]
    return any(pure.source == update.source and ReductionVar in map(type, update.args) for pure, update in pairs)


def _updates_a_tuple(signs: Signs) -> bool:
    return any(len(stages) > 1 and len(stages[0].values) > 1 for stages in signs.recipe.funcs.values())


def _uses(signs: Signs, name: str, fits: Callable[[Op], bool] = lambda node: True) -> bool:
    return any(isinstance(node, Op) and node.name == name and fits(node) for node in nodes_in(signs.recipe.funcs))


def _has_type(signs: Signs, type_: ScalarType) -> bool:
    return any(node.type is type_ for node in nodes_in(signs.recipe.funcs))


def _rounds_through_an_integer(signs: Signs) -> bool:
    """The wrong value must be a lost sign, the limit of an integer, or a float16 that no int16 holds."""
    lost_sign, limit = r"expected -0\.0, got 0\.0", r"got -?(2\.1474836e\+09|9\.22337\d*e\+18|214748364[78])\b"
    if _uses(signs, "round", lambda node: node.type is F16):
        return signs.says(rf"{lost_sign}|expected -?(inf|[3-6]\.\d+e\+04)")
    has_instruction = re.search("sse41|avx|arm-64|wasm|host", signs.target)
    return not has_instruction and _uses(signs, "round") and signs.says(f"{lost_sign}|{limit}")


def _interleaves_64_bits_on_arm_32(signs: Signs) -> bool:
    types = [value.type for stages in signs.recipe.funcs.values() for value in stages[0].values]
    is_wide = any(type_.bits == 64 for type_ in types)
    return is_wide and "arm-32" in signs.target and signs.has("vectorize", "align_bounds|bound")


def _predicates_an_outer_split(signs: Signs) -> bool:
    outer_loops = set[tuple[object, object]]()
    for step in (step for step in signs.recipe.steps if step.name == "split"):
        old, outer = step.args[:2]
        if (step.stage, old) in outer_loops and step.args[-1] in _ONLY_INNERMOST:
            return True
        outer_loops.add((step.stage, outer))
    return False


Sign = Callable[[Signs], bool]
_ONLY_INNERMOST = (TailStrategy.PredicateLoads, TailStrategy.PredicateStores)
_SHIFTS, _BLENDS = "ShiftInwards|Auto|vectorize|unroll", "ShiftInwardsAndBlend|RoundUpAndBlend"
_DROPPED_CAST = r"a cast to u?int\d+ of a float\d+ that does not fit"
# Each is tried only where the fault's pass may be to blame. Of two that fit, the first is taken.
SIGNS: dict[str, Sign] = {
    "compare_with_nan": _compares_a_nan,
    "round_through_an_integer": _rounds_through_an_integer,
    "nan_to_float16": lambda signs: _has_type(signs, F16) and signs.says("expected nan, got -?inf"),
    "float64_to_float16": lambda signs: (
        signs.says("Failed to materialize symbols") and _has_type(signs, F16) and _has_type(signs, F64)
    ),
    "implicit_init_rvar_bounds": _starts_at_an_update,
    "guarded_tiles_of_two_heights": lambda signs: signs.has("compute_with", "GuardWithIf|Predicate"),
    "blend_then_round_up": lambda signs: signs.has(_BLENDS),
    "blend_of_aligned_bounds": lambda signs: signs.has(_BLENDS, "align_bounds"),
    "tail_beyond_a_bound": lambda signs: signs.has("bound_extent") and signs.says("Nothing is stored"),
    "window_under_a_late_partner": lambda signs: signs.has("compute_with"),
    "fused_tail_in_a_window": lambda signs: signs.has("fuse", _SHIFTS) and not _reads_unwritten(signs),
    "blend_in_a_window": lambda signs: signs.has(f"ShiftInwardsAndBlend|{_SHIFTS}") and not _reads_unwritten(signs),
    "slide_warmup_mixed_storage": _has_two_storage_levels,
    "window_ahead_of_its_source": lambda signs: signs.has("RoundUp"),
    "slide_shift_inwards": lambda signs: signs.has(_SHIFTS),
    "clamped_tap_beside_a_free_one": lambda signs: signs.says(r"\b(min|max)\("),
    "rounded_up_scatter": lambda signs: signs.has("rfactor"),
    "window_under_masked_stores": lambda signs: signs.has("PredicateStores"),
    "ring_buffer_of_varying_size": lambda signs: (
        signs.has("ring_buffer", "async_") and all(len(each) == 1 for each in signs.recipe.funcs.values())
    ),
    "ring_buffer_with_an_update": lambda signs: signs.has("ring_buffer"),
    "tuple_update_hidden_read": lambda signs: _updates_a_tuple(signs) and set(signs.features) <= {"compute_root"},
    "blend_across_shifted_tiles": lambda signs: signs.has(_BLENDS, "vectorize"),
    "bound_extent_under_a_shift": lambda signs: signs.has("bound_extent"),
    "two_taps_in_the_prologue": lambda signs: (
        any(each.role == "embedded" for each in signs.recipe.inputs) and signs.says(r"likely\(")
    ),
    "rounding_add_wraps": lambda signs: signs.says("rounding_"),
    "vector_sub_wrapped_product": lambda signs: signs.says("widen"),
    "interleaved_64_bits": _interleaves_64_bits_on_arm_32,
    "between_two_thread_loops": lambda signs: signs.says(r"nothing is called \.thread_id") and signs.says("outside"),
    "shared_bytes_after_words": lambda signs: signs.says(r"allocgroup\S+, outside"),
}
# refhalide gives these a meaning, and Halide's header does not. Each has what the header says, and a sign.
_NOT_PROMISED: dict[str, tuple[str, Sign]] = {
    "sum_of_a_constant": (
        "asks that the term of an inline reduction mention its domain",
        lambda signs: FIRST in signs.passes and _ignores_its_domain(signs),
    ),
    "lerp_with_a_64_bit_weight": (
        "leaves 64-bit integers out of lerp",
        lambda signs: CODE_GENERATION in signs.passes and _uses(signs, "lerp", lambda node: node.args[2].type is U64),
    ),
    "pow_of_zero": (
        "lets pow lose its accuracy near overflow",
        lambda signs: _uses(signs, "pow") and not _uses(signs, "exp") and signs.says("expected -?inf, got 0"),
    ),
    "predicated_outer_split": (
        "allows PredicateLoads and PredicateStores only on an innermost split",
        lambda signs: bool({FIRST, "vectorizing"} & {*signs.passes}) and _predicates_an_outer_split(signs),
    ),
}


def recognised(signs: Signs) -> Known | None:
    """A fault that the verdict's own words point to comes first."""
    faults = catalogue()
    if signs.says(_DROPPED_CAST):
        return _known(faults["float_through_int32"], is_certain=True)
    for fault in faults.values():
        is_said = fault.says and signs.says(fault.says)
        if is_said and fault.on in signs.target and (not fault.needs or signs.has(fault.needs)):
            return _known(fault, is_certain=not fault.is_vague)
    for name, (header, sign) in _NOT_PROMISED.items():
        if sign(signs):
            return Known(name, f"This may be no fault of Halide's: its header {header}.")
    for name, sign in SIGNS.items():
        if faults[name].first_wrong_pass in signs.passes and sign(signs):
            return _known(faults[name], is_certain=False)
    return None


def _known(fault: Fault, is_certain: bool) -> Known:
    sentence = f"It {'is' if is_certain else 'resembles'} the known fault {fault.name}."
    if fault.way_round:
        sentence += f" To avoid it: {fault.way_round.replace('`', '')}."
    return Known(fault.name, sentence, is_certain)
