"""The oracle has its own rules for what the front end expands, so a mistake in an expansion is a mismatch."""

import numpy as np
import pytest

import conformance
import oracle
import refhalide as hl
from refhalide.lang.expressions import maths
from refhalide.lang.functions import boundary_conditions, reductions

x = hl.Var("x")
PADDING = {
    "repeat_edge": "edge",
    "repeat_image": "wrap",
    "mirror_image": "symmetric",
    "mirror_interior": "reflect",
    "constant_exterior": "constant",
}


def extended(name, data, low=0):
    image = hl.Buffer(data)
    image.set_min([low])
    edged = getattr(hl.BoundaryConditions, name)(image, *([0] if name == "constant_exterior" else []))
    return hl.lambda_func(x, edged[x + low - 11])


@pytest.mark.parametrize("low", [0, -7, 4])
@pytest.mark.parametrize("length", [1, 2, 5])
@pytest.mark.parametrize("name", PADDING)
def test_a_boundary_condition_pads_as_numpy_does(name, length, low):
    data = np.arange(1, length + 1, dtype=np.int32)
    f, expected = extended(name, data, low), np.pad(data, 11, PADDING[name]).tolist()
    assert np.asarray(oracle.realize(f, [length + 22])).tolist() == expected
    assert [oracle.value_at(f, at) for at in range(length + 22)] == expected


def status_of(f):
    return conformance.check(f, [27]).results[0].status


@pytest.mark.parametrize("name", PADDING)
def test_an_edge_that_is_off_by_one_in_the_front_end_is_caught(monkeypatch, name):
    monkeypatch.setattr(boundary_conditions, "_nearest", lambda at, low, extent: hl.clamp(at, low, low + extent - 2))
    assert status_of(extended(name, np.arange(1, 6, dtype=np.int32))) == "mismatch"


def test_a_clamp_that_is_wrong_in_the_front_end_is_caught(monkeypatch):
    op = maths.op
    monkeypatch.setattr(maths, "op", lambda name, *args, **rest: op({"min": "max"}.get(name, name), *args, **rest))
    assert status_of(hl.lambda_func(x, hl.clamp(x, 3, 9))) == "mismatch"


@pytest.mark.parametrize("name", ["sum", "product", "minimum", "maximum", "argmin", "argmax"])
def test_an_inline_reduction_that_is_wrong_in_the_front_end_is_caught(monkeypatch, name):
    run = reductions._Reduction.run
    monkeypatch.setattr(reductions._Reduction, "run", lambda r, start, step: run(r, start, lambda old: off(step(old))))

    def off(values):
        return (values[0] + 1, *values[1:]) if isinstance(values, tuple) else values + 1

    result = getattr(hl, name)(hl.u8(x + hl.RDom([(0, 3)])))
    assert status_of(hl.lambda_func(x, result[0] if name.startswith("arg") else result)) == "mismatch"
