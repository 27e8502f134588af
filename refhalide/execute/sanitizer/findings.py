"""What the sanitizer reports."""

from typing import Literal

from refhalide.support.errors import HalideError
from refhalide.support.source import SourceLine

Kind = Literal[
    "out-of-bounds", "poison", "fold", "race", "promise",
    # Only Halide's own statements can have these.
    "use after free", "missing barrier", "alignment", "deadlock", "unreachable",
]  # fmt: skip


class Finding(HalideError):
    """A fault of the loop nest. The message names the Func, the point and the loop indices."""

    def __init__(self, kind: Kind, message: str, source: SourceLine | None = None) -> None:
        super().__init__(message, source)
        self.args = (kind, message, source)
        self.kind = kind
