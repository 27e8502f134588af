import json

import pytest

ALGORITHM = """\
import halide as hl

x, y = hl.vars("x y")
src = hl.ImageParam(hl.UInt(8), 2, "src")
repeat_edge = hl.BoundaryConditions.repeat_edge(src)
across, down = hl.Func("across"), hl.Func("down")
across[x, y] = hl.u16(repeat_edge[x - 1, y]) + repeat_edge[x + 1, y]
down[x, y] = hl.u8((across[x, y - 1] + across[x, y] + across[x, y + 1]) / 6)
"""


@pytest.fixture
def explain(cli, tmp_path):
    def run(text, *options):
        (tmp_path / "blur.py").write_text(text)
        done = cli("explain", f"{tmp_path / 'blur.py'}:down", "--size=1024x512", "--json", *options)
        assert done.exit_code == 0, done.output
        return json.loads(done.stdout)

    return run


def test_advice_can_be_pasted_until_none_is_left(explain, cli, tmp_path):
    text = ALGORITHM + "down.reorder(y, x)\n"
    model = first = explain(text, "--model=cpu")["model"]
    while model["advice"]:
        advice = model["advice"][0]
        text += advice["directive"] + "\n"
        model = explain(text, "--model=cpu")["model"]
        assert model["estimated_ms"] == pytest.approx(advice["estimated_ms"])
    assert model["estimated_ms"] < first["estimated_ms"] / 5
    assert cli("check", f"{tmp_path / 'blur.py'}:down", "--size=256x128").exit_code == 0


def test_a_bound_that_forces_recomputation_is_named_with_its_line(explain):
    schedule = "down.bound(x, 0, 1024)\nacross.bound(x, 0, 1024)\nacross.compute_at(down, x)\n"
    advice = explain(ALGORITHM + schedule, "--model=cpu", "--size=1024x2")["model"]["advice"][0]
    assert ("Its bound" in advice["message"], advice["where"].endswith("blur.py:10")) == (True, True)


@pytest.mark.usefixtures("halide")
def test_an_autoschedulers_directives_can_be_pasted_and_timed(explain):
    found = explain(ALGORITHM, "--autoschedule=Mullapudi2016", "--measure")
    assert "vectorize" in found["directives"]
    assert explain(ALGORITHM + found["directives"])["funcs"] == found["funcs"]
    assert found["measured_ms"] > 0
