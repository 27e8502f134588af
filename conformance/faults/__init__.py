"""The faults of Halide 21 that are known, as data: one entry for each cause, with a case that shows it."""
