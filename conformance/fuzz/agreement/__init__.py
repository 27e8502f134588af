"""How far refhalide agrees with real Halide on random programs: in values, stores, allocations and serialised form."""
