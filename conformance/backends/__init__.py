"""The things that are checked against the oracle."""
