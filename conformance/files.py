"""Writing files and output, with errors that a user can act on."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from conformance.errors import UsageError
from refhalide.ir.files import drafting


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    try:
        with drafting(path) as file:
            yield file
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror or error}.") from error


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot make the folder {path}: {error.strerror or error}.") from error


def discard_output() -> None:
    """For when the reader of a pipe has left. Python flushes once more as it exits, and that must not fail too."""
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), sys.stdout.fileno())
