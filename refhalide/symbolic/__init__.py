"""Reasoning about index expressions: linear forms, intervals, monotonicity and the prover."""
