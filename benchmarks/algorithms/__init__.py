"""Random algorithms, computed by the oracle, the executor and real Halide."""
