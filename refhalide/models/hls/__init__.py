"""The least initiation interval that a pipelined loop can have."""
