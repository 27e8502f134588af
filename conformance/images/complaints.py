"""Decoders log some damage and carry on with what is left. This catches what they say."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def complaints_of(library: str, level: int) -> Iterator[list[str]]:
    """Collects this thread's messages of `level` or worse, and keeps all of its messages off the terminal."""
    complaints: list[str] = []
    reader = threading.get_ident()

    def collect(record: logging.LogRecord) -> bool:
        if threading.get_ident() != reader:
            return True
        if record.levelno >= level:
            complaints.append(record.getMessage())
        return False

    logger = logging.getLogger(library)
    logger.addFilter(collect)
    try:
        yield complaints
    finally:
        logger.removeFilter(collect)
