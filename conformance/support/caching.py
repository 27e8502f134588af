"""Files that are slow to build, kept in the user's cache."""

import contextlib
import hashlib
import os
from collections.abc import Callable
from pathlib import Path

from refhalide.support.errors import UsageError
from refhalide.support.files import make_folder, replacing


def cached_file(name: str, made_from: object, build: Callable[[Path], None], scratch: Path) -> Path:
    """`made_from` is all that the file depends on. If the cache lacks it, `build` makes it in the folder `scratch`."""
    digest = hashlib.sha256(repr(made_from).encode()).hexdigest()[:20]
    name = f"{Path(name).stem}-{digest}{Path(name).suffix}"
    cached = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "refhalide", name).absolute()
    if os.path.isfile(cached):
        return cached
    build(scratch / name)
    # Without a cache that can be written, each run just takes longer.
    with contextlib.suppress(UsageError):
        make_folder(cached.parent)
        with replacing(cached) as file:
            file.write((scratch / name).read_bytes())
    return scratch / name
