"""Runs the cases of `conformance/corpus/`, or the user's own, on backends."""
