"""`refhalide report`."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from conformance.faults.catalogue import catalogue
from conformance.suite.cases import CORPUS

pytestmark = pytest.mark.usefixtures("halide_21")


def run_its_program(report):
    [(_, program)] = re.findall(r"^(`{3,})python\n(.*?)^\1$", report, re.MULTILINE | re.DOTALL)
    Path("program.py").write_text(program)
    return subprocess.run([sys.executable, "program.py"], capture_output=True, text=True)


def test_a_known_fault(cli):
    assert cli("report", "rounding_add_wraps", "-o", "report.md").exit_code == 0
    report = Path("report.md").read_text()
    assert "out(0): expected -4096, got 4096" in report
    assert "The first wrong pass of Halide is 'finding intrinsics'." in report
    assert re.search(r"Halide.h says of `operator\+`:\n\n> \w", report)
    assert str(CORPUS) not in report
    assert "Mismatched elements: 3 / 8" in run_its_program(report).stderr


@pytest.mark.parametrize(("name", "file"), [("bitwise_not", "out.s"), ("shared_bytes_after_words", "out.stmt")])
def test_a_program_for_another_target_writes_what_is_wrong(cli, native_tools, name, file):
    assert cli("report", name, "-o", "report.md").exit_code == 0
    assert run_its_program(Path("report.md").read_text()).returncode == 0
    assert re.search(r"llvm\.vp\.not|allocgroup", Path(file).read_text("latin-1"))


def test_a_case_of_your_own_with_mins_two_values_and_backticks(cli):
    text = catalogue()["rounding_add_wraps"].paths[0].read_text()
    text = text.replace("SIZE = [8]", "SIZE = [8]  # ````\nMINS = [-8]").replace("src[x]", "src[x + 8]")
    text = text.replace(">> 3\n    return out", ">> 3, x\n    return out")
    Path("mine.py").write_text(text.rstrip() + ", np.arange(-8, 0, dtype=np.int32)\n")
    assert cli("report", "mine.py", "-o", "report.md").exit_code == 0
    report = Path("report.md").read_text()
    assert "It may be a fault that is known already." in report
    assert "Mismatched elements: 3 / 8" in run_its_program(report).stderr


def test_nothing_is_reported_of_a_case_that_is_right_or_expects_the_wrong_values(cli):
    right = CORPUS / "integers" / "wrapping.py"
    Path("wrong.py").write_text(catalogue()["rounding_add_wraps"].paths[0].read_text().replace("VALUES + 4", "VALUES"))
    done = cli("report", str(right), "wrong.py", "-o", "report.md")
    assert (done.exit_code, Path("report.md").exists()) == (3, False)
    assert "halide gets it right" in done.stdout
    assert "its expected() disagrees with the oracle" in done.stdout


@pytest.mark.parametrize(
    ("option", "said"), [("--backend=lowered:bogus", "refuses it"), ("--timeout=0.001", "a longer --timeout")]
)
def test_a_failure_for_another_reason_is_not_reported(cli, option, said):
    done = cli("report", "rounding_add_wraps", option, "-o", "report.md")
    assert (done.exit_code in (2, 3), Path("report.md").exists()) == (True, False)
    assert said in done.output


def test_a_folder_of_reproducers_is_run_on_their_own_backend(cli):
    case = catalogue()["rounding_add_wraps"].paths[0]
    cli("check", f"{case}:build", "--backend=lowered:arm-64-android", "--out=failures")
    assert cli("report", "failures", "-o", "report.md").exit_code == 0
    assert 'hl.Target("arm-64-android' in Path("report.md").read_text()


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("rounding_add_wrap -o report.md", "Did you mean rounding_add_wraps?"),
        ("rounding_add_wraps --backend replay -o report.md", "Halide does not compile for"),
        ("rounding_add_wraps -o nowhere/report.md", "there is no folder nowhere"),
        ("mine.py -o mine.py", "in place of a program"),
        ("mine.py -o report.md", "refhalide check SPEC --backend halide --out DIR"),
        ("mine.py:out -o report.md", "refhalide check SPEC --backend halide --out DIR"),
    ],
)
def test_bad_usage(cli, words, said):
    Path("mine.py").write_text("")
    done = cli("report", *words.split())
    assert (done.exit_code, said in done.stderr) == (2, True), done.output
