"""From a Program to the loop nest that Halide would run for it."""
