"""What it costs to check a whole image, beside running it."""

import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.speed import pipelines
from benchmarks.speed.timing import best_times, ratio_row, row
from conformance.spec.binding import bind
from conformance.spec.loading import load_spec
from oracle.intervals.leeway import Leeway
from oracle.intervals.outputs import intervals_of
from oracle.queries import fill
from refhalide import gallery
from refhalide.ir.program import Request

FRAME, TENTH = [1920, 1080], [608, 341]
SPECS = {name: name for name in gallery.SCHEDULES} | {
    name: f"{pipelines.__file__}:{name}" for name in ("chain", "pyramid", "integral", "histogram")
}


def measure(only: str) -> Iterator[str]:
    specs = {name: spec for name, spec in SPECS.items() if only in name}
    yield "checking: the command `refhalide check` / `refhalide run`, at 1920x1080."
    with tempfile.TemporaryDirectory() as folder:
        for name, spec in specs.items():
            options = [spec, "--size", "x".join(map(str, _size(spec, FRAME)))]
            commands = [["check", *options], ["run", *options, "-o", str(Path(folder, "out.npy"))]]
            yield ratio_row(name, *best_times([partial(_command, each) for each in commands], 2), most=5)
    yield "checking: the oracle's time, and then its peak memory, at 1920x1080 / at a tenth of the pixels."
    for name, spec in specs.items():
        requests = [_request(spec, size) for size in (FRAME, TENTH)]
        yield ratio_row(name, *best_times([partial(fill, each) for each in requests], 3), most=12)
        large, small = map(_peak_megabytes, requests)
        yield row("", f"{large:.1f} MB / {small:.1f} MB", large / small, most=12)
    yield "checking: the intervals under fast math / the array oracle, at 1920x1080."
    for name, spec in specs.items():
        request = _request(spec, FRAME)
        intervals = partial(intervals_of, request, Leeway(fast_math=True))
        yield ratio_row(name, *best_times([intervals, partial(fill, request)], 3), most=4)


def _command(words: list[str]) -> None:
    subprocess.run([sys.executable, "-m", "conformance", *words], check=True, capture_output=True)


def _size(spec: str, size: list[int]) -> list[int]:
    return [*size, 3][: load_spec(spec, {}, "").pipeline.outputs()[0].dimensions()]


def _request(spec: str, size: list[int]) -> Request:
    return bind(replace(load_spec(spec, {}, ""), images={}), {}, tuple(_size(spec, size)))[0]


def _peak_megabytes(request: Request) -> float:
    tracemalloc.start()
    fill(request)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6
