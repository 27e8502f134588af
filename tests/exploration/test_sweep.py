import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

RACY = """
src, k = hl.ImageParam(hl.UInt(8), 3, "src"), hl.Param(hl.Int(32), "k", 3)
flag, gain = hl.Param(hl.Bool(), "flag", False), hl.Param(hl.Float(32), "gain", 0.5)
src.dim(0).set_stride(hl.Expr())
out = f.output_buffer
r = hl.RDom([(1, 3)])
f[x, y, c] = src[x, y, c] + hl.u8(k + flag + gain * 0)
f[r.x, y, c] += f[r.x - 1, y, c]
f.update().specialize({}).allow_race_conditions().vectorize(r.x)
"""


@pytest.mark.parametrize(
    "condition",
    [
        "k == 77",
        "(k > 100) & flag",
        "gain * 2 == 5",
        "src.dim(0).stride() == 3",
        "(src.dim(0).stride() == 4) & (src.dim(2).stride() == 1) & (src.dim(2).extent() == 4)",
        "out().width() >= 300",
        "out().width() % 32 == 0",
        "out().dim(1).min() == 5",
        "out().dim(1).stride() > out().width()",
        "src[0, 0, 0] == 201",
    ],
)
def test_a_specialization_is_reached_and_its_flags_reproduce_it(cli, spec, condition):
    text = spec(RACY.format(condition))
    swept = cli("check", text, "--size", "9x4x3", "--sweep")
    assert (swept.exit_code, "racing" in swept.stdout) == (1, True)
    if flags := re.search(r"fails on the data of (.*)\.\n", swept.stdout):
        assert cli("check", text, "--size", "9x4x3", *shlex.split(flags[1])).exit_code == 1


def test_a_param_that_was_given_stays(cli, spec):
    result = cli("check", spec(RACY.format("k == 77")), "--size", "9x4x3", "--sweep", "--param", "k=3", "--json")
    assert "k == 77" in json.loads(result.stdout)["results"][0]["unreached"][0]


def test_a_param_without_a_value_is_given_one(cli, spec):
    assert cli("check", spec('f[x] = x + hl.Param(hl.Int(32), "k")'), "--sweep").exit_code == 0


def test_a_port_that_is_wrong_in_a_tail(cli, spec):
    Path("port.py").write_text("def run(a):\n    a[a.size // 8 * 8 :] = 0\n    return a\n")
    command = ["check", spec('f[x] = hl.ImageParam(hl.UInt(8), 1, "a")[x]'), "--backend", "python:port.py:run"]
    assert [cli(*command, *flag).exit_code for flag in ([], ["--sweep"])] == [0, 1]


def test_a_port_is_not_asked_to_know_of_mins(cli, spec):
    Path("port.py").write_text("import numpy as np\ndef run(size):\n    return np.arange(size[0], dtype='i4')\n")
    assert cli("check", spec("f[x] = x"), "--backend", "python:port.py:run", "--sweep").exit_code == 0


@pytest.mark.parametrize("backend", ["replay", "halide", "hvx"])
def test_sizes_that_the_pipeline_does_not_allow_are_left_out(cli, spec, backend, native_tools):
    np.save("a.npy", np.arange(40 * 6, dtype=np.uint8).reshape(6, 40))
    text = spec('f[x, y] = hl.ImageParam(hl.UInt(8), 2, "a")[x, y]\nf.vectorize(x, 8, hl.TailStrategy.RoundUp)')
    assert cli("check", text, "--input", "a=a.npy", "--sweep", "--backend", backend).exit_code == 0
