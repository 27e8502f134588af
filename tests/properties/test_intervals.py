"""On random programs, the intervals hold every right implementation, and few wrong ones."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from conformance.backends.function import GivenOutputs
from conformance.fuzz.agreement.measures import Survey
from conformance.support.settings import Settings
from conformance.verdict.judging import judge
from conformance.verdict.reference import reference_for
from refhalide.ir.expr import Call, Const, Op, rewrite
from refhalide.ir.program import Array
from refhalide.ir.types import F32, F64
from refhalide.support.errors import HalideError


def wider(type_):
    return F64 if type_ is F32 else type_


def widened(node):
    if node.type is not F32:
        return node
    if isinstance(node, Op):
        node = replace(node, name=node.name.removeprefix("fast_") if "inverse" not in node.name else node.name)
    is_computed = isinstance(node, Const | Call | Op)
    return replace(node, type=F64) if is_computed else Op(F64, (node,), "cast")


def in_doubles(request):
    """The outputs of a port that keeps every float32 in a double."""
    functions = {
        func: replace(
            function,
            types=tuple(map(wider, function.types)),
            definitions=tuple(each.with_roots(rewrite(each.roots, widened)) for each in function.definitions),
        )
        for func, function in request.program.functions.items()
    }
    outputs = {
        func: tuple(Array(each.data.astype("f8") if each.data.dtype == "f4" else each.data, each.mins) for each in held)
        for func, held in request.outputs.items()
    }
    port = replace(request, program=replace(request.program, functions=functions), outputs=outputs)
    found = reference_for(port, Settings()).expected
    return [each.of(found).data.T.astype(each.type.dtype) for each in request.elements()]


@pytest.mark.parametrize("profile", ["floats", "hazards"])
@pytest.mark.parametrize("first", range(0, 200, 50))
def test_a_port_with_wider_intermediates_is_never_accused(profile, first):
    statuses = Counter()
    for number in range(first, first + 50):
        request = Survey("values", profile).draw(number)
        try:
            reference, values = reference_for(request, Settings()), in_doubles(request)
        except HalideError:
            continue
        result = judge("port", GivenOutputs(values), request, reference, Settings(fast_math=True))
        assert result.status != "mismatch", f"{number}: {result.message}"
        statuses[result.status] += 1
    assert statuses["match"] > 30, statuses


@pytest.mark.parametrize("number", range(20))
def test_halide_is_never_accused_of_rounding(halide, number):
    outcomes = Survey("values", "floats", fast_math=bool(number % 4)).run(number)
    assert all(each.label.startswith("match") for each in outcomes), outcomes


def test_nearly_every_planted_slip_is_caught():
    survey = Survey("slips", "floats", fast_math=True)
    labels = [each.label for number in range(50) for each in survey.run(number)]
    assert len(labels) > 180
    assert np.mean([label == "caught" for label in labels]) >= 0.95
