"""Which ways an algorithm went on some data: its updates, its arms, and the sides of its clamps."""
