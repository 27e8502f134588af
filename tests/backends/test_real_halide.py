"""The backend that runs Halide's JIT in a worker."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest

import conformance
import refhalide as hl
from conformance.backends.halide import client, jit

pytestmark = pytest.mark.usefixtures("halide")
x, y, xi, yi = hl.vars("x y xi yi")
IN_HALIDE = "(hl.__name__ == 'halide')"


def checked(cli, name, *options):
    [result] = json.loads(cli("check", name, "--backend=halide", "--json", *options).stdout)["results"]
    return result["status"], result["message"]


def test_halide_runs_the_users_own_source(cli, spec):
    status, message = checked(cli, spec(f"f[x] = x + {IN_HALIDE}"), "--size=4")
    assert status == "mismatch"
    assert "the two read p.py differently" in message


def test_files_params_and_unnamed_inputs_reach_halide(cli, spec):
    np.save("a.npy", np.arange(6, dtype=np.uint64).reshape(2, 3))
    name = spec("""
        a, b = hl.ImageParam(hl.UInt(64), 2, "a"), hl.ImageParam(hl.Float(32), 1)
        k = hl.Param(hl.Int(32), "k", 1)
        f[x, y] = a[x, y] + hl.u64(k), b[x + k]
    """)
    assert checked(cli, name, "--input=a=a.npy", "--param=k=7")[0] == "match"


def test_random_numbers_agree_from_source_and_from_recorded_calls(cli, spec):
    for _ in range(2):
        assert checked(cli, spec("f[x, y] = hl.random_uint(), hl.random_float(3)"), "--size=5x4")[0] == "match"
    f = hl.Func("f")
    f[x, y] = hl.random_int(), hl.random_float(3)
    conformance.assert_conforms(f, [5, 4], "halide")


@pytest.mark.parametrize(
    ("trouble", "status", "said"),
    [
        ("os.kill(os.getpid(), 11)", "fault", "killed by SIGSEGV"),
        ("os._exit(0)", "fault", "exit status 0"),
        ("time.sleep(600)", "fault", "did not finish in 4 s"),
        ("hl.Func(1, 2, 3, 4)", "refused", "p.py:6"),
    ],
)
def test_a_crash_or_a_hang_is_a_verdict_and_the_next_run_is_sound(cli, spec, trouble, status, said):
    name = spec(f"import os, time\nf[x] = x\nif {IN_HALIDE}: {trouble}")
    found, message = checked(cli, name, "--size=4", "--timeout", 4 if "sleep" in trouble else 120)
    assert (found, said in message) == (status, True), message
    assert checked(cli, spec("f[x] = x"), "--size=4")[0] == "match"


def test_the_worker_is_reused(cli, spec):
    name = spec(f"import os\nf[x] = x\nif {IN_HALIDE}: open('parents', 'a').write(f'{{os.getppid()}} ')")
    assert [checked(cli, name, "--size=4")[0] for _ in range(2)] == ["match"] * 2
    first, second = Path("parents").read_text().split()
    assert first == second != str(os.getpid())


def test_the_verdict_names_the_float_build():
    f, values = hl.Func("f"), hl.Buffer(np.random.default_rng(0).random(64, np.float32))
    f[x] = (values[x] + 1024) - 1024
    [strict], [fast] = (conformance.check(f, [64], "halide", fast_math=flag).results for flag in (False, True))
    assert (strict.status, "This is the StrictFloat build" in strict.message) == ("match", True)
    assert (fast.status, "This is the default build" in fast.message) == ("match", True)
    # That build cancels the constants, which the oracle's own bits do not.
    assert not conformance.check(f, [64], "halide", fast_math=True, ulp=0)


def test_mins_and_padded_strides_reach_halide():
    src, f = hl.ImageParam(hl.Int(16), 2, "src"), hl.Func("f")
    src.set(hl.Buffer(np.arange(70, dtype=np.int16).reshape(7, 10)).cropped([(2, 5), (1, 4)]))
    f[x, y] = src[x, y] + src.dim(1).stride()
    conformance.assert_conforms(f, hl.Buffer(hl.Int(32), [9, 6]).cropped([(3, 4), (1, 3)]), "halide")


@pytest.mark.usefixtures("opencl")
def test_a_gpu_schedule_runs_on_opencl():
    f, g = hl.funcs("f g")
    f[x, y] = x * 7 + y
    g[x, y] = f[x - 1, y] + f[x + 1, y + 1] * 3
    g.gpu_tile(x, y, xi, yi, 8, 4)
    f.compute_at(g, x).gpu_threads(x, y)
    opencl, host = conformance.check(g, [19, 9], ["halide:host-opencl", "halide"]).results
    assert (opencl.status, host.status) == ("match", "unavailable")
    assert "opencl" in opencl.message


@pytest.mark.parametrize(
    ("target", "status"), [("hexagon-32-qurt", "unavailable"), ("host-hvx", "unavailable"), ("zip", "refused")]
)
def test_a_target_that_cannot_run_never_matches(target, status):
    assert conformance.check(hl.Func(1), [], f"halide:{target}").results[0].status == status


def test_a_python_without_halide_is_unavailable(tmp_path, monkeypatch):
    (tmp_path / "halide.py").write_text("raise ImportError('not here')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv(client.PYTHON_SETTING, sys.executable)
    monkeypatch.setattr(client, "_shared", lambda: client._Worker({}))
    jit._described.cache_clear()
    [result] = conformance.check(hl.Func(1), [], "halide").results
    assert (result.status, "pip install" in result.message) == ("unavailable", True)
