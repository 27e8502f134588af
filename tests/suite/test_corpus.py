"""The shipped cases, on the oracle, on the replay and on real Halide."""

import ast

import numpy as np
import pytest

import oracle
import refhalide as hl
from conformance.faults.catalogue import FOLDER, catalogue
from conformance.scripts.running import running
from conformance.suite.cases import CORPUS, find_cases
from conformance.suite.known_failures import SHIPPED, read_known_failures
from conformance.suite.runs import Grade, run_cases
from conformance.support.settings import Settings

CASES = {case.name: case for case in find_cases([CORPUS])}
KNOWN = read_known_failures(SHIPPED, CASES)
ILLEGAL = "loops/fuse_reorders_scan"
# These must fail, or the runner is blind. Other known failures may depend on the CPU.
ALWAYS_WRONG = {
    ILLEGAL,
    "casts/numpy_scalar_becomes_bool",
    "reductions/implicit_init_rvar_bounds",
    "sliding/slide_shift_inwards",
    "sliding/slide_warmup_mixed_storage",
    "tuples/tuple_update_hidden_read",
    "vectors/vector_sub_wrapped_product",
}


def run(names, backend):
    cases = [CASES[name] for name in names]
    return run_cases(cases, [backend], Settings(), lambda backend, case: KNOWN.reason(backend, case.name))


@pytest.mark.parametrize("name", CASES)
def test_the_oracle_and_the_replay_give_the_expected_values(name):
    (done,) = run([name], "replay")
    assert done.grade is (Grade.ILLEGAL if name == ILLEGAL else Grade.MATCH), done.result.message
    assert name == ILLEGAL or done.result.oracle_points > 0 == done.result.plain_points + done.result.unchecked_points


@pytest.mark.parametrize("name", sorted(ALWAYS_WRONG - {ILLEGAL}))
def test_the_same_without_the_runner(name):
    with running(CASES[name].path, "case") as case:
        f, expected = case.build(), case.expected()
    np.testing.assert_array_equal(np.asarray(oracle.realize(f, case.SIZE)), expected, strict=True)
    np.testing.assert_array_equal(np.asarray(f.realize(case.SIZE)), expected, strict=True)


def test_a_fuse_that_reorders_a_scan_is_refused():
    with running(CASES[ILLEGAL].path, "case") as case, pytest.raises(hl.ScheduleError, match="fuse"):
        case.build()


@pytest.mark.parametrize("case", find_cases([CORPUS, FOLDER / "cases"]), ids=lambda case: case.name)
def test_a_case_stands_alone_and_expects_plain_numpy(case):
    tree = ast.parse(case.path.read_text())
    assert ast.get_docstring(tree)
    imports = [ast.unparse(node) for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    assert imports == ["import halide as hl", "import numpy as np"]
    (expected,) = (node for node in tree.body if getattr(node, "name", "") == "expected")
    assert not {"hl", "build"} & {node.id for node in ast.walk(expected) if isinstance(node, ast.Name)}


def test_real_halide_fails_only_the_known_failures(halide_21):
    runs = {each.case.name: each for each in run(CASES, "halide")}
    excused = (Grade.MATCH, Grade.KNOWN, Grade.NOW_PASSES)
    assert {name: each.result.message for name, each in runs.items() if each.grade not in excused} == {}
    assert {(runs[name].grade, runs[name].result.status) for name in ALWAYS_WRONG} == {(Grade.KNOWN, "mismatch")}


def test_each_known_failure_of_the_jit_has_an_entry():
    described = {f"{path.parent.name}/{path.stem}" for fault in catalogue().values() for path in fault.paths}
    assert {name for name in CASES if KNOWN.reason("halide", name)} - described == {"reductions/sum_of_a_constant"}
