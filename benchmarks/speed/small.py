"""Random small schedules, as a fuzzer meets them: built, lowered and run once."""

import importlib
import itertools
import multiprocessing
import os
import statistics
from collections.abc import Iterator

from benchmarks.fidelity.program import load, render
from benchmarks.fidelity.schedules import generate
from benchmarks.speed.timing import best_times, ratio_row, row

PROGRAMS = 30
ROUNDS = 2
_TIMEOUT_SECONDS = 15


def measure(only: str) -> Iterator[str]:
    yield "small: random schedules of 2 to 4 Funcs, 11 to 19 points a side. Halide's JIT / refhalide."
    scripts, pairs, skipped = itertools.islice(_scripts(), 3 * PROGRAMS), list[list[float]](), 0
    context = multiprocessing.get_context("spawn")
    worker = context.Pool(1, _warm_up)
    try:
        for script in scripts:
            try:
                pair = worker.apply_async(_time_both, [script]).get(_TIMEOUT_SECONDS)
            except multiprocessing.TimeoutError:
                # Halide crashed or hung.
                worker.terminate()
                worker, pair = context.Pool(1, _warm_up), None
            if pair is None:
                skipped += 1
            else:
                pairs.append(pair)
            if len(pairs) == PROGRAMS:
                break
    finally:
        worker.terminate()
    if pairs:
        halide, ours = map(statistics.fmean, zip(*pairs, strict=True))
        ratios = [theirs / mine for theirs, mine in pairs]
        yield ratio_row(f"mean of {len(pairs)} programs", halide, ours, least=5)
        yield row("median ratio", f"the worst is {min(ratios):.2f}x", statistics.median(ratios), least=5)
    yield f"  Left out, since one side refused or crashed: {skipped}."


def _scripts() -> Iterator[str]:
    for case in itertools.count():
        program = generate(0, case)
        if len(program.size) == 2 and min(program.size) >= 11 and len(program.funcs) <= 4:
            yield render(program)


def _warm_up() -> None:
    """Halide compiles its runtime on first use, which no later program pays for."""
    # Halide warns about many random schedules. A failure still reaches the parent, as an exception.
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    for hl in map(importlib.import_module, ("halide", "refhalide")):
        f = hl.Func()
        f[hl.Var()] = 0
        f.realize([1])


def _time_both(script: str) -> list[float] | None:
    case, halide, ours = load(script), importlib.import_module("halide"), importlib.import_module("refhalide")
    try:
        return best_times(
            [lambda: case["build"](halide).realize(case["SIZE"]), lambda: case["build"](ours).realize(case["SIZE"])],
            ROUNDS,
        )
    except (halide.HalideError, ours.HalideError):
        return None
