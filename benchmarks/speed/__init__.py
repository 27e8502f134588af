"""How fast refhalide is, as ratios to something else timed in the same run."""
