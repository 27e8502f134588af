"""Every evaluator, printer and reader covers the table of operators."""

import numpy as np
import pytest

import conformance
import oracle
import refhalide as hl
from conformance.backends.halide import client
from conformance.recipes.building import request_of
from conformance.recipes.recording import recipe_of
from conformance.recipes.script import script_of
from refhalide.execute import replay
from refhalide.interop.hls.writer import kernel_of
from refhalide.ir.expr import Op
from refhalide.ir.operators import COMPOSITES, INFIX, OPERATORS, Trait
from refhalide.ir.printing import show

SIZE = [4]
# Halide writes these out as polynomials or hashes before it serialises them, so no file names them.
NEVER_SERIALISED = {"erf", "fast_exp", "fast_log", "fast_pow", "fast_sin", "fast_cos", "random"}
WITHOUT_CPP = {"lerp", "extract_bits", "concat_bits", "random", "print", "require"}
# a, b and c are uint8, or float32 for a function of reals. Any other operator is called with as many as it takes.
UNUSUAL = {
    "not": "~a",
    "abs": "abs(i8(a))",
    "acosh": "acosh(a + 1)",
    "select": "select(a < b, a, b)",
    "mux": "mux(a, [b, c])",
    "undef": "select(a > 9, undef(UInt(8)), a)",
    "random": "random_uint()",
    "concat_bits": "concat_bits([a, b])",
    "extract_bits": "extract_bits(UInt(8), a, b)",
    "memoize_tag": "memoize_tag(a, b)",
    "clamp": "clamp(a, b, c)",
    "print": "print_when(a > 9, b)",
    "require": "require(a < 9, b)",
    "unsafe_promise_clamped": "unsafe_promise_clamped(a, 0, 9)",
    "constant_exterior": "BoundaryConditions.constant_exterior(src, 7)[x - 2]",
    **{name: f"{name}(Int(8), a)" for name in ("cast", "saturating_cast", "reinterpret")},
    **{name: f"{name}(i8(a), i8(b))" for name in ("div_round_to_zero", "mod_round_to_zero")},
    **{name: f"{name}(u16(a), b)" for name in OPERATORS if name.startswith("widen_right")},
    **{name: f"BoundaryConditions.{name}(src)[x - 2]" for name in COMPOSITES if name.startswith(("repeat", "mirror"))},
    **{name: f"{name}(src[x + r])" for name in ("sum", "product", "minimum", "maximum")},
    **{name: f"{name}(src[x + r])[0]" for name in ("argmin", "argmax")},
}
every_operator = pytest.mark.parametrize("name", OPERATORS)


def using(name):
    operator, x, f = OPERATORS[name], hl.Var("x"), hl.Func("f")
    data = np.array([1, 3, 2, 5, 4, 6], np.uint8)
    src = hl.Buffer((data / 8).astype(np.float32) if Trait.REAL in operator.traits else data)
    usual = f"a {INFIX[name]} b" if name in INFIX else f"{name}({', '.join('abc'[: operator.arity])})"
    names = {"x": x, "r": hl.RDom([(0, 2)]), "src": src, "a": src[x], "b": src[x + 1], "c": src[x + 2]}
    f[x] = eval(UNUSUAL.get(name, usual), vars(hl) | names)
    return f


def nodes_of(f, name):
    definitions = [each for stages in f._freeze().algorithm.values() for each in stages]
    return [node for each in definitions for node in each.nodes if isinstance(node, Op) and node.name == name]


def replayed(request):
    replay(request)
    [[array]] = request.outputs.values()
    return array.data


@every_operator
def test_the_front_end_makes_it_and_the_printer_shows_it(name):
    node = nodes_of(using(name), name)[-1]
    assert OPERATORS[name].arity in (None, len(node.args))
    if name in COMPOSITES and len(node.args) == 1:
        assert show(node) == show(node.args[0])
    else:
        assert (INFIX | {"cast": "int8("}).get(name, name) in show(node)


@every_operator
def test_the_oracle_and_the_executor_agree_on_it(name):
    f = using(name)
    conformance.assert_conforms(f, SIZE)
    assert oracle.value_at(f, 1) == pytest.approx(f.realize(SIZE)[1], rel=1e-6)


@every_operator
def test_a_script_rebuilds_it(name):
    request = using(name)._request(SIZE)
    assert np.array_equal(replayed(request_of(recipe_of(request))), replayed(request))


@every_operator
def test_the_cpp_printer_writes_it_or_names_it(name):
    request = using(name)._request(SIZE)
    if name in WITHOUT_CPP:
        with pytest.raises(hl.UnsupportedError, match=name):
            kernel_of(request, "f")
    else:
        assert "void f(" in kernel_of(request, "f").text


@pytest.mark.parametrize("name", sorted(OPERATORS.keys() - NEVER_SERIALISED))
def test_the_hlpipe_reader_reads_it(name, halide):
    request = using(name)._request(SIZE)
    serialised = client.ask({"do": "serialise", "script": script_of(recipe_of(request))}, 120)["serialised"]
    assert np.array_equal(hl.deserialize_pipeline(serialised).realize(SIZE), replayed(request))
