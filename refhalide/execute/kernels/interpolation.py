"""`lerp`, for numpy scalars and arrays alike."""

from typing import Any

import numpy as np

from refhalide.execute.kernels.arithmetic import arithmetic
from refhalide.execute.kernels.casts import Kernel, cast, choose
from refhalide.ir.types import BOOL, F32, F64, I64, U64, ScalarType


def lerp(ends: ScalarType, weight: ScalarType) -> Kernel:
    if ends is BOOL:
        half = 0.5 if weight.is_float else weight.max // 2
        return lambda zero, one, w: choose(w > half, one, zero)
    return _float_lerp(ends, weight) if ends.is_float else _integer_lerp(ends, weight)


def _float_lerp(ends: ScalarType, weight: ScalarType) -> Kernel:
    add, sub, mul = (arithmetic(name, ends) for name in ("add", "sub", "mul"))
    ratio = weight if weight.is_float else F64 if weight.bits >= 32 or ends is F64 else F32
    as_ratio, as_end, unit = cast(ratio, weight), cast(ends, ratio), ends.dtype.type(1)
    full = ratio.dtype.type(1 if weight.is_float else weight.max)

    def mix(zero: Any, one: Any, w: Any) -> Any:
        share = as_end(as_ratio(w) / full)
        return add(mul(zero, sub(unit, share)), mul(one, share))

    return mix


def _integer_lerp(ends: ScalarType, weight: ScalarType) -> Kernel:
    """The weight becomes a fraction of `full`. Signed ends are moved up to start at zero, and back."""
    full, share_of = (1 << ends.bits) - 1, _fixed_weight(ends.bits, weight)
    widen, narrow, bias = cast(I64, ends), cast(ends, U64), -ends.min

    def mix(zero: Any, one: Any, w: Any) -> Any:
        share = share_of(w)
        low, high = ((widen(end) + bias).view(np.uint64) for end in (zero, one))
        return narrow((low * (full - share) + high * share + full // 2) // full - bias)

    return mix


def _fixed_weight(bits: int, weight: ScalarType) -> Kernel:
    full = (1 << bits) - 1
    if weight.is_float:
        as_real = cast(F64 if bits == 32 or weight is F64 else F32, weight)
        return lambda w: (as_real(w) * full).astype(np.uint64)
    if weight.bits > bits:
        return lambda w: w.astype(np.uint64) // (weight.max // full)
    return lambda w: w.astype(np.uint64) * (full // weight.max)
