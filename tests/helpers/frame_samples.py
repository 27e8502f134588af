"""Random frames, from a list of the formats that is kept apart from the product's table."""

import numpy as np

import refhalide as hl

# The bits, and how many pixels across and down share their chroma.
FORMATS = {
    **dict.fromkeys(["rgb24", "rgbp", "bgrp", "yuv444p"], (8, 1, 1)),
    **dict.fromkeys(["rgb10", "yuv444p10"], (10, 1, 1)),
    **dict.fromkeys(["yuv2", "nv16", "yuv422p"], (8, 2, 1)),
    **dict.fromkeys(["y210", "uyvp", "v210", "yuv422p10"], (10, 2, 1)),
    **dict.fromkeys(["nv12", "yuv420p"], (8, 2, 2)),
    **dict.fromkeys(["p010", "yuv420p10"], (10, 2, 2)),
    "rgb16": (16, 1, 1),
    "p216": (16, 2, 1),
}


def random_frame(format, width, height, margin=0):
    """As [c, y, x], with values at least `margin` from either end of the range."""
    bits, across, down = FORMATS[format]
    samples = np.random.default_rng(width * height).integers(margin, 2**bits - margin, (3, height, width))
    samples[1:] = samples[1:, ::down, ::across].repeat(down, 1).repeat(across, 2)
    return samples.astype(np.uint8 if bits == 8 else np.uint16)


def planes_of(samples, format):
    _, across, down = FORMATS[format]
    return [samples[0], *samples[1:, ::down, ::across]]


def computed(chain, format, samples, size=None, tile=None):
    chain.input.set(hl.Buffer(samples))
    return np.array(chain.exgest(format, tile=tile).realize([*(size or samples.shape[:0:-1]), 3]))
