"""Operators that read one pixel."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import refhalide as hl
from refhalide.operators.terms import by_channel, c, single, total, x, y

# The shares of red and of blue in luma.
_LUMA = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722), "bt2020": (0.2627, 0.0593)}
SPACES = ("rgb", *_LUMA)


def _from_rgb(space: str) -> NDArray[np.float64]:
    if space == "rgb":
        return np.eye(3)
    red, blue = _LUMA[space]
    luma = np.array([red, 1 - red - blue, blue])
    return np.array([luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)])


def _zeros(space: str, bits: int) -> list[int]:
    return [0, 0, 0] if space == "rgb" else [0, 2 ** (bits - 1), 2 ** (bits - 1)]


def convert_colour(f: hl.Func, source: str, target: str, old_bits: int, new_bits: int) -> Any:
    """Multiplies by the matrix from one colour space to the other, and rescales to the new depth."""
    scale = 2.0 ** (new_bits - old_bits)
    if source == target:
        return f[x, y, c] * single(scale)
    # Rounded, so that the inverse's zeros are zeros.
    matrix = np.round(_from_rgb(target) @ np.linalg.inv(_from_rgb(source)), 12) * scale + 0.0
    centred = [f[x, y, channel] - single(zero) for channel, zero in enumerate(_zeros(source, old_bits))]
    mixed = total(by_channel(column) * value for column, value in zip(matrix.T, centred, strict=True))
    return mixed + by_channel(_zeros(target, new_bits))


def affine(f: hl.Func, pre: Sequence[float], num: Sequence[float], den: Sequence[float], post: Sequence[float]) -> Any:
    """(v + pre) * num / den + post, with a constant of each kind for each channel."""
    return (f[x, y, c] + by_channel(pre)) * by_channel(num) / by_channel(den) + by_channel(post)


# BT.709's curve, with the constants at which its two pieces meet smoothly.
_ALPHA, _BETA = 1.09929682680944, 0.018053968510807
# BT.2100's.
_A = 0.17883277
_B, _C = 1 - 4 * _A, 0.5 - _A * math.log(4 * _A)
_M1, _M2, _C1, _C2, _C3 = 2610 / 16384, 2523 / 32, 3424 / 4096, 2413 / 128, 2392 / 128


def _encode_sdr(v: Any) -> Any:
    return hl.select(v < single(_BETA), v * single(4.5), single(_ALPHA) * hl.pow(v, single(0.45)) - single(_ALPHA - 1))


def _decode_sdr(v: Any) -> Any:
    curved = hl.pow((v + single(_ALPHA - 1)) / single(_ALPHA), single(1 / 0.45))
    return hl.select(v < single(4.5 * _BETA), v / single(4.5), curved)


def _encode_hlg(v: Any) -> Any:
    curved = single(_A) * hl.log(hl.max(v * single(12), single(1)) - single(_B)) + single(_C)
    return hl.select(v <= single(1 / 12), hl.sqrt(v * single(3)), curved)


def _decode_hlg(v: Any) -> Any:
    curved = (hl.exp((v - single(_C)) / single(_A)) + single(_B)) / single(12)
    return hl.select(v <= single(0.5), v * v / single(3), curved)


def _encode_pq(v: Any) -> Any:
    power = hl.pow(v, single(_M1))
    return hl.pow((single(_C1) + single(_C2) * power) / (single(1) + single(_C3) * power), single(_M2))


def _decode_pq(v: Any) -> Any:
    root = hl.pow(v, single(1 / _M2))
    return hl.pow(hl.max(root - single(_C1), single(0)) / (single(_C2) - single(_C3) * root), single(1 / _M1))


CURVES: dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    "sdr": (_encode_sdr, _decode_sdr),
    "hlg": (_encode_hlg, _decode_hlg),
    "pq": (_encode_pq, _decode_pq),
}


def gamma(f: hl.Func, curve: str, inverse: bool, bits: int) -> Any:
    """Applies a transfer function. It is defined from black to white, so a value outside passes unchanged."""
    value = f[x, y, c]
    peak = single(2**bits - 1)
    encode, decode = CURVES[curve]
    transfer = decode if inverse else encode
    curved = transfer(hl.clamp(value / peak, single(0), single(1))) * peak
    return hl.select((value > single(0)) & (value < peak), curved, value)
