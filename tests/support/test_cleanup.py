"""Nothing that refhalide starts or makes is left behind, however it is stopped."""

import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from conformance.support.processes import run_with_timeout

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")

# It starts a child in its own process group, and another in a session of its own.
HANGS = """
import os, pathlib, subprocess, time

def hang():
    places = [{}, {"process_group": 0}, {"start_new_session": True}]
    pids = [os.getpid(), os.getppid(), *(subprocess.Popen(["sleep", "600"], **each).pid for each in places)]
    pathlib.Path("draft").write_text(" ".join(map(str, pids)))
    os.rename("draft", "pids")
    time.sleep(600)

if __name__ == "__main__":
    hang()
"""
COMMAND = f"--backend=command:{shlex.quote(sys.executable)} hangs.py {{output}}"
SPEC = """
import hangs
if hl.__name__ == "halide":
    hangs.hang()
f[x] = x
"""
RUNS = {
    "command": ["check", COMMAND],
    "halide": ["check", "--backend=halide"],
    "port": ["check", "--backend=python:hangs.py:hang"],
    "pool": ["fuzz", COMMAND, "--jobs=2", "--examples=1"],
}


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda each: each.name)
@pytest.mark.parametrize("name", RUNS)
def test_a_signal_leaves_no_process_and_no_folder(spec, request, tmp_path, name, sent):
    if name == "halide":
        request.getfixturevalue("halide")
    Path("hangs.py").write_text(HANGS)
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    with subprocess.Popen(
        [sys.executable, "-m", "conformance", *RUNS[name], spec(SPEC), "--size=4"],
        env={**os.environ, "TMPDIR": str(temporary), "PYTHONPATH": os.pathsep.join(sys.path)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_until(lambda: Path("pids").exists() or process.poll() is not None)
        process.send_signal(sent)
    pids = Path("pids").read_text().split()

    def left():
        return [*filter(is_alive, pids), *temporary.iterdir()]

    if sent == signal.SIGKILL:
        wait_until(lambda: not left())
    assert left() == []
    is_handled = sent == signal.SIGINT or (sent == signal.SIGTERM and name == "pool")
    assert process.returncode == (130 if is_handled else -sent)


def test_what_a_command_leaves_running_ends_with_it():
    done = run_with_timeout(["sh", "-c", "sleep 600 & echo $!"], 120)
    assert not is_alive(int(done.stdout))


def test_an_interrupt_that_lands_in_a_finalizer_still_stops_the_command(spec):
    name = spec("""
        import signal, time
        class Unlucky:
            def __del__(self):
                raise KeyboardInterrupt
        signal.signal(signal.SIGINT, signal.default_int_handler)
        Unlucky()
        time.sleep(20)
        f[x] = x
    """)
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.run([sys.executable, "-m", "conformance", "check", name], env=environment).returncode == 130
