"""The arithmetic of both engines, on numpy scalars and arrays alike."""
