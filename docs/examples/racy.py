"""The gallery's histogram, with its rows run in parallel against Halide's advice."""

from refhalide.gallery import equalize

histogram, cumulative, equalized, pixel = equalize.algorithm()
histogram.compute_root().update().allow_race_conditions().parallel(pixel.y)
cumulative.compute_root()
