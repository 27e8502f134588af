"""`refhalide fuzz`, against backends with known faults."""

import itertools
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from refhalide.lower.lowering import PASSES

BACKENDS = """
import sys
import numpy as np
import refhalide as hl

def replayed(job):
    sys.modules["halide"] = hl
    exec(job.script, program := {})
    if "MINS" not in program:
        made = program["build"]().realize(job.size)
        return [np.array(each) for each in (made if isinstance(made, tuple) else [made])]
    outputs = [hl.Buffer(np.zeros(job.size[::-1], dtype)) for dtype in job.dtypes]
    for output in outputs:
        output.set_min(job.mins)
    program["build"]().realize(outputs)
    return [np.array(each) for each in outputs]

class Faulty:
    compiles = True
    def run(self, job):
        if ".fuse(" in job.script and "RoundUp)" in job.script:
            return [~each if each.dtype.kind != "f" else each + 1 for each in replayed(job)]
        return replayed(job)

class Absent:
    compiles = True
    def run(self, job):
        raise hl.UnsupportedError("No device.")

def wide_enough(src):
    return src * (src.shape[1] != 3)
"""
FAULTY = "--backend=python:backends.py:Faulty"
CHAIN = 'g = hl.Func("g")\ng[x] = x * x\nf[x] = g[x] + g[x + 1]'


@pytest.fixture
def fuzz(cli):
    Path("backends.py").write_text(BACKENDS)

    def run(*arguments, status):
        done = cli("fuzz", "--json", *arguments)
        assert done.exit_code == status, done.output
        return json.loads(done.stdout)

    return run


def test_a_planted_fault_is_found_grouped_and_shrunk(fuzz, cli):
    found = fuzz(FAULTY, "--examples=6", "--out=out dir", status=1)
    [failure] = found["failures"]
    assert failure["kind"] == "mismatch with RoundUp, fuse"
    assert len(failure["examples"]) == found["statuses"]["python:backends.py:Faulty"]["mismatch"] > 1
    assert list(Path("out dir").iterdir()) == [Path(failure["file"])]
    script = Path(failure["file"]).read_text()
    assert len(script.splitlines()) <= 25
    assert [line.split()[1] for line in script.splitlines() if "import " in line] == ["halide", "numpy"]
    assert (script.count("RoundUp"), script.count(".fuse("), script.count(".compute_")) == (1, 1, 0)
    spec = f"{failure['file']}:build"
    assert (cli("check", spec, FAULTY).exit_code, cli("check", spec).exit_code) == (1, 0)


def test_processes_shards_and_dask_give_the_same_results(fuzz):
    distributed = pytest.importorskip("distributed")
    given = [FAULTY, "--examples=5", "--shrink=0"]
    alone = fuzz(*given, status=1)
    assert fuzz(*given, "--jobs=2", status=1) == alone
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        assert fuzz(*given, "--scheduler", cluster.scheduler_address, status=1) == alone
    whole, *shards = (fuzz("--examples=7", f"--shard={each}", status=0) for each in ("1/1", "1/2", "2/2"))
    assert [each["examples"] for each in shards] == [4, 3]
    assert whole["tails"] == {name: sum(each["tails"].get(name, 0) for each in shards) for name in whole["tails"]}
    assert fuzz("--examples=7", "--seed=1", status=0)["directives"] != whole["directives"]


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_keeps_what_it_found(fuzz, sent):
    words = [sys.executable, "-m", "conformance", "fuzz", FAULTY, "--time=600", "--json"]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(
        words, stdout=subprocess.PIPE, env=environment, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL)
    ) as process:
        while not list(Path("fuzz-failures").glob("*.py")) and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(sent)
        found = json.loads(process.communicate()[0])
    assert (process.returncode, found["interrupted"]) == (130, True)
    assert all(Path(each["file"]).is_file() for each in found["failures"]) and found["failures"]


def test_a_campaign_goes_on_past_an_exception_of_ours(fuzz, monkeypatch):
    calls = itertools.count()
    monkeypatch.setitem(PASSES, "transfers", lambda body, stages: body if next(calls) else 1 // 0)
    found = fuzz("--examples=4", status=3)
    assert found["statuses"]["replay"] == {"skipped": 1, "match": 3}
    assert "A fault of refhalide left 1 example unchecked, such as 0: ZeroDivisionError" in found["notes"][0]


def test_time_ends_a_run_with_no_count(fuzz):
    assert fuzz("--time=0.3", status=0)["examples"] >= 1


def test_a_backend_that_never_ran_has_not_passed(fuzz):
    found = fuzz("--backend=python:backends.py:Absent", "--backend=replay", "--examples=2", status=3)
    assert found["statuses"]["python:backends.py:Absent"] == {"unavailable": 2}


@pytest.mark.parametrize(
    ("verdicts", "status"), [("mrrr", 2), ("muuu", 3), ("mruu", 3), ("mrru", 2), ("mmru", 0), ("mmmr", 0)]
)
def test_a_backend_that_mostly_gave_no_answer_has_not_passed(fuzz, spec, verdicts, status):
    """Each letter is one example: a match, a refusal, or unavailable."""
    Path("picky.py").write_text(
        f"import refhalide as hl\nverdicts = iter({verdicts!r})\n"
        "def run(src):\n"
        "    if error := {'r': hl.HalideError, 'u': hl.UnsupportedError}.get(next(verdicts)):\n"
        "        raise error('No.')\n"
        "    return src\n"
    )
    name = spec('src = hl.ImageParam(hl.UInt(8), 1, "src")\nf[x] = src[x]')
    found = fuzz(name, "--backend=python:picky.py:run", "--examples=4", status=status)
    assert found["notes"] == (
        ["python:picky.py:run has not passed: it was compared on 1 of 4 examples."] if status else []
    )


def test_a_function_gets_other_sizes_and_data(fuzz, spec):
    name = spec('src = hl.ImageParam(hl.UInt(8), 2, "src")\nf[x, y] = src[x, y]')
    found = fuzz(name, "--backend=python:backends.py:wide_enough", "--examples=40", status=1)
    assert found["directives"] == {}
    assert "SIZE = [3, 1]" in Path(found["failures"][0]["file"]).read_text()


def test_exhaustive_says_whether_it_finished(fuzz, spec):
    whole, part = (fuzz(spec(CHAIN), "--exhaustive", *more, status=0) for more in ([], ["--examples=5"]))
    assert whole["statuses"] == {"replay": {"match": 217}}
    assert whole["notes"][0].startswith("All 217 schedules")
    assert part["notes"][0].startswith("Only 5 of the 217 schedules")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--exhaustive"], "need a SPEC"),
        (["harris", "--exhaustive"], "more than 20,000 schedules"),
        (["--backend=python:backends.py:wide_enough"], "Give that program's SPEC"),
        (["--backend=nonsense"], "no backend 'nonsense'"),
        (["--shard=3/2"], "I from 1 to N"),
        (["--out=backends.py"], "is not a folder"),
        (["--scheduler=nonsense://"], "Dask"),
    ],
)
def test_bad_usage(fuzz, cli, arguments, said):
    done = cli("fuzz", *arguments)
    assert (done.exit_code, said in done.stderr) == (2, True), done.stderr


def test_an_undefined_spec_is_said_once_and_not_fuzzed(cli, spec):
    done = cli("fuzz", spec("f[x] = x + (2**31 - 2)"))
    assert (done.exit_code, done.stderr.startswith("undefined program")) == (2, True)


def test_a_real_fault_of_halide_shrinks_to_a_script_that_fails_by_itself(cli, spec, halide):
    name = spec("""
        base, scaled = hl.Func("base"), hl.Func("scaled")
        base[x] = x * 5 + 7
        scaled[x] = base[x] * 3
        f[x] = scaled[x + 16] - scaled[x + 18] * 2
        base.compute_at(f, x)
        scaled.store_root().compute_at(f, x).vectorize(x, 4, hl.TailStrategy.ShiftInwards)
    """)
    assert cli("check", name, "--size=30", "--backend=halide", "--out=found").exit_code == 1
    [path] = Path("found").iterdir()
    assert len(path.read_text().partition("# The first wrong pass")[0].splitlines()) <= 26
    done = subprocess.run([sys.executable, "-I", path], capture_output=True, text=True)
    assert "Arrays are not equal" in done.stderr
