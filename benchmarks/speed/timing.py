"""Timing side by side, and a figure beside its target."""

import math
import time
from collections.abc import Callable, Sequence

ROUNDS = 5
# Slow work is repeated less, so that a regression makes a bad figure and not an endless run.
PATIENCE_SECONDS = 2.0


def best_times(works: Sequence[Callable[[], object]], rounds: int = ROUNDS) -> list[float]:
    """The least seconds that each took. They take turns, so that a busy spell falls on all of them."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(rounds):
        for work, taken in zip(works, times, strict=True):
            if sum(taken) < PATIENCE_SECONDS:
                start = time.perf_counter()
                work()
                taken.append(time.perf_counter() - start)
    return [min(taken) for taken in times]


def show_seconds(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"


def row(label: str, detail: str, figure: float, *, least: float = 0, most: float = math.inf, unit: str = "x") -> str:
    target = f"at least {least:g}{unit}" if least else f"at most {most:g}{unit}"
    verdict = "met" if least <= figure <= most else "MISSED"
    return f"  {label:<30}{detail:<26}{f'{figure:.2f}{unit}':>11}  {target:<16}{verdict}"


def ratio_row(label: str, seconds: float, against: float, *, least: float = 0, most: float = math.inf) -> str:
    return row(label, f"{show_seconds(seconds)} / {show_seconds(against)}", seconds / against, least=least, most=most)
