"""Reading and writing the user's files."""

import codecs
import os
import sys
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from refhalide.support.errors import HalideError, UnsupportedError, UsageError


@contextmanager
def drafting(path: str | Path) -> Iterator[BinaryIO]:
    """Whenever the process stops, `path` holds either what it held or the whole of the new file."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".refhalide-{os.urandom(6).hex()}.part")
    try:
        with draft.open("xb") as file:
            yield file
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def read_toml(path: Path, most_bytes: int, prepare: Callable[[str], str] = str) -> dict[str, Any]:
    """Takes UTF-8, and the UTF-16 that Windows tools write. `prepare` sees the text before it is parsed."""
    with path.open("rb") as file:
        raw = file.read(most_bytes + 1)
    if len(raw) > most_bytes:
        raise HalideError(f"{path} is larger than the limit of {most_bytes:,} bytes.")
    is_wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return tomllib.loads(prepare(raw.decode("utf-16" if is_wide else "utf-8-sig")))
    except UnicodeError:
        raise HalideError(f"{path} is not UTF-8 text. Save it as that.") from None
    except ValueError as error:
        raise HalideError(f"{path} is not valid TOML: {error}.") from None
    except RecursionError:
        raise HalideError(f"{path} is not valid TOML: it nests too deep.") from None


def check_not_newer(path: str | Path, version: object, newest: int) -> None:
    if type(version) is int and version > newest:
        raise UnsupportedError(f"{path} is version {version}, and this refhalide reads version {newest}. Upgrade it.")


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
