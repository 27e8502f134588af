"""Calls to native code. Each is read as an input whose values someone must work out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from refhalide.lang.functions.image_param import ImageParam


@dataclass(frozen=True)
class Extern:
    """The pipeline reads `results` where it called `name`. There is one for each element of a stage's Tuple.

    A stage's `arguments` are Funcs, images, Buffers and Exprs. A function is read as a stage over the variables that
    its call mentions, and each of its arguments as a Func over those. `obstacle` says why no model could be called.
    """

    name: str
    is_stage: bool
    results: Sequence[ImageParam]
    arguments: Sequence[Any] = ()
    obstacle: str = ""

    def __str__(self) -> str:
        return f"the extern {'stage' if self.is_stage else 'function'} {self.name}"
