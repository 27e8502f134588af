"""Halide's Python API. It only records: mutable handles that freeze into a Program."""
