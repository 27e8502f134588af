"""Example pipelines over a grey uint8 image called `src`.

Each module has a function of no arguments for each schedule, and uses only what real Halide has too.
"""

from pathlib import Path

PHOTOGRAPH = Path(__file__).with_name("camera.png")

# The first schedule of each is its default.
SCHEDULES = {
    "blur": ("tiled", "inline", "root", "sliding"),
    "gaussian5x5": ("rows", "inline"),
    "dilate3x3": ("sliding", "inline"),
    "equalize": ("parallel", "root"),
}
