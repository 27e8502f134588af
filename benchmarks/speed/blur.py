"""The blur under each schedule, from building the Funcs to the result."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.speed.box_blur import SCHEDULES, Pixels, build, in_numpy, noise
from benchmarks.speed.timing import best_times, ratio_row
from refhalide.execute import replay

SIZE = [1920, 1080]


def measure(only: str) -> Iterator[str]:
    yield "blur: 1920x1080 uint16. Replay / hand-written numpy, then sanitized replay / replay."
    pixels = noise(SIZE)
    for schedule in [name for name in SCHEDULES if only in name]:
        works = [partial(in_numpy, pixels), *(partial(_run, pixels, schedule, each) for each in (False, True))]
        for work in works[1:]:
            np.testing.assert_array_equal(work(), works[0](), schedule)
        by_hand, plain, sanitized = best_times(works, rounds=9)
        yield ratio_row(schedule, plain, by_hand, most=10 if schedule == "7x7 tiles" else 3)
        yield ratio_row("  with the sanitizer", sanitized, plain, most=5)


def _run(pixels: Pixels, schedule: str, sanitize: bool) -> Pixels:
    request = build(pixels, schedule)._request(SIZE)
    replay(request, sanitize=sanitize)
    return np.asarray(request.result)
