"""The user's Python files, run with refhalide standing in for Halide."""
