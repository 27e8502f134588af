"""What the tools share, and none of them is about."""
