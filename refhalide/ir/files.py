"""Reading and writing the user's files. An OSError is left to the caller, which knows what the file is for."""

import codecs
import os
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from refhalide.ir.errors import HalideError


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
