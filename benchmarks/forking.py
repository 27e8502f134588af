"""What the surveys share to run real Halide in a worker process, which forks for each job."""

import atexit
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]


class WorkerError(RuntimeError):
    """The worker itself failed, which says nothing about the script."""


def start(module: str, *arguments: str, text: bool = False) -> "subprocess.Popen[Any]":
    command = [sys.executable, "-m", module, *arguments]
    worker = subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=text)
    atexit.register(_stop, worker)
    return worker


def _stop(worker: "subprocess.Popen[Any]") -> None:
    worker.kill()
    worker.communicate()


def private_output() -> int:
    """A descriptor for the worker's replies. Whatever Halide prints is thrown away."""
    replies = os.dup(1)
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    return replies


def warm_up(hl: Any) -> None:
    """Compiles Halide's runtime once for all children, at the price of one step of the random counters."""
    func = hl.Func("warm_up")
    func[hl.Var("w")] = 0
    func.realize([1])


def limit_child(cpu_seconds: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds + 1))


def failure(error: Exception) -> tuple[str, str]:
    """The status and the message for a HalideError."""
    return "crashed" if "Internal" in str(error)[:40] else "refused", str(error).strip()[:600]


def ending(code: int) -> str:
    return signal.Signals(-code).name if code < 0 else f"exit status {code}"
