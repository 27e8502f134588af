"""Types, expressions, definitions and schedules, as immutable data that remembers the user's source line."""
