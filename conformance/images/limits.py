"""Comparing two pictures: exactly, or within limits that the user chose."""

import math
import numbers
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from conformance.images.difference import common_parts, differing_values
from conformance.support.differences import POINTS_SHOWN, differing, distance, steps_apart
from refhalide.ir.types import type_of_dtype
from refhalide.support.errors import UsageError


@dataclass(frozen=True)
class Limits:
    """A value may stray by `atol` or by `ulp`, and `pixels` pixels by more. `psnr` is a floor, in dB.

    With `ignore_transparent`, a colour may be anything where both alphas are 0.
    """

    atol: float | None = None
    ulp: int | None = None
    pixels: int | None = None
    psnr: float | None = None
    ignore_transparent: bool = False

    @property
    def has_tolerance(self) -> bool:
        return any(each is not None for each in (self.atol, self.ulp, self.pixels, self.psnr))

    @staticmethod
    def of(given: Mapping[str, Any]) -> "Limits":
        names = [each.name for each in fields(Limits)]
        given = {name.replace("-", "_"): value for name, value in given.items()}
        for name, value in given.items():
            if name not in names:
                raise UsageError(f"There is no limit called {name}. There are {', '.join(names)}.")
            if name == "ignore_transparent":
                if not isinstance(value, bool):
                    raise UsageError(f"The limit {name} must be true or false, and it is {value!r}.")
                continue
            kind, most = (numbers.Integral, 2**31) if name in ("ulp", "pixels") else (numbers.Real, math.inf)
            if value is not None and (isinstance(value, bool) or not isinstance(value, kind) or not 0 <= value < most):  # type: ignore[operator]
                raise UsageError(
                    f"The limit {name} must be a {'whole' if most < math.inf else 'finite'} number, 0 or more, "
                    f"and it is {value!r}."
                )
        return Limits(**given)

    def __str__(self) -> str:
        amounts = {"atol": self.atol, "ulp": self.ulp, "pixels": self.pixels, "psnr": self.psnr}
        given = ", ".join(f"{name} {value:g}" for name, value in amounts.items() if value is not None) or "exact"
        return f"{given}, ignoring what is transparent" if self.ignore_transparent else given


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
        return Difference(False, "\n".join([f"{message} No limit allows that.", *_in_common(expected, actual)]), 1, {})
    hidden = _hidden_changes(expected, actual)
    if limits.ignore_transparent and hidden.any():
        found = compare(expected, np.where(hidden, expected, actual), limits, bits)
        ignored = f"Pixels whose colour differs under an alpha of 0 were ignored: {_pixels(hidden):,}."
        return replace(found, message=f"{ignored}\n{found.message}")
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
    has_floor_only = limits.psnr is not None and (limits.atol, limits.ulp, limits.pixels) == (None,) * 3
    too_many = strays > (limits.pixels or 0) and not has_floor_only
    too_noisy = limits.psnr is not None and (psnr is None or psnr < limits.psnr) and figures["largest"] != 0
    if too_many and limits.has_tolerance:
        beyond_what = "are beyond the limit on values" if beyond is not inexact else "differ"
        lines.append(f"{strays:,} {beyond_what}, and at most {limits.pixels or 0:,} may.")
    if too_noisy:
        lines.append(f"The PSNR must be at least {limits.psnr:g} dB.")
    lines.append(_reached(figures))
    if not (too_many or too_noisy):
        return Difference(True, "\n".join(lines), 0.0, figures)
    if hidden.any() and not (inexact & ~hidden).any():
        lines.append("All lie under an alpha of 0, where they are transparent. --ignore-transparent allows that.")
    lines += _first_points(expected, actual, beyond if too_many else inexact)
    return Difference(False, "\n".join(lines), changes / total, figures)


def _hidden_changes(expected: NDArray[Any], actual: NDArray[Any]) -> NDArray[np.bool_]:
    """Where a colour differs and both alphas are 0. Alpha is the last of two or four channels."""
    if expected.ndim != 3 or len(expected) not in (2, 4):
        return np.zeros((), bool)
    return np.asarray(differing_values(expected, actual) & (expected[-1] == 0) & (actual[-1] == 0))


def _in_common(expected: NDArray[Any], actual: NDArray[Any]) -> list[str]:
    if not (parts := common_parts(expected, actual)):
        return []
    wrong = differing_values(*parts)
    shared = f"the {describe(parts[0]).partition(' of ')[0]} that they share"
    if not wrong.any():
        return [f"They are equal in {shared}."]
    return [
        f"In {shared}, {_pixels(wrong):,} of {_pixels(np.ones_like(wrong)):,} pixels differ.",
        *_first_points(*parts, wrong),
    ]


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
