"""Talking to the process that holds a port. Its imports stay there, and so does an exit or a crash of native code."""

import sys
import tempfile
import weakref
from pathlib import Path
from typing import Any

from conformance.backends.halide.client import packed
from conformance.backends.port.errors import error_message, error_of
from conformance.backends.protocol import Job
from conformance.errors import BackendFault, FailureKind
from conformance.support import progress
from conformance.support.processes import crashed, hung
from conformance.support.workers import Message, NoReply, Worker
from refhalide.support.errors import HalideError, UsageError

# It imports along this process's path, on which the user may have a `conformance` of their own.
_START = """
import sys
sys.path[:] = sys.argv[1:]
from refhalide.support.neighbours import our_packages
with our_packages():
    from conformance.backends.port.worker import main
    main()
"""
# Importing may compile an extension, which --timeout is not meant for.
_LOAD_SECONDS = 600
# For the port's own exit handlers.
_GRACE_SECONDS = 5


class PortBackend:
    """`option` is `FILE.py:NAME`, where NAME is a function, a backend, or a backend's class.

    The file is loaded once, and again only after its process has ended.
    """

    compiles: bool
    device: str
    second_opinions: tuple[str, ...]

    def __init__(self, option: str) -> None:
        self._path, _, self._name = option.rpartition(":")
        if not self._path or not self._name.isidentifier():
            raise UsageError(f"Give the backend as python:FILE.py:NAME, and not as python:{option}.")
        self._printed = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._printed.close)
        self._fault_in_loading: BackendFault | None = None
        try:
            self._load()
        except BackendFault as fault:
            # It becomes this backend's verdict on whatever it is given, and the other backends still run.
            self._fault_in_loading = fault
            self.compiles = True

    def run(self, job: Job) -> Any:
        """As `Backend.run`."""
        if self._fault_in_loading:
            raise self._fault_in_loading.with_traceback(None)
        if not self._worker.is_running:
            self._load()
        reply = self._exchange(_job_message(job), job.timeout)
        while "wants_script" in reply:
            reply = self._exchange(_script_message(job), job.timeout)
        for note in reply["notes"]:
            job.note(note)
        if "error" in reply:
            raise error_of(reply)
        return reply["returned"]

    def _load(self) -> None:
        words = [sys.executable, "-u", "-X", "faulthandler", "-c", _START, *map(str, sys.path)]
        self._worker = Worker(words, stderr=self._printed, grace_seconds=_GRACE_SECONDS)
        try:
            reply = self._exchange({"path": self._path, "name": self._name}, _LOAD_SECONDS)
        except BackendFault as fault:
            if fault.cause.kind is FailureKind.HANG:
                message = f"{self._path} did not load in {_LOAD_SECONDS} s, and was stopped."
                raise BackendFault(FailureKind.HANG, message) from None
            raise
        if "error" in reply:
            self._worker.stop()
            raise error_of(reply)
        vars(self).update(reply["attributes"])

    def _exchange(self, message: Message, seconds: float) -> Message:
        name = Path(self._path).name
        try:
            with progress.waiting(name):
                reply = self._worker.exchange(message, seconds)
        except NoReply as end:
            printed = self._take_printed()
            if end.is_late:
                sys.stderr.write(printed)
                raise hung(name, seconds) from None
            doing = "While it was being loaded" if "path" in message else f"Before {self._name} returned"
            raise crashed(f"{doing}, the process of {name}", end.status, printed) from None
        sys.stderr.write(self._take_printed())
        return reply

    def _take_printed(self) -> str:
        self._printed.seek(0)
        text = self._printed.read().decode(errors="replace")
        self._printed.truncate(0)
        return text


def _job_message(job: Job) -> Message:
    plain = ("size", "mins", "dtypes", "input_mins", "params", "fast_math", "timeout")
    return {
        "inputs": {symbol.name: packed(array) for symbol, array in job._inputs.items()},
        "attributes": {name: getattr(job, name) for name in plain},
    }


def _script_message(job: Job) -> Message:
    try:
        return {"script": job.script}
    except HalideError as error:
        return error_message(error)
