"""Child processes and temporary folders that never outlive this process, even if it is killed.

Each is announced to the reaper, a process that is started with the first of them.
"""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import FrameType
from typing import Any

from conformance.support import reaper


class _Reaper:
    def __init__(self) -> None:
        # A finalizer may stop a process while this thread holds the lock.
        self._lock = threading.RLock()
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        with self._lock:
            if self._process is None:
                self._process = subprocess.Popen(
                    [sys.executable, "-I", "-S", reaper.__file__],
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
                # At exit, finalizers run newest first, so a worker's own comes before this.
                weakref.finalize(self, self.finish)

    def tell(self, kind: str, name: str, *, is_held: bool) -> None:
        if self._process and self._process.stdin:
            with contextlib.suppress(BrokenPipeError):
                self._process.stdin.write(json.dumps([kind, name, is_held]).encode() + b"\n")

    def finish(self) -> None:
        """Returns once all that is still held has been removed."""
        if process := self._hang_up():
            process.wait()

    def disown(self) -> None:
        """For a forked child, whose copy of the pipe would hide its parent's end."""
        self._lock = threading.RLock()
        if process := self._hang_up():
            process.returncode = 0

    def _hang_up(self) -> subprocess.Popen[bytes] | None:
        process = self._process
        self._process = None
        if process and process.stdin:
            process.stdin.close()
        return process


_REAPER = _Reaper()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_REAPER.disown)


@contextlib.contextmanager
def temporary_folder() -> Iterator[Path]:
    """A new folder, which is removed with all that it holds when the block ends."""
    _REAPER.start()
    name = os.path.abspath(tempfile.mkdtemp(prefix="refhalide-"))
    _REAPER.tell(reaper.FOLDER, name, is_held=True)
    try:
        yield Path(name)
    finally:
        shutil.rmtree(name, ignore_errors=True)
        _REAPER.tell(reaper.FOLDER, name, is_held=False)


def start_process(words: Sequence[str | Path], **options: Any) -> subprocess.Popen[bytes]:
    """As `subprocess.Popen`, in a session of its own. It must be given to `stop_process`, even if it ends by itself."""
    _REAPER.start()
    process = subprocess.Popen(words, start_new_session=True, **options)
    _REAPER.tell(reaper.SESSION, str(process.pid), is_held=True)
    return process


def stop_process(process: subprocess.Popen[bytes]) -> None:
    """Kills it if it still runs, and whatever it started."""
    reaper.kill_session(process.pid)
    process.wait()
    _REAPER.tell(reaper.SESSION, str(process.pid), is_held=False)


def clean_up_and_die(number: int, frame: FrameType | None) -> None:
    """A signal handler. The process still ends by that signal, but nothing is left by the time that it does."""
    _REAPER.finish()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


@contextlib.contextmanager
def on_sigterm(handler: Callable[[int, FrameType | None], object]) -> Iterator[None]:
    """Handles SIGTERM while the block runs, if this is the main thread."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


@contextlib.contextmanager
def keeping_interrupts() -> Iterator[None]:
    """Python drops a KeyboardInterrupt that lands in a finalizer, and lowering runs many. It is sent again."""

    def resend(dropped: Any) -> None:
        if dropped.exc_type is not KeyboardInterrupt:
            before(dropped)
            return
        sent = signal.SIGINT if signal.getsignal(signal.SIGINT) is signal.default_int_handler else signal.SIGTERM
        # Sent from here, it would be dropped too.
        threading.Timer(0.01, os.kill, (os.getpid(), sent)).start()

    before, sys.unraisablehook = sys.unraisablehook, resend
    try:
        yield
    finally:
        sys.unraisablehook = before
