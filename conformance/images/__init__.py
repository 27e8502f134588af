"""Image files. Arrays have Halide's axes reversed, as `hl.Buffer` takes them: [y, x], or [c, y, x] for colour."""
