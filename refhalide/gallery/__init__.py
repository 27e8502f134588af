"""Example pipelines from a uint8 image called `src` to one of the same size. Only `camera` is in colour.

Each module stands alone, has a function of no arguments for each schedule, and uses only what real Halide has too,
but for the DMA of `soften`.
"""

from pathlib import Path

PHOTOGRAPH = Path(__file__).with_name("camera.png")
COLOUR_PHOTOGRAPH = Path(__file__).with_name("chelsea.png")

# The first schedule of each is its default.
SCHEDULES = {
    "blur": ("tiled", "inline", "root", "small_tiles", "sliding"),
    "brighten": ("rows", "columns", "tiles", "shift", "guard", "round_up"),
    "gaussian5x5": ("hvx_halves", "hvx", "inline", "rows"),
    "conv3x3": ("hvx", "inline"),
    "dilate3x3": ("hvx", "inline"),
    "median3x3": ("hvx", "inline"),
    "sobel": ("hvx", "inline"),
    "soften": ("vtcm", "direct", "dma"),
    "equalize": ("parallel", "root"),
    "unsharp": ("strips", "root"),
    "harris": ("tiled", "root"),
    "iir_blur": ("strips", "root"),
    "matmul": ("factored", "root"),
    "fft": ("blocks", "root"),
    "bilateral_grid": ("parallel", "root"),
    "local_laplacian": ("strips", "root"),
    "camera": ("strips", "root"),
}


def photograph(entry: str) -> Path:
    """The entry's default input."""
    return COLOUR_PHOTOGRAPH if entry == "camera" else PHOTOGRAPH
