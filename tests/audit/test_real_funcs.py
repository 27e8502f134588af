"""Real Halide's own Funcs in refhalide's functions, and `exec` with its checks."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import conformance
import oracle
from conformance import strategies


@pytest.fixture(scope="module")
def real(halide):
    import halide as hl

    x, src, gain, f = hl.Var("x"), hl.ImageParam(hl.Float(32), 1), hl.Param(hl.Float(32), 1e-7 / 3), hl.Func()
    f[x] = hl.BoundaryConditions.repeat_edge(src)[x + 1] * gain
    return hl, src, f.vectorize(x, 4)


def test_the_oracle_and_a_check_take_them_with_every_bit(real):
    hl, src, f = real
    src.set(hl.Buffer(values := np.arange(6, dtype=np.float32)))
    right = values[[1, 2, 3, 4, 5, 5]] * np.float32(1e-7 / 3)
    np.testing.assert_array_equal(np.asarray(oracle.realize(f, [6])), right, strict=True)
    oracle.realize(hl.Pipeline(f), filled := hl.Buffer(hl.Float(32), [6]))
    np.testing.assert_array_equal(np.asarray(filled), right, strict=True)
    assert oracle.value_at(f, 1) == right[1]
    conformance.assert_conforms(f, [6], ["replay", "halide"])


@settings(max_examples=5)
@given(st.data())
def test_schedules_of_them_follow_their_inputs(real, data):
    hl, src, f = real
    scheduled = data.draw(strategies.schedules(f))
    src.set(image := data.draw(strategies.inputs(hl.Float(32), [9], [0], tame=True)))
    conformance.assert_conforms(scheduled, data.draw(strategies.sizes(f)))
    assert oracle.value_at(scheduled, 2) == np.asarray(image)[3] * np.float32(1e-7 / 3)


SCRIPT = """
import halide as hl
hl.load_plugin("autoschedule_adams2019")
x, r, f = hl.Var("x"), hl.RDom([(0, 8)]), hl.Func("f")
%s
try:
    print(f.realize([4])[1])
except hl.HalideError:
    pass
"""


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("f[x] = x", 0),
        ("f[x] = hl.u8(hl.f32(x) * 100)", 2),
        ("f[x] = 0; f[r.x % 4] += 1; f.update().allow_race_conditions().parallel(r.x)", 1),
    ],
)
def test_exec_checks_each_realize_of_a_module(cli, body, status):
    Path("package").mkdir()
    Path("package/__main__.py").write_text(SCRIPT % body)
    assert [cli("exec", *options, "-m", "package").exit_code for options in ([], ["--check"])] == [0, status]
