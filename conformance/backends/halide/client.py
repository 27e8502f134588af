"""Talking to the worker process that holds real Halide."""

import os
import re
import sys
import threading
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from conformance.backends.protocol import Build, Job
from conformance.errors import BackendFault, FailureKind
from conformance.scripts.origin import Origin
from conformance.support import progress
from conformance.support.layouts import span
from conformance.support.processes import crashed, hung, tail
from conformance.support.settings import TIMEOUT_SECONDS
from conformance.support.workers import NoReply, Worker
from refhalide.ir.expr import Op
from refhalide.ir.program import Array
from refhalide.ir.types import BF16
from refhalide.support.errors import HalideError, UnsupportedError
from refhalide.support.source import SourceLine

Message = dict[str, Any]
PYTHON_SETTING = "REFHALIDE_HALIDE_PYTHON"
_START_SECONDS = 120
_LINES_OF_AN_ERROR = 6
_KERNEL_NOT_BUILT = "CL_BUILD_PROGRAM_FAILURE"
_MISSING_DEVICE = "no compatible target feature is enabled"
_PLACE_IN_HALIDE = re.compile(r"\w+\.(?:cpp|h):\d+")


class _Worker:
    """Started on first use, and again after it has been killed."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self.version = ""
        self._environment = environment
        self._lock = threading.Lock()
        self._process: Worker | None = None

    def ask(self, task: Message) -> Message:
        with self._lock:
            self.launch()
            if not self.version:
                self._await_greeting()
            return self._exchange(task, task["timeout"])

    def launch(self) -> None:
        """Returns at once, while the process loads Halide."""
        if self._process is not None and self._process.is_running:
            return
        python = os.environ.get(PYTHON_SETTING) or sys.executable
        # glibc then fills new memory with a pattern, so that reading it goes wrong the same way each time.
        environment = {"MALLOC_PERTURB_": "165", "OPENBLAS_NUM_THREADS": "1", **os.environ, **self._environment}
        # Under `audit`, what we ask of Halide is none of the program's doing.
        environment.pop("REFHALIDE_AUDIT", None)
        self.version = ""
        try:
            self._process = Worker([python, "-P", str(Path(__file__).with_name("worker.py"))], environment=environment)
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
        assert self._process
        try:
            return self._process.exchange(task, seconds)
        except NoReply as end:
            who = "Halide" if not task or task["do"] in ("realize", "call") else "Halide's compiler"
            raise (hung(who, seconds) if end.is_late else crashed("Halide", end.status)) from None

    def stop(self) -> None:
        if self._process:
            self._process.stop()


@cache
def _shared(*environment: tuple[str, str]) -> _Worker:
    """One process for each environment, since Halide reads some variables only once."""
    return _Worker(dict(environment))


def start_early(environment: Mapping[str, str] | None = None) -> None:
    """So that Halide loads while the oracle works."""
    _shared(*(environment or {}).items()).launch()


def ask(
    task: Message, timeout: float, environment: Mapping[str, str] | None = None, build: Build | None = None
) -> Message:
    """The reply, with Halide's `version`. A refusal, a crash or a hang is raised.

    A task that is `cold` gets a process that has defined no Func, which lasts as long as the `build`. With
    `keep_printed`, the reply has `printed`.
    """
    reply = _reply_to(task, timeout, environment or {}, build)
    if "status" in reply:
        fault = crashed("Halide", reply["status"], reply["printed"])
        # A failed assertion that cannot be thrown aborts the process.
        raise _internal_error(fault.message) if _PLACE_IN_HALIDE.search(fault.message) else fault
    if "error" in reply:
        raise _error_of(_with_its_kind(reply, task, timeout))
    return reply


def _reply_to(task: Message, timeout: float, environment: Mapping[str, str], build: Build | None) -> Message:
    with Build() as own, progress.waiting("Halide"):
        keeper = own if build is None else build

        def started_cold() -> _Worker:
            worker = _Worker(environment)
            keeper.callback(worker.stop)
            return worker

        worker = keeper.once("worker", started_cold) if task.get("cold") else _shared(*environment.items())
        return {**worker.ask({**task, "timeout": timeout, "folder": os.getcwd()}), "version": worker.version}


def _with_its_kind(reply: Message, task: Message, timeout: float) -> Message:
    """Only a Halide that is asked to talk says whether an error is the user's or its own, so it is asked again."""
    if (
        task["do"] not in ("realize", "compile", "lower")
        or not reply["message"].startswith("Error:")
        or reply["was_compiled"]
    ):
        return reply
    again = _reply_to({**task, "build": None}, timeout, {"HL_DEBUG_CODEGEN": "1"}, None)
    return again if again.get("message", "").startswith("Internal") else reply


def call(script: str, function: str, *args: Any, cold: bool = False, target: str = "host-strict_float") -> Any:
    """Runs `script`, and returns `function(halide, *args)`. Parallel loops run in order, on one thread."""
    task = {"do": "call", "script": script, "function": function, "args": args, "cold": cold}
    return ask(task, TIMEOUT_SECONDS, {"HL_NUM_THREADS": "1", "HL_JIT_TARGET": target})["returned"]


def _error_of(reply: Message) -> HalideError:
    raised = reply["error"]
    message = reply["message"][:2000]
    line = reply["line"] and SourceLine(*reply["line"])
    if raised == "Unavailable" or _MISSING_DEVICE in message:
        return UnsupportedError(message, line)
    if message.startswith("Internal") or message == "Error:":
        # It may go on to list every name that is in scope.
        opening = "\n".join(message.splitlines()[:_LINES_OF_AN_ERROR])
        return _internal_error(f"Halide failed inside its compiler.{tail(opening)}", line)
    if _KERNEL_NOT_BUILT in message:
        said = f"Halide wrote a kernel that does not compile.{tail(message)}"
        return BackendFault(FailureKind.COMPILE_ERROR, said, line)
    prefix = "" if raised in ("HalideError", "ValueError") else f"{raised}: "
    return HalideError(f"Halide refuses it: {prefix}{message.removeprefix('Error:').strip()}", line)


def _internal_error(message: str, line: SourceLine | None = None) -> BackendFault:
    place = _PLACE_IN_HALIDE.search(message)
    return BackendFault(FailureKind.INTERNAL_ERROR, message, line, place[0] if place else "")


def refuse_bfloat(job: Job) -> None:
    """Raises UnsupportedError if an argument is bfloat16, which Halide's bindings cannot pass."""
    request = job._request
    types = [type_ for func in request.outputs for type_ in request.program.functions[func].types]
    if BF16 in [*types, *(image.type for image in job._inputs), *(param.type for param in request.params)]:
        raise UnsupportedError("A bfloat16 input or output cannot be passed to compiled code. Cast it to float32.")


def source_of(job: Job) -> str:
    """What Halide builds the pipeline from, in words."""
    return job._origin.path.name if job._origin else "the recorded calls"


def program_of(job: Job) -> Message:
    """The part of a task that says what to build: the user's own file if there is one, or else the recorded calls."""
    request = job._request
    origin = job._origin
    refuse_bfloat(job)
    if origin is None:
        return {"script": job.script}
    definitions = [each for function in request.program.functions.values() for each in function.definitions]
    return {
        **source_task(origin),
        "inputs": packed_inputs(job),
        "params": {name: value for name, value in job.params.items() if name in origin.overridden},
        # Random numbers hash a count of the definitions made so far, and warming up makes one.
        "cold": any(isinstance(n, Op) and n.name == "random" for each in definitions for n in each.nodes),
    }


def source_task(origin: Origin) -> Message:
    """The part of a task that names the user's file, and what to take from it."""
    generator = {
        "target": origin.target,
        "params": dict(origin.generator_params),
        "autoscheduler": origin.autoscheduler,
    }
    return {"path": str(origin.path), "name": origin.name, "generator": generator if origin.target else None}


def packed_inputs(job: Job) -> Message:
    """The ImageParams' data, by name."""
    return {symbol.name: packed(array) for symbol, array in job._inputs.items()}


def packed(array: Array) -> Message:
    """An array with its layout, which pickling would lose."""
    data = array.data.T
    return {"values": np.array(data, order="C"), "strides": data.strides, "span": span(data), "mins": array.mins}
