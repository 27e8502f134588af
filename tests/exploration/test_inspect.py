import json
import shlex
from pathlib import Path

import pytest

CONVOLUTION = """
src, taps = hl.ImageParam(hl.UInt(8), 2, "src"), hl.ImageParam(hl.Int(16), 2, "taps")
step, top = hl.Param(hl.Int(32), "step"), hl.Param(hl.Float(32), "top")
step.set_range(2, 5)
top.set_estimate(9.5)
src.set_estimates([(0, 640), (0, 480)])
src.dim(1).set_stride(src.dim(1).stride() / 16 * 16)
r = hl.RDom([(0, taps.width()), (0, taps.height())])
f[x, y] = hl.min(hl.sum(hl.f32(src[x * step + r.x, y + r.y]) * taps[r.x, r.y]), top)
"""


def test_what_is_listed(cli, spec):
    data = json.loads(cli("inspect", spec(CONVOLUTION), "--json").stdout)
    assert {each["name"]: each["estimate"] for each in data["inputs"]} == {"src": "[0, 639] x [0, 479]", "taps": None}
    assert {each["name"]: (each["min"], each["estimate"]) for each in data["params"]} == {
        "step": ("2", None),
        "top": (None, "9.5"),
    }
    assert data["outputs"] == [{"name": "f", "type": "float32", "dimensions": 2, "estimate": None}]
    assert "src.stride.1 == (src.stride.1 / 16) * 16" in data["constraints"]


@pytest.mark.parametrize(
    "body",
    [
        CONVOLUTION,
        "f[x] = hl.undef(hl.Int(32))\nf[x] *= 2",
        'a = hl.ImageParam(hl.Int(32), 1, "a")\nf[x] = a[x] * a[x] * a[x] * a[x] * a[x]',
        'k = hl.Param(hl.Float(32), "k")\nf[x] = hl.u8(1000 / k)',
        "f[x, y] = x\nf.output_buffer().dim(0).set_bounds(3, 10)",
        "f[x, y, c] = x\nf.bound(c, 0, 4).bound(x, 0, f.output_buffer().width() / 48 * 48)",
    ],
)
def test_the_command_runs(cli, spec, body):
    [command] = [line for line in cli("inspect", spec(body)).stdout.splitlines() if "refhalide check" in line]
    assert cli(*shlex.split(command)[1:]).exit_code == 0


def test_options_that_were_given_are_kept_and_quoted(cli, spec):
    Path(spec(CONVOLUTION).partition(":")[0]).rename("it's $here.py")
    result = cli("inspect", "it's $here.py:f", "--param", "step=4", "--size", "5,6", "--json")
    words = shlex.split(json.loads(result.stdout)["command"])
    assert (words[2], "step=4" in words, "5x6" in words) == ("it's $here.py:f", True, True)


def test_it_says_so_if_nothing_runs(cli, spec):
    result = cli("inspect", spec("f[x] = hl.require(x < 0, x)"))
    assert "No options were found under which it runs" in result.stdout
