"""Rules that only imitate Halide's optimiser, so that the stores and allocations are the ones that it makes.

None is needed for a right answer, and each is what Halide 21 has been observed to do.
"""
