"""A recorded replay, with everything that a viewer shows of it."""
