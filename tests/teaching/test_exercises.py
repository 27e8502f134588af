import json
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "docs" / "exercises"
TEACHER = """\
import halide as hl
SIZE = [12]
x, src, out = hl.Var("x"), hl.ImageParam(hl.Float(32), 1, "src"), hl.Func("out")
out[x] = hl.clamp(src[x], 0.0, 6.0)
"""


@pytest.fixture
def against(cli, tmp_path):
    def run(student, *options):
        for name, text in (("student", student), ("teacher", TEACHER)):
            (tmp_path / f"{name}.py").write_text(text)
        return cli("check", f"{tmp_path}/student.py:out", f"--against={tmp_path}/teacher.py:out", *options)

    return run


@pytest.mark.parametrize("name", sorted(path.name for path in FOLDER.glob("*.py")))
def test_only_the_solution_is_within_the_budget(cli, name):
    solution = f"{FOLDER}/solutions/{name}:build"
    for spec, status, verdict in ((f"{FOLDER}/{name}:build", 1, "fault"), (solution, 0, "match")):
        done = cli("check", spec, "--against", solution, "--json")
        replay, budget = json.loads(done.stdout)["results"]
        assert (done.exit_code, replay["status"], budget["status"]) == (status, "match", verdict)
        assert ("Hint: " in budget["message"]) == bool(status)


def test_a_copy_that_passes_on_the_first_data_is_caught(against):
    done = against(TEACHER.replace("hl.clamp(src[x], 0.0, 6.0)", "src[x]"))
    assert (done.exit_code, "agrees with the oracle on the first data" in done.output) == (1, True)


@pytest.mark.usefixtures("halide")
def test_other_names_and_another_schedule_match_on_real_halide(against):
    student = TEACHER.replace("src", "given").replace("SIZE = [12]", "") + "out.vectorize(x, 4)\n"
    assert against(student, "--backend=halide", "--backend=replay", "--budget=work=1").exit_code == 0


@pytest.mark.parametrize(
    ("old", "new", "options", "said"),
    [
        ("hl.clamp(src[x], 0.0, 6.0)", "hl.u8(src[x])", [], "Its outputs are uint8"),
        ("Float(32), 1", "Float(32), 2", [], "src"),
        ("", "", ["--budget=speed=3"], "work, memory or ms"),
        ("", "", ["--budget=ms=nan"], "work, memory or ms"),
    ],
)
def test_what_cannot_be_compared_is_refused(against, old, new, options, said):
    done = against(TEACHER.replace(old, new), *options)
    assert (done.exit_code, said in done.output) == (2, True)
