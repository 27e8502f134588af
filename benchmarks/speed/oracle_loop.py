"""The oracle against a plain Python loop written for the same blur."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import oracle
from benchmarks.speed.box_blur import Pixels, build, in_python, noise
from benchmarks.speed.timing import best_times, ratio_row

SIZE = [160, 120]


def measure(only: str) -> Iterator[str]:
    yield "oracle: the blur at 160x120. Oracle / plain Python loop."
    pixels = noise(SIZE)
    works = [partial(_by_oracle, pixels), partial(in_python, pixels)]
    np.testing.assert_array_equal(works[0](), works[1]())
    yield ratio_row("blur", *best_times(works), most=15)


def _by_oracle(pixels: Pixels) -> Pixels:
    return np.asarray(oracle.realize(build(pixels), SIZE))
