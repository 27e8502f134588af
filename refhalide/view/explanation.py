"""What a schedule did and what it cost, as text and as data."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np

from refhalide.execute import FuncStats, Replay
from refhalide.execute.buffers import all_buffers
from refhalide.execute.evaluation import Binding
from refhalide.ir.program import Request
from refhalide.lower.lowering import lowered_after
from refhalide.lower.printer import listing
from refhalide.support.errors import show_region
from refhalide.support.wording import aligned

_Box = tuple[Sequence[int], Sequence[int]]
_NAMES = ("Func", "computed", "allocated", "fold")
_FIGURES = ("peak bytes", "loads", "stores", "per needed", "per output")


def as_text(replay: Replay, output_points: int) -> str:
    """The report of `refhalide explain`. `replay` must have been run with `measure`."""
    rows = [(*_NAMES, *_FIGURES), *(_row(name, stats, output_points) for name, stats in replay.funcs.items())]
    notes = [f"{name}: {note}" for name, notes in replay.notes.items() for note in notes]
    sections = {
        "Loop nest": replay.outline.splitlines(),
        "Funcs": aligned(rows, "<" * len(_NAMES) + ">" * len(_FIGURES)),
        "Inputs": [f"{name}: {loads:,} loads" for name, loads in replay.inputs.items()],
        "Notes": [
            line for note in [*notes, *replay.caveats] for line in textwrap.wrap(note, 110, subsequent_indent="  ")
        ],
    }
    return "\n\n".join("\n  ".join([title, *lines]) for title, lines in sections.items() if lines)


def after_pass(request: Request, name: str) -> str:
    """The statement as that pass leaves it, with the request's sizes filled in."""
    with np.errstate(all="ignore"):
        return listing(
            lowered_after(request.program, name), Binding(all_buffers(request, request.outputs), request.params)
        )


def as_data(replay: Replay, output_points: int) -> dict[str, Any]:
    """The same report for `--json`."""
    funcs = {
        name: {
            "stores": stats.stores,
            "loads": stats.loads,
            "allocation": list(stats.allocation or ()),
            "peak_bytes": stats.peak_bytes,
            "computed": _box_data(stats.computed),
            "allocated": _box_data(stats.allocated),
            "folds": dict(stats.folds),
            "needed": stats.needed,
            "stores_per_output": stats.stores / output_points,
            "notes": list(replay.notes.get(name, ())),
        }
        for name, stats in replay.funcs.items()
    }
    inputs = {name: {"loads": loads} for name, loads in replay.inputs.items()}
    return {"funcs": funcs, "inputs": inputs, "model": {}, "loop_nest": replay.outline}


def _box_data(box: _Box | None) -> dict[str, list[int]] | None:
    return None if box is None else {"mins": list(box[0]), "extents": list(box[1])}


def _row(name: str, stats: FuncStats, output_points: int) -> tuple[str, ...]:
    return (
        name,
        *("-" if box is None else show_region(*box) for box in (stats.computed, stats.allocated)),
        ", ".join(f"{variable} % {factor}" for variable, factor in stats.folds.items()) or "-",
        *(f"{figure:,}" for figure in (stats.peak_bytes, stats.loads, stats.stores)),
        f"{stats.stores / stats.needed:.4f}" if stats.needed else "-",
        f"{stats.stores / output_points:.4f}",
    )
