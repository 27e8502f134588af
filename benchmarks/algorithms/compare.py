"""One algorithm on the oracle, the executor and real Halide."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import oracle
import refhalide

from .reference import ask_halide

OUTCOMES = {
    "agree": "the same types and values on all three",
    "undefined": "the oracle reports undefined behaviour, so nothing is compared",
    "executor differs": "the executor fails, or differs from the oracle",
    "Halide differs": "real Halide differs from the oracle",
    "Halide fails": "real Halide refuses the algorithm or crashes; the oracle and the executor agree",
}
Outputs = list[tuple[str, Any]]


class Verdict(NamedTuple):
    outcome: str
    detail: str = ""


def compare(script: str, cache: Path | None) -> Verdict:
    names: dict[str, Any] = {}
    exec(script, names)
    try:
        buffers = oracle.realize(names["build"](refhalide)[0], names["SIZE"])
    except refhalide.UndefinedError as error:
        return Verdict("undefined", error.message)
    expected = [
        (str(buffer.type()), np.array(buffer)) for buffer in (buffers if isinstance(buffers, tuple) else [buffers])
    ]
    answer = ask_halide(script, "run", cache=cache)
    try:
        difference = _difference(names["run"](refhalide), expected)
    except Exception as error:
        difference = f"{type(error).__name__}: {error}"
    if difference:
        return Verdict("executor differs", difference)
    if answer.status != "ok":
        return Verdict("Halide fails", f"{answer.status}: {answer.value}")
    difference = _difference(answer.value, expected)
    return Verdict("Halide differs", difference) if difference else Verdict("agree")


def _difference(actual: Outputs, expected: Outputs) -> str:
    """Floats compare exactly, except that all NaNs are equal and so are the two zeros."""
    for index, ((type_, got), (wanted_type, wanted)) in enumerate(zip(actual, expected, strict=True)):
        if type_ != wanted_type:
            return f"element {index} is {type_}, not {wanted_type}"
        if wrong := np.argwhere((got != wanted) & ((got == got) | (wanted == wanted))).tolist():
            y, x = wrong[0]
            return f"element {index} differs at {len(wrong)} points: ({x}, {y}) is {got[y, x]}, not {wanted[y, x]}"
    return ""
