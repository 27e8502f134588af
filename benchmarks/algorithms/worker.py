"""The process that runs real Halide: pickled jobs in, pickled answers out.

It forks for each job, so a crash costs only the child, and every job meets the counters of a fresh process.
"""

import contextlib
import importlib
import os
import pickle
import sys
from typing import Any

from benchmarks import forking

CPU_SECONDS = 120


def _answer(hl: Any, script: str, entry: str, args: tuple[Any, ...]) -> tuple[str, Any]:
    names: dict[str, Any] = {}
    try:
        exec(script, names)
        return "ok", names[entry](hl, *args)
    except hl.HalideError as error:
        return forking.failure(error)
    except Exception as error:
        return "invalid", repr(error)[:600]


def _in_child(hl: Any, job: tuple[Any, ...]) -> bytes:
    read_end, write_end = os.pipe()
    if (child := os.fork()) == 0:
        try:
            forking.limit_child(CPU_SECONDS)
            with open(write_end, "wb") as sink:
                pickle.dump(_answer(hl, *job), sink)
            os._exit(0)
        finally:
            os._exit(1)
    os.close(write_end)
    with open(read_end, "rb") as pipe:
        reply = pipe.read()
    if code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
        return pickle.dumps(("crashed", forking.ending(code)))
    return reply


def main() -> None:
    os.environ.update(HL_NUM_THREADS="1", HL_JIT_TARGET="host-strict_float")
    hl = importlib.import_module("halide")
    replies = open(forking.private_output(), "wb")  # noqa: SIM115 (it lives as long as the process)
    if "--warm" in sys.argv:
        forking.warm_up(hl)
    with contextlib.suppress(EOFError):
        while True:
            replies.write(_in_child(hl, pickle.load(sys.stdin.buffer)))
            replies.flush()


if __name__ == "__main__":
    main()
