"""The statements that Halide prints as it lowers a pipeline: read, and run in numpy under a sanitizer."""
