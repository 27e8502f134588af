"""Running other programs, which may crash or hang."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import textwrap
from collections.abc import Sequence
from pathlib import Path

from conformance.errors import BackendFault, FailureKind
from conformance.support.cleanup import start_process, stop_process
from refhalide.support.errors import UnsupportedError

_LINES_SHOWN = 12
_BYTES_KEPT = 1 << 20
# Every abort has the same signal, so the start of LLVM's reason tells one from another.
_LAST_WORDS = re.compile(r"LLVM ERROR:(?: [A-Za-z]+){1,6}")


def run_with_timeout(
    words: Sequence[str | Path],
    seconds: float,
    folder: Path | None = None,
    *,
    files: tuple[Path, Path] | None = None,
    keep_all: bool = False,
) -> subprocess.CompletedProcess[str]:
    """`files` are its standard input and output. Unless `keep_all`, only the end of what it printed is returned.

    Whatever it started ends with it. Its text goes to files, which no stray child can hold open. It runs in `folder`,
    and keeps its temporary files there, since a compiler that is killed cannot remove them.
    """
    environment = {**os.environ, "TMPDIR": str(folder)} if folder else None
    with contextlib.ExitStack() as stack:
        out, err = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(2))
        given = stack.enter_context(open(files[0] if files else os.devnull, "rb"))
        taken = stack.enter_context(open(files[1], "wb")) if files else out
        try:
            process = start_process(words, stdin=given, stdout=taken, stderr=err, cwd=folder, env=environment)
        except OSError as error:
            raise UnsupportedError(f"Cannot run {words[0]}: {error.strerror}.") from error
        try:
            process.wait(seconds)
        except subprocess.TimeoutExpired:
            raise hung(Path(words[0]).name, seconds) from None
        finally:
            stop_process(process)
        texts = []
        for file in (out, err):
            file.seek(0 if keep_all else max(0, file.seek(0, os.SEEK_END) - _BYTES_KEPT))
            texts.append(file.read().decode(errors="replace"))
        return subprocess.CompletedProcess(words, process.returncode, *texts)


def hung(what: str, seconds: float) -> BackendFault:
    """The fault of a program that was stopped at its timeout."""
    message = f"{what} did not finish in {seconds:g} s, and was stopped. If it only needs longer, raise --timeout."
    return BackendFault(FailureKind.HANG, message)


def crashed(what: str, status: int, printed: str = "") -> BackendFault:
    """The fault of a program that was killed by a signal, or ended with a status other than 0."""
    last_words = _LAST_WORDS.search(printed)
    detail = last_words[0] if last_words else _signal_name(status) or f"exit status {status}"
    return BackendFault(FailureKind.CRASH, f"{what} {ending(status)}.{tail(printed)}", detail=detail)


def ending(status: int) -> str:
    """How a program ended, to follow its name."""
    name = _signal_name(status)
    return f"was killed by {name}" if name else f"ended with exit status {status}"


def _signal_name(status: int) -> str | None:
    if status >= 0:
        return None
    return next((each.name for each in signal.Signals if each == -status), f"signal {-status}")


def tail(printed: str) -> str:
    """The last lines that a program printed, to follow a sentence."""
    lines = [line[:300] for line in printed.splitlines() if line.strip()][-_LINES_SHOWN:]
    return "\n" + textwrap.indent("\n".join(lines), "  ") if lines else ""
