"""Decoders log some damage and carry on with what is left. This catches what they say."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# A logger is shared, so only one thread at a time may change its settings.
_ONE_AT_A_TIME = threading.RLock()


@contextmanager
def captured_logs(library: str, level: int) -> Iterator[list[str]]:
    """Collects this thread's messages of `level` or worse, and keeps them off the terminal."""
    messages: list[str] = []
    reader = threading.get_ident()
    logger = logging.getLogger(library)

    def collect(record: logging.LogRecord) -> bool:
        if threading.get_ident() != reader:
            return True
        messages.append(record.getMessage())
        return False

    with _ONE_AT_A_TIME:
        # A filter sees only what the logger lets through, and the user's program may have silenced that.
        was_disabled = logger.disabled
        own_level, global_level = logger.level, logger.manager.disable
        logger.addFilter(collect)
        logger.disabled = False
        logger.setLevel(level)
        logging.disable(min(global_level, level - 1))
        try:
            yield messages
        finally:
            logging.disable(global_level)
            logger.setLevel(own_level)
            logger.disabled = was_disabled
            logger.removeFilter(collect)
