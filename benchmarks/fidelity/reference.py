"""What real Halide does with a script: asked of the worker once, then kept on disk."""

import functools
import gzip
import hashlib
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.forking import WorkerError, start
from refhalide.support.files import drafting

from .traces import Event, Trace

DEFAULT_CACHE = Path(".cache/fidelity")
_FORMAT = "halide 21, record 1"  # Part of the key: change it when the worker records something else.


@dataclass(frozen=True)
class Record:
    status: str  # accepted, refused, crashed, timeout, oversize, or invalid for an error in the script's Python.
    message: str
    values: list[Any]
    trace: Trace
    allocations: dict[str, tuple[int, ...] | None]


def halide_record(script: str, cache: Path = DEFAULT_CACHE) -> Record:
    path = cache / f"{hashlib.sha256((_FORMAT + script).encode()).hexdigest()[:24]}.json.gz"
    if not path.exists():
        reply = _ask(script)
        cache.mkdir(parents=True, exist_ok=True)
        with drafting(path) as file:
            file.write(gzip.compress(reply.encode(), 6))
    data = json.loads(gzip.decompress(path.read_bytes()))
    trace = Trace(
        [Event(func, tuple(map(tuple, points)), repeats) for func, points, repeats in data.get("events", [])],
        {func: list(map(tuple, boxes)) for func, boxes in data.get("boxes", {}).items()},
    )
    allocations = {func: extents and tuple(extents) for func, extents in data.get("allocations", {}).items()}
    return Record(data["status"], data.get("message", ""), data.get("values", []), trace, allocations)


@functools.cache
def _worker() -> "subprocess.Popen[str]":
    return start(f"{__package__}.worker", text=True)


def _ask(script: str) -> str:
    for _ in range(2):
        worker = _worker()
        assert worker.stdin and worker.stdout
        try:
            print(json.dumps(script), file=worker.stdin, flush=True)
            reply: str = worker.stdout.readline()
        except BrokenPipeError:
            reply = ""
        if reply.strip():
            return reply
        _worker.cache_clear()
    raise WorkerError("the Halide worker stopped twice without an answer; is the halide package installed?")
