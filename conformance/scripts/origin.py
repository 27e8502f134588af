"""Where a pipeline came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Origin:
    """The file and the name that a pipeline came from, so that real Halide can run the same source.

    `overridden` names the Params whose values did not come from the file. Only a Generator has a `target`.
    """

    path: Path
    name: str
    overridden: frozenset[str] = frozenset()
    target: str = ""
    generator_params: Mapping[str, str | bool] = field(default_factory=dict)
    autoscheduler: str = ""
