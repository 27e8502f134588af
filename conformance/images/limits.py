"""Comparing two pictures: exactly, or within limits that the user chose."""

import math
import numbers
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from conformance.support.differences import POINTS_SHOWN, differing, distance, steps_apart
from refhalide.ir.types import type_of_dtype
from refhalide.support.errors import UsageError


@dataclass(frozen=True)
class Limits:
    """A value may stray by `atol` or by `ulp`, and `pixels` pixels by more. `psnr` is a floor, in dB."""

    atol: float | None = None
    ulp: int | None = None
    pixels: int | None = None
    psnr: float | None = None

    @staticmethod
    def of(given: Mapping[str, Any]) -> "Limits":
        names = [each.name for each in fields(Limits)]
        for name, value in given.items():
            if name not in names:
                raise UsageError(f"There is no limit called {name}. There are {', '.join(names)}.")
            kind, most = (numbers.Integral, 2**31) if name in ("ulp", "pixels") else (numbers.Real, math.inf)
            if value is not None and (isinstance(value, bool) or not isinstance(value, kind) or not 0 <= value < most):  # type: ignore[operator]
                raise UsageError(
                    f"The limit {name} must be a {'whole' if most < math.inf else 'finite'} number, 0 or more, "
                    f"and it is {value!r}."
                )
        return Limits(**given)

    def __str__(self) -> str:
        given = [f"{each.name} {value:g}" for each in fields(self) if (value := getattr(self, each.name)) is not None]
        return ", ".join(given) or "exact"


@dataclass(frozen=True)
class Difference:
    """`figures` is empty if the shapes or types differ. `severity` runs from 0 to 1."""

    passes: bool
    message: str
    severity: float
    figures: Mapping[str, float | None]


def describe(array: NDArray[Any]) -> str:
    return f"{'x'.join(map(str, array.shape[::-1])) or 'a scalar'} of {array.dtype.name}"


def compare(expected: NDArray[Any], actual: NDArray[Any], limits: Limits, bits: int | None = None) -> Difference:
    """Arrays are `[y, x]` or `[c, y, x]`. In one of three dimensions, a pixel is all its channels.

    `bits` is the depth of integers that do not fill their type, which sets the peak of the PSNR.
    """
    is_same = {"shape": expected.shape == actual.shape, "type": expected.dtype == actual.dtype}
    changed = [aspect for aspect, same in is_same.items() if not same]
    if changed:
        message = f"The {' and the '.join(changed)} changed: expected {describe(expected)}, got {describe(actual)}."
        return Difference(False, f"{message} No limit allows that.", 1, {})
    type_ = type_of_dtype(expected.dtype)
    assert type_ is not None
    inexact = beyond = differing(expected, actual, type_)
    if limits.atol is not None or (limits.ulp is not None and type_.is_float):
        is_within_atol = distance(expected, actual) <= (limits.atol or 0)
        beyond = differing(expected, actual, type_, limits.ulp or 0) & ~is_within_atol
    total, changes, strays = (_pixels(mask) for mask in (np.ones_like(inexact), inexact, beyond))
    figures = {
        "pixels": changes,
        "pixels_beyond": strays,
        **_figures(expected[inexact], actual[inexact], expected.size, bits),
    }
    if not changes:
        return Difference(True, f"All {total:,} pixels are equal.", 0, figures)
    psnr = figures["psnr"]
    lines = [f"{changes:,} of {total:,} pixels differ. Limits in force: {limits}."]
    has_floor_only = limits.psnr is not None and limits == Limits(psnr=limits.psnr)
    too_many = strays > (limits.pixels or 0) and not has_floor_only
    too_noisy = limits.psnr is not None and (psnr is None or psnr < limits.psnr) and figures["largest"] != 0
    if too_many and limits != Limits():
        beyond_what = "are beyond the limit on values" if beyond is not inexact else "differ"
        lines.append(f"{strays:,} {beyond_what}, and at most {limits.pixels or 0:,} may.")
    if too_noisy:
        lines.append(f"The PSNR must be at least {limits.psnr:g} dB.")
    lines.append(_reached(figures))
    if not (too_many or too_noisy):
        return Difference(True, "\n".join(lines), 0.0, figures)
    lines += _first_points(expected, actual, beyond if too_many else inexact)
    return Difference(False, "\n".join(lines), changes / total, figures)


def _pixels(mask: NDArray[np.bool_]) -> int:
    return int(np.count_nonzero(mask.any(axis=0) if mask.ndim == 3 else mask))


def _figures(a: NDArray[Any], b: NDArray[Any], count: int, bits: int | None) -> dict[str, float | None]:
    """Of the values that differ, out of `count`. A figure is None where a NaN or an infinity leaves it no meaning."""
    is_float = a.dtype.kind == "f"
    if not (np.isfinite(a).all() and np.isfinite(b).all() and np.isfinite(gaps := distance(a, b)).all()):
        return {"largest": None, "ulp": None, "psnr": None}
    largest = gaps.max(initial=0).item()
    peak = 1 if is_float or a.dtype == bool else 2 ** (bits or 8 * a.itemsize) - 1
    psnr = None
    if largest:
        # Scaled by the largest, so that the squares neither overflow nor vanish.
        mean_square = np.square(gaps / largest).sum() / count
        psnr = 20 * (math.log10(peak) - math.log10(largest)) - 10 * math.log10(mean_square)
    return {"largest": largest, "ulp": int(steps_apart(a, b).max(initial=0)) if is_float else None, "psnr": psnr}


def _reached(figures: Mapping[str, Any]) -> str:
    if figures["largest"] is None:
        return "Some differences are not finite, so there is no largest and no PSNR."
    if figures["psnr"] is None:
        return "Only the signs of zeros differ."
    largest = (
        f"{figures['largest']:,}" if figures["ulp"] is None else f"{figures['largest']:.6g}, or {figures['ulp']:,} ULP"
    )
    return f"The largest difference is {largest}, and the PSNR is {figures['psnr']:.2f} dB."


def _first_points(expected: NDArray[Any], actual: NDArray[Any], wrong: NDArray[np.bool_]) -> Iterator[str]:
    for position in np.flatnonzero(wrong)[:POINTS_SHOWN]:
        index = np.unravel_index(position, wrong.shape) if wrong.ndim else ()
        names = "xyc" if len(index) <= 3 else [f"d{d}" for d in range(len(index))]
        where = ", ".join(f"{name}={offset}" for name, offset in zip(names, index[::-1], strict=False))
        yield f"  ({where}): expected {expected[index]!s}, got {actual[index]!s}"
