"""What the further data sets add to a check on real Halide, each in a fresh process."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial

from benchmarks.speed.timing import best_times, ratio_row
from refhalide import gallery

_CHECK = """
import sys
from conformance.cli import check
from conformance.cli.commands import main
if sys.argv[1] == "alone":
    check.Explorer.__call__ = lambda explorer, first: ()
main(["check", sys.argv[2], "--backend", "halide"])
"""


def measure(only: str) -> Iterator[str]:
    """The lines of this section."""
    yield "further: `refhalide check --backend halide` / the same on its first data alone."
    for name in [name for name in gallery.SCHEDULES if only in name]:
        yield ratio_row(name, *best_times([partial(_check, data, name) for data in ("all", "alone")], 2), most=2)


def _check(data: str, spec: str) -> None:
    subprocess.run([sys.executable, "-c", _CHECK, data, spec], check=True, capture_output=True)
