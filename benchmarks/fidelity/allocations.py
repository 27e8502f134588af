"""The sizes of Halide's allocations, from the log of the same compilation that was traced.

Just after storage flattening, each `allocate` line gives its extents in terms of the realization box, with folds,
alignment and storage bounds applied. Putting the traced boxes into those lines gives the real extents. Later passes
may round a small allocation up to a constant so that it fits on the stack; that is deliberately not counted.
"""

import re

from .traces import Box, plain_name, volume

DEBUG_FILTER = "2,Lower.cpp"  # The value of HL_DEBUG_CODEGEN that logs the statement after each pass.
LOG_END = b"Lowering after adding atomic mutex"  # The pass that follows flattening.

_REALIZED = r"[\w$.]+\.extent_realized"


def largest_allocations(log: str, boxes: dict[str, list[Box]]) -> dict[str, tuple[int, ...] | None]:
    """The extents of each producer's largest allocation; None where the log and the trace don't determine them."""
    dimensions = {
        plain_name(name): re.findall(_REALIZED, bounds)
        for name, bounds in re.findall(r"^ *realize ([\w$]+)\((.*)", _section(log, "injecting tracing"), re.M)
    }
    forms: dict[str, set[str]] = {}
    for name, extents in re.findall(r"^ *allocate ([\w$]+)\[\w+ \* (.*?)\]", _section(log, "storage flattening"), re.M):
        forms.setdefault(plain_name(name), set()).add(extents)
    return {
        func: _largest(forms.get(func, set()), dimensions[func], boxes[func]) for func in boxes if func in dimensions
    }


def _section(log: str, title: str) -> str:
    return log.partition(f"Lowering after {title}:")[2].partition("\nLowering ")[0]


def _largest(forms: set[str], dimensions: list[str], boxes: list[Box]) -> tuple[int, ...] | None:
    if len(forms) != 1:
        return None  # Sites that fold differently: the trace does not say which box belongs to which.
    (form,) = forms
    sizes = []
    for box in boxes:
        text = form
        for name, extent in zip(dimensions, box[1::2], strict=True):
            text = text.replace(name, f"({extent})")
        if not re.fullmatch(r"(?:[\d ()+*/,-]|min|max)+", text):
            return None  # Hoisted storage is sized by bounds over the loops it left, which are not traced.
        # Only the products between dimensions have spaces around them.
        sizes.append(tuple(eval(part.replace("/", "//")) for part in text.split(" * ")))
    return max(sizes, key=volume)
