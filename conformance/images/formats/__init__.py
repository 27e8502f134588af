"""A module for each format, imported when a file needs it, since the libraries are slow to load.

Each has `read(path, check_size)`, which calls `check_size` before it decodes, and `write(file, array)`.
"""
