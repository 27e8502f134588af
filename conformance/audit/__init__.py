"""Running a program on real Halide, recording what it realizes, and judging each recording."""
