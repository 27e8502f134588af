"""The batch engine: the same replay, with the loops that carry no dependence run as numpy axes."""
