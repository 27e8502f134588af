"""The kinds of random program, as data for the one generator."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from refhalide.ir.types import BF16, F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64, ScalarType


@dataclass(frozen=True)
class Weights:
    """How often each choice is made in an algorithm. What is left out is never chosen."""

    types: Mapping[ScalarType, int]
    ranks: Mapping[int, int]
    func_counts: Mapping[int, int]
    update_counts: Mapping[int, int]
    tuple_widths: Mapping[int, int]
    definitions: Mapping[str, int]
    indices: Mapping[str, int]
    reductions: Mapping[str, int]
    updates: Mapping[str, int]


_GENERAL = Weights(
    types={U8: 22, I16: 18, U16: 16, I8: 8, I32: 14, U32: 8, F32: 10, F64: 2, I64: 1, U64: 1},
    ranks={1: 30, 2: 65, 3: 5},
    func_counts={1: 1, 2: 4, 3: 6, 4: 4, 5: 1},
    update_counts={0: 70, 1: 24, 2: 6},
    tuple_widths={1: 80, 2: 17, 3: 3},
    definitions={"stencil": 58, "arithmetic": 22, "reduction": 6, "lookup": 7, "interleave": 4, "piecewise": 7},
    indices={"same": 76, "down": 6, "up": 5, "up after": 3, "flip": 4, "clamp": 4, "wrap": 1, "Param": 1},
    reductions={"sum": 5, "maximum": 2, "minimum": 1, "argmin": 1, "argmax": 1},
    updates={"pointwise": 28, "window": 40, "scan": 13, "scatter": 9, "histogram": 5, "one place": 5},
)
# HVX has no floats before v68, and no 64-bit lanes. Halide takes many seconds over what it cannot vectorise for it, so
# these programs are small and their reads dense.
_FOR_HVX = replace(
    _GENERAL,
    types={U8: 34, I16: 30, U16: 20, I8: 9, I32: 5, U32: 2},
    ranks={1: 3, 2: 2},
    func_counts={1: 11, 2: 8, 3: 1},
    update_counts={0: 94, 1: 6},
    definitions={"stencil": 10, "arithmetic": 70, "reduction": 2, "lookup": 7, "interleave": 4, "piecewise": 7},
    indices={"same": 86, "down": 8, "up": 5, "Param": 1},
    updates={"pointwise": 28, "window": 40},
)
_FOR_VECTORS = replace(
    _GENERAL, types={U8: 20, I16: 18, U16: 14, I8: 12, I32: 10, U32: 10, F32: 8, F64: 2, I64: 2, U64: 3, F16: 1}
)
_EVERY_TYPE = replace(
    _GENERAL, types={U8: 3, I8: 3, U16: 3, I16: 3, U32: 3, I32: 3, U64: 2, I64: 2, F32: 3, F64: 2, F16: 1}
)
_MIXED = replace(
    _GENERAL,
    types={U8: 2, I16: 2, U16: 1, I8: 1, I32: 1, U32: 1, I64: 1, U64: 1, F32: 2, F64: 1, F16: 1, BF16: 1},
    ranks={1: 1, 2: 4},
    func_counts={1: 1, 2: 2, 3: 1},
    update_counts={0: 1, 1: 2, 2: 1},
    tuple_widths={1: 7, 2: 2, 3: 1},
    definitions={"arithmetic": 13, "reduction": 5, "lookup": 1, "piecewise": 1},
    reductions={**_GENERAL.reductions, "product": 2},
    updates=dict.fromkeys([*_GENERAL.updates, "permutation", "histogram of all", "undef"], 1),
)
# With the updates that the array form of the oracle runs in waves, by speculation, or again on a larger region.
_RECURRENT = replace(_MIXED, updates={**_MIXED.updates, "recurrence": 3, "running total": 2, "search": 2, "chase": 1})
# Sums of reads with distinct odd weights, in which any wrong read shows.
_LINEAR = replace(
    _GENERAL,
    types={U32: 1},
    ranks={1: 1, 2: 2},
    func_counts={2: 2, 3: 3, 4: 2, 5: 1},
    tuple_widths={1: 1},
    definitions={"stencil": 1},
    indices={"same": 70, "down": 7, "up": 6, "up after": 3, "flip": 7, "clamp": 7},
    updates={"pointwise": 35, "window": 43, "scan": 12, "scatter": 10},
)


@dataclass(frozen=True)
class Profile:
    """What a random program is made for. A chance is in percent, and one of 0 leaves the dice alone."""

    # cpu, gpu, hvx or fpga, or `any` for the replay, which runs the schedules of the first three.
    device: str = "cpu"
    # Every float is a small multiple of a power of two, so no order of evaluation rounds.
    exact_floats: bool = False
    weights: Weights = field(default=_GENERAL, repr=False)
    # `root` only computes Funcs at root. `loops` reshapes loops and places Funcs in them.
    directives: Literal["root", "loops", "all"] = "all"
    # Whether a schedule that our lowering refuses is kept, so that Halide can be asked about it.
    keeps_refused: bool = False
    # The extents of the loops that may be vectorised.
    vector_widths: Collection[int] = range(2, 17)
    # The chance of a schedule that favours storage outside its computation.
    sliding_chance: int = 45
    # The chance that every input has a boundary condition, which makes the algorithm defined at any size.
    any_size_chance: int = 40
    # The chance of a float pipeline that really rounds, with transcendentals.
    reals_chance: int = 0
    # The chance of a small kernel in the patterns of a vector unit, and the bytes in one of that unit's vectors.
    kernel_chance: int = 0
    vector_bytes: int = 16
    # The chance of single operators at the edges of their types.
    operators_chance: int = 0
    # The chance of a linear stencil, as a reuse buffer needs.
    stencil_chance: int = 0
    # The chance, wherever one fits, of a bool Func, an empty RDom, a predicate on data, a Var or a Param as a value, or
    # an operator that few pipelines use.
    rare_construct_chance: int = 0
    # The chance of aligning an output, and of prefetching a Func.
    rare_directive_chance: int = 0
    # The chance, for each read, that it goes through an operation which is undefined on some data.
    hazard_chance: int = 0
    # The chance, wherever one fits, of something that takes a simplifier to bound: a domain or a factor that a
    # specialization fixes, a constraint, or a fold that only the user vouches for.
    idiom_chance: int = 0


def with_idioms(profile: Profile) -> Profile:
    """It also has indices whose terms are correlated."""
    indices = {**profile.weights.indices, "round down": 5, "step back": 4, "first stays": 4, "folded limits": 3}
    return replace(profile, weights=replace(profile.weights, indices=indices), idiom_chance=35)


# Halide's trace garbles the coordinates of a vector whose width is not a power of two.
_TRACED = Profile(weights=_LINEAR, keeps_refused=True, vector_widths=(2, 4, 8), sliding_chance=70, any_size_chance=30)
PROFILES = {
    "default": Profile(),
    "any": Profile("any"),
    "gpu": Profile("gpu"),
    "hvx": Profile("hvx", weights=_FOR_HVX, any_size_chance=10),
    "vectors": Profile(weights=_FOR_VECTORS, kernel_chance=75),
    "operators": Profile(weights=_EVERY_TYPE, operators_chance=100),
    "fpga": Profile("fpga", stencil_chance=60),
    "stencils": Profile("fpga", stencil_chance=100),
    "algorithms": Profile(weights=_MIXED, directives="root", any_size_chance=100, rare_construct_chance=15),
    "hazards": Profile(
        weights=_RECURRENT, directives="root", any_size_chance=100, rare_construct_chance=15, hazard_chance=4
    ),
    "floats": Profile(reals_chance=100),
    "loops": replace(_TRACED, directives="loops"),
    "schedules": replace(_TRACED, rare_directive_chance=10),
    "idioms": with_idioms(replace(_TRACED, rare_directive_chance=10)),
}


def profile_for(device: str = "cpu", exact_floats: bool = False, vector_bytes: int = 0) -> Profile:
    """What a backend on that device is fuzzed with. `vector_bytes` is given for one that tests a processor's code."""
    if vector_bytes and device == "cpu":
        return replace(PROFILES["vectors"], exact_floats=exact_floats, vector_bytes=vector_bytes)
    return replace(PROFILES["default" if device == "cpu" else device], exact_floats=exact_floats)


def with_single_operators(profile: Profile) -> Profile:
    """For the same device. HVX keeps to the types that it has."""
    weights = profile.weights if profile.device == "hvx" else _EVERY_TYPE
    return replace(profile, weights=weights, operators_chance=100, reals_chance=0)
