"""From a SPEC and its options to a request: loading, binding and data."""
