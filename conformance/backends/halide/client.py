"""Talking to the worker process that holds real Halide."""

import atexit
import contextlib
import os
import pickle
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

import numpy as np

from conformance.backends.protocol import Job
from conformance.errors import BackendFault
from conformance.scripts.origin import Origin
from conformance.support import progress
from conformance.support.layouts import span
from conformance.support.processes import ending, hung, kill_group, tail
from refhalide.ir.expr import Op
from refhalide.ir.program import Array
from refhalide.ir.types import BF16
from refhalide.support.errors import HalideError, UnsupportedError
from refhalide.support.source import SourceLine

Message = dict[str, Any]
PYTHON_SETTING = "REFHALIDE_HALIDE_PYTHON"
_START_SECONDS = 120
_MISSING_DEVICE = "no compatible target feature is enabled"


class _Worker:
    """Started on first use, and again after it has been killed."""

    def __init__(self) -> None:
        self.version = ""
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def ask(self, task: Message) -> Message:
        with self._lock:
            self.launch()
            if not self.version:
                self._await_greeting()
            return self._exchange(task, task["timeout"])

    def launch(self) -> None:
        """Returns at once, while the process loads Halide."""
        if self._process is not None and self._process.poll() is None:
            return
        python = os.environ.get(PYTHON_SETTING) or sys.executable
        # glibc then fills new memory with a pattern, so that reading it goes wrong the same way each time.
        environment = {"MALLOC_PERTURB_": "165", "OPENBLAS_NUM_THREADS": "1", **os.environ}
        words, self.version = [python, "-P", str(Path(__file__).with_name("worker.py"))], ""
        try:
            self._process = subprocess.Popen(
                words,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=environment,
                start_new_session=True,
            )
        except OSError as error:
            raise UnsupportedError(f"Cannot run {python}, which {PYTHON_SETTING} names: {error.strerror}.") from error

    def _await_greeting(self) -> None:
        try:
            greeting = self._exchange(None, _START_SECONDS)
        except BackendFault as error:
            raise UnsupportedError(
                f"Real Halide did not start. Its Python must be 3.11 or newer, with numpy. {error}"
            ) from error
        if "missing" in greeting:
            self.stop()
            raise UnsupportedError(
                f"Real Halide is not installed ({greeting['missing']}). Run: pip install 'halide>=21,<22'"
            )
        self.version = greeting["version"]

    def _exchange(self, task: Message | None, seconds: float) -> Message:
        process, is_late = self._process, threading.Event()
        assert process and process.stdin and process.stdout

        def give_up() -> None:
            is_late.set()
            kill_group(process)

        timer = threading.Timer(seconds, give_up)
        timer.daemon = True
        timer.start()
        try:
            if task:
                pickle.dump(task, process.stdin)
                process.stdin.flush()
            return dict(pickle.load(process.stdout))
        except (EOFError, OSError, pickle.UnpicklingError):
            self.stop()
            who = "Halide" if not task or task["do"] == "realize" else "Halide's compiler"
            message = hung(who, seconds) if is_late.is_set() else f"Halide {ending(process.returncode)}."
            raise BackendFault(message) from None
        except BaseException:
            # Its reply would be taken for the next task's.
            self.stop()
            raise
        finally:
            timer.cancel()

    def stop(self) -> None:
        if process := self._process:
            self._process = None
            kill_group(process)
            with contextlib.suppress(OSError), process:
                pass


_shared = _Worker()
atexit.register(_shared.stop)


def start_early() -> None:
    """So that Halide loads while the oracle works."""
    _shared.launch()


def ask(task: Message, timeout: float) -> Message:
    """The reply, with Halide's `version`. A refusal, a crash or a hang is raised."""
    worker = _Worker() if task.get("cold") else _shared
    try:
        with progress.waiting("Halide"):
            reply = worker.ask({**task, "timeout": timeout, "folder": os.getcwd()})
    finally:
        if worker is not _shared:
            worker.stop()
    if "status" in reply:
        raise BackendFault(f"Halide {ending(reply['status'])}.{tail(reply['printed'])}")
    if "error" in reply:
        kind, message, line = reply["error"], reply["message"][:2000], reply["line"] and SourceLine(*reply["line"])
        if kind == "Unavailable" or _MISSING_DEVICE in message:
            raise UnsupportedError(message, line)
        if message.startswith("Internal") or message == "Error:":
            raise BackendFault(f"Halide failed inside its compiler.{tail(message)}", line)
        prefix = "" if kind in ("HalideError", "ValueError") else f"{kind}: "
        raise HalideError(f"Halide refuses it: {prefix}{message.removeprefix('Error:').strip()}", line)
    return {**reply, "version": worker.version}


def refuse_bfloat(job: Job) -> None:
    request = job._request
    types = [type_ for func in request.outputs for type_ in request.program.functions[func].types]
    if BF16 in [*types, *(image.type for image in job._inputs), *(param.type for param in request.params)]:
        raise UnsupportedError("A bfloat16 input or output cannot be passed to compiled code. Cast it to float32.")


def source_of(job: Job) -> str:
    return job._origin.path.name if job._origin else "the recorded calls"


def program_of(job: Job) -> Message:
    """The part of a task that says what to build: the user's own file if there is one, or else the recorded calls."""
    request, origin = job._request, job._origin
    refuse_bfloat(job)
    if origin is None:
        return {"script": job.script}
    definitions = [each for function in request.program.functions.values() for each in function.definitions]
    return {
        **source_task(origin),
        "inputs": {symbol.name: packed(array) for symbol, array in job._inputs.items()},
        "params": {name: value for name, value in job.params.items() if name in origin.overridden},
        # Random numbers hash a count of the definitions made so far, and warming up makes one.
        "cold": any(isinstance(n, Op) and n.name == "random" for each in definitions for n in each.nodes),
    }


def source_task(origin: Origin) -> Message:
    generator = {
        "target": origin.target,
        "params": dict(origin.generator_params),
        "autoscheduler": origin.autoscheduler,
    }
    return {"path": str(origin.path), "name": origin.name, "generator": generator if origin.target else None}


def packed(array: Array) -> Message:
    data = array.data.T
    return {"values": np.array(data, order="C"), "strides": data.strides, "span": span(data), "mins": array.mins}
