"""A `python:` port runs in a process of its own."""

import gc
import json
import os
import textwrap
from pathlib import Path

import numpy as np
import pytest

import conformance
import refhalide as hl
from conformance.backends.registry import find_backend

x, y = hl.vars("x y")
PORT = "python:port.py:run"
IMPORTS = "import ctypes, os, sys, time\nimport numpy as np\n"


@pytest.fixture
def port(cli):
    return lambda text: Path("port.py").write_text(IMPORTS + textwrap.dedent(text))


def ramp():
    f = hl.Func("f")
    f[x] = x
    return f


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            "def run(): ctypes.CDLL(None).exit(0)",
            "run returned, the process of port.py ended with exit status 0",
        ),
        ("def run(): print('giving up'); os._exit(3)", "exit status 3.\n  giving up"),
        ("def run(): ctypes.string_at(0)", "killed by SIGSEGV"),
        ("def run(): os.fork() or time.sleep(600); os._exit(0)", "exit status 0"),
        ("def run(): sys.exit(0)", "It raised SystemExit"),
        ("def run(): return [][1]", "It raised IndexError: list index out of range\n  at port.py:3"),
        ("def run(): return lambda: 0", "It returned object"),
        ("ctypes.CDLL(None).exit(0)", "While it was being loaded, the process of port.py ended with exit status 0"),
        ("sys.exit(0)", "exits while it is being loaded"),
    ],
)
def test_a_port_that_gives_no_answer_is_a_fault_and_the_next_backend_runs(cli, spec, port, text, said):
    port(text)
    done = cli("check", spec("f[x] = x"), "--size=4", "--json", "--backend", PORT, "--backend=replay")
    ported, replayed = json.loads(done.stdout)["results"]
    assert (done.exit_code, ported["status"], replayed["status"]) == (1, "fault", "match")
    assert said in ported["message"]


def test_native_code_that_hangs_is_stopped(port):
    port("def run(): ctypes.CDLL(None).sleep(600)")
    [result] = conformance.check(ramp(), [4], PORT, timeout=0.5).results
    assert (result.status, "port.py did not finish in 0.5 s" in result.message) == ("fault", True)


def test_a_port_is_loaded_once_and_again_after_a_crash(port):
    port("""
        with open("loads", "a") as log:
            print(os.getpid(), file=log)
        def run(size):
            return os._exit(0) if size == (3,) else np.arange(*size, dtype=np.int32)
    """)
    backend = find_backend(PORT)
    statuses = [conformance.check(ramp(), [size], backend).results[0].status for size in (1, 2, 3, 4, 5)]
    assert statuses == ["match", "match", "fault", "match", "match"]
    _, last = Path("loads").read_text().split()
    del backend
    gc.collect()
    with pytest.raises(ProcessLookupError):
        os.kill(int(last), 0)


def test_a_backend_gets_the_whole_job(port):
    port("""
        class run:
            def run(self, job):
                facts = job.inputs["src"].strides, job.input_mins, job.params, job.size, job.mins, job.dtypes
                job.note(repr((*facts, job.fast_math, job.timeout, "def build():" in job.script)))
                return job.inputs["src"] * np.uint8(job.params["gain"])
    """)
    src, gain, out = hl.ImageParam(hl.UInt(8), 2, "src"), hl.Param(hl.UInt(8), "gain", 3), hl.Func("out")
    src.set(hl.Buffer(np.arange(12, dtype=np.uint8).reshape(3, 4)).cropped(0, 1, 2))
    out[x, y] = src[x, y] * gain
    report = conformance.assert_conforms(out, hl.Buffer(hl.UInt(8), [2, 3]).translated(0, 1), PORT, timeout=99)
    facts = (4, 1), {"src": (1, 0)}, {"gain": 3}, (2, 3), (1, 0), (np.dtype("uint8"),), False, 99, True
    assert repr(facts) in report.results[0].message


@pytest.mark.parametrize(("base", "status"), [("UnsupportedError", "unavailable"), ("HalideError", "refused")])
def test_a_ports_own_kind_of_error_keeps_its_meaning(port, base, status):
    port(f"import refhalide\nclass Mine(refhalide.{base}): pass\ndef run(): raise Mine('Not today.')")
    [result] = conformance.check(ramp(), [4], PORT).results
    assert (result.status, result.message) == (status, "Not today.")


def test_what_a_port_prints_goes_to_standard_error(cli, spec, port):
    port("def run(): print('Python'); ctypes.CDLL(None).puts(b'C'); return np.int32([0])")
    done = cli("check", spec("f[x] = x"), "--size=1", "--json", "--backend", PORT)
    assert json.loads(done.stdout)["results"][0]["status"] == "match"
    assert done.stderr.startswith("Python\nC\n")


@pytest.mark.parametrize(
    ("text", "said"),
    [("", "no function or backend called run"), ("def run(", "not valid Python"), ("import absent", "absent")],
)
def test_a_bad_file_is_bad_usage(cli, spec, port, text, said):
    port(text)
    done = cli("check", spec("f[x] = x"), "--size=1", "--backend", PORT)
    assert (done.exit_code, said in done.stderr) == (2, True)
