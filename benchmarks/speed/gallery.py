"""Each gallery pipeline's first result, which is what someone who has just changed it waits for."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed.timing import ratio_row
from refhalide import gallery

ROUNDS = 2
TIMEOUT_SECONDS = 30
# Longer runs are steady enough without a second try.
_REPEAT_BELOW_SECONDS = 2


class _NoResult(Exception):
    pass


def measure(only: str) -> Iterator[str]:
    yield "gallery: the first 1920x1080 result in a fresh process, after imports. refhalide / Halide's compile and run."
    for entry in [name for name in gallery.SCHEDULES if only in name]:
        label = f"{entry}:{gallery.SCHEDULES[entry][0]}"
        rounds = list[list[float]]()
        try:
            while len(rounds) < ROUNDS and sum(map(sum, rounds)) < _REPEAT_BELOW_SECONDS:
                rounds.append([_seconds(implementation, entry) for implementation in ("refhalide", "halide")])
        except _NoResult as reason:
            yield f"  {label:<30}MISSED: {reason}"
        else:
            yield ratio_row(label, *map(min, zip(*rounds, strict=True)), most=2)


def _seconds(implementation: str, entry: str) -> float:
    command = [sys.executable, "-m", f"{__package__}.first_result", implementation, entry]
    try:
        child = subprocess.run(
            command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=TIMEOUT_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise _NoResult(f"{implementation} gave no result in {TIMEOUT_SECONDS} s") from None
    if child.returncode:
        raise _NoResult(f"{implementation} exited with {child.returncode}: {child.stderr.strip()[-300:]}")
    return float(child.stdout.split()[-1])
