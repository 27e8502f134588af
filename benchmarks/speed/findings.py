"""What it costs to word a finding in a large image, beside checking the same pipeline without the fault."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import conformance
import refhalide as hl
from benchmarks.speed.timing import best_times, ratio_row

WIDTH, HEIGHT = 1920, 1080
x, y = hl.Var("x"), hl.Var("y")


def _race(src: hl.Buffer, out: hl.Func, is_faulty: bool) -> None:
    r = hl.RDom([(0, WIDTH), (0, HEIGHT)], "r")
    out[x, y] = src[x, y]
    out[r.x, hl.min(r.y, HEIGHT - 1 - is_faulty)] += src[r.x, r.y]
    out.update().allow_race_conditions().parallel(r.y)


def _promise(src: hl.Buffer, out: hl.Func, is_faulty: bool) -> None:
    # The oracle never asks for the tail, so only the replay meets the broken promise.
    padded = hl.Func("padded")
    padded[x, y] = hl.u8(hl.unsafe_promise_clamped(y, 0, HEIGHT + (-1 if is_faulty else 16)))
    out[x, y] = src[x, y] + padded[x, y]
    padded.compute_root().split(y, y, hl.Var("yi"), 16, hl.TailStrategy.RoundUp)


def measure(only: str) -> Iterator[str]:
    """The lines of this section."""
    yield "findings: a check at 1920x1080 that ends in a finding / the same without the fault."
    for name, define in {"race": _race, "promise": _promise}.items():
        if only in name:
            yield ratio_row(name, *best_times([partial(_check, define, each) for each in (True, False)], 3), most=3)


def _check(define: Callable[[hl.Buffer, hl.Func, bool], None], is_faulty: bool) -> None:
    src, out = hl.Buffer(np.random.default_rng(0).integers(256, size=(HEIGHT, WIDTH), dtype=np.uint8)), hl.Func("out")
    define(src, out, is_faulty)
    [result] = conformance.check(out, [WIDTH, HEIGHT]).results
    assert result.status == ("fault" if is_faulty else "match"), result.message
