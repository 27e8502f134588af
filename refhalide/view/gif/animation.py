"""Traces as an animated GIF."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from refhalide.support.files import replacing
from refhalide.view.gif.drawing import Scene
from refhalide.view.gif.tiles import SMALLEST_WITH_TEXTURE, palette
from refhalide.view.traces.events import TraceData

MOST_FRAMES = 200
# Pillow holds every frame until the end, at up to a byte a pixel.
MOST_PIXELS = 400_000_000
# Past this many steps, an inner loop that has been watched for a while speeds up.
MOST_UNHURRIED_STEPS = 100
_STORES_TO_WATCH = 10
_SPEEDUP = 4
FIRST_FRAME_MS, LAST_FRAME_MS = 1500, 4000
_SHORTEST_FRAME_MS, _LONGEST_FRAME_MS, _WHOLE_MS = 250, 900, 45_000


def write_gif(path: Path, traces: Sequence[TraceData]) -> list[str]:
    """Returns notes on what was left out. Traces advance together, and one that ends early waits for the others."""
    scene = Scene(traces)
    positions, notes = _positions(traces, min(MOST_FRAMES, MOST_PIXELS // (scene.size[0] * scene.size[1])))
    if scene.cell < SMALLEST_WITH_TEXTURE:
        notes.append("The cells are too small for a pattern, so only colour tells them apart. Try a smaller --size.")
    colours = Image.new("P", (1, 1))
    colours.putpalette([level for colour in palette() for level in colour])
    frames = (scene.draw([at] * len(traces)).quantize(palette=colours, dither=Image.Dither.NONE) for at in positions)
    pace = max(_SHORTEST_FRAME_MS, min(_LONGEST_FRAME_MS, round(_WHOLE_MS // len(positions), -1)))
    durations = [FIRST_FRAME_MS, *[pace] * (len(positions) - 2), LAST_FRAME_MS]
    with replacing(path) as file:
        next(frames).save(file, "GIF", save_all=True, append_images=frames, duration=durations, loop=0, disposal=1)
    return notes


def _positions(traces: Sequence[TraceData], most: int) -> tuple[list[int], list[str]]:
    """The steps that get a frame, always with the first and the last, and notes on the others."""
    last = max(len(trace.events) for trace in traces) - 1
    if last < min(most, MOST_UNHURRIED_STEPS):
        return list(range(last + 1)), []
    positions = sorted({at for trace in traces for at in _worth_a_frame(trace)})
    # The start is a frame, but no step.
    if len(positions) > most:
        return [frame * last // (most - 1) for frame in range(most)], [
            f"The animation samples {most - 1} of the {last:,} steps evenly: the limit is {MOST_FRAMES} frames, "
            "or fewer for a large picture. A smaller --size shows more."
        ]
    note = f"The animation shows {len(positions) - 1} of the {last:,} steps: an inner loop speeds up once seen."
    return positions, [note] if len(positions) <= last else []


def _worth_a_frame(trace: TraceData) -> list[int]:
    """All but most of the stores that do the same as the steps on both sides."""
    actions = [(event.kind, event.line, {state for _, state in event._changes}) for event in trace]
    seen = Counter[int]()
    positions = []
    for at, event in enumerate(trace):
        if event.kind == "store":
            seen[event.line] += 1
        is_routine = seen[event.line] > _STORES_TO_WATCH and actions[at - 1 : at + 2] == [actions[at]] * 3
        if not is_routine or at % _SPEEDUP == 0:
            positions.append(at)
    return positions
