"""The faults of Halide 21 that the docs list, and the signs by which a failure is taken for one of them."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from conformance.diagnosis.passes import CODE_GENERATION
from conformance.recipes.recipe import Recipe
from refhalide.interop.stmt.passes import FIRST
from refhalide.ir.expr import Op, ReductionVar, postorder

_SLIDING, _INTRINSICS = "sliding window", "finding intrinsics"
_ALLOCATION, _FORKING = "allocation bounds inference", "forking asynchronous producers"


@dataclass(frozen=True)
class Signs:
    """`passes` are those that may be to blame, and `said` is the verdict with what the search for the pass found.

    `features` are the recipe's directives and tails.
    """

    recipe: Recipe
    features: Collection[str]
    passes: Collection[str]
    said: str

    def has(self, *wanted: str) -> bool:
        """Each is a feature, or several with `|` between, of which one will do."""
        return all(any(name in self.features for name in each.split("|")) for each in wanted)

    def says(self, pattern: str) -> bool:
        """Whether the verdict has that regular expression."""
        return re.search(pattern, self.said) is not None


@dataclass(frozen=True)
class KnownFault:
    """`name` is that of its case in the corpus. It is `certain` if its sign needs no shrinking to be believed."""

    name: str
    first_wrong_pass: str | None
    way_round: str
    sign: Callable[[Signs], bool]
    certain: bool = False

    @property
    def sentence(self) -> str:
        """For a verdict."""
        way_round = f" To avoid it: {self.way_round}." if self.way_round else ""
        return f"It {'is' if self.certain else 'resembles'} the known fault {self.name}.{way_round}"


def _reads_unwritten(signs: Signs) -> bool:
    return signs.says("where nothing was written")


def _has_two_storage_levels(signs: Signs) -> bool:
    return len({(step.name, step.args) for step in signs.recipe.steps if step.name in ("store_at", "store_root")}) > 1


def _compares_a_nan(signs: Signs) -> bool:
    nodes = [node for stages in signs.recipe.funcs.values() for each in stages for node in each.nodes]
    compares = any(isinstance(each, Op) and each.name in ("le", "ge") and each.args[0].type.is_float for each in nodes)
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


_SHIFTS, _BLENDS = "ShiftInwards|Auto|vectorize|unroll", "ShiftInwardsAndBlend|RoundUpAndBlend"
# Of two that fit, the first is taken.
KNOWN_FAULTS = (
    KnownFault(
        "float_through_int32",
        "first simplification",
        "put a mask between the two casts",
        lambda signs: signs.says(r"a cast to u?int\d+ of a float\d+ that does not fit"),
        certain=True,
    ),
    KnownFault("memoized_clone", None, "use no clone", lambda signs: signs.says(r"SkipStages\.cpp:318"), certain=True),
    KnownFault(
        "clone_after_wrapper", None, "call clone_in first", lambda signs: signs.says(r"Schedule\.cpp:372"), certain=True
    ),
    KnownFault(
        "async_deadlock", "storage folding", "use no async_", lambda signs: signs.says("No task can move"), certain=True
    ),
    KnownFault("compare_with_nan", CODE_GENERATION, "write (a < b) | (a == b)", _compares_a_nan),
    KnownFault(
        "masked_odd_width",
        CODE_GENERATION,
        "use another vector width",
        lambda signs: signs.has("vectorize", "Predicate|GuardWithIf") and signs.says("LLVM|llvm"),
    ),
    KnownFault("implicit_init_rvar_bounds", FIRST, "write a pure definition", _starts_at_an_update),
    KnownFault("sum_of_a_constant", FIRST, "add 0 * r.x to the term", _ignores_its_domain),
    KnownFault(
        "guarded_tiles_of_two_heights",
        FIRST,
        "use RoundUp or ShiftInwards",
        lambda signs: signs.has("compute_with", "GuardWithIf|Predicate"),
    ),
    KnownFault("blend_then_round_up", FIRST, "give the second split GuardWithIf", lambda signs: signs.has(_BLENDS)),
    KnownFault("window_under_a_late_partner", _SLIDING, "use no store_root", lambda signs: signs.has("compute_with")),
    KnownFault(
        "blend_in_a_window",
        _SLIDING,
        "give the update GuardWithIf",
        lambda signs: signs.has("ShiftInwardsAndBlend") and not _reads_unwritten(signs),
    ),
    KnownFault(
        "fused_tail_in_a_window",
        _SLIDING,
        "use GuardWithIf",
        lambda signs: signs.has("fuse", _SHIFTS) and not _reads_unwritten(signs),
    ),
    KnownFault(
        "update_when_the_window_rests",
        _SLIDING,
        "use GuardWithIf or RoundUp",
        lambda signs: signs.has(_SHIFTS) and not _reads_unwritten(signs),
    ),
    KnownFault("slide_warmup_mixed_storage", _SLIDING, "store both windows at one level", _has_two_storage_levels),
    KnownFault("window_ahead_of_its_source", _SLIDING, "use GuardWithIf", lambda signs: signs.has("RoundUp")),
    KnownFault("slide_shift_inwards", _SLIDING, "use GuardWithIf", lambda signs: signs.has(_SHIFTS)),
    KnownFault(
        "clamped_tap_beside_a_free_one", _SLIDING, "use no store_root", lambda signs: signs.says(r"\b(min|max)\(")
    ),
    KnownFault("rounded_up_scatter", _ALLOCATION, "use GuardWithIf", lambda signs: signs.has("rfactor")),
    KnownFault(
        "window_under_masked_stores",
        _ALLOCATION,
        "use GuardWithIf",
        lambda signs: signs.has("PredicateStores", "store_at|store_root"),
    ),
    KnownFault(
        "ring_buffer_of_varying_size",
        _FORKING,
        "use no async_",
        lambda signs: (
            signs.has("ring_buffer", "async_") and all(len(each) == 1 for each in signs.recipe.funcs.values())
        ),
    ),
    KnownFault("ring_buffer_with_an_update", _FORKING, "use no ring_buffer", lambda signs: signs.has("ring_buffer")),
    KnownFault(
        "tuple_update_hidden_read",
        "destructuring tuple-valued realizations",
        "",
        lambda signs: _updates_a_tuple(signs) and set(signs.features) <= {"compute_root"},
    ),
    KnownFault(
        "blend_across_shifted_tiles", "vectorizing", "use GuardWithIf", lambda signs: signs.has(_BLENDS, "vectorize")
    ),
    KnownFault(
        "bound_extent_under_a_shift",
        "partitioning loops",
        "use no bound_extent",
        lambda signs: signs.has("bound_extent"),
    ),
    KnownFault(
        "two_taps_in_the_prologue",
        "partitioning loops",
        "call never_partition_all(), or read an ImageParam",
        lambda signs: any(each.role == "embedded" for each in signs.recipe.inputs) and signs.says(r"likely\("),
    ),
    KnownFault("rounding_add_wraps", _INTRINSICS, "use no vectors", lambda signs: signs.says("rounding_")),
    KnownFault(
        "vector_sub_wrapped_product",
        _INTRINSICS,
        "compute the product at root, or use no vectors",
        lambda signs: signs.says("widen"),
    ),
)


def recognised(signs: Signs) -> KnownFault | None:
    """The first that fits."""
    fitting = (each for each in KNOWN_FAULTS if each.certain or each.first_wrong_pass in signs.passes)
    return next((each for each in fitting if each.sign(signs)), None)
