import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from conformance.support.junit import Entry, write_junit

CASE = """
import halide as hl
import numpy as np

SIZE = [5]

def build():
    x, f = hl.Var("x"), hl.Func("{name}")
    f[x] = x * 2
    return f

def expected():
    return np.arange(5, dtype=np.int32) * 2
"""
# It is right, unless the Func's name asks for something else.
BACKEND = """
import numpy as np
import refhalide

class Toy:
    compiles = True

    def run(self, job):
        if "crashes" in job.script:
            raise RuntimeError("bell \\a, escape \\x1b, <&]]>")
        if "refuses" in job.script:
            raise refhalide.HalideError("no")
        if "lacks" in job.script:
            raise refhalide.UnsupportedError("not here")
        return np.arange(job.size[0], dtype=np.int32) * (1 if "trivial" in job.script else 2) + ("wrong" in job.script)

class Stubborn(Toy):
    def run(self, job):
        raise refhalide.HalideError("never")

def fixed(size):
    return np.zeros(size, np.int32)
"""
TOY = "python:toy.py:Toy"


@pytest.fixture
def cases(cli):
    """Writes a case for each name into mine/, with `extra` at its end."""
    Path("toy.py").write_text(BACKEND)
    Path("mine").mkdir()

    def write(*names, extra=""):
        for name in names:
            Path(f"mine/{name}.py").write_text(CASE.format(name=name) + extra)

    return write


def graded(done):
    return {result["case"]: result["grade"] for result in json.loads(done.stdout)["results"]}


def test_the_table_has_a_row_for_each_feature(cli):
    done = cli("conform", "--only", "loops", "--only", "wrapping")
    assert done.exit_code == 0
    header, integers, loops, total = (line.split() for line in done.stdout.splitlines()[1:5])
    assert header == ["feature", "cases", "match", "illegal", "known", "failed"]
    assert integers == ["integers", "1", "1", "-", "-", "-"]
    assert (loops[0], int(loops[1]) - int(loops[2]), loops[3], total[0]) == ("loops", 1, "1", "total")
    assert "loops/fuse_reorders_scan: illegal, and refused" in done.stdout
    assert "cases were chosen" in done.stdout


@pytest.mark.parametrize("pattern", ["wrapping", "integers/wrapping", "int*/wrap*", "wrappin?"])
def test_choosing_a_case(cli, pattern):
    assert graded(cli("conform", "--only", pattern, "--json")) == {"integers/wrapping": "match"}


@pytest.mark.parametrize(
    ("name", "grade", "status", "code"),
    [
        ("right", "match", "match", 0),
        ("wrong", "failed", "mismatch", 1),
        ("crashes", "failed", "fault", 1),
        ("refuses", "failed", "refused", 1),
        ("lacks", "unavailable", "unavailable", 3),
    ],
)
def test_json_and_the_exit_status(cli, cases, name, grade, status, code):
    cases(name)
    done = cli("conform", "mine", "--backend", "replay", "--backend", TOY, "--json")
    data = json.loads(done.stdout)
    assert (done.exit_code, data["passed"]) == (code, code == 0)
    rows = [(each["backend"], each["case"], each["grade"], each["status"]) for each in data["results"]]
    assert rows == [("replay", f"mine/{name}", "match", "match"), (TOY, f"mine/{name}", grade, status)]
    assert data["backends"][TOY]["total"] == data["backends"][TOY]["features"]["mine"]
    assert {key for key, count in data["backends"][TOY]["total"].items() if count} == {"cases", grade}


def test_a_known_failure_is_shown_and_is_no_match(cli, cases):
    cases("right", "wrong", "crashes", "mended")
    lines = ["# ours", "version 1", "", "mine/wrong  # off by one", "[hvx, python]", "mine/crashes", "mine/mended"]
    Path("known.txt").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    arguments = ("conform", "mine", "--backend", TOY, "--known-failures", "known.txt")
    done = cli(*arguments)
    assert done.exit_code == 0
    assert "mine/wrong: known mismatch: off by one" in done.stdout
    assert "mine/mended: matches here, though it is a known failure" in done.stdout
    counts = json.loads(cli(*arguments, "--json").stdout)["backends"][TOY]["total"]
    assert (counts["match"], counts["known"], counts["now-passes"]) == (1, 2, 1)


def test_a_list_excuses_only_its_own_backend_and_nothing_unavailable(cli, cases):
    cases("wrong", "lacks")
    Path("known.txt").write_text("version 1\nmine/lacks\n[halide]\nmine/wrong\n")
    done = cli("conform", "mine", "--backend", TOY, "--known-failures", "known.txt", "--json")
    assert (done.exit_code, graded(done)) == (1, {"mine/lacks": "unavailable", "mine/wrong": "failed"})


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (b"", "must begin with the line `version 1`"),
        (b"integers/wrapping\n", "must begin with the line `version 1`"),
        (b"version 2\n", "Upgrade refhalide"),
        (b"version 1\n[hvx]\nintegers/wraping\n", "known.txt:3: there is no case 'integers/wraping'. Did you mean"),
        (b"version 1\n[halide\n", "a heading names backends"),
        (b"version 1\n[]\n", "a heading names backends"),
        ("version 1".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_list(cli, text, complaint):
    Path("known.txt").write_bytes(text)
    done = cli("conform", "--known-failures", "known.txt", "--json")
    assert (done.exit_code, json.loads(done.stdout)["passed"]) == (2, False)
    assert complaint in done.stderr


@pytest.mark.parametrize(
    "values", ["np.arange(5, dtype=np.int32) * 2 + 1", "np.arange(5.0) * 2", "np.int32(0)", "None"]
)
def test_nothing_excuses_an_expected_that_is_not_the_oracles(cli, cases, values):
    cases("right", extra=f"def expected():\n    return {values}\n")
    Path("known.txt").write_text("version 1\nmine/right\n")
    done = cli("conform", "mine", "--atol", "5", "--known-failures", "known.txt")
    assert done.exit_code == 1
    assert "expected() disagrees with the oracle" in done.stdout


@pytest.mark.parametrize(
    ("extra", "complaint"),
    [
        ("VERSION = 2\ndel build", "a case of version 2"),
        ("VERSION = '1'", "VERSION in"),
        ("del SIZE, expected", "no SIZE and no expected()"),
        ("def build(:", "not valid Python"),
        ("raise SystemExit(0)", "exits while"),
        ("def build():\n    raise SystemExit(0)", "exits while"),
        ("def expected():\n    return 1 / 0", "ZeroDivisionError"),
        ("ILLEGAL = True", "no algorithm()"),
        ("ILLEGAL = True\nalgorithm = build", "refhalide accepts its schedule"),
        ("def build():\n    f, x = hl.Func(), hl.Var()\n    f[x] = x + 2147483646\n    return f", "overflows"),
    ],
)
def test_a_broken_case_does_not_stop_the_others(cli, cases, extra, complaint):
    cases("bad", extra=extra)
    cases("good", extra="VERSION = 1")
    done = cli("conform", "mine", "--json")
    assert (done.exit_code, graded(done)) == (2, {"mine/bad": "broken", "mine/good": "match"})
    assert complaint in json.loads(done.stdout)["results"][0]["message"]


def test_folders_are_searched_to_any_depth_and_once(cli, cases):
    Path("mine/deep").mkdir()
    Path("mine/deep/loop").symlink_to("..")
    cases("top", "deep/low", "_shared")
    assert graded(cli("conform", "mine", "mine/deep", "--json")) == {"deep/low": "match", "mine/top": "match"}


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--only", "nothing"], "The features are: boundaries"),
        (["absent"], "not a folder"),
        (["empty"], "holds no cases"),
        (["mine", "other"], "Two cases are called mine/right"),
        (["--known-failures", "absent.txt"], "Cannot read absent.txt"),
        (["--junit", "absent/out.xml"], "a folder that exists"),
        (["--backend", "nonsense"], "no backend"),
        (["--backend", "python:toy.py:fixed"], "runs one fixed program"),
        (["--backend", "python:toy.py:Stubborn"], "refuses even a trivial pipeline"),
        (["--ulp", "-1"], "ulp must be"),
    ],
)
def test_bad_usage(cli, cases, arguments, complaint):
    for folder in ("empty", "other/mine"):
        Path(folder).mkdir(parents=True)
    cases("right")
    Path("other/mine/right.py").touch()
    done = cli("conform", *arguments)
    assert done.exit_code == 2
    assert complaint in done.stderr


def test_an_unavailable_backend(cli):
    arguments = ("conform", "--backend", "command:./absent {script} {output}")
    done = cli(*arguments)
    assert (done.exit_code, done.stdout.count("was not found")) == (3, 1)
    assert set(graded(cli(*arguments, "--json")).values()) == {"unavailable"}


def test_junit(cli, cases):
    cases("right", "wrong", "crashes", "lacks")
    Path("known.txt").write_text("version 1\nmine/wrong\n")
    assert (
        cli("conform", "mine", "--backend", TOY, "--known-failures", "known.txt", "--junit", "out.xml").exit_code == 1
    )
    (suite,) = ElementTree.parse("out.xml").getroot()
    assert [suite.get(key) for key in ("name", "tests", "failures", "errors", "skipped")] == [TOY, "4", "1", "1", "1"]
    tags = {case.get("name"): case[0].tag for case in suite}
    assert tags == {"crashes": "failure", "lacks": "error", "right": "system-out", "wrong": "skipped"}
    assert r"bell \x07, escape \x1b, <&]]>" in suite[0][0].text


def test_junit_keeps_any_text_as_text(tmp_path):
    given, shown = '<a b="&amp;">\0\r\ud800\uffff\té😀\nend', '<a b="&amp;">\\x00\\r\\ud800\\uffff\té😀\nend'
    write_junit(tmp_path / "out.xml", [Entry(given, given, given, "failure", given)])
    ((case,),) = ElementTree.parse(tmp_path / "out.xml").getroot()
    assert [case.get("name"), case.get("classname"), case[0].text] == [shown] * 3
    assert [path.name for path in tmp_path.iterdir()] == ["out.xml"]


def test_a_reproducer_of_the_fuzzer_is_a_case(cli, cases):
    cases("wrong")
    assert cli("fuzz", "mine/wrong.py:build", "--backend", TOY, "--examples", 1, "--shrink", 0).exit_code == 1
    assert set(graded(cli("conform", "fuzz-failures", "--json")).values()) == {"match"}


def test_the_shipped_list_is_the_default_for_the_shipped_cases_only(cli, halide):
    arguments = ("conform", "--backend", "halide:host", "--only", "numpy_scalar_becomes_bool", "--json")
    done = cli(*arguments)
    assert (done.exit_code, graded(done)) == (0, {"casts/numpy_scalar_becomes_bool": "known"})
    Path("none.txt").write_text("version 1")
    assert cli(*arguments, "--known-failures", "none.txt").exit_code == 1
    shipped = Path(json.loads(done.stdout)["results"][0]["file"])
    Path("casts").mkdir()
    Path("casts", shipped.name).write_bytes(shipped.read_bytes())
    assert cli(*arguments, "casts").exit_code == 1
