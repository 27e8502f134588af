"""The ranges that an input's values are narrowed through, until the program is defined on them."""

from refhalide.ir.types import F16, Scalar, ScalarType

Range = tuple[Scalar, Scalar]
# Beyond every 32-bit integer, and far from where a sum or a product that is regrouped could overflow.
_LARGEST_FLOAT = 2.0**33
_LARGEST_FLOAT16 = 2.0**10
_LEAST_POSITIVE = 2.0**-10


def ladder(type_: ScalarType, allowed: Range | None) -> list[Range]:
    """Widest first, and all within what the user `allowed`."""
    rungs = _floats(type_) if type_.is_float else _integers(type_)
    low, high = allowed or rungs[0]
    clipped = [(max(low, first), min(high, last)) for first, last in rungs]
    return list(dict.fromkeys([(low, high), *(each for each in clipped if each[0] <= each[1])]))


def _floats(type_: ScalarType) -> list[Range]:
    largest = _LARGEST_FLOAT16 if type_ is F16 else _LARGEST_FLOAT
    either_sign = [(-limit, limit) for limit in (largest, 300.0, 8.0)]
    # The first data stays below 1, so a table may have no entry for 1 itself.
    return [*either_sign, (_LEAST_POSITIVE, 300.0), (_LEAST_POSITIVE, 2.0), (0.0, 1.0), (2.0**-6, 1 - 2.0**-6)]


def _integers(type_: ScalarType) -> list[Range]:
    # Room for a sum of a few, for a sum with weights, and for a product.
    widths = sorted({type_.bits - 3, type_.bits - 10, type_.bits // 2 - 2, 14}, reverse=True)
    either_sign = [(-(2**bits), 2**bits - 1) for bits in widths if 8 <= bits < type_.bits - 1]
    return [(type_.min, type_.max), *either_sign, (-128, 255), (1, 255), (1, 127), (96, 127), (0, 7), (1, 2)]
