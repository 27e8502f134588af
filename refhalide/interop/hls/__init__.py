"""A loop nest as C++ for high-level synthesis, at one size."""
