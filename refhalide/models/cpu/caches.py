"""What each cache must fetch. Data is used again only within a loop iteration whose working set fits."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from refhalide.ir.program import Program
from refhalide.lower import statements as st
from refhalide.lower.accesses import Accesses
from refhalide.lower.graph import Target
from refhalide.models.addresses import point_bytes
from refhalide.models.cpu.figures import Machine
from refhalide.models.cpu.sampling import Sample

# Addresses that are a multiple of this apart compete for one set of a cache.
PAGE_BYTES = 4096


class Footprint(NamedTuple):
    """`pressure` is the cache that it takes, which is more than its size where its rows fall into the same sets."""

    lines: float
    runs: float
    pressure: float


@dataclass
class LoopMemory:
    """`working_set` is for one iteration, in bytes of cache. `in_all` is for one whole run of the loop."""

    loop: st.For
    entries: float
    working_set: float
    in_all: dict[Target, Footprint]
    inner: list["LoopMemory"] = field(default_factory=list)


def footprints(
    program: Program, machine: Machine, accesses: Accesses | None, sample: Sample
) -> dict[Target, Footprint]:
    found = {}
    now, line = sample.now, machine.line_bytes
    for target in dict.fromkeys(target for target, _ in (accesses.boxes if accesses else ())):
        box = accesses.of(target) if accesses else None
        if target not in sample.layouts or box is None or any(end.reads for span in box for end in span):
            continue
        layout, size = sample.layouts[target], point_bytes(program, target)
        strides = layout.strides(now)
        run, runs, spacing = float(size), 1.0, 0
        for d in layout.order:
            extent = sample.mean(np.clip(now.of(box[d][1]) - now.of(box[d][0]) + 1, 0, now.of(layout.sizes[d])))
            stride = abs(int(np.max(strides[d]))) * size
            if runs == 1 and stride <= run + line:
                run += (extent - 1) * stride
            else:
                spacing = spacing or (math.gcd(stride, PAGE_BYTES) if extent > 1 else 0)
                runs *= extent
        # A run that starts anywhere in a line reaches into one more.
        lines = max(1, (run + line - min(run, line)) / line + (run > size) / 2)
        found[target] = Footprint(lines * runs, runs, max(lines * line, spacing) * runs)
    return found


def fetching(loops: list[LoopMemory], capacity: int) -> Iterator[LoopMemory]:
    """The loops that fetch their whole footprint each time they start: the outermost whose iterations fit."""
    for each in loops:
        if each.working_set <= capacity or not each.inner:
            yield each
        else:
            yield from fetching(each.inner, capacity)
