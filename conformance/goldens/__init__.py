"""Golden images: stored outputs, and what changed since."""
