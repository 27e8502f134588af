"""The process that runs real Halide: a JSON script per line in, a JSON record per line out.

It loads Halide and its JIT runtime once, then forks for each script. So a crash or a hang costs only the child, and
every script meets the same name counters and an empty memoization cache.
"""

import contextlib
import importlib
import io
import json
import os
import signal
import sys
import time
from typing import Any

import numpy as np

from benchmarks import forking

from .allocations import DEBUG_FILTER, LOG_END, largest_allocations
from .program import load
from .traces import parse

MAX_STORES = 20_000
CPU_SECONDS = 10  # CPU time, so that a busy machine does not change which programs count.
WALL_SECONDS = 300


class _Capture(io.StringIO):
    """Stops growing once the trace is certainly too long."""

    full = False

    def write(self, text: str) -> int:
        self.full = self.tell() > 1000 * MAX_STORES
        return len(text) if self.full else super().write(text)


def _observe(hl: Any, script: str) -> dict[str, Any]:
    case = load(script)
    with contextlib.redirect_stdout(_Capture()) as printed:
        try:
            values = np.array(case["build"](hl, trace=True).realize(case["SIZE"]))
        except hl.HalideError as error:
            status, message = forking.failure(error)
            return {"status": status, "message": message}
    trace = parse(printed.getvalue())
    if printed.full or len(trace.stores()) > MAX_STORES:
        return {"status": "oversize", "message": f"more than {MAX_STORES} stores"}
    return {"status": "accepted", "values": values.tolist(), **trace._asdict()}


def _read_log(descriptor: int) -> str:
    """Hang up once the part that matters has come. Writing the whole log would double the compile time."""
    log = bytearray()
    while LOG_END not in log[-(1 << 17) :] and (chunk := os.read(descriptor, 1 << 16)):
        log += chunk
        time.sleep(0.003)  # Lets the pipe fill; otherwise every token written wakes this process.
    os.close(descriptor)
    return log.decode(errors="replace")


def _in_child(hl: Any, script: str) -> dict[str, Any]:
    read_end, write_end = os.pipe()
    log_read_end, log_write_end = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.close(log_read_end)
            os.dup2(log_write_end, 2)
            os.close(log_write_end)
            forking.limit_child(CPU_SECONDS)
            signal.alarm(WALL_SECONDS)
            try:
                record = _observe(hl, script)
            except Exception as error:
                record = {"status": "invalid", "message": repr(error)[:600]}
            os.close(2)
            with open(write_end, "w") as pipe:
                json.dump(record, pipe)
        finally:
            os._exit(0)
    os.close(write_end)
    os.close(log_write_end)
    log = _read_log(log_read_end)
    with open(read_end) as pipe:
        reply = pipe.read()
    if code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
        status = "timeout" if -code in (signal.SIGXCPU, signal.SIGALRM) else "crashed"
        cause = forking.ending(code)
        return {"status": status, "message": cause}
    result: dict[str, Any] = json.loads(reply)
    return result | {"allocations": largest_allocations(log, result.get("boxes", {}))}


def main() -> None:
    # With one thread, parallel loops run in order and there is no pool to lose in a fork.
    os.environ.update(HL_NUM_THREADS="1", HL_DEBUG_CODEGEN=DEBUG_FILTER, HL_JIT_TARGET="host")
    os.environ.pop("HL_TRACE_FILE", None)
    hl = importlib.import_module("halide")
    replies = open(forking.private_output(), "w")  # noqa: SIM115 (it lives as long as the process)
    forking.warm_up(hl)
    for line in sys.stdin:
        print(json.dumps(_in_child(hl, json.loads(line))), file=replies, flush=True)


if __name__ == "__main__":
    main()
