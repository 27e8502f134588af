"""The first wrong pass of Halide, and its known faults."""

import json
import re
from pathlib import Path

import pytest

from conformance.diagnosis.changes import changes_around
from conformance.diagnosis.passes import find_turn
from conformance.suite.cases import CORPUS
from refhalide.interop.stmt.passes import Pass

CASES = {path.stem: path for path in CORPUS.glob("*/*.py")}


@pytest.mark.parametrize(
    ("verdicts", "name", "said"),
    [
        ("rrrrr", "code generation", "last statement is right"),
        ("rrwww", "2", "is '2'"),
        ("rrrrw", "4", "is '4'"),
        ("wwwww", "0", "already wrong"),
        ("r?r?rw?w", "5", "is '5'"),
        ("r??ww", None, "from '1' to '3'"),
        ("??www", None, "from '0' to '2'"),
    ],
)
def test_bisection(verdicts, name, said):
    """A statement is right, wrong, or cannot be run."""
    passes = [Pass(str(number), text) for number, text in enumerate(verdicts)]
    turn = find_turn(passes, lambda each: {"r": True, "w": False}.get(each.text))
    assert (turn.name, said in turn.sentence) == (name, True)


def test_only_the_changes_that_the_wrong_line_depends_on_are_shown():
    before = "let a = 1\nlet b = 2\nfor (x, 0, a) {\n f[x] = 0.33333334326744079589844f\n}\nlet c = 3"
    after = before.replace("= 1", "= 4").replace("= 2", "= 5").replace("= 3", "= 6")
    assert list(changes_around(before, after, 3)) == ["- let a = 1", "+ let a = 4", "> f[x] = 0.33333334f"]


def test_check_names_the_pass_and_the_reproducer_carries_both_statements(cli, halide_21):
    done = cli("check", f"{CASES['rounding_add_wraps']}:build", "--backend=halide", "--out=out", "--json")
    [result] = json.loads(done.stdout)["results"]
    assert result["first_wrong_pass"] == "finding intrinsics"
    assert re.search(r"^  > .*rounding_shift_right", result["message"], re.MULTILINE)
    assert "the known fault rounding_add_wraps. To avoid it: use no vectors." in result["message"]
    [file] = Path("out").iterdir()
    right, wrong = file.read_text().split("# The right statement")[1].split("# The wrong statement, after 'finding")
    assert ("rounding_" in right, "rounding_" in wrong) == (False, True)
    assert cli("check", f"{file}:build", "--backend=lowered").exit_code == 1


def test_a_backend_that_is_not_halide_has_no_pass(cli, spec):
    Path("port.py").write_text("import numpy as np\ndef run(size):\n    return np.ones(size, 'i4')\n")
    done = cli("check", spec("f[x] = x"), "--backend=python:port.py:run", "--backend=replay", "--json")
    assert [each["first_wrong_pass"] for each in json.loads(done.stdout)["results"]] == [None, None]


def test_fuzz_groups_the_dropped_cast_and_can_leave_it_out(cli, spec, halide_21):
    text = spec("f[x] = hl.u8(hl.i32(hl.f32(x) * 300)) + hl.u8(x)")
    given = ["fuzz", text, "--backend=lowered", "--examples=4", "--size=9", "--shrink=0", "--json"]
    [group] = json.loads(cli(*given).stdout)["failures"]
    assert (group["kind"], group["first_wrong_pass"]) == ("known fault float_through_int32", "first simplification")
    assert len(group["examples"]) >= 3
    found = json.loads(cli(*given, "--skip-known").stdout)
    assert (found["failures"], found["statuses"]["lowered"]["skipped"]) == ([], len(group["examples"]))


def test_random_programs_can_steer_clear_of_the_dropped_cast(cli, halide_21):
    given = ["fuzz", "--backend=lowered", "--seed=1", "--shard=36/100", "--examples=36", "--shrink=0", "--json"]
    assert json.loads(cli(*given).stdout)["failures"][0]["kind"] == "known fault float_through_int32"
    assert json.loads(cli(*given, "--skip-known").stdout)["statuses"] == {"lowered": {"match": 1}}
