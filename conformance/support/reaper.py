"""The process that cleans up after refhalide, however that ends.

It is run as a script, and needs only the standard library. Each line of its input is `[kind, name, is_held]` in JSON,
for a session of processes or a folder. The input ends when refhalide does, and all that is still held is then removed.
"""

import contextlib
import json
import os
import shutil
import signal
import sys
import time
from collections.abc import Iterator

SESSION = "session"
FOLDER = "folder"
_DYING_SECONDS = 5


def kill_session(leader: int) -> None:
    """Kills a process that leads a session, the rest of that session, and all their descendants.

    A daemon is none of these, so it is spared. Without Linux's /proc, only the leader's process group is found.
    """
    deadline = time.monotonic() + _DYING_SECONDS
    # The family is traced first, since an orphan no longer names its parent.
    family = _family({leader}, leader)
    with contextlib.suppress(OSError):
        if hasattr(os, "killpg"):
            os.killpg(leader, signal.SIGKILL)
        else:
            os.kill(leader, signal.SIGTERM)
    while family and time.monotonic() < deadline:
        for pid in family:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.001)
        family = _family(family, leader)


def _family(known: set[int], leader: int) -> set[int]:
    """The living processes that are `known` or in the leader's session, with their descendants."""
    living = list(_living())
    family = {pid for pid, _, session in living if pid in known or session == leader}
    while children := {pid for pid, parent, _ in living if parent in family} - family:
        family |= children
    return family


def _living() -> Iterator[tuple[int, int, int]]:
    """The id, the parent and the session of each process."""
    if sys.platform != "linux" or not os.path.isdir("/proc"):
        return
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{name}/stat", "rb", buffering=0) as file:
                # The program's name comes first, in brackets, and may hold anything.
                state, parent, _, session = file.read().rpartition(b")")[2].split()[:4]
        except (OSError, ValueError):
            continue
        if state != b"Z":
            yield int(name), int(parent), int(session)


def main() -> None:
    # Whoever stops all of a job's processes at once must not stop this one early.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    held: dict[str, set[str]] = {SESSION: set(), FOLDER: set()}
    for line in sys.stdin:
        kind, name, is_held = json.loads(line)
        if is_held:
            held[kind].add(name)
        else:
            held[kind].discard(name)
    # Processes go first, or they could write to a folder again.
    for leader in held[SESSION]:
        kill_session(int(leader))
    for folder in held[FOLDER]:
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()
