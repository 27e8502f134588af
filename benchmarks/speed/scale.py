"""How the blur's time and memory grow with the image."""

import tracemalloc
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.speed.box_blur import SCHEDULES, Pixels, build, in_numpy, noise
from benchmarks.speed.timing import best_times, ratio_row, row
from refhalide.execute import Replay, replay

SMALL, LARGE = [1600, 1250], [5000, 4000]


def measure(only: str) -> Iterator[str]:
    schedules = [name for name in SCHEDULES if only in name]
    small = noise(SMALL)
    large = noise(LARGE)
    yield "scale: the blur at 20 megapixels / at 2."
    for schedule in schedules:
        yield ratio_row(schedule, *best_times([partial(_run, each, schedule) for each in (large, small)], 3), most=12)
    yield "scale: peak memory at 20 megapixels, less the input, the output and the schedule's allocations."
    expected = in_numpy(large)
    for schedule in schedules:
        # numpy reports its arrays to tracemalloc, whose peak can be reset, unlike the process's.
        tracemalloc.start()
        result, replayed = _run(large, schedule)
        peak = (tracemalloc.get_traced_memory()[1] + large.nbytes) / 1e6
        tracemalloc.stop()
        assert np.array_equal(result, expected), schedule
        # The output is one of the Funcs.
        owed = (large.nbytes + sum(func.peak_bytes for func in replayed.funcs.values())) / 1e6
        yield row(schedule, f"{peak:.0f} MB - {owed:.0f} MB", peak - owed, most=300, unit=" MB")


def _run(pixels: Pixels, schedule: str) -> tuple[Pixels, Replay]:
    request = build(pixels, schedule)._request([extent - 2 for extent in pixels.shape[::-1]])
    return np.asarray(request.result), replay(request)
