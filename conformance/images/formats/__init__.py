"""A module for each format, imported when a file needs it, since the libraries are slow to load.

Each has `read(path, check_size)`, which calls `check_size` before it decodes, and `write(file, array)`.
"""

import importlib
from types import ModuleType

from refhalide.support.neighbours import our_packages


def format_module(name: str) -> ModuleType:
    # This can run in the midst of a user's script or test, which may have a `conformance` of its own.
    with our_packages():
        return importlib.import_module(f"{__name__}.{name}")
