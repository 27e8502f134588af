"""A child process that answers pickled messages on its standard input and output."""

import contextlib
import os
import pickle
import subprocess
import threading
import weakref
from collections.abc import Mapping, Sequence
from typing import IO, Any

from conformance.support.cleanup import start_process, stop_process
from conformance.support.reaper import kill_session

Message = dict[str, Any]


class NoReply(Exception):
    """The worker has ended with `status`. If it `is_late`, that is because its time ran out."""

    def __init__(self, status: int, is_late: bool) -> None:
        super().__init__(status, is_late)
        self.status = status
        self.is_late = is_late


class Worker:
    """Once it is no longer used, its input is closed, and it has `grace_seconds` to end before it is killed."""

    def __init__(
        self,
        words: Sequence[str],
        *,
        environment: Mapping[str, str] | None = None,
        stderr: IO[bytes] | int = subprocess.DEVNULL,
        grace_seconds: float = 0,
    ) -> None:
        pipe = subprocess.PIPE
        self._process = start_process(words, stdin=pipe, stdout=pipe, stderr=stderr, env=environment)
        self._dismiss = weakref.finalize(self, _dismiss, self._process, os.getpid(), grace_seconds)

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def exchange(self, message: Message | None, seconds: float) -> Message:
        """Sends the message, if there is one, and returns the next reply. If there is none, the worker is stopped."""
        process = self._process
        assert process.stdin and process.stdout
        is_late = threading.Event()

        def give_up() -> None:
            is_late.set()
            kill_session(process.pid)

        timer = threading.Timer(seconds, give_up)
        timer.daemon = True
        timer.start()
        try:
            if message is not None:
                pickle.dump(message, process.stdin)
                process.stdin.flush()
            return dict(pickle.load(process.stdout))
        except (EOFError, OSError, pickle.UnpicklingError):
            self._dismiss()
            raise NoReply(process.returncode, is_late.is_set()) from None
        except BaseException:
            # Its reply would be taken for the next message's.
            self.stop()
            raise
        finally:
            timer.cancel()

    def stop(self) -> None:
        """Kills it at once."""
        if self._dismiss.detach():
            _dismiss(self._process, os.getpid(), 0)


def _dismiss(process: subprocess.Popen[bytes], owner: int, grace_seconds: float) -> None:
    if os.getpid() != owner:
        # This is a forked copy, and its parent still uses the worker.
        return
    assert process.stdin and process.stdout
    if grace_seconds:
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            process.stdin.close()
            process.wait(grace_seconds)
    stop_process(process)
    for pipe in (process.stdin, process.stdout):
        with contextlib.suppress(OSError):
            pipe.close()
