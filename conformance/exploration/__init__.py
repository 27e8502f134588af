"""The data, sizes, layouts and Params that a check tries beyond those it was given."""
