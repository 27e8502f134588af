"""Decoders log some damage and carry on with what is left. This catches what they say."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

# A logger is shared, so only one thread at a time may change its settings.
_ONE_AT_A_TIME = threading.RLock()


@contextmanager
def complaints_of(library: str, level: int) -> Iterator[list[str]]:
    """Collects this thread's messages of `level` or worse, and keeps all of its messages off the terminal."""
    complaints: list[str] = []
    reader, logger = threading.get_ident(), logging.getLogger(library)

    def collect(record: logging.LogRecord) -> bool:
        if threading.get_ident() != reader:
            return True
        if record.levelno >= level:
            complaints.append(record.getMessage())
        return False

    def is_enabled(severity: int) -> bool:
        return threading.get_ident() == reader or logging.Logger.isEnabledFor(logger, severity)

    # A filter sees only what the logger lets through, and the user's program may have silenced that.
    with (
        _ONE_AT_A_TIME,
        patch.object(logger, "disabled", False),
        patch.object(logger, "isEnabledFor", is_enabled),
    ):
        logger.addFilter(collect)
        try:
            yield complaints
        finally:
            logger.removeFilter(collect)
