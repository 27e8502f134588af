"""Computing rows of the operator table on the oracle, the executor and real Halide."""

from pathlib import Path

import numpy as np
import operator_table as table

import oracle
import refhalide as hl
from conformance.backends.halide import client
from oracle.algorithm import last_stages
from oracle.stages import Interpreter
from oracle.undefined import Undefined

SCRIPT = Path(table.__file__).read_text()


def in_halide(entry, *args):
    return client.call(SCRIPT, entry, *args)


def accepted(texts, signatures):
    """Those of the (text, operand types) pairs that refhalide takes."""
    pairs = [(text, types) for text in texts for types in signatures]
    return [pair for pair, result in zip(pairs, table.result_types(hl, pairs), strict=True) if result]


def where_defined(text, types, columns):
    """The case, cut down to the operands for which the oracle has a value, and those values."""
    f, _, size, _, _ = table.build(hl, [(text, types, columns)])
    # One interpreter for all points: value_at would freeze the program again for each.
    request = f._request([size])
    pixels = Interpreter(request, last_stages(request.program))
    [stage] = pixels.stages.values()
    keep = [x for x in range(size) if not isinstance(pixels.at(stage, (x,))[0], Undefined)]
    assert keep, f"{text} on {types} has no value at all"
    case = (text, types, [column[np.resize(keep, max(len(keep), 16))] for column in columns])
    f, _, size, _, _ = table.build(hl, [case])
    return case, np.array(oracle.realize(f, [size]))


def ulps(actual, expected):
    """The error in units of the expected value's last place. NaN equals NaN, and the two zeros are equal."""
    same = (actual == expected) | ((actual != actual) & (expected != expected))
    if expected.dtype.kind != "f":
        return np.where(same, 0, np.inf)
    with np.errstate(all="ignore"):
        error = abs(actual.astype("f8") - expected) / np.spacing(abs(expected) / 2).astype("f8") / 2
    return np.where(same, 0, np.nan_to_num(error, nan=np.inf))


def differences(case, actual, expected, bound=0):
    """A line that shows the first few wrong values, or nothing."""
    text, types, columns = case
    if actual.dtype != expected.dtype:
        return [f"{text} on {types}: {actual.dtype} is not {expected.dtype}"]
    wrong = np.flatnonzero(ulps(actual, expected) > bound)
    shown = [f"{[c[i].item() for c in columns]} gave {actual[i]}, not {expected[i]}" for i in wrong[:3]]
    return [f"{text} on {types}, {len(wrong)} of {len(actual)}: {'; '.join(shown)}"] if shown else []
