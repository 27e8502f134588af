"""Each known fault of Halide still shows, in the way that its entry says."""

import importlib.util
import re
from pathlib import Path

import pytest

from conformance.backends.registry import find_backend
from conformance.diagnosis.known_faults import SIGNS
from conformance.faults.catalogue import FOLDER, catalogue
from conformance.faults.promises import Promise, promises
from conformance.suite.cases import Case
from conformance.suite.loading import load
from conformance.support.settings import Settings
from conformance.verdict.blame import blame
from conformance.verdict.judging import is_sound, judge

FAULTS = catalogue()
TOOLS = {"native": "native_tools", "hvx": "native_tools", "opencl": "opencl", "vulkan": "vulkan"}


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_a_fault(halide_21, request, fault):
    for word, fixture in TOOLS.items():
        if word in fault.backend:
            request.getfixturevalue(fixture)
    # On the JIT, memory that was never written may happen to hold the right value.
    is_in_the_statement = fault.backend == "halide" and fault.first_wrong_pass not in (None, "code generation")
    case, backend = load(Case(fault.paths[0])), find_backend("lowered" if is_in_the_statement else fault.backend)
    assert case.own_values.status == "match", case.own_values.message
    assert case.refusal or is_sound(case.request, case.reference, backend)
    result = judge(fault.backend, backend, case.request, case.reference, Settings(), case.origin)
    if fault.depends_on_host and result.status == "match":
        pytest.skip("this machine does not show it")
    assert result.status in ("mismatch", "fault", "refused"), result.message
    if case.refusal:
        return
    found = blame(result, backend, case.request, case.reference, Settings(), case.origin)
    assert fault.first_wrong_pass in (found.turn.suspects if found.turn else [None])
    has_sign = fault.says or fault.name in {*SIGNS, "float_through_int32"}
    assert (found.known and found.known.name) == (fault.name if has_sign else None), result.message


def test_every_case_and_every_promise_is_used():
    assert set(FOLDER.glob("cases/*/*.py")) <= {path for fault in FAULTS.values() for path in fault.paths}
    assert {fault.promise for fault in FAULTS.values()} == set(promises())


def test_every_promise_has_its_sentence_in_the_header(halide_21):
    header = Path(importlib.util.find_spec("halide").origin).with_name("include").joinpath("Halide.h").read_text()
    assert [name for name, promise in promises().items() if not promise.sentence_in(header)] == []


def test_the_sentence_is_picked_from_the_comment_above_a_declaration():
    header = "/** Wrong. */\nint f();\nclass A {\n/** First, e.g. this.\n * Second \\ref one. */\nint f();\n};"
    assert Promise("f", "", ["class A", "int f("]).sentence_in(header) == "First, e.g. this."
    assert Promise("f", "", ["class A", "int f("], "Second").sentence_in(header) == "Second one."
    assert Promise("g", "", ["int g("]).sentence_in(header) is None


@pytest.mark.parametrize(
    "body",
    [
        "f[x] = hl.sum(hl.RDom([(0, 5)]), x + 1)",
        "f[x] = hl.lerp(hl.u8(x), hl.u8(200), hl.u64(x + 3) * hl.u64(0x2345678912345678))",
        "f[x] = hl.pow(hl.f32(x), hl.f32(x) - 1)",
        "xo, xi = hl.vars('xo xi')\nf[x] = hl.ImageParam(hl.UInt(8), 1, 'src')[x]\n"
        "f.split(x, xo, xi, 2).split(xo, xo, y, 2, hl.TailStrategy.PredicateLoads).vectorize(xi)",
    ],
    ids=["sum", "lerp", "pow", "outer split"],
)
def test_what_the_header_does_not_promise_is_said_to_be_no_fault(cli, spec, halide_21, body):
    done = cli("check", spec(body), "--size=1", "--backend=halide", "--backend=lowered")
    assert "This may be no fault of Halide's: its header" in done.stdout
    assert "known fault" not in done.stdout


@pytest.mark.parametrize(
    ("body", "backend"),
    [
        ("f[x] = hl.round(hl.f32(x)), hl.extract_bits(hl.UInt(8), hl.u8(x + 1), hl.u8(x * 32))", "native:x86-64-linux"),
        ("f[x] = hl.exp(hl.f32(x) * 2e9), hl.pow(hl.f32(x + 1), 0.5)", "halide"),
    ],
    ids=["round", "pow"],
)
def test_an_innocent_operator_does_not_explain_a_failure(cli, spec, halide_21, native_tools, body, backend):
    done = cli("check", spec(body), "--size=4", f"--backend={backend}")
    assert done.exit_code == 1
    assert not re.search("known fault|may be no fault", done.stdout), done.stdout


def test_halide_is_not_blamed_for_a_race_of_your_own(cli, spec, halide_21):
    body = "r = hl.RDom([(0, 8)])\nf[x] = 0\nf[r / 2] += r\nf.update().allow_race_conditions().parallel(r)"
    done = cli("check", spec(body), "--size=4", "--backend=lowered")
    assert (done.exit_code, "no pass of Halide is blamed" in done.stdout) == (1, True), done.stdout
