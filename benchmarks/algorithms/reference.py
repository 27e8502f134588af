"""Calls a function of a script on real Halide, built with StrictFloat, in another process."""

import functools
import hashlib
import pickle
import subprocess
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.forking import ROOT, WorkerError, start
from refhalide.support.files import drafting

DEFAULT_CACHE = ROOT / ".cache" / "algorithms"


class Answer(NamedTuple):
    """`status` is ok, refused, crashed, or invalid for an error in the script's Python. Unless ok, `value` says why."""

    status: str
    value: Any


def ask_halide(script: str, entry: str, *args: Any, cache: Path | None = None, fresh: bool = False) -> Answer:
    """`entry(halide, *args)`. With `fresh`, the process has defined no Func before."""
    job = pickle.dumps((script, entry, args))
    if cache is None:
        return _ask(job, fresh)
    path = cache / f"{hashlib.sha256(f'{_halide_version()} {fresh}'.encode() + job).hexdigest()[:24]}.pickle"
    if not path.exists():
        answer = _ask(job, fresh)
        cache.mkdir(parents=True, exist_ok=True)
        with drafting(path) as file:
            pickle.dump(tuple(answer), file)
    return Answer(*pickle.loads(path.read_bytes()))


@functools.cache
def _halide_version() -> str:
    try:
        return version("halide")
    except ModuleNotFoundError as error:
        raise WorkerError("the halide package is not installed") from error


def _ask(job: bytes, fresh: bool) -> Answer:
    worker = _worker(fresh)
    assert worker.stdin and worker.stdout
    try:
        worker.stdin.write(job)
        worker.stdin.flush()
        return Answer(*pickle.load(worker.stdout))
    except (BrokenPipeError, EOFError) as error:
        _worker.cache_clear()
        raise WorkerError("the Halide worker stopped without an answer; is the halide package installed?") from error


@functools.cache
def _worker(fresh: bool) -> "subprocess.Popen[bytes]":
    return start(f"{__package__}.worker", *([] if fresh else ["--warm"]))
