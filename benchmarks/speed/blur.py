"""The blur under each schedule, from building the Funcs to the result."""

import ctypes
import multiprocessing
import sys
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.speed.box_blur import SCHEDULES, Pixels, build, in_numpy, noise
from benchmarks.speed.timing import best_times, ratio_row
from refhalide.execute import replay

SIZE = [1920, 1080]


def measure(only: str) -> Iterator[str]:
    yield "blur: 1920x1080 uint16. Replay / hand-written numpy, then sanitized replay / replay."
    _keep_freed_memory()
    pixels = noise(SIZE)
    for schedule in [name for name in SCHEDULES if only in name]:
        works = [partial(in_numpy, pixels), *(partial(_run, pixels, schedule, each) for each in (False, True))]
        for work in works[1:]:
            np.testing.assert_array_equal(work(), works[0](), schedule)
        by_hand, plain, sanitized = best_times(works, rounds=9)
        most = 10 if schedule == "7x7 tiles" else 3
        yield ratio_row(schedule, plain, by_hand, most=most)
        yield ratio_row("  with the sanitizer", sanitized, plain, most=5)
        yield ratio_row("  once, in a fresh process", _cold(schedule), _cold(None), most=most)


def _cold(schedule: str | None) -> float:
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        return min(pool.map(_once, [schedule] * 3, chunksize=1))


def _once(schedule: str | None) -> float:
    pixels = noise(SIZE)
    return best_times([partial(_run, pixels, schedule, False) if schedule else partial(in_numpy, pixels)], 1)[0]


def _keep_freed_memory() -> None:
    """Otherwise glibc may hand each large temporary back to the system, and numpy's time swings fivefold with the page
    faults. Keeping them gives numpy its best time, so the ratios are the least flattering."""
    trim_threshold = -1
    mmap_threshold = -3
    if mallopt := sys.platform == "linux" and getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(mmap_threshold, 1 << 25)
        mallopt(trim_threshold, 1 << 30)


def _run(pixels: Pixels, schedule: str, sanitize: bool) -> Pixels:
    request = build(pixels, schedule)._request(SIZE)
    replay(request, sanitize=sanitize)
    return np.asarray(request.result)
