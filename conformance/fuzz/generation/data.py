"""Inputs and sizes aimed at trouble."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import refhalide as hl
from conformance.fuzz.generation.dice import Dice
from conformance.fuzz.generation.values import FLOAT_DATA, FLOAT_DATA_GRAIN, WIDE_DATA
from refhalide.ir.expr import Const, ParamValue
from refhalide.ir.program import Image, Program
from refhalide.ir.schedule import Split
from refhalide.ir.types import BF16, ScalarType
from refhalide.lang.expressions.types import public_type
from refhalide.lower.graph import variants

_MOST_POINTS = 400
_MOST_CHANNELS = 4


def values(dice: Dice, type_: ScalarType, shape: Sequence[int], tame: bool) -> NDArray[Any]:
    """Noise, the type's extremes, or a mixture. With `tame`, types that do not wrap stay as `values.of_data` says."""
    share_extreme = dice.weighted({0.0: 5, 0.25: 4, 1.0: 1})
    random = np.random.default_rng(dice.below(1 << 16))
    if type_.is_float:
        steps = FLOAT_DATA << FLOAT_DATA_GRAIN
        noise = random.integers(-steps, steps, shape, endpoint=True) / (1 << FLOAT_DATA_GRAIN)
        extremes = [0, 1, -1, FLOAT_DATA, -FLOAT_DATA] + ([] if tame else _float_extremes(type_))
    else:
        low, high = (-WIDE_DATA, WIDE_DATA) if tame and not type_.wraps else (type_.min, type_.max)
        noise = random.integers(low, high, shape, np.uint64 if type_.is_uint else np.int64, endpoint=True)
        extremes = [0, 1, low, low + 1, high, high - 1, high // 2, high // 2 + 1, max(low, -1)]
    chosen = random.choice(np.array(extremes, type_.dtype), shape)
    return np.where(random.random(shape) < share_extreme, chosen, np.asarray(noise).astype(type_.dtype))


def _float_extremes(type_: ScalarType) -> list[float]:
    limits = np.finfo(type_.dtype)
    largest = math.ldexp(255, 120) if type_ is BF16 else float(limits.max)
    return [-0.0, float(limits.tiny), largest, -largest, math.inf, -math.inf, math.nan]


def buffer(dice: Dice, type_: ScalarType, mins: Sequence[int], extents: Sequence[int], *, tame: bool) -> hl.Buffer:
    """Its rows and planes may be padded."""
    padding = [dice.pick((1, 3, 16)) if dice.percent(25) else 0 for _ in extents[:-1]]
    padded = [extent + more for extent, more in zip(extents, [*padding, 0], strict=False)]
    made = hl.Buffer(public_type(type_), padded)
    if extents:
        made.crop([(0, extent) for extent in extents])
    made.set_min(mins)
    np.asarray(made)[...] = values(dice, type_, extents[::-1], tame)
    return made


def mins(dice: Dice, rank: int) -> list[int]:
    """Mostly zeros."""
    return [dice.pick((0, 1, -1, 3, -4, 7, -13)) for _ in range(rank)] if dice.percent(40) else [0] * rank


def is_free(image: Image) -> bool:
    """Whether the pipeline asks no more of a buffer's layout than Halide does by default."""
    return all((each.field.field, each.field.dimension) == ("stride", 0) for each in image.constraints) and all(
        isinstance(each.value, Const) and each.value.value == 1 for each in image.constraints
    )


def size(dice: Dice, program: Program) -> list[int]:
    """Extents of 1, and one either side of each split factor and its multiples."""
    extents: list[int] = []
    for axis, name in enumerate(program.functions[program.outputs[0]].args):
        factors = _factors(program, name) or [4]
        factor = dice.pick(factors)
        near = max(1, factor * dice.weighted({1: 3, 2: 3, 3: 2}) + dice.weighted({1: 3, -1: 3, 0: 2}))
        extent = dice.between(2, 19) if dice.percent(35 if factor < 32 else 5) else near
        room = max(_MOST_POINTS, 16 * max(extents, default=0), 0 if axis else 4 * factor) // math.prod(extents)
        extents.append(1 if dice.percent(5) else max(1, min(extent, room, _MOST_CHANNELS if axis > 1 else room)))
    return extents


def _factors(program: Program, axis: str) -> list[int]:
    stages = [each for f in program.functions.values() for stage in f.schedule.stages for each in variants(stage)]
    found = []
    for step in [step for stage in stages for step in stage.rewrites if isinstance(step, Split)]:
        if step.old.partition(".")[0] != axis:
            continue
        if isinstance(step.factor, Const):
            found.append(int(step.factor.value))
        elif isinstance(step.factor, ParamValue):
            found.append(int(program.params[step.factor.param].value or 1))
    return found
