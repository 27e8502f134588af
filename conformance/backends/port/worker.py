"""The process that holds a port. The first message names the file, and each later one is a job."""

import contextlib
import ctypes
import os
import pickle
import traceback
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from conformance.backends.function import FunctionBackend
from conformance.backends.port.errors import error_message, error_of
from conformance.errors import BackendFault, FailureKind
from conformance.scripts.running import running, users_line
from conformance.support.workers import Message
from refhalide.support.errors import HalideError, UsageError

_OPTIONAL_ATTRIBUTES = ("compiles", "device", "second_opinions")


class _Channel:
    """Takes over standard input and output. What the port prints then goes to standard error."""

    def __init__(self) -> None:
        self._incoming = os.fdopen(os.dup(0), "rb")
        self._outgoing = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        if hasattr(os, "register_at_fork"):
            # A forked child that held the pipe open would make a crash look like a hang.
            os.register_at_fork(after_in_child=self._outgoing.close)

    def receive(self) -> Message | None:
        """None once the client has gone."""
        try:
            return dict(pickle.load(self._incoming))
        except EOFError:
            return None

    def send(self, message: Message) -> None:
        # C's own buffers hold what native code has printed.
        with contextlib.suppress(OSError, TypeError):
            ctypes.CDLL(None).fflush(None)
        pickle.dump(message, self._outgoing)
        self._outgoing.flush()


class _Job:
    """What is public of a Job."""

    def __init__(self, message: Message, channel: _Channel) -> None:
        vars(self).update(message["attributes"])
        self.inputs = {name: _unpacked(each) for name, each in message["inputs"].items()}
        self._channel = channel
        self._notes = list[str]()

    @cached_property
    def script(self) -> str:
        """Fetched on demand, since it is slow to write, and some schedules have none."""
        self._channel.send({"wants_script": True})
        reply = self._channel.receive()
        assert reply
        if "error" in reply:
            raise error_of(reply)
        return str(reply["script"])

    def note(self, sentence: str) -> None:
        self._notes.append(str(sentence))


def _unpacked(packed: Message) -> NDArray[Any]:
    values = packed["values"]
    offset, size = packed["span"]
    array = np.ndarray(values.shape, values.dtype, np.zeros(size, np.uint8), offset, packed["strides"])
    array[...] = values
    return array


def _backend_in(module: ModuleType, path: Path, name: str) -> Any:
    found = vars(module).get(name)
    if hasattr(found, "run"):
        return found() if isinstance(found, type) else found
    if not callable(found):
        raise UsageError(f"{path} has no function or backend called {name}.")
    return FunctionBackend(found)


def _attempt(backend: Any, job: _Job) -> Message:
    try:
        return {"returned": _as_arrays(backend.run(job))}
    except HalideError as error:
        return error_message(error)
    except (Exception, SystemExit) as error:
        raised = type(error).__name__
        line = users_line(traceback.extract_tb(error.__traceback__))
        return error_message(BackendFault(FailureKind.EXCEPTION, f"It raised {raised}: {error}", line, raised))


def _as_arrays(returned: Any) -> Any:
    """Nothing of the port's own classes may go back, such as a tensor."""
    if returned is None:
        return None
    if isinstance(returned, list | tuple):
        return [_as_array(each) for each in returned]
    return _as_array(returned)


def _as_array(value: Any) -> NDArray[Any]:
    array = np.asarray(value)
    return np.empty(array.shape, object) if array.dtype.hasobject else array


def main() -> None:
    """Answers jobs until standard input ends."""
    channel = _Channel()
    first = channel.receive()
    if first is None:
        return
    path = Path(first["path"])
    try:
        # The jobs run inside this block, so that a port can import its helpers late.
        with running(path, "__refhalide_backend__", stand_in=False) as module:
            backend = _backend_in(module, path, first["name"])
            attributes = {name: getattr(backend, name) for name in _OPTIONAL_ATTRIBUTES if hasattr(backend, name)}
            channel.send({"attributes": attributes})
            while message := channel.receive():
                job = _Job(message, channel)
                channel.send({**_attempt(backend, job), "notes": job._notes})
    except HalideError as error:
        channel.send(error_message(error))
    except SystemExit:
        advice = f'{path} exits while it is being loaded. Put that code under `if __name__ == "__main__":`.'
        channel.send(error_message(BackendFault(FailureKind.CRASH, advice)))
