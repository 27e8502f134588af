"""Ways to look at a replay."""
