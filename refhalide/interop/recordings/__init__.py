"""One call of a pipeline on real Halide: capturing it, reading it back, and making our own pipeline of it.

docs/guides/audit.md describes the file.
"""
