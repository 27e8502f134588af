"""Traces as an animated GIF."""

from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from conformance.files import replacing
from conformance.stepping.drawing import Scene
from conformance.stepping.tiles import SMALLEST_WITH_SHAPES, palette
from refhalide.view.events import Trace

MOST_FRAMES = 300
# Pillow holds every frame until the end, at up to a byte a pixel.
MOST_PIXELS = 400_000_000
FIRST_FRAME_MS, LAST_FRAME_MS = 1500, 4000
_FRAME_MS, _TARGET_MS = (200, 900), 40_000


def write_gif(path: Path, traces: Sequence[Trace]) -> list[str]:
    """Returns notes on what was left out. Traces advance together, and one that ends early waits for the others."""
    scene, notes = Scene(traces), []
    longest, (width, height) = max(len(trace.events) for trace in traces), scene.size
    count = min(longest, MOST_FRAMES, MOST_PIXELS // (width * height))
    if count < longest:
        notes.append(
            f"The animation samples {count} of its {longest:,} steps evenly: the limit is {MOST_FRAMES} frames, "
            "or fewer for a large picture. A smaller --size shows them all."
        )
    if scene.cell < SMALLEST_WITH_SHAPES:
        notes.append("The cells are too small for their shapes, so only colour tells them apart. Try a smaller --size.")
    colours = Image.new("P", (1, 1))
    colours.putpalette([level for colour in palette() for level in colour])
    picks = [frame * (longest - 1) // max(1, count - 1) for frame in range(count)]
    frames = (scene.draw([pick] * len(traces)).quantize(palette=colours, dither=Image.Dither.NONE) for pick in picks)
    pace = max(_FRAME_MS[0], min(_FRAME_MS[1], round(_TARGET_MS // count, -1)))
    durations = [FIRST_FRAME_MS, *[pace] * (count - 2), LAST_FRAME_MS]
    with replacing(path) as file:
        next(frames).save(file, "GIF", save_all=True, append_images=frames, duration=durations, loop=0, disposal=1)
    return notes
