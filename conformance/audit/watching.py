"""Running a command with the recorders in it.

They write to one folder, which REFHALIDE_AUDIT names. Each recording has the next number. A count that the processes
share is the length of a file there: `recordings`, `megabytes`, and one for each reason to skip a call.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

from conformance.audit import building
from conformance.support.cleanup import on_sigterm
from refhalide.interop.recordings.reading import SUFFIX
from refhalide.support.errors import UnsupportedError, UsageError


@dataclass(frozen=True)
class Limits:
    """Of the calls of one pipeline at one size, the first `calls` are recorded, and then each power of two."""

    calls: int = 16
    recordings: int = 5000
    megabytes: int = 256
    megabytes_in_all: int = 4096


@dataclass(frozen=True)
class Watched:
    """`skipped` counts the calls that were not recorded, by reason. `unseen` says what could not be watched at all."""

    status: int
    recordings: Sequence[Path]
    skipped: dict[str, int]
    unseen: Sequence[str]


def watch(command: Sequence[str], folder: Path, limits: Limits, prints_to_errors: bool) -> Watched:
    """The command keeps our terminal and our process group, as it would if it were run by itself."""
    environment = {
        **os.environ,
        "REFHALIDE_AUDIT": str(folder),
        "REFHALIDE_AUDIT_LIMITS": " ".join(map(str, astuple(limits))),
        "REFHALIDE_AUDIT_PYTHON": sys.executable,
        "PYTHONPATH": _before(str(building.RECORDERS), "PYTHONPATH"),
    }
    unseen = []
    try:
        environment["LD_PRELOAD"] = _before(_shim_in(folder), "LD_PRELOAD")
        # AddressSanitizer would refuse to start behind another library.
        environment["ASAN_OPTIONS"] = _before("verify_asan_link_order=0", "ASAN_OPTIONS")
    except UnsupportedError as error:
        unseen.append(f"Only Python was watched. {error.message}")
    status = _run(command, environment, prints_to_errors)
    if (folder / building.UNSEEN).exists():
        unseen += (folder / building.UNSEEN).read_text().splitlines()
    counts = {name: folder / name for name in ("repeats", "too_large", "past_the_limit")}
    skipped = {name: path.stat().st_size if path.exists() else 0 for name, path in counts.items()}
    return Watched(status, sorted(folder.glob(f"*{SUFFIX}")), skipped, unseen)


def _before(ours: str, variable: str) -> str:
    return os.pathsep.join(filter(None, [ours, os.environ.get(variable)]))


def _shim_in(folder: Path) -> str:
    if sys.platform != "linux":
        raise UnsupportedError("C++ programs are recorded only on Linux.")
    if set(str(folder)) & set(" :"):
        raise UnsupportedError(f"The loader cannot take a library from {folder}. Set TMPDIR to a plainer path.")
    (folder / "shim.so").symlink_to(building.shim(folder))
    return str(folder / "shim.so")


def _run(command: Sequence[str], environment: dict[str, str], prints_to_errors: bool) -> int:
    """Its exit status, as a shell gives it."""
    try:
        process = subprocess.Popen(command, env=environment, stdout=2 if prints_to_errors else None)
    except OSError as error:
        raise UsageError(f"Cannot run {command[0]}: {error.strerror}.") from error
    # On Ctrl-C, leaving the block waits for the command, which has had the signal too.
    with process, on_sigterm(lambda *_: process.send_signal(signal.SIGTERM)):
        status = process.wait()
    return status if status >= 0 else 128 - status
