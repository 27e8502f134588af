"""Real Halide, in a worker process."""
