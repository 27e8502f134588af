"""How closely refhalide's replay follows real Halide on random schedules. Run `python -m benchmarks.fidelity`."""
