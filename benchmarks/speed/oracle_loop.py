"""The oracle against a plain Python loop written for the same blur."""

from collections.abc import Iterator

import numpy as np

import oracle
from benchmarks.speed.box_blur import build, in_python, noise
from benchmarks.speed.timing import best_times, ratio_row

SIZE = [160, 120]


def measure(only: str) -> Iterator[str]:
    yield "oracle: the blur at 160x120. Oracle / plain Python loop."
    pixels = noise(SIZE)
    works = [lambda: np.asarray(oracle.realize(build(pixels), SIZE)), lambda: in_python(pixels)]
    np.testing.assert_array_equal(works[0](), works[1]())
    yield ratio_row("blur", *best_times(works), most=15)
