"""The sizes of Halide's allocations, from the log of the same compilation that was traced.

Just after storage flattening, each `allocate` line gives its extents in terms of the realization box, with folds,
alignment and storage bounds applied. Putting the traced boxes into those lines gives the real extents. Later passes
may round a small allocation up to a constant so that it fits on the stack, which is not counted.
"""

import re
from collections.abc import Mapping, Sequence

from conformance.fuzz.agreement.traces import Box, plain_name, volume

# The value of HL_DEBUG_CODEGEN that logs the statement after each pass.
DEBUG_FILTER = "2,Lower.cpp"
_REALIZE = re.compile(r"^ *realize ([\w$]+)\((.*)", re.MULTILINE)
_ALLOCATE = re.compile(r"^ *allocate ([\w$]+)(?:\.0)?\[\w+ \* (.*?)\]", re.MULTILINE)
_REALIZED_EXTENT = re.compile(r"[\w$.]+\.extent_realized(?:\.\d+)?")
_ARITHMETIC = re.compile(r"(?:[\d ()+*/,-]|min|max)+")


def largest_allocations(log: str, boxes: Mapping[str, Sequence[Box]]) -> dict[str, int | None]:
    """The points in each producer's largest allocation, or None where the log and the trace do not determine it."""
    variables = {
        plain_name(name): _REALIZED_EXTENT.findall(bounds)
        for name, bounds in _REALIZE.findall(_after(log, "injecting tracing"))
    }
    formulas: dict[str, set[str]] = {}
    for name, extents in _ALLOCATE.findall(_after(log, "storage flattening")):
        formulas.setdefault(plain_name(name), set()).add(extents)
    return {
        func: _largest(formulas.get(func, set()), variables[func], boxes[func]) for func in boxes if func in variables
    }


def _after(log: str, lowering_pass: str) -> str:
    return log.partition(f"Lowering after {lowering_pass}:")[2].partition("\nLowering ")[0]


def _largest(formulas: set[str], variables: Sequence[str], boxes: Sequence[Box]) -> int | None:
    if len(formulas) != 1:
        # The Func is allocated in places that fold differently, and the trace does not say which box is whose.
        return None
    sizes = []
    for extents in {box.extents for box in boxes}:
        [text] = formulas
        for name, extent in zip(variables, extents, strict=False):
            text = text.replace(name, f"({extent})")
        if not _ARITHMETIC.fullmatch(text):
            # Hoisted storage is sized by bounds over the loops that it left, which are not traced.
            return None
        # Only the products between dimensions have spaces around them.
        sizes.append(volume([eval(part.replace("/", "//")) for part in text.split(" * ")]))
    return max(sizes)
