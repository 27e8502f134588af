"""The process that runs real Halide: pickled jobs in, pickled answers out.

It forks for each job, so a crash costs only the child, and every job meets the counters of a fresh process.
"""

import contextlib
import importlib
import os
import pickle
import resource
import signal
import sys
from typing import Any

CPU_SECONDS = 120


def _answer(hl: Any, script: str, entry: str, args: tuple[Any, ...]) -> tuple[str, Any]:
    names: dict[str, Any] = {}
    try:
        exec(script, names)
        return "ok", names[entry](hl, *args)
    except hl.HalideError as error:
        return "crashed" if "Internal" in str(error)[:40] else "refused", str(error).strip()[:600]
    except Exception as error:
        return "invalid", repr(error)[:600]


def _in_child(hl: Any, job: tuple[Any, ...]) -> bytes:
    read_end, write_end = os.pipe()
    if (child := os.fork()) == 0:
        try:
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS + 1))
            with open(write_end, "wb") as sink:
                pickle.dump(_answer(hl, *job), sink)
            os._exit(0)
        finally:
            os._exit(1)
    os.close(write_end)
    with open(read_end, "rb") as pipe:
        reply = pipe.read()
    if code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
        return pickle.dumps(("crashed", signal.Signals(-code).name if code < 0 else f"exit status {code}"))
    return reply


def main() -> None:
    os.environ.update(HL_NUM_THREADS="1", HL_JIT_TARGET="host-strict_float")
    hl = importlib.import_module("halide")
    replies = open(os.dup(1), "wb")  # noqa: SIM115 (it lives as long as the process)
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    if "--warm" in sys.argv:
        # Compiles Halide's runtime once for all children, at the price of one step of the random counters.
        warm_up = hl.Func("warm_up")
        warm_up[hl.Var("w")] = 0
        warm_up.realize([1])
    with contextlib.suppress(EOFError):
        while True:
            replies.write(_in_child(hl, pickle.load(sys.stdin.buffer)))
            replies.flush()


if __name__ == "__main__":
    main()
